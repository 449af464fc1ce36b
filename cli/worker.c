#include <unistd.h>

#include "cli/command.h"
#include "replay/runner/launcher.h"

int command_worker(int argc, char **argv)
{
    (void)argc;
    worker_serve();
    refuse("`%s` is gpusync's own; use `gpusync replay`", argv[0]);
}

int command_remote(int argc, char **argv)
{
    (void)argc;
    if (isatty(STDIN_FILENO) || !launcher_serve())
        refuse(
            "`%s` serves a launcher; it needs the same gpusync on both sides, and room in TMPDIR",
            argv[0]);
    return STATUS_OK;
}
