#include "replay/relocation.h"

#include <stdlib.h>

#include "base/memory.h"
#include "proto/function.h"

struct relocation {
    struct range_node from;
    uint64_t distance;
};

static struct relocation *relocation_of(struct range_node *from)
{
    return from ? RANGE_NODE_OWNER(from, struct relocation, from) : NULL;
}

static void remove_within(struct range_tree *tree, struct range range)
{
    for (struct range_node *stale; (stale = range_tree_next(tree, range, NULL));) {
        range_tree_remove(tree, stale);
        free(relocation_of(stale));
    }
}

static void add(struct range_tree *tree, uint64_t from, uint64_t to, uint64_t size)
{
    struct relocation relocation = {{.range = range_at(from, size)}, to - from};
    if (range_is_empty(relocation.from.range))
        return;
    remove_within(tree, relocation.from.range);
    struct relocation *kept = memory_copy(&relocation, sizeof relocation);
    range_tree_add(tree, &kept->from);
}

void relocations_add(struct relocations *relocations, uint64_t recorded, uint64_t actual,
                     uint64_t size)
{
    add(&relocations->by_direction[TO_REPLAY], recorded, actual, size);
    add(&relocations->by_direction[TO_RECORDING], actual, recorded, size);
}

void relocations_free(struct relocations *relocations)
{
    remove_within(&relocations->by_direction[TO_REPLAY], RANGE_ALL);
    remove_within(&relocations->by_direction[TO_RECORDING], RANGE_ALL);
}

void relocate(const struct relocations *relocations, enum relocation_direction direction,
              void *data, uint64_t size)
{
    const struct range_tree *tree = &relocations->by_direction[direction];
    const struct range_node *first = range_tree_next(tree, RANGE_ALL, NULL);
    for (uint64_t i = 0; first && i < size / sizeof(uint64_t); i++) {
        uint64_t word = type_load(TYPE_U64, data, i);
        if (word < first->range.start || word > tree->root->subtree_end)
            continue;
        const struct relocation *found =
            relocation_of(range_tree_next(tree, range_at(word, 1), NULL)
                              ?: range_tree_next(tree, range_at(word - 1, 1), NULL));
        if (found)
            type_store(TYPE_U64, data, i, word + found->distance);
    }
}
