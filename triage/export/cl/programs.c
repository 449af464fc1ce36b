/* Programs, kernels and their arguments. */
#include <CL/cl.h>

#include "base/hash.h"
#include "model/analysis/facts_cache.h"
#include "proto/note.h"
#include "shader/cl/build.h"
#include "triage/export/exporter.h"

static const char *text_argument(struct exporter *exporter, enum arg_key key)
{
    struct elements text = call_elements(exporter->call, key);
    return text.count ? arena_copy(&exporter->script.scratch, text.data, text.count) : "";
}

static void emit_source(struct exporter *exporter)
{
    struct object *program =
        object_create(exporter, OBJECT_cl_program, exporter->call->result, NULL);
    text_buffer source = call_joined_strings(exporter->call, ARG_strings);
    if (program->info->build) {
        const char *text = script_take(&exporter->script, &source);
        export_expand_includes(exporter, program->info, text, &source);
    }
    export_pass_source(exporter, ARG_strings, &source, NULL);
    export_with_status(exporter, program->variable, export_invocation(exporter));
    ARRAY_FREE(&source);
}

static void learn_includes(struct exporter *exporter, struct object_info *info)
{
    const struct call *call = exporter->call;
    struct arena *arena = &exporter->first_pass->arena;
    const Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, arena);
    if (!note || !note->n_includes)
        return;
    uint64_t hash = 0;
    for (size_t i = 0; i < note->n_includes; i++)
        hash =
            hash_bytes(note->includes[i]->contents.data, note->includes[i]->contents.len, hash).low;
    if (info->build && info->build_hash != hash)
        export_refuse(exporter, "it builds a program again with other included files");
    const char *options = text_argument(exporter, ARG_options);
    info->build = note;
    info->build_hash = hash;
    info->options = arena_copy(arena, options, strlen(options));

    /* Any refusal should come before a compiler is asked about the kernels. */
    const struct cl_program *program = cl_model_program(exporter->model.cl, call->args[0]);
    const Pb__Source *source = program ? cl_program_source(program) : NULL;
    ProtobufCBinaryData text =
        source && source->n_files ? source->files[0]->contents : (ProtobufCBinaryData){0};
    text_buffer expanded = {0};
    if (text.len)
        export_expand_includes(
            exporter, info, arena_copy(&exporter->script.scratch, text.data, text.len), &expanded);
    ARRAY_FREE(&expanded);
}

/* Paths go, since the files are in the source. So do options that could make a compiler do harm. */
static void pass_options(struct exporter *exporter)
{
    struct script *script = &exporter->script;
    struct cl_build_options options =
        cl_build_options(&script->scratch, text_argument(exporter, ARG_options), NULL, true);
    if (options.refused)
        export_refuse(exporter, "a compiler could read \"%s\" in its options as a further option",
                      options.refused);
    if (*options.dropped)
        EMIT("/* Unknown build options were left out%s%s. */",
             strchr(options.dropped, '/') ? "" : ": ",
             strchr(options.dropped, '/') ? "" : literal_comment(script, options.dropped));
    if (call_arg(exporter->call, ARG_options))
        export_pass(exporter, ARG_options,
                    literal_string(script, options.kept, strlen(options.kept), "\n    "));
}

static void emit_build(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    struct object *program = object_find(exporter, OBJECT_cl_program, call->args[0]);
    if (program && exporter->is_first_pass)
        learn_includes(exporter, program->info);
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->size &&
            payload->arg == function_param_index(call->function, ARG_header_include_names) &&
            !cl_path_is_inner(arena_copy(&exporter->script.scratch, payload->data, payload->size)))
            export_refuse(exporter, "the name of a header leads out of the compiler's directory");
    }
    pass_options(exporter);
    EMIT("check_build(%s, %s);", export_argument(exporter, 0), export_invocation(exporter));
}

static void pass_binary(struct exporter *exporter)
{
    uint64_t size = elements_at(call_elements(exporter->call, ARG_lengths), 0);
    int arg = function_param_index(exporter->call->function, ARG_binaries);
    export_pass_upload(exporter, ARG_binaries, region_linear(size),
                       (struct data){.type = TYPE_U8, .noun = "binary"});
    export_pass(exporter, ARG_binaries,
                TEXT("&(const unsigned char *){(void *)(%s)}", exporter->args[arg]));
    export_pass(exporter, ARG_lengths, TEXT("&(size_t){%s}", NUMBER(size)));
    export_pass(exporter, ARG_binary_status, "NULL");
    EMIT("/* Only the recorded driver can load this binary. */");
}

