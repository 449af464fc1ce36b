#include "shader/bytecode/passes/passes.h"

enum { UNREACHED = UINT32_MAX };

typedef ARRAY(uint32_t) index_array;

/* The graph has room for the one latch that each block may get as a loop's header. */
struct node {
    uint32_t rank;      /* in reverse postorder, or UNREACHED */
    uint32_t loop;      /* the header of the innermost loop around it, or 0 */
    uint32_t outermost; /* a shortcut along `loop`, while loops are being found */
    uint32_t position;  /* in the new order */
    index_array predecessors;
    index_array body; /* of a header: its own blocks and its inner loops' headers, by rank */
};

struct graph {
    struct bytecode *bytecode;
    struct node *nodes;
    size_t capacity;
    index_array ranked;
};

static void rank_blocks(struct graph *graph)
{
    struct visit {
        uint32_t block;
        unsigned targets_left;
    };
    const struct block *blocks = graph->bytecode->blocks.items;
    ARRAY(struct visit) stack = {0};
    index_array postorder = {0};
    for (size_t i = 0; i < graph->capacity; i++)
        graph->nodes[i].rank = i ? UNREACHED : 0;
    ARRAY_PUSH(&stack, (struct visit){0, block_target_count(blocks)});
    while (stack.count) {
        struct visit *top = &stack.items[stack.count - 1];
        if (!top->targets_left) {
            ARRAY_PUSH(&postorder, top->block);
            stack.count--;
            continue;
        }
        uint32_t target = blocks[top->block].targets[--top->targets_left];
        ARRAY_PUSH(&graph->nodes[target].predecessors, top->block);
        if (graph->nodes[target].rank == UNREACHED) {
            graph->nodes[target].rank = 0;
            ARRAY_PUSH(&stack, (struct visit){target, block_target_count(&blocks[target])});
        }
    }
    for (size_t i = postorder.count; i-- > 0;) {
        graph->nodes[postorder.items[i]].rank = graph->ranked.count;
        ARRAY_PUSH(&graph->ranked, postorder.items[i]);
    }
    ARRAY_FREE(&stack);
    ARRAY_FREE(&postorder);
}

static uint32_t outermost_header(struct node *nodes, uint32_t block)
{
    uint32_t header = block;
    while (nodes[header].outermost)
        header = nodes[header].outermost;
    for (uint32_t next; block != header; block = next) {
        next = nodes[block].outermost;
        nodes[block].outermost = header;
    }
    return header;
}

/* Inner loops must have been found. Returns whether the block is a header. */
static bool find_loop(struct graph *graph, uint32_t header)
{
    struct node *nodes = graph->nodes;
    index_array pending = {0};
    ARRAY_FOREACH (from, &nodes[header].predecessors) {
        if (nodes[*from].rank >= nodes[header].rank)
            ARRAY_PUSH(&pending, *from);
    }
    bool is_header = pending.count;
    while (pending.count) {
        uint32_t block = outermost_header(nodes, pending.items[--pending.count]);
        if (nodes[block].rank < nodes[header].rank)
            graph->bytecode->is_reducible = false;
        if (nodes[block].rank <= nodes[header].rank)
            continue;
        nodes[block].loop = nodes[block].outermost = header;
        ARRAY_FOREACH (from, &nodes[block].predecessors)
            ARRAY_PUSH(&pending, *from);
    }
    ARRAY_FREE(&pending);
    return is_header;
}

/* Without it, a lane that takes a `continue` would run ahead into the next round. */
static uint32_t add_latch(struct graph *graph, uint32_t header)
{
    struct bytecode *bytecode = graph->bytecode;
    uint32_t latch = bytecode->blocks.count;
    struct block jump = {.targets = {header}, .line = bytecode->blocks.items[header].line};
    ARRAY_PUSH(&bytecode->blocks, jump);
    ARRAY_FOREACH (from, &graph->nodes[header].predecessors) {
        struct block *block = &bytecode->blocks.items[*from];
        if (graph->nodes[*from].rank < graph->nodes[header].rank)
            continue;
        for (unsigned i = 0; i < block_target_count(block); i++)
            block->targets[i] = block->targets[i] == header ? latch : block->targets[i];
        ARRAY_PUSH(&graph->nodes[latch].predecessors, *from);
    }
    graph->nodes[latch].loop = header;
    return latch;
}

