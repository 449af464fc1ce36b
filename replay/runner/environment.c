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

bool variable_is_changed_by(const char *name, const char *change)
{
    return starts_with(change, name) && strcspn(change, "=") == strlen(name);
}

const char *variable_after(const string_list *changes, const char *name)
{
    const char *value = getenv(name);
    for (size_t i = 0; changes && i < changes->count; i++) {
        const char *change = changes->items[i];
        if (variable_is_changed_by(name, change))
            value = change[strlen(name)] ? change + strlen(name) + 1 : NULL;
    }
    return value && *value ? value : NULL;
}

string_list path_list_split(const char *list)
{
    string_list entries = {0};
    while (list && *(list += strspn(list, ":"))) {
        size_t length = strcspn(list, ":");
        ARRAY_PUSH(&entries, memory_copy(list, length));
        list += length;
    }
    return entries;
}
