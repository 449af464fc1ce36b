/* The analysis process of model/analysis/analysis.h. It is a program of its own so that gpusync and
 * its workers start without glslang and the C++ library. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "model/analysis/server.h"

int main(int argc, char **argv)
{
    struct stat status;
    if (argc > 1 || fstat(STDIN_FILENO, &status) != 0 || !S_ISSOCK(status.st_mode)) {
        fprintf(stderr, "%s is for gpusync's own use; `gpusync check FILE` finds faults\n", *argv);
        return STATUS_BAD_INPUT;
    }
    server_run(STDIN_FILENO);
    return STATUS_OK;
}
