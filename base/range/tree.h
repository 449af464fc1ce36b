/* A set of ranges that may overlap, with searches in logarithmic time. Each node is a member of
 * the thing that it describes, so the tree allocates and owns nothing. Zero is an empty tree. */
#pragma once

#include <stddef.h>

#include "base/range.h"

struct range_node {
    struct range range; /* must not change while the node is in a tree */
    struct range_node *children[2];
    uint64_t subtree_end;
    uint64_t serial; /* orders those that start together */
};

struct range_tree {
    struct range_node *root;
    size_t count;
    uint64_t added;
};

#define RANGE_NODE_OWNER(node, type, member) \
    ((type *)(void *)((char *)(node)-offsetof(type, member)))

/* The range must not be empty. */
void range_tree_add(struct range_tree *tree, struct range_node *node);
/* The node must be in the tree. */
void range_tree_remove(struct range_tree *tree, struct range_node *node);

/* The first node that overlaps `range` and comes after `previous`, or NULL. `previous` may
 * be NULL, or a copy of a node that has been removed. */
struct range_node *range_tree_next(const struct range_tree *tree, struct range range,
                                   const struct range_node *previous);

/* Any node, or NULL. */
static inline struct range_node *range_tree_any(const struct range_tree *tree)
{
    return tree->root;
}

#define RANGE_TREE_FOREACH(item, tree, range)                                \
    for (struct range_node *item = range_tree_next(tree, range, NULL); item; \
         item = range_tree_next(tree, range, item))
