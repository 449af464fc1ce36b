#include "replay/runner/environment.h"

#include <unistd.h>

char *preload_without_shim(void)
{
    const char *preload = getenv("LD_PRELOAD");
    char *copy = memory_printf("%s", preload ? preload : "");
    char *kept = memory_zeroed(strlen(copy) + 2);
    char *end = kept;
    for (char *rest = copy; rest;) {
        const char *library = strsep(&rest, ": ");
        if (*library && strncmp(basename(library), SHIM_NAME, strlen(SHIM_NAME)) != 0)
            end = stpcpy(stpcpy(end, " "), library);
    }
    free(copy);
    return kept;
}

string_list variables_without_recorder(void)
{
    string_list changes = {0};
    for (char **variable = environ; *variable; variable++) {
        if (strncmp(*variable, "GPUSYNC_", strlen("GPUSYNC_")) == 0)
            ARRAY_PUSH(&changes, memory_copy(*variable, strcspn(*variable, "=")));
    }
    char *preload = preload_without_shim();
    ARRAY_PUSH(&changes, memory_printf("LD_PRELOAD=%s", preload));
    free(preload);
    return changes;
}
