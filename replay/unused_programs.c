#include "replay/unused_programs.h"

#include <CL/cl.h>

#include "generated/cl.pb-c.h"
#include "model/model.h"
#include "proto/gl/roles.h"
#include "proto/note.h"

/* An OpenCL program with its kernels, or an OpenGL program or shader. */
struct program {
    bool is_used;
    bool exists_anyway; /* making it costs nothing, so the replay does that even if it is unused */
    /* These two are emptied once it is used. */
    call_numbers calls;
    ARRAY(struct program *) inputs; /* its shaders, headers, linked programs or binary's origin */
};

typedef ARRAY(struct program *) program_list;

struct search {
    struct model model; /* sees no OpenCL call */
    program_list programs;
    struct map cl_handles;
    struct map gl_names; /* see gl_key() */
    struct map by_call;  /* the program that a call makes, or whose binary it asks for */
    bool has_display_lists;
};

static void mark_used(struct program *first)
{
    if (!first || first->is_used)
        return;
    program_list pending = {0};
    ARRAY_PUSH(&pending, first);
    while (pending.count) {
        struct program *program = pending.items[--pending.count];
        program->is_used = true;
        ARRAY_FOREACH (input, &program->inputs)
            ARRAY_PUSH(&pending, *input);
        ARRAY_FREE(&program->inputs);
        ARRAY_FREE(&program->calls);
    }
    ARRAY_FREE(&pending);
}

/* Either may be NULL. What an unknown program takes counts as used. */
static void add_input(struct program *program, struct program *input)
{
    if (!program || program->is_used)
        mark_used(input);
    else if (input)
        ARRAY_PUSH(&program->inputs, input);
}

static bool is_program_kind(enum object_kind kind)
{
    return kind == OBJECT_cl_program || kind == OBJECT_cl_kernel || kind == OBJECT_gl_program ||
           kind == OBJECT_gl_shader;
}

/* A share group's shaders and programs have one set of names. */
static uint64_t gl_key(const struct search *search, const struct call *call, uint32_t name)
{
    const struct gl_context *context = gl_model_current(search->model.gl, call->thread);
    return (context ? context->group->id : 0) << 32 | name;
}

static struct program *find(const struct search *search, const struct call *call, uint64_t handle)
{
    return call->function->api == API_CL ? map_get(&search->cl_handles, handle)
                                         : map_get(&search->gl_names, gl_key(search, call, handle));
}

/* `program` may be NULL. */
static void bind(struct search *search, const struct call *call, uint64_t handle,
                 struct program *program)
{
    bool is_cl = call->function->api == API_CL;
    struct map *map = is_cl ? &search->cl_handles : &search->gl_names;
    uint64_t key = is_cl ? handle : gl_key(search, call, handle);
    if (handle && program)
        map_put(map, key, program);
    else
        map_remove(map, key);
}

static struct program *find_gl(const struct search *search, const struct call *call,
                               const struct gl_program *program)
{
    return program ? find(search, call, program->object.name) : NULL;
}

static void mark_bound_gl_programs(struct search *search, const struct call *call)
{
    const struct gl_context *context = gl_model_current(search->model.gl, call->thread);
    if (!context)
        return;
    mark_used(find_gl(search, call, context->program));
    for (size_t i = 0; !context->program && context->pipeline && i < GL_MODEL_STAGES; i++)
        mark_used(find_gl(search, call, context->pipeline->stages[i]));
}

/* The named ones do not run a shader, but fail without one. */
static bool needs_bound_gl_programs(const struct call *call)
{
    return call->function->api == API_GL &&
           (call->function->flags & (FUNCTION_WORK | FUNCTION_WRITES_MAPPINGS) ||
            call_id(call) == FN_glBeginTransformFeedback ||
            call_id(call) == FN_glResumeTransformFeedback ||
            call_id(call) == FN_glUniformSubroutinesuiv);
}

static bool makes_program(const struct call *call)
{
    enum object_kind kind = function_result(call->function)->object;
    return call->function->flags & FUNCTION_CREATES && is_program_kind(kind) &&
           kind != OBJECT_cl_kernel;
}

static struct program *add_program(struct search *search, const struct call *call)
{
    struct program *program = memory_zeroed(sizeof *program);
    program->exists_anyway = call_id(call) == FN_clCreateProgramWithSource ||
                             call_id(call) == FN_glCreateProgram ||
                             call_id(call) == FN_glCreateShader;
    ARRAY_PUSH(&search->programs, program);
    if (call_id(call) == FN_clCreateProgramWithBinary) {
        struct arena arena = {0};
        const Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, &arena);
        add_input(program, note ? map_get(&search->by_call, note->binary_origin) : NULL);
        arena_clear(&arena);
    }
    return program;
}

