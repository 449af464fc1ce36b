#include "driver/cl/command_buffer.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct cl_command_buffer_revisions cl_command_buffer_revisions(__typeof__(&clGetDeviceInfo) ask,
                                                               cl_device_id device)
{
    struct cl_command_buffer_revisions revisions = {0};
    size_t size = 0;
    if (ask(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, 0, NULL, &size) != CL_SUCCESS || !size)
        return revisions;
    cl_name_version *list = memory_zeroed(size);
    ask(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, size, list, NULL);
    for (const cl_name_version *item = list; item < list + size / sizeof *list; item++) {
        if (strcmp(item->name, "cl_khr_command_buffer") == 0)
            revisions.base = item->version;
        else if (strcmp(item->name, "cl_khr_command_buffer_mutable_dispatch") == 0)
            revisions.mutable_dispatch = item->version;
    }
    free(list);
    return revisions;
}

char *cl_command_buffer_symbol(const struct function *function)
{
    return memory_copy(function->name, strcspn(function->name, "_"));
}

static const struct function *find_form(const struct function *function, const char *suffix)
{
    char *symbol = cl_command_buffer_symbol(function);
    char *name = memory_printf("%s%s", symbol, suffix);
    const struct function *form = function_find(name);
    free(name);
    free(symbol);
    return form;
}

const struct function *cl_command_buffer_latest_form(const struct function *function)
{
    return find_form(function, "");
}

const struct function *cl_command_buffer_form(const struct function *function,
                                              struct cl_command_buffer_revisions revisions)
{
    const struct function *latest = cl_command_buffer_latest_form(function);
    bool updates = latest->id == FN_clUpdateMutableCommandsKHR;
    cl_version revision = updates ? revisions.mutable_dispatch : revisions.base;
    if (!revision || CL_VERSION_MAJOR(revision) > 1)
        return NULL;
    const struct function *early = find_form(function, updates ? "_0_9_1" : "_0_9_4");
    return early && revision <= CL_MAKE_VERSION(0, 9, updates ? 1 : 4) ? early : latest;
}

bool cl_command_buffer_is_simultaneous(const struct call *call)
{
    struct elements properties = call_elements(call, ARG_properties);
    for (size_t i = 0; i < properties.count; i += 2) {
        if (elements_at(properties, i) == BUFFER_FLAGS)
            return elements_at(properties, i + 1) & BUFFER_SIMULTANEOUS_USE;
    }
    return false;
}
