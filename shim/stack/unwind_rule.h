/* Reads how to leave a function from its module's call frame information, which compilers emit with
 * or without frame pointers. It knows x86-64.
 *
 * libgcc's and libunwind's unwinders are of no use here: they follow a corrupt or hand-made stack
 * into a crash, need kilobytes of stack, and take microseconds. */
#pragma once

#include <stdint.h>

/* Where the canonical frame address (CFA) comes from. It is the caller's stack pointer, and the
 * return address lies just below it. */
enum cfa_source {
    CFA_UNKNOWN,
    CFA_FROM_STACK_POINTER,
    CFA_FROM_FRAME_POINTER,
    /* gcc's way with a realigned stack: the CFA is stored at that offset from the frame pointer,
     * which points at the caller's. */
    CFA_STORED,
};

/* Zero is a function that cannot be left. */
struct unwind_rule {
    int32_t cfa_offset;
    int16_t frame_pointer_offset; /* below the CFA, where the caller's is saved; 0 if it is not */
    uint8_t source;               /* enum cfa_source */
};

/* `index` is the .eh_frame_hdr of the loaded module that holds the address, or NULL. Takes no lock,
 * and allocates nothing. */
struct unwind_rule unwind_rule_find(const uint8_t *index, const void *return_address);
