#include <sys/stat.h>
#include <unistd.h>

#include "check/frontend/server.h"
#include "cli/command.h"

int command_analyse(int argc, char **argv)
{
    struct stat status;
    if (argc > 1 || fstat(STDIN_FILENO, &status) != 0 || !S_ISSOCK(status.st_mode))
        refuse("`%s` is for gpusync's own use; `gpusync check FILE` finds faults", argv[0]);
    server_run(STDIN_FILENO);
    return STATUS_OK;
}