static index_array nested_order(struct graph *graph)
{
    struct node *nodes = graph->nodes;
    index_array latches = {0};
    for (size_t i = graph->ranked.count; i-- > 1;) {
        if (find_loop(graph, graph->ranked.items[i]))
            ARRAY_PUSH(&latches, add_latch(graph, graph->ranked.items[i]));
    }
    ARRAY_FOREACH (block, &graph->ranked) {
        if (*block && graph->bytecode->blocks.items[*block].exit != EXIT_END)
            ARRAY_PUSH(&nodes[nodes[*block].loop].body, *block);
    }
    ARRAY_FOREACH (latch, &latches)
        ARRAY_PUSH(&nodes[nodes[*latch].loop].body, *latch);

    index_array order = {0};
    index_array stack = {0};
    for (ARRAY_PUSH(&stack, 0); stack.count;) {
        uint32_t block = stack.items[--stack.count];
        ARRAY_PUSH(&order, block);
        for (size_t i = nodes[block].body.count; i-- > 0;)
            ARRAY_PUSH(&stack, nodes[block].body.items[i]);
    }
    ARRAY_FREE(&stack);
    ARRAY_FREE(&latches);
    return order;
}

/* Also joins each block to the one before it, where only that leads to it. */
static void rewrite(struct graph *graph, const index_array *order)
{
    struct bytecode *bytecode = graph->bytecode;
    __typeof__(bytecode->blocks) blocks = {0};
    __typeof__(bytecode->operations) operations = {0};
    ARRAY_FOREACH (index, order) {
        struct block block = bytecode->blocks.items[*index];
        const struct block *last = blocks.count ? &blocks.items[blocks.count - 1] : NULL;
        uint32_t first = operations.count;
        if (last && last->exit == EXIT_JUMP && last->targets[0] == *index &&
            graph->nodes[*index].predecessors.count == 1 && block.exit != EXIT_END)
            first = blocks.items[--blocks.count].first;
        for (uint32_t i = block.first; i < block.end; i++)
            ARRAY_PUSH(&operations, bytecode->operations.items[i]);
        block.first = first;
        block.end = operations.count;
        graph->nodes[*index].position = blocks.count;
        ARRAY_PUSH(&blocks, block);
    }
    ARRAY_FOREACH (block, &blocks) {
        for (unsigned i = 0; i < block_target_count(block); i++)
            block->targets[i] = graph->nodes[block->targets[i]].position;
    }
    ARRAY_FREE(&bytecode->blocks);
    ARRAY_FREE(&bytecode->operations);
    bytecode->blocks = blocks;
    bytecode->operations = operations;
}

void order_blocks(struct bytecode *bytecode)
{
    struct graph graph = {bytecode, .capacity = 2 * bytecode->blocks.count};
    graph.nodes = memory_zeroed(graph.capacity * sizeof *graph.nodes);
    uint32_t end = 0;
    while (bytecode->blocks.items[end].exit != EXIT_END)
        end++;
    bytecode->is_reducible = true;
    rank_blocks(&graph);
    index_array order = nested_order(&graph);
    ARRAY_PUSH(&order, end);
    rewrite(&graph, &order);
    for (size_t i = 0; i < graph.capacity; i++) {
        ARRAY_FREE(&graph.nodes[i].predecessors);
        ARRAY_FREE(&graph.nodes[i].body);
    }
    ARRAY_FREE(&order);
    ARRAY_FREE(&graph.ranked);
    free(graph.nodes);
}
