#include "triage/public/sources.h"

#include <CL/cl.h>
#include <inttypes.h>

#include "model/model.h"
#include "proto/note.h"
#include "shader/cl/build.h"
#include "shader/cl/includes.h"
#include "triage/source/preprocess.h"

#define GLSL_IS_LOST "cannot be preprocessed by glslang"

struct public_source {
    const char *text;    /* NULL for a program that was never built */
    const char *options; /* of the build that gave a binary, for the program made from that */
    bool is_from_binary;
    bool is_from_failed_build;
};

struct reader {
    struct public_sources *sources;
    struct analysis *analysis;
    const Pb__Facts *facts;
    struct model model;
    struct map binaries;           /* struct public_source, by the call that gave out its binary */
    struct map unreadable_shaders; /* by name */
    struct source_roots roots;
    ARRAY(struct public_source *) all;
};

/* Macros and directories have done their work. */
static const char *public_options_of(const struct call *call, struct arena *arena)
{
    struct elements given = call_elements(call, ARG_options);
    const char *cursor = given.count ? arena_copy(arena, given.data, given.count) : "";
    text_buffer flags = {0};
    for (struct cl_option option; cl_option_next(arena, &cursor, &option);) {
        if (!option.value && *cl_build_options(arena, option.flag, NULL, true).kept)
            put_printf(&flags, "%s%s", flags.count ? " " : "", option.flag);
    }
    const char *options = flags.count ? arena_copy(arena, flags.items, flags.count) : "";
    ARRAY_FREE(&flags);
    return options;
}

static struct public_source *add_source(struct reader *reader, uint64_t call)
{
    struct public_source *source = arena_alloc(&reader->sources->arena, sizeof *source);
    map_put(&reader->sources->by_call, call, source);
    ARRAY_PUSH(&reader->all, source);
    return source;
}

static void lose(struct reader *reader, const struct call *call, const char *reason)
{
    if (!reader->sources->lost && !call->error)
        reader->sources->lost =
            memory_printf("the source for call %" PRIu64 " %s", call->number, reason);
}

static const char *preprocess(struct reader *reader, const struct call *call,
                              const Pb__Source *source)
{
    const Pb__Driver *driver = NULL;
    for (size_t i = reader->facts->n_drivers; i-- > 0;) {
        if ((strcmp(reader->facts->drivers[i]->api, "OpenCL") == 0) ==
            (call->function->api == API_CL))
            driver = reader->facts->drivers[i];
    }
    struct preprocessed result = source_preprocessed(reader->analysis, source, driver);
    const char *text =
        result.text ? arena_copy(&reader->sources->arena, result.text, strlen(result.text)) : NULL;
    reader->sources->reaches_outside |= result.reaches_outside;
    free(result.text);
    return text;
}

static void read_shader(struct reader *reader, const struct call *call, const char *text)
{
    Pb__SourceFile file = PB__SOURCE_FILE__INIT;
    Pb__Source source = PB__SOURCE__INIT;
    file.contents = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    source.language = LANGUAGE_GLSL;
    source.stage = GL_VERTEX_SHADER;
    source.n_files = 1;
    source.files = (Pb__SourceFile *[]){&file};
    const char *public = preprocess(reader, call, &source);
    add_source(reader, call->number)->text = public ? public : "#error\n";
    if (call_has(call, ARG_shader) && !public)
        map_put(&reader->unreadable_shaders, call_arg(call, ARG_shader), reader);
    else if (call_has(call, ARG_shader))
        map_remove(&reader->unreadable_shaders, call_arg(call, ARG_shader));
    else if (!public)
        lose(reader, call, GLSL_IS_LOST);
}

/* A program may try a shader only to see whether it compiles. */
static void read_compilation(struct reader *reader, const struct call *call)
{
    if (!map_get(&reader->unreadable_shaders, call_arg(call, ARG_shader)))
        return;
    struct arena arena = {0};
    const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, &arena);
    if (!note || !note->shader || note->shader->compiled)
        lose(reader, call, GLSL_IS_LOST);
    arena_clear(&arena);
}

