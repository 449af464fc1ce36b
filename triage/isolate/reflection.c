/* Takes the uniforms and blocks that a shader has lost out of its reflection, with their calls. */
#include "proto/gl/roles.h"
#include "proto/note.h"
#include "proto/rewrite/rewrite.h"
#include "replay/steps/gl/names.h"
#include "triage/isolate/state.h"
#include "triage/source/unused.h"

struct pruner {
    struct call_list list;
    struct source_roots words; /* all that the sources have */
    bool is_changed;
};

/* As each part of "lights[2].colour" is. SPIR-V has no names. */
static bool is_in_source(const struct pruner *pruner, const char *name)
{
    struct lexer lexer = lexer_of_string(name);
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        if (token.kind == TOKEN_IDENTIFIER && !source_roots_have(&pruner->words, token))
            return false;
    }
    return true;
}

/* The numbers of later blocks move down. */
static void remove_calls(struct pruner *pruner, enum gl_numbering numbering, int64_t number)
{
    for (size_t i = pruner->list.calls.count; i-- > 0;) {
        struct call *call = &pruner->list.calls.items[i];
        enum arg_key key;
        if (gl_call_numbering(call, &key) != numbering || !call_has(call, key))
            continue;
        int64_t own = (int32_t)call_arg(call, key);
        if (own == number)
            call_list_remove(&pruner->list, call);
        else if (own > number && numbering != NUMBERING_UNIFORM_LOCATION)
            call_set(call, key, own - 1);
    }
}

static void prune_variables(struct pruner *pruner, Pb__GlVariable **variables, size_t *count)
{
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        Pb__GlVariable *variable = variables[i];
        bool stays = is_in_source(pruner, variable->name);
        for (size_t k = 0; !stays && k < variable->n_locations; k++)
            remove_calls(pruner, NUMBERING_UNIFORM_LOCATION, variable->locations[k]);
        if (stays)
            variables[kept++] = variable;
    }
    pruner->is_changed |= kept < *count;
    *count = kept;
}

static void prune_blocks(struct pruner *pruner, enum gl_numbering numbering, Pb__GlBlock **blocks,
                         size_t *count)
{
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        Pb__GlBlock *block = blocks[i];
        prune_variables(pruner, block->members, &block->n_members);
        if (is_in_source(pruner, block->name))
            blocks[kept++] = block;
        else
            remove_calls(pruner, numbering, (int64_t)kept);
    }
    pruner->is_changed |= kept < *count;
    *count = kept;
}

bool drop_lost_resources(struct isolator *isolator)
{
    struct pruner pruner = {.list = isolator_read(isolator)};
    struct arena *arena = &pruner.list.arena;
    Pb__GlNote *note = NULL;
    uint64_t link = 0;
    ARRAY_FOREACH (call, &pruner.list.calls) {
        struct lexer lexer = lexer_of_string(call_source(call, arena) ?: "");
        for (struct token token; (token = lexer_next(&lexer)).length;)
            source_roots_add(&pruner.words, token.text, token.length);
        if (gl_call_role(call) == GL_ROLE_LINK && pruner.words.names.count) {
            note = note_unpack(call, &pb__gl_note__descriptor, arena);
            link = call->number;
        }
    }
    Pb__GlProgram *program = note ? note->program : NULL;
    if (program) {
        prune_variables(&pruner, program->uniforms, &program->n_uniforms);
        prune_blocks(&pruner, NUMBERING_UNIFORM_BLOCK, program->uniform_blocks,
                     &program->n_uniform_blocks);
        prune_blocks(&pruner, NUMBERING_STORAGE_BLOCK, program->storage_blocks,
                     &program->n_storage_blocks);
        rewrite_note(call_list_find(&pruner.list, link), &note->base, arena);
    }
    map_free(&pruner.words.names, NULL);
    bool is_written =
        pruner.is_changed && call_list_write(&pruner.list, isolator->candidate_path) == 0;
    call_list_free(&pruner.list);
    return is_written && isolator_try_file(isolator);
}
