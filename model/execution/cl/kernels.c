/* The code of programs, the arguments of kernels, and samplers. */
#include "generated/cl.pb-c.h"
#include "model/execution/cl/cl.h"
#include "proto/note.h"
#include "shader/bytecode/samplers.h"
#include "shader/module/specialise.h"

static void arguments_destroy(void *value)
{
    struct kernel_arguments *arguments = value;
    if (!arguments)
        return;
    ARRAY_FOREACH (argument, &arguments->values)
        ARRAY_FREE(&argument->bytes);
    ARRAY_FREE(&arguments->values);
    free(arguments);
}

static void variable_destroy(void *memory)
{
    device_memory_free(memory);
    free(memory);
}

void kernels_free(struct execution *execution)
{
    map_free(&execution->kernels, arguments_destroy);
    map_free(&execution->samplers, NULL);
    map_free(&execution->origins, NULL);
    map_free(&execution->binaries, NULL);
    map_free(&execution->specialised, NULL);
    map_free(&execution->later_options, free);
    map_free(&execution->builds, NULL);
    map_free(&execution->program_variables, variable_destroy);
}

struct kernel_arguments *kernel_arguments_of(struct execution *execution, uint64_t handle)
{
    struct kernel_arguments *arguments = map_get(&execution->kernels, handle);
    if (!arguments)
        map_put(&execution->kernels, handle, arguments = memory_zeroed(sizeof *arguments));
    return arguments;
}

static void set_value(struct kernel_arguments *arguments, size_t index, const void *bytes,
                      size_t count, uint64_t size)
{
    while (arguments->values.count <= index)
        ARRAY_PUSH(&arguments->values, (struct argument_value){0});
    struct argument_value *value = &arguments->values.items[index];
    value->bytes.count = 0;
    value->size = size;
    value->is_set = true;
    if (count)
        ARRAY_APPEND(&value->bytes, bytes, count);
}

static void set_argument(struct execution *execution, const struct call *call)
{
    const struct cl_kernel *kernel =
        cl_model_kernel(execution->model.cl, call_arg(call, ARG_kernel));
    uint64_t index = call_arg(call, ARG_arg_index);
    struct elements bytes = call_elements(call, ARG_arg_value);
    if (!kernel || index >= kernel->arguments.count)
        return;
    struct kernel_arguments *arguments = kernel_arguments_of(execution, kernel->object.handle);
    set_value(arguments, index, bytes.data, bytes.count, call_arg(call, ARG_arg_size));
}

/* A handle may have been another kernel's. */
static void create_kernels(struct execution *execution, const struct call *call)
{
    const struct kernel_arguments *original =
        map_get(&execution->kernels, call_arg(call, ARG_source_kernel));
    struct elements handles = call_elements(call, ARG_kernels);
    for (size_t i = 0; i < handles.count; i++)
        arguments_destroy(map_remove(&execution->kernels, elements_at(handles, i)));
    struct kernel_arguments *created = memory_zeroed(sizeof *created);
    for (size_t i = 0; original && i < original->values.count; i++) {
        const struct argument_value *value = &original->values.items[i];
        if (value->is_set)
            set_value(created, i, value->bytes.items, value->bytes.count, value->size);
    }
    arguments_destroy(map_put(&execution->kernels, call->result, created));
}

static void create_sampler(struct execution *execution, const struct call *call)
{
    uint64_t normalised = call_arg_or(call, ARG_normalized_coords, CL_TRUE);
    uint64_t addressing = call_arg_or(call, ARG_addressing_mode, CL_ADDRESS_CLAMP);
    uint64_t filter = call_arg_or(call, ARG_filter_mode, CL_FILTER_NEAREST);
    struct elements properties = call_elements(call, ARG_properties);
    for (size_t i = 0; i + 1 < properties.count; i += 2) {
        uint64_t key = elements_at(properties, i);
        uint64_t value = elements_at(properties, i + 1);
        normalised = key == CL_SAMPLER_NORMALIZED_COORDS ? value : normalised;
        addressing = key == CL_SAMPLER_ADDRESSING_MODE ? value : addressing;
        filter = key == CL_SAMPLER_FILTER_MODE ? value : filter;
    }
    /* Both count the modes of addressing in one order. */
    uintptr_t bits = (normalised ? SAMPLER_NORMALIZED : 0) |
                     (2 * (addressing - CL_ADDRESS_NONE) & SAMPLER_ADDRESS_MASK) |
                     (filter == CL_FILTER_LINEAR ? SAMPLER_LINEAR : SAMPLER_NEAREST);
    map_put(&execution->samplers, call->result, (void *)bits);
}

static struct code *code_of_spirv(struct execution *execution, ProtobufCBinaryData spirv)
{
    Pb__SourceFile file = PB__SOURCE_FILE__INIT;
    Pb__Source source = PB__SOURCE__INIT;
    file.contents = spirv;
    source.language = LANGUAGE_SPIRV;
    source.n_files = 1;
    source.files = (Pb__SourceFile *[]){&file};
    return code_cache_code(execution->options.code, &source, NULL);
}

static struct code *code_of_il(struct execution *execution, const struct call *call)
{
    struct payload *payload =
        call_payload(call, PAYLOAD_UPLOAD, function_param_index(call->function, ARG_il));
    if (!payload || !trace_load(execution->trace, call, payload))
        return NULL;
    return code_of_spirv(execution, (ProtobufCBinaryData){payload->size, (uint8_t *)payload->data});
}

