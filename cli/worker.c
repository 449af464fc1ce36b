#include "cli/command.h"
#include "replay/job.h"

int command_worker(int argc, char **argv)
{
    (void)argc;
    worker_serve();
    refuse("`%s` is gpusync's own; use `gpusync replay`", argv[0]);
}
