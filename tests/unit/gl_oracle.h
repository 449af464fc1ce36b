/* The ordering rules of OpenGL as plainly as they can be put: every pair of operations, cell by
 * cell. It shares no code with the checker. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/gl/khronos.h"

enum actor { BY_DRIVER, BY_SHADER }; /* a vertex fetch counts as a shader's read */

enum effect {
    READS = 1 << 0,
    WRITES = 1 << 1,
    REPLACES = 1 << 2, /* writes every byte of its cells */
    RETURNS = 1 << 3,  /* gives the bytes to the host */
    IN_FRAGMENT = 1 << 4,
};

enum op_type { OP_ACCESS, OP_BARRIER, OP_REGION_BARRIER, OP_FINISH, OP_AWAIT_OTHER };

/* A cell is four bytes of a buffer, or a layer of one level of a texture. */
struct op {
    enum op_type type;
    unsigned context; /* 0 or 1 */
    GLbitfield bits;  /* of a barrier, or the one that names an access */
    enum actor actor;
    unsigned effects;
    unsigned first_cell;
    unsigned end_cell;
    unsigned form; /* which calls make it: nothing to the oracle */
};

struct outcome {
    bool lacks_barrier;
    bool lacks_fence;
};

static inline bool touches(const struct op *op, unsigned cell)
{
    return op->type == OP_ACCESS && cell >= op->first_cell && cell < op->end_cell;
}

/* Whether `earlier` touched the cell, and nothing replaced it before `later`. */
static inline bool survives(const struct op *ops, size_t earlier, size_t later, unsigned cell)
{
    for (size_t i = earlier + 1; i < later; i++) {
        if (touches(&ops[i], cell) && ops[i].effects & REPLACES)
            return false;
    }
    return touches(&ops[earlier], cell);
}

static inline bool overlap(const struct op *ops, size_t earlier, size_t later)
{
    for (unsigned cell = ops[later].first_cell; cell < ops[later].end_cell; cell++) {
        if (survives(ops, earlier, later, cell))
            return true;
    }
    return false;
}

static inline bool has_between(const struct op *ops, size_t earlier, size_t later,
                               enum op_type type, unsigned context, GLbitfield bit)
{
    for (size_t i = earlier + 1; i < later; i++) {
        if (ops[i].type == type && ops[i].context == context && (ops[i].bits & bit) == bit)
            return true;
    }
    return false;
}

/* Whether the host knows by `later` that `earlier` is done. */
static inline bool is_done(const struct op *ops, size_t earlier, size_t later)
{
    unsigned context = ops[earlier].context;
    if (ops[earlier].effects & RETURNS)
        return true;
    for (size_t i = earlier + 1; i < later; i++) {
        if (ops[i].type == OP_FINISH && (ops[i].context == context ||
                                         has_between(ops, earlier, i, OP_AWAIT_OTHER, !context, 0)))
            return true;
        if (ops[i].context != context || !(ops[i].effects & RETURNS))
            continue;
        for (size_t write = earlier; write < i; write++) {
            if (ops[write].context == context && ops[write].effects & WRITES &&
                overlap(ops, write, i))
                return true;
        }
    }
    return false;
}

static inline bool has_barrier(const struct op *ops, size_t earlier, size_t later)
{
    const struct op *a = &ops[earlier];
    const struct op *b = &ops[later];
    bool by_region = a->context == b->context && a->effects & b->effects & IN_FRAGMENT;
    return has_between(ops, earlier, later, OP_BARRIER, a->context, b->bits) ||
           has_between(ops, earlier, later, OP_BARRIER, b->context, b->bits) ||
           (by_region && has_between(ops, earlier, later, OP_REGION_BARRIER, b->context, b->bits));
}

static inline struct outcome oracle_outcome(const struct op *ops, size_t later)
{
    struct outcome outcome = {0};
    const struct op *b = &ops[later];
    for (size_t earlier = 0; earlier < later; earlier++) {
        const struct op *a = &ops[earlier];
        if (!((a->effects | b->effects) & WRITES) || !overlap(ops, earlier, later))
            continue;
        bool done = is_done(ops, earlier, later);
        bool same = a->context == b->context;
        if (!same && !done && !has_between(ops, earlier, later, OP_AWAIT_OTHER, b->context, 0)) {
            outcome.lacks_fence = true;
            continue;
        }
        bool after_write = a->actor == BY_SHADER && a->effects & WRITES;
        bool after_read = same && !done && a->actor == BY_SHADER && b->actor == BY_SHADER;
        if ((after_write || after_read) && !has_barrier(ops, earlier, later))
            outcome.lacks_barrier = true;
    }
    return outcome;
}
