#include "tests/fuzz/null/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "tests/fuzz/fuzz.h"

enum { ENTRY_SIZE = 16 };

extern char null_entries[];
_Static_assert(FUNCTION_COUNT <= 8192, "entries.S needs more entries");

static void *entry_of(const char *name)
{
    const struct function *function = function_find(name);
    return function ? null_entries + (size_t)ENTRY_SIZE * function->id : NULL;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(dlopen) __real_dlopen;
__typeof__(dlsym) __real_dlsym;

void *__wrap_dlopen(const char *path, int flags)
{
    return path && strstr(path, "libOpenCL") ? null_entries : __real_dlopen(path, flags);
}

/* The sanitizers call it before they have started. */
__attribute__((no_sanitize("address", "undefined"))) void *__wrap_dlsym(void *library,
                                                                        const char *name)
{
    return library == null_entries ? entry_of(name) : __real_dlsym(library, name);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* Takes the place of libepoxy's own, whose dlopen() the linker cannot wrap. libepoxy calls EGL
 * through exported pointers, and loads nothing for those that are already set. */
bool epoxy_has_egl(void)
{
    for (size_t id = 0; id < FUNCTION_COUNT; id++) {
        if (functions[id].api != API_EGL)
            continue;
        char name[128];
        snprintf(name, sizeof name, "epoxy_%s", functions[id].name);
        void **pointer = dlsym(RTLD_DEFAULT, name);
        if (pointer)
            *pointer = entry_of(functions[id].name);
    }
    return true;
}

void null_read(const void *memory, uint64_t size)
{
    static char sink[4096];
    for (uint64_t done = 0; done < size; done += sizeof sink) {
        memcpy(sink, (const char *)memory + done,
               size - done < sizeof sink ? size - done : sizeof sink);
        __asm__("" : : "r"(sink) : "memory");
    }
}

void null_write(void *memory, uint64_t size)
{
    if (size)
        memset(memory, 1, size);
}

static void read_string(const char *text, int64_t length)
{
    null_read(text, length < 0 ? strlen(text) + 1 : (uint64_t)length);
}

static void read_strings(const struct call *call, const struct param *param, char **strings,
                         int64_t count)
{
    const void *lengths =
        param->lengths_arg == NO_ARG ? NULL : word_to_pointer(call->args[param->lengths_arg]);
    bool is_cl = call->function->api == API_CL;
    for (int64_t i = 0; i < count; i++) {
        int64_t length = lengths ? (int64_t)type_load(is_cl ? TYPE_U64 : TYPE_I32, lengths, i) : -1;
        if (strings[i])
            read_string(strings[i], is_cl && length == 0 ? -1 : length);
    }
}

static void write_output(const struct call *call, const struct param *param, void *output,
                         int64_t count, uint64_t (*create)(void))
{
    bool creates = param->object && call->function->flags & FUNCTION_CREATES;
    if (param->type == TYPE_VOID)
        null_write(output, count);
    for (int64_t i = 0; param->type != TYPE_VOID && i < count; i++)
        type_store(param->type, output, i,
                   creates ? create() : param->type != TYPE_CHAR || i + 1 < count);
}

bool null_touch_arguments(const struct call *call, uint64_t (*create)(void))
{
    for (int arg = 0; arg < call->function->param_count; arg++) {
        const struct param *param = &call->function->params[arg];
        void *pointer = word_to_pointer(call->args[arg]);
        bool is_counted = param->count_arg != NO_ARG;
        int64_t count = is_counted ? (int64_t)call->args[param->count_arg] : 1;
        if (param->passing == PASS_VALUE || !pointer || param->rule != RULE_none)
            continue;
        if (param->passing == PASS_STRING) {
            read_string(pointer, is_counted ? count : -1);
        } else if (count < 0 || count > NULL_MAX_SIZE) {
            return false;
        } else if (param->passing == PASS_IN || param->passing == PASS_UPLOAD) {
            null_read(pointer, count * param->scale * type_size(param->type));
        } else if (param->passing == PASS_OUT || param->passing == PASS_READBACK) {
            write_output(call, param, pointer, count * param->scale, create);
        } else if (param->passing == PASS_STRINGS) {
            read_strings(call, param, pointer, count);
        } else if (param->passing == PASS_LIST) {
            for (size_t i = 0;
                 type_load(param->type, pointer, i) != function_list_end(call->function);)
                i += 2;
        }
    }
    return true;
}

/* Of the floats only the first is kept, which glPixelStoref needs. */
__attribute__((used)) uint64_t null_call(double f0, double f1, double f2, double f3, double f4,
                                         double f5, double f6, double number, ...)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    (void)f1, (void)f2, (void)f3, (void)f4, (void)f5, (void)f6;
    struct call call = {.function = &functions[word_from_double(number)]};
    va_list integers;
    va_start(integers, number);
    for (int i = 0; i < call.function->param_count; i++) {
        enum type type = param_word_type(&call.function->params[i]);
        uint64_t word = type == TYPE_F32 || type == TYPE_F64 ? word_from_double(f0)
                                                             : va_arg(integers, uint64_t);
        call.args[i] = type_load(type, &word, 0);
    }
    va_end(integers);
    if (call_id(&call) == FN_eglGetProcAddress)
        return word_from_pointer(entry_of(word_to_pointer(call.args[0])));
    pthread_mutex_lock(&lock);
    uint64_t result = (call.function->api == API_CL ? null_cl : null_gl)(&call);
    pthread_mutex_unlock(&lock);
    return result;
}
