#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "replay/cl/replay.h"
#include "shader/cl/build.h"

static const char *text_arg(struct invocation *invocation, const struct payload *payload)
{
    return payload ? arena_copy(&invocation->arena, payload->data, payload->size) : "";
}

static void prepare_source(struct invocation *invocation)
{
    const char **strings = cl_actual(invocation, ARG_strings);
    size_t *lengths = cl_actual(invocation, ARG_lengths);
    for (size_t i = 0; strings && i < call_arg(invocation->call, ARG_count); i++) {
        const char *source = cl_build_source(&invocation->arena, strings[i]);
        if (lengths && source != strings[i])
            lengths[i] = strlen(source);
        strings[i] = source;
    }
}

static const struct cl_binary *take_binary(struct cl_replay *cl, uint64_t origin)
{
    struct cl_binary *binary = map_get(&cl->given_binaries, origin);
    if (!binary || !binary->program)
        return binary;
    cl_program program = binary->program;
    size_t size = 0;
    DRIVER(cl, clGetProgramInfo)(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    binary = memory_zeroed(sizeof *binary + size);
    binary->size = size;
    void *bytes = binary->bytes;
    DRIVER(cl, clGetProgramInfo)(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL);
    DRIVER(cl, clReleaseProgram)(program);
    free(map_put(&cl->given_binaries, origin, binary));
    return binary;
}

static void take_binaries_of(struct cl_replay *cl, cl_program program)
{
    ARRAY(uint64_t) origins = {0};
    MAP_FOREACH (entry, &cl->given_binaries) {
        if (((const struct cl_binary *)entry->value)->program == program)
            ARRAY_PUSH(&origins, entry->key);
    }
    ARRAY_FOREACH (origin, &origins)
        take_binary(cl, *origin);
    ARRAY_FREE(&origins);
}

static void prepare_binary(struct cl_replay *cl, struct invocation *invocation)
{
    const Pb__ClNote *note = cl_note(invocation);
    const struct cl_binary *own = note ? take_binary(cl, note->binary_origin) : NULL;
    size_t *size = arena_alloc(&invocation->arena, sizeof *size);
    const void **binary = arena_alloc(&invocation->arena, sizeof *binary);
    if (own) {
        *size = own->size;
        *binary = own->bytes;
    } else if (cl->driver.made_the_trace) {
        *size = elements_at(call_elements(invocation->call, ARG_lengths), 0);
        *binary = invocation_upload(invocation, ARG_binaries, *size);
    } else {
        replay_fail(cl->replay, "the program loaded a binary for another driver; record again with "
                                "GPUSYNC_SOURCES=1, or with the program's cache emptied");
    }
    cl_pass(invocation, ARG_lengths, size);
    cl_pass(invocation, ARG_binaries, binary);
}

/* Some drivers write each header to a file of that name. */
static bool check_header_names(struct cl_replay *cl, struct invocation *invocation)
{
    const char **names = cl_actual(invocation, ARG_header_include_names);
    for (size_t i = 0; names && i < call_arg(invocation->call, ARG_num_input_headers); i++) {
        if (!cl_path_is_inner(names[i])) {
            replay_fail(cl->replay, "the header name \"%s\" leads out of the compiler's directory",
                        names[i]);
            return false;
        }
    }
    return true;
}

static bool prepare_options(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const Pb__ClNote *note = cl_note(invocation);
    int index = function_param_index(call->function, ARG_options);
    const char *recorded = text_arg(invocation, call_payload(call, PAYLOAD_ARGUMENT, index));
    struct cl_build_options options =
        cl_build_options(&invocation->arena, recorded, note, cl->driver.made_the_trace);
    if (options.refused) {
        replay_fail(cl->replay, "a compiler could read \"%s\" in its options as a further option",
                    options.refused);
        return false;
    }
    if (*options.dropped)
        replay_remark(cl->replay, "left out the build options %s", options.dropped);
    /* A link takes no such option. */
    bool is_unoptimised =
        replay_options(cl->replay)->probes.is_unoptimised && call_has(call, ARG_program);
    if (is_unoptimised) {
        char *longer = memory_printf("%s -cl-opt-disable", options.kept);
        options.kept = arena_copy(&invocation->arena, longer, strlen(longer));
        free(longer);
    }
    cl_pass(invocation, ARG_options, call->args[index] || is_unoptimised ? options.kept : NULL);
    if (!note || !note->n_includes)
        return true;
    cl_pass(invocation, ARG_options, options.kept);
    cl_plan(invocation)->directory = cl_build_directory_create(note);
    if (!cl_plan(invocation)->directory)
        replay_fail(cl->replay, "cannot write the included files: %s; set TMPDIR", strerror(errno));
    return cl_plan(invocation)->directory != NULL;
}

/* Relative paths keep the options the same from run to run, which drivers' caches depend on. */
void cl_execute_in_directory(const struct cl_replay *cl, struct invocation *invocation)
{
    static pthread_mutex_t directory_lock = PTHREAD_MUTEX_INITIALIZER;
    struct cl_plan *plan = invocation->state;
    pthread_mutex_lock(&directory_lock);
    int before = open(".", O_PATH | O_CLOEXEC);
    if (chdir(plan->directory) == 0)
        cl_execute(cl, invocation);
    else
        invocation->error = CL_OUT_OF_HOST_MEMORY;
    if (before >= 0) {
        if (fchdir(before) != 0)
            invocation->error = CL_OUT_OF_HOST_MEMORY;
        close(before);
    }
    pthread_mutex_unlock(&directory_lock);
    temporary_directory_remove(plan->directory);
    plan->directory = NULL;
}

/* The callback of a build may use its outcome before the build returns, so no later call may start
 * beside it. */
static void build_now(struct cl_replay *cl, struct invocation *invocation)
{
    struct cl_plan *plan = cl_plan(invocation);
    if (plan->directory)
        cl_execute_in_directory(cl, invocation);
    else
        cl_execute(cl, invocation);
    plan->is_done = true;
    if (call_id(invocation->call) == FN_clLinkProgram && !invocation->error && invocation->result)
        map_put(&cl->links, invocation->call->number, word_to_pointer(invocation->result));
}

static void prepare_build(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call_has(call, ARG_header_include_names) && !check_header_names(cl, invocation))
        return;
    if (!prepare_options(cl, invocation))
        return;
    if (call_has(call, ARG_program))
        take_binaries_of(cl, cl_actual(invocation, ARG_program));
    if (call_arg(call, ARG_pfn_notify))
        build_now(cl, invocation);
}

