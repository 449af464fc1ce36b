/* Keeps a trace able to build its programs elsewhere: included files, and where binaries came from.
 */
#include "base/hash.h"
#include "generated/cl.pb-c.h"
#include "shader/module/kernel_traits.h"
#include "shim/cl/hooks.h"
#include "shim/cl/includes.h"
#include "shim/session/settings.h"

/* From the hash of a binary to the number of the call that gave it out. Under the recorder's lock.
 */
static struct map binary_origins;

static const char *source_of(struct frame *frame, uint64_t program)
{
    bool exists = cl_model_program(recorder_lock()->cl, program) != NULL;
    recorder_unlock();
    if (!exists)
        return "";
    return cl_ask(frame, FN_clGetProgramInfo, (uint64_t[]){program, CL_PROGRAM_SOURCE}, NULL);
}

static const char *readable_string(const char *text)
{
    return text && memory_is_readable(text, 1) ? text : "";
}

void cl_prepare_build(struct frame *frame)
{
    const cl_program *headers = cl_pointer_arg(frame, ARG_input_headers);
    size_t count = call_arg(&frame->call, ARG_num_input_headers);
    if (!headers || !memory_is_readable(headers, count * sizeof(cl_program)))
        count = 0;
    const char **sources = arena_alloc(&frame->arena, (count + 1) * sizeof *sources);
    sources[0] = source_of(frame, call_arg(&frame->call, ARG_program));
    for (size_t i = 0; i < count; i++)
        sources[i + 1] = source_of(frame, word_from_pointer(headers[i]));
    bool is_pocl = *sources[0] && strcmp(cl_platform_of(frame, cl_pointer_arg(frame, ARG_program)),
                                         "Portable Computing Language") == 0;
    cl_attach_includes(frame, sources, count + 1,
                       readable_string(cl_pointer_arg(frame, ARG_options)), is_pocl);
}

void cl_attach_entry_points(struct frame *frame)
{
    const void *il = cl_pointer_arg(frame, ARG_il);
    size_t length = call_arg(&frame->call, ARG_length);
    struct module *module = il && memory_is_readable(il, length) ? module_create(il, length) : NULL;
    if (!module)
        return;
    kernel_traits_array kernels = module_kernel_traits(module);
    Pb__ClNote note = PB__CL_NOTE__INIT;
    note.kernels = arena_alloc(&frame->arena, kernels.count * sizeof(Pb__ClKernel *));
    ARRAY_FOREACH (traits, &kernels) {
        Pb__ClKernel kernel = PB__CL_KERNEL__INIT;
        kernel.name = (char *)traits->name;
        kernel.keeps_to_arguments = traits->keeps_to_arguments;
        kernel.read_only_arguments = traits->read_only_arguments;
        note.kernels[note.n_kernels++] = arena_copy(&frame->arena, &kernel, sizeof kernel);
    }
    if (note.n_kernels)
        frame_attach_note(frame, &note.base);
    ARRAY_FREE(&kernels);
    module_destroy(module);
}

void cl_remember_binaries(struct frame *frame)
{
    struct elements pointers = call_elements(&frame->call, ARG_param_value);
    uint64_t subject[] = {call_arg(&frame->call, ARG_program), CL_PROGRAM_BINARY_SIZES};
    size_t size = 0;
    const size_t *lengths =
        pointers.count ? cl_ask(frame, FN_clGetProgramInfo, subject, &size) : NULL;
    for (size_t i = 0; i < size / sizeof *lengths && i < pointers.count / sizeof(void *); i++) {
        const void *binary = word_to_pointer(type_load(TYPE_POINTER, pointers.data, i));
        if (!binary || !memory_is_readable(binary, lengths[i]))
            continue;
        uint64_t hash = hash_bytes(binary, lengths[i], 0).low;
        recorder_lock();
        map_put(&binary_origins, hash, word_to_pointer(frame->call.number));
        recorder_unlock();
    }
}

/* Leaves frame->state non-NULL if the trace holds the binaries' source. */
void cl_prepare_binaries(struct frame *frame)
{
    size_t count = call_arg(&frame->call, ARG_num_devices);
    const size_t *lengths = cl_pointer_arg(frame, ARG_lengths);
    const void *const *binaries = cl_pointer_arg(frame, ARG_binaries);
    if (!lengths || !memory_is_readable(lengths, count * sizeof *lengths) || !binaries ||
        !memory_is_readable(binaries, count * sizeof *binaries))
        return;
    struct payload payload = {.role = PAYLOAD_UPLOAD,
                              .arg = (uint8_t)cl_arg_index(frame, ARG_binaries)};
    for (size_t i = 0; i < count; i++) {
        payload.offset = i;
        if (!binaries[i] ||
            !frame_attach_memory(frame, payload, binaries[i], region_linear(lengths[i])))
            return;
    }
    if (!count)
        return;
    uint64_t hash = hash_bytes(binaries[0], lengths[0], 0).low;
    recorder_lock();
    frame->state = map_get(&binary_origins, hash);
    recorder_unlock();
    Pb__ClNote note = PB__CL_NOTE__INIT;
    note.binary_origin = word_from_pointer(frame->state);
    if (note.binary_origin)
        frame_attach_note(frame, &note.base);
}

static void refuse_binaries(struct frame *frame)
{
    cl_int *statuses = cl_pointer_arg(frame, ARG_binary_status);
    for (size_t i = 0; statuses && i < call_arg(&frame->call, ARG_num_devices); i++)
        statuses[i] = CL_INVALID_BINARY;
    cl_int *status = cl_pointer_arg(frame, ARG_errcode_ret);
    if (status)
        *status = CL_INVALID_BINARY;
    frame->call.error = CL_INVALID_BINARY;
}

void cl_create_from_binaries(struct frame *frame, uint64_t *args)
{
    bool has_source = frame->state != NULL;
    if (!has_source && settings.sources) {
        refuse_binaries(frame);
        return;
    }
    cl_invoke(frame, args);
    if (!has_source && !frame->call.error)
        recorder_gap(frame->call.function->name,
                     "loaded a program without its source, so the trace replays only on this "
                     "driver; record with GPUSYNC_SOURCES=1, or with the program's cache emptied");
}

void cl_programs_forget(void)
{
    binary_origins = (struct map){0};
}
