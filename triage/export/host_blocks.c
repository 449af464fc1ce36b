/* Where the recorded program's addresses overlapped while they were in use, the exported program's
 * do. The first pass joins such regions into blocks, and the second gives each block an array. */
#include <sys/param.h>

#include "triage/export/exporter.h"

enum { PAGE = 4096 };

struct host_block {
    struct range_node addresses;
    struct host_block *joined; /* the block that it has become a part of, or NULL */
    size_t open_regions;
    bool holds_storage;        /* so its place in a page may matter to the driver */
    struct variable *variable; /* of the second pass */
};

static struct host_block *whole_block(struct host_block *block)
{
    struct host_block *whole = block;
    while (whole->joined)
        whole = whole->joined;
    for (struct host_block *next; block != whole; block = next) {
        next = block->joined;
        block->joined = whole;
    }
    return whole;
}

static struct host_block *add_block(struct first_pass *first_pass, const struct host_region *host)
{
    struct range range = range_at(host->address, MAX(region_extent(&host->region), 1));
    struct host_block *block = arena_alloc(&first_pass->arena, sizeof *block);
    *block = (struct host_block){{.range = range}, .open_regions = 1, host->is_storage};
    struct range *all = &block->addresses.range;
    for (struct range_node *node;
         (node = range_tree_next(&first_pass->live_blocks, range, NULL));) {
        struct host_block *other = RANGE_NODE_OWNER(node, struct host_block, addresses);
        range_tree_remove(&first_pass->live_blocks, node);
        *all = (struct range){MIN(all->start, node->range.start), MAX(all->end, node->range.end)};
        block->open_regions += other->open_regions;
        block->holds_storage |= other->holds_storage;
        other->joined = block;
    }
    if (!range_is_empty(*all))
        range_tree_add(&first_pass->live_blocks, &block->addresses);
    return ARRAY_PUSH(&first_pass->blocks, block);
}

void host_block_join(struct exporter *exporter, const struct host_region *host, struct data like)
{
    struct first_pass *first_pass = exporter->first_pass;
    struct host_array *array = host->user;
    array->block = exporter->is_first_pass
                       ? add_block(first_pass, host)
                       : whole_block(first_pass->blocks.items[exporter->block_count++]);
    struct range all = array->block->addresses.range;
    array->start = host->address - all.start;
    array->variable = array->block->variable;
    if (array->variable)
        return;
    uint64_t edges = array->start | (array->block->holds_storage ? all.start : 0);
    array->variable = data_array(exporter, all.end - all.start, data_type(like.type, edges),
                                 like.label, like.noun);
    array->variable->is_placed = array->block->holds_storage;
    array->variable->page_offset = array->block->holds_storage ? all.start % PAGE : 0;
    if (!exporter->is_first_pass)
        array->block->variable = array->variable;
}

void host_block_leave(struct exporter *exporter, struct host_block *block)
{
    block = whole_block(block);
    if (exporter->is_first_pass && --block->open_regions == 0 &&
        !range_is_empty(block->addresses.range))
        range_tree_remove(&exporter->first_pass->live_blocks, &block->addresses);
}