/* The program that the call makes or names first, or NULL. The others are its inputs. */
static struct program *find_subject(struct search *search, const struct call *call)
{
    bool has_subject = makes_program(call);
    struct program *subject = has_subject ? add_program(search, call) : NULL;
    for (int arg = 0; arg < call->function->param_count; arg++) {
        const struct param *param = &call->function->params[arg];
        if (!is_program_kind(param->object))
            continue;
        if (param->passing == PASS_VALUE && !has_subject) {
            subject = find(search, call, call->args[arg]);
            has_subject = true;
        } else if (param->passing == PASS_VALUE) {
            add_input(subject, find(search, call, call->args[arg]));
        } else if (param->passing == PASS_IN) {
            struct elements handles = call_elements(call, param->key);
            for (size_t i = 0; i < handles.count; i++)
                add_input(subject, find(search, call, elements_at(handles, i)));
        }
    }
    if (has_subject || call->function->api != API_GL || !call_has(call, ARG_location))
        return subject;
    const struct gl_context *context = gl_model_current(search->model.gl, call->thread);
    return find_gl(search, call, gl_call_program(context, call));
}

/* An unused program may be all that keeps a context or a deleted shader alive, and the trace may
 * use those later. So it is made and gets its shaders, and is never deleted. */
static bool keeps_objects_alive(const struct call *call)
{
    return makes_program(call) || call_id(call) == FN_glAttachShader ||
           call_id(call) == FN_glDetachShader;
}

static void take_entry(struct search *search, const struct call *call)
{
    search->has_display_lists |= call_id(call) == FN_glNewList;
    if (needs_bound_gl_programs(call))
        mark_bound_gl_programs(search, call);
    struct program *subject = find_subject(search, call);
    if (!subject)
        return;
    if (call->function->flags & FUNCTION_CREATES ||
        (call_id(call) == FN_clGetProgramInfo &&
         call_arg(call, ARG_param_name) == CL_PROGRAM_BINARIES))
        map_put(&search->by_call, call->number, subject);
    /* A failed call may be why no launch followed, and its finding needs the program. */
    if (call->function->flags & (FUNCTION_WORK | FUNCTION_EXPANDED) ||
        (call->error && !(call->function->flags & FUNCTION_QUERY)))
        mark_used(subject);
    if (!subject->is_used && !(subject->exists_anyway && keeps_objects_alive(call)))
        ARRAY_PUSH(&subject->calls, call->number);
}

static void bind_created(struct search *search, const struct call *call)
{
    struct program *program = map_get(&search->by_call, call->number);
    if (is_program_kind(function_result(call->function)->object))
        bind(search, call, call->result, program);
    struct elements kernels = call_elements(call, ARG_kernels);
    for (size_t i = 0; i < kernels.count; i++)
        bind(search, call, elements_at(kernels, i), program);
}

/* A link's callback gets the program before the link returns. */
static void bind_linked(struct search *search, const struct call *call)
{
    struct program *program = map_get(&search->by_call, call_arg(call, ARG_origin));
    if (program)
        bind(search, call, call_arg(call, ARG_program), program);
}

/* OpenGL sets no error for that. */
static void mark_failed_build(struct search *search, const struct call *call)
{
    struct arena arena = {0};
    const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, &arena);
    if (note &&
        ((note->shader && !note->shader->compiled) || (note->program && !note->program->linked)))
        mark_used(find(search, call, makes_program(call) ? call->result : call->args[0]));
    arena_clear(&arena);
}

static void take_step(struct search *search, const struct call *call)
{
    if (call->phase & CALL_ENTERS && call_is_numbered(call))
        take_entry(search, call);
    if (call->phase & CALL_RETURNS && call->function->flags & FUNCTION_CREATES)
        bind_created(search, call);
    if (call->phase & CALL_RETURNS &&
        (gl_call_role(call) == GL_ROLE_COMPILE || gl_call_role(call) == GL_ROLE_LINK))
        mark_failed_build(search, call);
    if (call_id(call) == FN_clOnProgramBuilt)
        bind_linked(search, call);
    if (call->function->api != API_CL)
        model_apply(&search->model, call);
}

static int compare_numbers(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

call_numbers unused_programs_find_calls(struct trace *trace, uint64_t last_call)
{
    struct search search = {0};
    model_init(&search.model);
    /* A list may hold a program, a uniform or a draw for any later state. */
    for (struct call *call; !search.has_display_lists && (call = trace_next(trace));) {
        if (!call->inserted)
            take_step(&search, call);
        if (call->number == last_call && call->phase & CALL_RETURNS && call_is_numbered(call))
            break;
    }
    trace_seek(trace, 0);

    call_numbers calls = {0};
    ARRAY_FOREACH (program, &search.programs) {
        if ((*program)->calls.count && !search.has_display_lists)
            ARRAY_APPEND(&calls, (*program)->calls.items, (*program)->calls.count);
        ARRAY_FREE(&(*program)->calls);
        ARRAY_FREE(&(*program)->inputs);
        free(*program);
    }
    if (calls.count)
        qsort(calls.items, calls.count, sizeof *calls.items, compare_numbers);
    ARRAY_FREE(&search.programs);
    map_free(&search.cl_handles, NULL);
    map_free(&search.gl_names, NULL);
    map_free(&search.by_call, NULL);
    model_free(&search.model);
    return calls;
}
