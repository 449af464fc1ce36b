/* A treap, in which each node knows the furthest end below it. */
#include "base/range/tree.h"

enum { LEFT, RIGHT };

/* Depends on the node's address, so that a trace cannot choose ranges that make the tree deep.
 */
static uint64_t priority(const struct range_node *node)
{
    uint64_t bits = (node->serial + (uintptr_t)node) * UINT64_C(0x9e3779b97f4a7c15);
    return (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static bool precedes(const struct range_node *a, const struct range_node *b)
{
    return a->range.start != b->range.start ? a->range.start < b->range.start
                                            : a->serial < b->serial;
}

static struct range_node *updated(struct range_node *node)
{
    node->subtree_end = node->range.end;
    for (int side = LEFT; side <= RIGHT; side++) {
        const struct range_node *child = node->children[side];
        if (child && child->subtree_end > node->subtree_end)
            node->subtree_end = child->subtree_end;
    }
    return node;
}

// NOLINTBEGIN(misc-no-recursion): the depth is logarithmic
static struct range_node *with(struct range_node *root, struct range_node *node)
{
    if (!root)
        return updated(node);
    int side = precedes(node, root) ? LEFT : RIGHT;
    struct range_node *child = with(root->children[side], node);
    root->children[side] = child;
    if (priority(child) <= priority(root))
        return updated(root);
    root->children[side] = child->children[!side];
    child->children[!side] = updated(root);
    return updated(child);
}

static struct range_node *joined(struct range_node *left, struct range_node *right)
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

static struct range_node *without(struct range_node *root, const struct range_node *node)
{
    if (root == node)
        return joined(root->children[LEFT], root->children[RIGHT]);
    int side = precedes(node, root) ? LEFT : RIGHT;
    root->children[side] = without(root->children[side], node);
    return updated(root);
}

void range_tree_add(struct range_tree *tree, struct range_node *node)
{
    node->children[LEFT] = node->children[RIGHT] = NULL;
    node->serial = ++tree->added;
    tree->root = with(tree->root, node);
    tree->count++;
}

void range_tree_remove(struct range_tree *tree, struct range_node *node)
{
    tree->root = without(tree->root, node);
    tree->count--;
}

static struct range_node *search(struct range_node *root, struct range range,
                                 const struct range_node *previous)
{
    for (; root && root->subtree_end > range.start; root = root->children[RIGHT]) {
        if (previous && !precedes(previous, root))
            continue;
        struct range_node *found = search(root->children[LEFT], range, previous);
        if (found || root->range.start >= range.end)
            return found;
        if (root->range.end > range.start)
            return root;
    }
    return NULL;
}
// NOLINTEND(misc-no-recursion)

struct range_node *range_tree_next(const struct range_tree *tree, struct range range,
                                   const struct range_node *previous)
{
    return !range_is_empty(range) ? search(tree->root, range, previous) : NULL;
}