static struct public_source *source_of_program(const struct reader *reader,
                                               const struct cl_program *program)
{
    return program ? map_get(&reader->sources->by_call, program->object.created.number) : NULL;
}

static void read_build(struct reader *reader, const struct call *call)
{
    const struct cl_program *program = cl_model_program(reader->model.cl, call->args[0]);
    struct public_source *source = source_of_program(reader, program);
    if (source && source->is_from_binary)
        map_put(&reader->sources->by_call, call->number, source);
    if (!source || !cl_program_source(program) || (call->error && source->text))
        return;
    const char *text = preprocess(reader, call, cl_program_source(program));
    if (!text)
        lose(reader, call, "cannot be preprocessed, which takes clang");
    if (text && source->text && !source->is_from_failed_build && strcmp(text, source->text) != 0)
        lose(reader, call, "is built again with other macros");
    *source = (struct public_source){text, public_options_of(call, &reader->sources->arena),
                                     .is_from_failed_build = call->error};
}

/* A binary holds all of its program, and paths. Where its source is known, that takes its place. */
static void read_binary(struct reader *reader, const struct call *call)
{
    struct arena arena = {0};
    const Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, &arena);
    const struct public_source *origin =
        note ? map_get(&reader->binaries, note->binary_origin) : NULL;
    if (origin && origin->text)
        *add_source(reader, call->number) =
            (struct public_source){origin->text, origin->options, .is_from_binary = true};
    arena_clear(&arena);
}

void source_roots_add_made(struct source_roots *roots, const struct call *call)
{
    struct arena arena = {0};
    struct elements name = call_elements(call, ARG_kernel_name);
    const Pb__ClNote *note = call_id(call) == FN_clCreateKernelsInProgram
                                 ? note_unpack(call, &pb__cl_note__descriptor, &arena)
                                 : NULL;
    if (call_id(call) == FN_glCreateShader || call_id(call) == FN_glCreateShaderProgramv)
        source_roots_add(roots, "main", strlen("main"));
    if (name.count)
        source_roots_add(roots, name.data, name.count);
    for (size_t i = 0; note && i < note->n_kernels; i++)
        source_roots_add(roots, note->kernels[i]->name, strlen(note->kernels[i]->name));
    arena_clear(&arena);
}

/* After the model has seen the call. */
static void read_call(struct reader *reader, const struct call *call)
{
    struct arena arena = {0};
    const char *text = call_source(call, &arena);
    enum function_id id = call_id(call);
    if (text && call->function->api == API_CL)
        add_source(reader, call->number);
    else if (text)
        read_shader(reader, call, text);
    else if (id == FN_clBuildProgram || id == FN_clCompileProgram)
        read_build(reader, call);
    else if (id == FN_clCreateProgramWithBinary)
        read_binary(reader, call);
    else if (id == FN_glProgramStringARB || id == FN_glNamedStringARB)
        lose(reader, call, "is of a kind that cannot be preprocessed");
    struct public_source *asked =
        id == FN_clGetProgramInfo && call_arg(call, ARG_param_name) == CL_PROGRAM_BINARIES
            ? source_of_program(reader, cl_model_program(reader->model.cl, call->args[0]))
            : NULL;
    if (asked)
        map_put(&reader->binaries, call->number, asked);
    source_roots_add_made(&reader->roots, call);
    arena_clear(&arena);
}

/* What the used code of one source only declares, another must keep. */
static void remove_unused_code(struct reader *reader)
{
    string_list used = {0};
    for (size_t known = SIZE_MAX; known != reader->roots.names.count;) {
        known = reader->roots.names.count;
        string_list_free(&used);
        ARRAY_FOREACH (source, &reader->all) {
            char *text = source_without_unused((*source)->text ?: "", &reader->roots, false);
            source_roots_add_imports(&reader->roots, text);
            ARRAY_PUSH(&used, text);
        }
    }
    for (size_t i = 0; i < used.count; i++) {
        if (reader->all.items[i]->text)
            reader->all.items[i]->text =
                arena_copy(&reader->sources->arena, used.items[i], strlen(used.items[i]));
    }
    string_list_free(&used);
}

