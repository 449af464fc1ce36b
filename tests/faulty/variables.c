/* Preloaded into a worker, it writes the variables that a driver would see to VARIABLES_FILE. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void write_variables(void)
{
    const char *path = getenv("VARIABLES_FILE");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file)
        return;
    for (char **variable = environ; *variable; variable++)
        fprintf(file, "%s%c", *variable, '\0');
    fclose(file);
}
