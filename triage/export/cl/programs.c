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

static void pass_source(struct exporter *exporter)
{
    const struct object_info *info = object_next_info(exporter);
    const struct argument *strings = lowered_argument(exporter->lowered, ARG_strings);
    text_buffer source = {0};
    if (info->build && !info->needs_files) {
        text_buffer recorded = call_joined_strings(exporter->call, ARG_strings);
        export_expand_includes(exporter, info, script_take(&exporter->script, &recorded), &source);
    } else {
        for (size_t i = 0; i < strings->count; i++)
            ARRAY_APPEND(&source, (const char *)strings->items[i].data, strings->items[i].count);
    }
    export_pass_source(exporter, ARG_strings, &source, NULL);
    ARRAY_FREE(&source);
}

static const char *source_of_built(struct exporter *exporter)
{
    const struct cl_program *program =
        cl_model_program(exporter->model.cl, exporter->call->args[0]);
    const Pb__Source *source = program ? cl_program_source(program) : NULL;
    ProtobufCBinaryData text =
        source && source->n_files ? source->files[0]->contents : (ProtobufCBinaryData){0};
    return text.len ? arena_copy(&exporter->script.scratch, text.data, text.len) : "";
}

static void learn_includes(struct exporter *exporter, struct object_info *info)
{
    struct arena *arena = &exporter->first_pass->arena;
    const Pb__ClNote *note = note_unpack(exporter->call, &pb__cl_note__descriptor, arena);
    uint64_t hash = 0;
    for (size_t i = 0; i < note->n_includes; i++)
        hash =
            hash_bytes(note->includes[i]->contents.data, note->includes[i]->contents.len, hash).low;
    const char *options = text_argument(exporter, ARG_options);
    info->needs_files |= info->build && info->build_hash != hash;
    info->build = note;
    info->build_hash = hash;
    info->options = arena_copy(arena, options, strlen(options));
    text_buffer expanded = {0};
    info->needs_files |=
        !export_expand_includes(exporter, info, source_of_built(exporter), &expanded);
    ARRAY_FREE(&expanded);
}

/* The paths go, since the files are in the source. */
static void pass_options_without_paths(struct exporter *exporter)
{
    struct script *script = &exporter->script;
    const char *kept =
        cl_build_options(&script->scratch, text_argument(exporter, ARG_options), NULL, true).kept;
    export_pass(exporter, ARG_options, literal_string(script, kept, strlen(kept), "\n    "));
}

static void emit_build(struct exporter *exporter)
{
    const struct lowered_call *call = exporter->lowered;
    struct object *program = object_find(exporter, OBJECT_cl_program, call->args[0].word);
    if (program && call->includes && exporter->is_first_pass)
        learn_includes(exporter, program->info);
    bool needs_files = program && call->includes && program->info->needs_files;
    if (needs_files)
        export_write_files(exporter, source_of_built(exporter),
                           lowered_argument(call, ARG_options)->data);
    else if (call->includes)
        pass_options_without_paths(exporter);
    EMIT("check_build(%s, %s);", export_argument(exporter, 0), export_invocation(exporter));
    if (needs_files)
        EMIT("remove_files();");
}

void export_keep_binary(struct exporter *exporter, uint64_t program, uint64_t origin)
{
    struct script *script = &exporter->script;
    struct variable *binary = export_variable(exporter, "struct binary", NULL, "binary");
    map_put(&exporter->cl.binaries, origin, binary);
    EMIT("%s = get_binary(%s);", binary->ref, object_code(exporter, OBJECT_cl_program, program));
    script->statements.items[script->statements.count - 1].is_optional = true;
}

static void emit_kernel(struct exporter *exporter)
{
    const struct argument *name = lowered_argument(exporter->lowered, ARG_kernel_name);
    object_learn(exporter, export_statement(exporter, NULL),
                 name->count ? arena_copy(&exporter->script.scratch, name->data, name->count)
                             : NULL,
                 TYPE_VOID);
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
    const struct argument *value = lowered_argument(exporter->lowered, ARG_arg_value);
    struct parameter parameter = parameter_of(exporter);
    if (value->object) {
        uint64_t name = elements_at(argument_elements(value), 0);
        const struct cl_memory *memory = cl_model_memory(exporter->model.cl, name);
        if (memory && exporter->is_first_pass)
            learn_use(exporter, memory, parameter);
        export_pass(exporter, ARG_arg_size,
                    TEXT("sizeof %s", object_code(exporter, value->object, name)));
    } else if (value->count) {
        struct data data = {value->data, value->count, layout_type(parameter.layout),
                            parameter.name, .noun = "value"};
        export_pass(exporter, ARG_arg_value,
                    export_relocated(exporter, value, data_pointer(exporter, data).code));
    }
    if (!value->object && parameter.name && *parameter.name)
        EMIT("CHECK(%s); /* %s */", export_invocation(exporter),
             literal_comment(&exporter->script, parameter.name));
    else
        EMIT("CHECK(%s);", export_invocation(exporter));
}

bool export_cl_program_call(struct exporter *exporter)
{
    switch (exporter->lowered->function->id) {
    case FN_clCreateProgramWithSource:
        pass_source(exporter);
        return false;
    case FN_clBuildProgram:
    case FN_clCompileProgram:
        emit_build(exporter);
        return true;
    case FN_clCreateKernel:
        emit_kernel(exporter);
        return true;
    case FN_clSetKernelArg:
        emit_argument(exporter);
        return true;
    default:
        return false;
    }
}