static void emit_kernel(struct exporter *exporter, uint64_t recorded, const char *name)
{
    const char *program = export_argument(exporter, 0);
    struct object *kernel = object_create(exporter, OBJECT_cl_kernel, recorded, NULL);
    object_learn(exporter, kernel, name, TYPE_VOID);
    export_with_status(exporter, kernel->variable,
                       TEXT("clCreateKernel(%s, %s, &%s)", program,
                            literal_string(&exporter->script, name, strlen(name), NULL),
                            exporter->cl.status->ref));
}

/* Drivers list a program's kernels in different orders. */
static void emit_kernels(struct exporter *exporter)
{
    const Pb__ClNote *note =
        note_unpack(exporter->call, &pb__cl_note__descriptor, &exporter->script.scratch);
    struct elements handles = call_elements(exporter->call, ARG_kernels);
    for (size_t i = 0; note && i < note->n_kernels && i < handles.count; i++)
        emit_kernel(exporter, elements_at(handles, i), note->kernels[i]->name);
}

/* The name and layout of a kernel's parameter. Either may be NULL. */
struct parameter {
    const char *name;
    const struct layout *layout;
};

static struct parameter parameter_of(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const Pb__Resource *facts = kernel_argument_facts(&exporter->model, facts_cache_of_process(),
                                                      call, call_arg(call, ARG_arg_index));
    if (!facts)
        return (struct parameter){0};
    struct map *layouts = &exporter->first_pass->layouts;
    struct layout *layout = map_get(layouts, word_from_pointer(facts));
    if (!layout && (layout = kernel_argument_layout(&exporter->model, call, facts)))
        map_put(layouts, word_from_pointer(facts), layout);
    return (struct parameter){facts->name, layout};
}

static void learn_use(struct exporter *exporter, const struct cl_memory *memory,
                      struct parameter parameter)
{
    enum type type = layout_type(parameter.layout);
    struct object *object = object_find(exporter, OBJECT_cl_mem, memory->object.handle);
    if (!object)
        return;
    object_learn(exporter, object, parameter.name, type);
    if (memory->parent)
        object_learn(exporter, object_find(exporter, OBJECT_cl_mem, memory->parent->object.handle),
                     NULL, type);
}

static void emit_argument(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const struct cl_object *object = cl_model_argument_object(exporter->model.cl, call);
    struct parameter parameter = parameter_of(exporter);
    struct elements value = call_elements(call, ARG_arg_value);
    if (object) {
        const char *handle = object_code(exporter, object->kind, object->handle);
        if (object->kind == OBJECT_cl_mem && exporter->is_first_pass)
            learn_use(exporter, (const struct cl_memory *)object, parameter);
        export_pass(exporter, ARG_arg_size, TEXT("sizeof %s", handle));
        export_pass(exporter, ARG_arg_value, TEXT("&%s", handle));
        EMIT("CHECK(%s);", export_invocation(exporter));
        return;
    }
    /* The recorded driver did not look at a released handle, but another might follow it. */
    if (value.count == sizeof(void *) && !cl_model_argument_is_number(exporter->model.cl, call) &&
        object_find(exporter, OBJECT_cl_mem, type_load(TYPE_POINTER, value.data, 0)))
        return;
    struct data data = {value.data, value.count, layout_type(parameter.layout), parameter.name,
                        .noun = "value"};
    if (value.count && value.count == call_arg(call, ARG_arg_size))
        export_pass(exporter, ARG_arg_value, data_pointer(exporter, data).code);
    if (parameter.name && *parameter.name)
        EMIT("CHECK(%s); /* %s */", export_invocation(exporter),
             literal_comment(&exporter->script, parameter.name));
    else
        EMIT("CHECK(%s);", export_invocation(exporter));
}

bool export_cl_program_call(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    switch (call_id(call)) {
    case FN_clCreateProgramWithSource:
        emit_source(exporter);
        return true;
    case FN_clCreateProgramWithBinary:
        pass_binary(exporter);
        return false;
    case FN_clBuildProgram:
    case FN_clCompileProgram:
        emit_build(exporter);
        return true;
    case FN_clLinkProgram:
        pass_options(exporter);
        return false;
    case FN_clCreateKernel:
        emit_kernel(exporter, call->result, text_argument(exporter, ARG_kernel_name));
        return true;
    case FN_clCreateKernelsInProgram:
        emit_kernels(exporter);
        return true;
    case FN_clSetKernelArg:
        emit_argument(exporter);
        return true;
    case FN_clSetKernelExecInfo:
        if (call_arg(call, ARG_param_name) == CL_KERNEL_EXEC_INFO_SVM_PTRS)
            export_refuse(exporter, "the kernel follows SVM pointers that are stored in data");
        return true;
    default:
        return false;
    }
}
