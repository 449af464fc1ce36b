/* A treap, in which each node knows the furthest end below it. */
#include "base/intervals.h"

enum { LEFT, RIGHT };

/* It depends on the node's address, so that a trace cannot choose ranges that make the tree deep.
 */
static uint64_t priority(const struct interval *node)
{
    uint64_t bits = (node->serial + (uintptr_t)node) * UINT64_C(0x9e3779b97f4a7c15);
    return (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static bool precedes(const struct interval *a, const struct interval *b)
{
    return a->begin != b->begin ? a->begin < b->begin : a->serial < b->serial;
}

static struct interval *updated(struct interval *node)
{
    node->subtree_end = node->end;
    for (int side = LEFT; side <= RIGHT; side++) {
        const struct interval *child = node->children[side];
        if (child && child->subtree_end > node->subtree_end)
            node->subtree_end = child->subtree_end;
    }
    return node;
}

// NOLINTBEGIN(misc-no-recursion): the depth is logarithmic
static struct interval *with(struct interval *tree, struct interval *node)
{
    if (!tree)
        return updated(node);
    int side = precedes(node, tree) ? LEFT : RIGHT;
    struct interval *child = with(tree->children[side], node);
    tree->children[side] = child;
    if (priority(child) <= priority(tree))
        return updated(tree);
    tree->children[side] = child->children[!side];
    child->children[!side] = updated(tree);
    return updated(child);
}

static struct interval *joined(struct interval *left, struct interval *right)
{
    if (!left || !right)
        return left ? left : right;
    if (priority(left) > priority(right)) {
        left->children[RIGHT] = joined(left->children[RIGHT], right);
        return updated(left);
    }
    right->children[LEFT] = joined(left, right->children[LEFT]);
    return updated(right);
}

static struct interval *without(struct interval *tree, const struct interval *node)
{
    if (tree == node)
        return joined(tree->children[LEFT], tree->children[RIGHT]);
    int side = precedes(node, tree) ? LEFT : RIGHT;
    tree->children[side] = without(tree->children[side], node);
    return updated(tree);
}

void intervals_add(struct intervals *set, struct interval *interval)
{
    interval->children[LEFT] = interval->children[RIGHT] = NULL;
    interval->serial = ++set->added;
    set->root = with(set->root, interval);
    set->count++;
}

void intervals_remove(struct intervals *set, struct interval *interval)
{
    set->root = without(set->root, interval);
    set->count--;
}

static struct interval *search(struct interval *tree, uint64_t begin, uint64_t end,
                               const struct interval *previous)
{
    for (; tree && tree->subtree_end > begin; tree = tree->children[RIGHT]) {
        if (previous && !precedes(previous, tree))
            continue;
        struct interval *found = search(tree->children[LEFT], begin, end, previous);
        if (found || tree->begin >= end)
            return found;
        if (tree->end > begin)
            return tree;
    }
    return NULL;
}
// NOLINTEND(misc-no-recursion)

struct interval *intervals_next(const struct intervals *set, uint64_t begin, uint64_t end,
                                const struct interval *previous)
{
    return begin < end ? search(set->root, begin, end, previous) : NULL;
}
