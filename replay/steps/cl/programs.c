/* Programs, kernels and their arguments. */
#include "replay/steps/cl/state.h"
#include "shader/cl/build.h"

/* With its NUL. */
static const char *text_of(struct call_lowering *lowering, const struct argument *string)
{
    return string->kind == ARGUMENT_STRING
               ? arena_copy(lowering->arena, string->data, string->count)
               : "";
}

static void lower_source(struct call_lowering *lowering)
{
    const struct argument *recorded = lowered_argument(&lowering->own, ARG_strings);
    if (recorded->kind != ARGUMENT_POINTERS)
        return;
    size_t count = recorded->count;
    struct argument *strings = arena_alloc(lowering->arena, count * sizeof *strings);
    uint64_t *lengths = arena_alloc(lowering->arena, count * sizeof *lengths);
    for (size_t i = 0; i < count; i++) {
        const char *text = text_of(lowering, &recorded->items[i]);
        const char *source = cl_build_source(lowering->arena, text);
        strings[i] = source == text ? recorded->items[i] : argument_string(source);
        lengths[i] = strings[i].count;
    }
    lower_pass(lowering, ARG_strings, argument_pointers(lowering, strings, count));
    if (call_arg(lowering->call, ARG_lengths))
        lower_pass(lowering, ARG_lengths, argument_array(lowering, TYPE_U64, lengths, count));
}

static void lower_binary(struct call_lowering *lowering)
{
    const Pb__ClNote *note = lower_cl_note(lowering);
    lower_cl_one_device(lowering);
    lower_pass(lowering, ARG_binary_status, argument_word(0));
    if (note && map_get(&lowering->state->cl->kept_binaries, note->binary_origin)) {
        lower_pass(lowering, ARG_lengths,
                   (struct argument){ARGUMENT_BINARY_SIZE, .word = note->binary_origin});
        lower_pass(lowering, ARG_binaries,
                   (struct argument){ARGUMENT_BINARY, .word = note->binary_origin});
    } else if (lowering->state->has_recorded_cl_driver) {
        uint64_t size = elements_at(call_elements(lowering->call, ARG_lengths), 0);
        struct argument binary = argument_upload(lowering, ARG_binaries, region_linear(size));
        lower_pass(lowering, ARG_lengths, argument_array(lowering, TYPE_U64, &size, 1));
        lower_pass(lowering, ARG_binaries, argument_pointers(lowering, &binary, 1));
        lowering->own.why = "only the recorded driver can load this binary";
    } else {
        lower_refuse(lowering, "the program loaded a binary for another driver; record again with "
                               "GPUSYNC_SOURCES=1, or with the program's cache emptied");
    }
}

/* Some drivers write each header to a file of that name. */
static void check_header_names(struct call_lowering *lowering)
{
    const struct argument *names = lowered_argument(&lowering->own, ARG_header_include_names);
    for (size_t i = 0; names && i < names->count && lowering->has_own; i++) {
        const char *name = text_of(lowering, &names->items[i]);
        if (!cl_path_is_inner(name))
            lower_refuse(lowering, "the header name \"%s\" leads out of the compiler's directory",
                         name);
    }
}

static void lower_build(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const Pb__ClNote *note = lower_cl_note(lowering);
    const char *recorded = text_of(lowering, lowered_argument(&lowering->own, ARG_options));
    struct cl_build_options options =
        cl_build_options(lowering->arena, recorded, note, lowering->state->has_recorded_cl_driver);
    check_header_names(lowering);
    if (options.refused)
        lower_refuse(lowering, "a compiler could read \"%s\" in its options as a further option",
                     options.refused);
    else if (*options.dropped)
        lower_remark(lowering, DEPARTS_NOWHERE, "left out the build options %s", options.dropped);
    lowering->own.includes = note && note->n_includes ? note : NULL;
    if (call_arg(call, ARG_options) || lowering->own.includes)
        lower_pass(lowering, ARG_options, argument_string(options.kept));
    /* The callback may use the outcome before the build returns. */
    lowering->own.is_prompt = call_arg(call, ARG_pfn_notify);
}

void lower_cl_argument(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct cl_object *object = cl_model_argument_object(lowering_cl_model(lowering), call);
    struct argument *value =
        &lowering->own.args[function_param_index(lowering->own.function, ARG_arg_value)];
    value->has_pointers = !object && lower_cl_embeds_pointer(lowering, value);
    if (value->count != sizeof(cl_mem) || value->has_pointers)
        return;
    if (object) {
        *value = (struct argument){ARGUMENT_ELEMENTS, TYPE_POINTER, object->kind, .count = 1,
                                   .data = value->data};
        return;
    }
    /* The recorded driver did not look at a released handle, but another might follow it. */
    if (map_get(&lowering->state->cl->memories, type_load(TYPE_POINTER, value->data, 0)) &&
        !cl_model_argument_is_number(lowering_cl_model(lowering), call))
        lowering->has_own = false;
}

void lower_cl_program_call(struct call_lowering *lowering)
{
    switch (call_id(lowering->call)) {
    case FN_clCreateProgramWithSource:
        lower_source(lowering);
        break;
    case FN_clCreateProgramWithBinary:
        lower_binary(lowering);
        break;
    case FN_clBuildProgram:
    case FN_clCompileProgram:
    case FN_clLinkProgram:
        lower_build(lowering);
        break;
    default:
        break;
    }
}

/* Drivers list a program's kernels in different orders. */
static void create_kernels_by_name(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const Pb__ClNote *note = lower_cl_note(lowering);
    struct elements names = call_elements(call, ARG_kernels);
    for (size_t i = 0; note && i < note->n_kernels && i < names.count; i++) {
        LOWER_CALL(clCreateKernel, .made = elements_at(names, i),
                   .args = {OBJECT(cl_program, call_arg(call, ARG_program)),
                            argument_string(note->kernels[i]->name), STATUS});
        map_remove(&lowering->state->cl->memories, elements_at(names, i));
    }
}

void lower_cl_program_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct cl_lowering *cl = lowering->state->cl;
    if (call_id(call) == FN_clCreateKernelsInProgram) {
        create_kernels_by_name(lowering);
    } else if (call_id(call) == FN_clGetProgramInfo &&
               call_arg(call, ARG_param_name) == CL_PROGRAM_BINARIES &&
               cl_model_program(lowering_cl_model(lowering), call_arg(call, ARG_program))) {
        map_put(&cl->kept_binaries, call->number, cl);
        lower_step(lowering,
                   (struct lowered_step){STEP_KEEP_BINARY,
                                         .object = {call_arg(call, ARG_program), call->number}});
    }
}
