/* Walks up the calling thread's stack. It reads only memory that the kernel has shown to be
 * readable, and each step goes up, so a corrupt or hand-made stack only ends the walk. */
#pragma once

#include <string.h>

#include "base/arch/cpu.h"
#include "proto/word.h"
#include "shim/stack/unwind_rule.h"

/* A function's registers, as they were when it made its call. */
struct unwind_cursor {
    uint64_t return_address; /* of that call */
    uint64_t stack_pointer;
    uint64_t frame_pointer;
    uint64_t readable_end; /* of the memory from the stack pointer on */
};

/* The part of the thread's own stack that has been in use, which stays mapped. */
struct own_stack {
    uint64_t start, end;
    uint64_t unreachable; /* no address up to this one is part of it */
};

extern _Thread_local struct own_stack own_stack;

/* The rare parts of the functions below. They may change errno. Each returns a `readable_end`. */
uint64_t unwind_find_end(uint64_t stack_pointer);
uint64_t unwind_extend(uint64_t readable_end, uint64_t wanted_end);

INLINE struct unwind_cursor unwind_start(const struct frame_record *record)
{
    uint64_t start = word_from_pointer(record + 1);
    bool is_own = start - own_stack.start < own_stack.end - own_stack.start;
    return (struct unwind_cursor){word_from_pointer(record->return_address), start,
                                  word_from_pointer(record->caller_frame_pointer),
                                  LIKELY(is_own) ? own_stack.end : unwind_find_end(start)};
}

/* Whether the word that ends at `end` is in the cursor's frame or above it, and readable. */
INLINE bool unwind_reaches(struct unwind_cursor *cursor, uint64_t end)
{
    if (UNLIKELY(end > cursor->readable_end))
        cursor->readable_end = unwind_extend(cursor->readable_end, end);
    return end <= cursor->readable_end && end >= cursor->stack_pointer + sizeof(uint64_t);
}

/* A wrong rule may lead between a sanitized function's variables. */
__attribute__((no_sanitize("address", "thread", "alignment"))) static inline uint64_t
unwind_load(uint64_t address)
{
    return *(const uint64_t *)word_to_pointer(address);
}

/* Moves to the caller, by the rule for the cursor's return address. False at the end. */
INLINE bool unwind_step(struct unwind_cursor *cursor, struct unwind_rule rule)
{
    uint64_t cfa = cursor->stack_pointer + rule.cfa_offset;
    if (rule.source != CFA_FROM_STACK_POINTER) {
        cfa = cursor->frame_pointer + rule.cfa_offset;
        if (rule.source == CFA_UNKNOWN)
            return false;
        if (UNLIKELY(rule.source == CFA_STORED)) {
            if (!unwind_reaches(cursor, cfa + sizeof cfa) ||
                !unwind_reaches(cursor, cursor->frame_pointer + sizeof cfa))
                return false;
            cfa = unwind_load(cfa);
            cursor->frame_pointer = unwind_load(cursor->frame_pointer);
        }
    }
    uint64_t saved_frame_pointer = cfa + rule.frame_pointer_offset;
    if (UNLIKELY(!unwind_reaches(cursor, cfa) || saved_frame_pointer < cursor->stack_pointer))
        return false;
    if (rule.frame_pointer_offset)
        cursor->frame_pointer = unwind_load(saved_frame_pointer);
    cursor->return_address = unwind_load(cfa - sizeof cfa);
    cursor->stack_pointer = cfa;
    return true;
}
