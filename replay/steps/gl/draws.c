/* What a draw takes from the program's memory. */
#include "driver/gl/arrays.h"
#include "replay/steps/gl/state.h"

void lowered_draw_words(const struct lowered_call *draw, uint64_t words[MAX_ARGS])
{
    for (int arg = 0; arg < draw->function->param_count; arg++) {
        const struct argument *argument = &draw->args[arg];
        words[arg] = argument->kind == ARGUMENT_ELEMENTS ? word_from_pointer(argument->data)
                                                         : argument->word;
    }
}

/* Those of all the draws are one upload. */
static void pass_client_indices(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    uint64_t words[MAX_ARGS];
    lowered_draw_words(&lowering->own, words);
    struct payload *all =
        lower_find_upload(lowering, ARG_indices, gl_draw_indices_size(call, words));
    size_t count = gl_draw_count(call);
    struct argument *lists = arena_alloc(lowering->arena, count * sizeof *lists);
    for (uint64_t i = 0, start = 0; i < count; i++) {
        uint64_t size = gl_draw_at(call, words, i).count * gl_draw_index_size(call);
        lists[i] = argument_slice(lowering, (struct upload){all, start, region_linear(size)});
        start += size;
    }
    lower_pass(lowering, ARG_indices,
               call_has(call, ARG_drawcount) ? argument_pointers(lowering, lists, count)
                                             : lists[0]);
}

static void pass_indices(struct call_lowering *lowering, int arg)
{
    if (!lowering_gl_state(lowering)->vertex_array->elements)
        pass_client_indices(lowering);
    else if (call_has(lowering->call, ARG_drawcount))
        lowering->own.args[arg].binding = GL_ELEMENT_ARRAY_BUFFER_BINDING;
    else
        lower_gl_offset(lowering, ARG_indices, GL_ELEMENT_ARRAY_BUFFER_BINDING);
}

static void pass_commands(struct call_lowering *lowering)
{
    uint64_t size = gl_draw_commands_size(lowering->call);
    if (gl_context_buffer(lowering_gl_state(lowering), GL_DRAW_INDIRECT_BUFFER))
        lower_gl_offset(lowering, ARG_indirect, GL_DRAW_INDIRECT_BUFFER_BINDING);
    else if (size > 0)
        lower_pass(lowering, ARG_indirect,
                   argument_upload(lowering, ARG_indirect, region_linear(size)));
}

void lower_gl_draw(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    int indices = function_param_index(call->function, ARG_indices);
    if (indices >= 0)
        pass_indices(lowering, indices);
    if (call_has(call, ARG_indirect))
        pass_commands(lowering);
    lowering->own.vertices =
        call_payload(call, PAYLOAD_UPLOAD, function_param_index(call->function, ARG_mode));
}
