/* GLSL 4.60 section 4.10: without `coherent`, a barrier need not show one invocation's write to a
 * buffer or image to another. races.c finds the reads that count on it. */
#include "shader/interpreter/causes/inspector.h"

static bool is_declared_coherent(const struct module *module, uint32_t id, uint32_t member)
{
    return module_decoration(module, id, member, SpvDecorationCoherent, NULL) ||
           module_decoration(module, id, member, SpvDecorationVolatile, NULL);
}

/* Whether all the members of a block that overlap the range are. */
static bool is_coherent(const struct module *module, const struct variable *variable,
                        struct range range)
{
    const struct data_type *type = variable->type;
    if (is_declared_coherent(module, variable->id, NO_MEMBER))
        return true;
    if (!type->members)
        return false;
    for (uint32_t i = 0; i < type->length; i++) {
        uint64_t end = i + 1 < type->length ? type->members[i + 1].offset : UINT64_MAX;
        if (type->members[i].offset < range.end && end > range.start &&
            !is_declared_coherent(module, type->definition->result, i))
            return false;
    }
    return true;
}

void find_incoherent_places(struct run *run)
{
    const struct bytecode *bytecode = run->bytecode;
    bool can_order = bytecode->has_fences;
    ARRAY_FOREACH (block, &bytecode->blocks)
        can_order |= block->exit == EXIT_BARRIER;
    for (uint32_t i = 1; i < bytecode->variables.count && !bytecode->module->is_kernel; i++) {
        const struct variable *variable = &bytecode->variables.items[i];
        run->places[i].lacks_coherent =
            variable->is_resource && variable->use.reads && can_order &&
            place_has_history(&run->places[i]) &&
            (variable->kind == RESOURCE_STORAGE_BLOCK || variable->kind == RESOURCE_IMAGE) &&
            !is_coherent(bytecode->module, variable, RANGE_ALL);
    }
}

bool access_is_coherent(const struct worker *worker, const struct lane_access *access)
{
    const struct place *place = access->place;
    return is_coherent(worker->bytecode->module,
                       &worker->bytecode->variables.items[place->variable],
                       range_at(access->at - place->start, access->size));
}