static void find_members(struct public_sources *sources, const char *text)
{
    struct outline outline = outline_read(text);
    for (size_t i = 0; i < outline.tokens.count; i++) {
        struct token name = outline_token(&outline, i);
        if (outline_is_member_access(&outline, i))
            source_roots_add(&sources->members, name.text, name.length);
    }
    ARRAY_FOREACH (statement, &outline.statements) {
        struct token last = outline_token(&outline, statement->tokens.end - 2);
        if (statement->initialiser && last.kind == TOKEN_IDENTIFIER)
            source_roots_add(&sources->copied, last.text, last.length);
    }
    outline_free(&outline);
}

bool public_sources_omit(const struct public_sources *sources, const struct call *call)
{
    uint64_t number = call_is_numbered(call) ? call->number : call_arg(call, ARG_origin);
    return map_get(&sources->omitted_calls, number);
}

void public_sources_read(struct public_sources *sources, struct trace *trace,
                         struct analysis *analysis, bool keeps_unused_code)
{
    struct reader reader = {sources, analysis, trace_summary(trace)->facts,
                            .roots.has_interface = true};
    model_init(&reader.model);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        model_apply(&reader.model, call);
        if (public_sources_omit(sources, call))
            continue;
        if (call->phase & CALL_ENTERS && call_is_numbered(call))
            read_call(&reader, call);
        else
            source_roots_add_made(&reader.roots, call);
        if (call->phase & CALL_RETURNS && call_id(call) == FN_glCompileShader)
            read_compilation(&reader, call);
    }
    if (!keeps_unused_code)
        remove_unused_code(&reader);
    ARRAY_FOREACH (source, &reader.all) {
        if ((*source)->text)
            find_members(sources, (*source)->text);
    }
    model_free(&reader.model);
    map_free(&reader.binaries, NULL);
    map_free(&reader.unreadable_shaders, NULL);
    map_free(&reader.roots.names, NULL);
    ARRAY_FREE(&reader.all);
}

void public_sources_free(struct public_sources *sources)
{
    map_free(&sources->omitted_calls, NULL);
    map_free(&sources->by_call, NULL);
    map_free(&sources->members.names, NULL);
    map_free(&sources->copied.names, NULL);
    free(sources->lost);
    arena_clear(&sources->arena);
}

static void become_source(struct call *call)
{
    struct call made = CALL_MAKE(call, clCreateProgramWithSource, call_arg(call, ARG_context));
    call->function = made.function;
    call->payload_count = call->entry_payload_count = 0;
    memcpy(call->args, made.args, sizeof call->args);
}

static void edit_build(struct call *call, const char *options, struct arena *arena)
{
    call_drop_pointee(call, ARG_options);
    if (*options)
        call_set_pointee(call, ARG_options, PAYLOAD_ARGUMENT, options, strlen(options), arena);
    call_set(call, ARG_num_input_headers, 0);
    call_drop_pointee(call, ARG_input_headers);
    call_drop_pointee(call, ARG_header_include_names);
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_NOTE)
            payload->role = PAYLOAD_REMOVED;
    }
}

void public_sources_edit(const struct public_sources *sources, struct call *call,
                         struct arena *arena)
{
    const struct public_source *source =
        call_is_numbered(call) ? map_get(&sources->by_call, call->number) : NULL;
    if (call->function->api == API_CL && call_has(call, ARG_options)) {
        edit_build(call, source ? source->options : public_options_of(call, arena), arena);
    } else if (source) {
        if (source->is_from_binary)
            become_source(call);
        call_set_source(call, source->text ? source->text : "\n", arena);
    }
}