static void use_one_device(struct invocation *invocation)
{
    if (call_arg(invocation->call, ARG_num_devices))
        *invocation_arg(invocation, ARG_num_devices) = 1;
}

/* The recorded driver did not look at the handle, but another might follow it. */
static bool passes_released_memory(const struct cl_replay *cl, const struct call *call)
{
    struct elements bytes = call_elements(call, ARG_arg_value);
    return bytes.count == sizeof(cl_mem) && !cl_model_argument_is_number(cl->model, call) &&
           cl_handle(cl, OBJECT_cl_mem, type_load(TYPE_POINTER, bytes.data, 0));
}

void cl_prepare_argument(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct cl_object *object = cl_model_argument_object(cl->model, call);
    struct cl_handle *handle = object ? cl_handle(cl, object->kind, object->handle) : NULL;
    if (!handle) {
        invocation->skip = passes_released_memory(cl, call);
        return;
    }
    memcpy(cl_actual(invocation, ARG_arg_value), &handle->actual, sizeof handle->actual);
}

static void prepare_exec_info(struct cl_replay *cl, struct invocation *invocation)
{
    if (call_arg(invocation->call, ARG_param_name) == CL_KERNEL_EXEC_INFO_SVM_PTRS)
        replay_fail(cl->replay,
                    "the kernel follows SVM pointers that are stored in data, and those "
                    "cannot be translated");
    invocation->skip = true;
}

void cl_programs_prepare(struct cl_replay *cl, struct invocation *invocation)
{
    switch (call_id(invocation->call)) {
    case FN_clSetKernelExecInfo:
        prepare_exec_info(cl, invocation);
        break;
    case FN_clCreateProgramWithSource:
        prepare_source(invocation);
        break;
    case FN_clCreateProgramWithBinary:
        use_one_device(invocation);
        prepare_binary(cl, invocation);
        break;
    case FN_clBuildProgram:
    case FN_clCompileProgram:
    case FN_clLinkProgram:
        use_one_device(invocation);
        prepare_build(cl, invocation);
        break;
    case FN_clCreateProgramWithBuiltInKernels:
        use_one_device(invocation);
        break;
    default:
        break;
    }
}

/* Drivers list a program's kernels in different orders. */
static void create_kernels_by_name(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const Pb__ClNote *note = cl_note(invocation);
    const struct cl_handle *found = cl_handle(cl, OBJECT_cl_program, call_arg(call, ARG_program));
    cl_program program = found ? word_to_pointer(found->actual) : NULL;
    struct elements handles = call_elements(call, ARG_kernels);
    for (size_t i = 0; program && note && i < note->n_kernels && i < handles.count; i++) {
        cl_int error;
        const char *name = note->kernels[i]->name;
        cl_kernel kernel = DRIVER(cl, clCreateKernel)(program, name, &error);
        if (error) {
            replay_fail(cl->replay, "the kernel %s fails with %s", name, cl_error_name(error));
            return;
        }
        cl_bind(cl, OBJECT_cl_kernel, elements_at(handles, i), word_from_pointer(kernel));
    }
}

static void promise_binary(struct cl_replay *cl, const struct call *call)
{
    const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_program, call_arg(call, ARG_program));
    if (!handle || call_arg(call, ARG_param_name) != CL_PROGRAM_BINARIES ||
        DRIVER(cl, clRetainProgram)(word_to_pointer(handle->actual)) != CL_SUCCESS)
        return;
    struct cl_binary *binary = memory_zeroed(sizeof *binary);
    binary->program = word_to_pointer(handle->actual);
    free(map_put(&cl->given_binaries, call->number, binary));
}

static void bind_linked(struct cl_replay *cl, const struct call *call)
{
    cl_program program = map_get(&cl->links, call_arg(call, ARG_origin));
    if (program)
        cl_bind(cl, OBJECT_cl_program, call_arg(call, ARG_program), word_from_pointer(program));
}

void cl_programs_finish(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call->error || invocation->error || invocation->serves_unused_program)
        return;
    switch (call_id(call)) {
    case FN_clCreateKernelsInProgram:
        create_kernels_by_name(cl, invocation);
        break;
    case FN_clGetProgramInfo:
        promise_binary(cl, call);
        break;
    case FN_clOnProgramBuilt:
        bind_linked(cl, call);
        break;
    case FN_clLinkProgram:
        map_remove(&cl->links, call->number);
        break;
    default:
        break;
    }
}