static void set_origin(struct map *origins, uint64_t key, struct code *code)
{
    if (code)
        map_put(origins, key, code);
    else
        map_remove(origins, key);
}

struct code *program_code(struct execution *execution, const struct cl_program *program,
                          const char *kernel)
{
    const Pb__Source *source = cl_program_source_with(program, kernel);
    const Pb__Driver *driver = execution_driver(execution, API_CL);
    struct code *code = source ? code_cache_code(execution->options.code, source, driver)
                               : map_get(&execution->origins, program->object.handle);
    if (!code)
        return NULL;
    const char *later_options = map_get(&execution->later_options, program->object.number);
    struct bytecode_options own = math_options_of(code->source->options);
    struct bytecode_options later = math_options_of(later_options ?: "");
    if (later.fast_math <= own.fast_math && later.finite_math <= own.finite_math)
        return code;
    /* -cl-fast-relaxed-math itself would also define a macro. */
    Pb__Source loosened = *code->source;
    loosened.options = memory_printf("%s %s %s", loosened.options,
                                     later.fast_math ? "-cl-unsafe-math-optimizations" : "",
                                     later.finite_math ? "-cl-finite-math-only" : "");
    code = code_cache_code(execution->options.code, &loosened, driver);
    free(loosened.options);
    return code;
}

/* The options of a link, or of the build of a binary or of SPIR-V, may still loosen the math. */
static void note_later_options(struct execution *execution, const struct call *call,
                               const struct cl_program *program)
{
    struct elements options = call_elements(call, ARG_options);
    if (program && !cl_program_source(program))
        free(map_put(&execution->later_options, program->object.number,
                     memory_copy(options.data, options.count)));
}

/* It takes effect at the next build. */
static void specialise(struct execution *execution, const struct call *call)
{
    const struct cl_program *program =
        cl_model_program(execution->model.cl, call_arg(call, ARG_program));
    struct elements bytes = call_elements(call, ARG_spec_value);
    if (!program || !bytes.count || bytes.count > sizeof(uint64_t))
        return;
    const struct code *code = map_get(&execution->specialised, program->object.number)
                                  ?: map_get(&execution->origins, program->object.handle);
    if (!code || code->source->language != LANGUAGE_SPIRV)
        return;
    ProtobufCBinaryData spirv = code->source->files[0]->contents;
    spirv.data = memory_copy(spirv.data, spirv.len);
    module_specialise((uint32_t *)spirv.data, spirv.len / sizeof(uint32_t),
                      call_arg(call, ARG_spec_id), word_load(bytes.data, bytes.count));
    map_put(&execution->specialised, program->object.number, code_of_spirv(execution, spirv));
    free(spirv.data);
}

static struct code *code_of_binary(struct execution *execution, const struct call *call)
{
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, NULL);
    struct code *code = note ? map_get(&execution->binaries, note->binary_origin) : NULL;
    pb__cl_note__free_unpacked(note, NULL);
    return code;
}

static void note_binary(struct execution *execution, const struct call *call)
{
    const struct cl_program *program =
        cl_model_program(execution->model.cl, call_arg(call, ARG_program));
    if (program && call_arg(call, ARG_param_name) == CL_PROGRAM_BINARIES)
        set_origin(&execution->binaries, call->number, program_code(execution, program, ""));
}

static void note_build(struct execution *execution, const struct call *call)
{
    const struct cl_program *program =
        cl_model_program(execution->model.cl, call_arg(call, ARG_program));
    if (program && cl_program_differs_by_device(program))
        execution_doubt(execution, API_CL, "a program has other options for each device");
    struct code *specialised =
        program ? map_get(&execution->specialised, program->object.number) : NULL;
    if (specialised)
        set_origin(&execution->origins, program->object.handle, specialised);
    if (program)
        map_put(&execution->builds, program->object.number,
                (void *)((uintptr_t)map_get(&execution->builds, program->object.number) + 1));
    note_later_options(execution, call, program);
}

void kernels_follow(struct execution *execution, const struct call *call)
{
    switch (call_id(call)) {
    case FN_clSetKernelArg:
    case FN_clSetKernelArgSVMPointer:
        set_argument(execution, call);
        break;
    case FN_clCreateKernel:
    case FN_clCreateKernelsInProgram:
    case FN_clCloneKernel:
        create_kernels(execution, call);
        break;
    case FN_clCreateSampler:
    case FN_clCreateSamplerWithProperties:
        create_sampler(execution, call);
        break;
    case FN_clCreateProgramWithIL:
        set_origin(&execution->origins, call->result, code_of_il(execution, call));
        break;
    case FN_clCreateProgramWithBinary:
    case FN_clCreateProgramWithBuiltInKernels:
        set_origin(&execution->origins, call->result, code_of_binary(execution, call));
        break;
    case FN_clLinkProgram:
        set_origin(&execution->origins, call->result, NULL);
        note_later_options(execution, call, cl_model_program(execution->model.cl, call->result));
        break;
    case FN_clSetProgramSpecializationConstant:
        specialise(execution, call);
        break;
    case FN_clBuildProgram:
    case FN_clCompileProgram:
        note_build(execution, call);
        break;
    case FN_clGetProgramInfo:
        note_binary(execution, call);
        break;
    default:
        break;
    }
}
