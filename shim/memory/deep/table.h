/* The traps that are in force, and the accesses that they have seen. Thread-safe, and safe in
 * the handler of a fault: it has a lock of its own and never allocates. The calling thread must be
 * able to pass the keys. Ranges are addresses. */
#pragma once

#include "base/range/set.h"
#include "shim/memory/deep/trap.h"

struct fault {
    uint64_t address;
    uint64_t stack_pointer;
    bool wrote;
    bool may_overshoot; /* as the C library's string functions do */
    const void *(*find_site)(const struct fault *fault);
    const void *instruction;
};

struct trapped_access {
    enum api api;
    uint64_t origin;
    uint64_t offset;
    bool wrote;
    const void *site;
};

/* False if there is no room for the trap. */
bool table_add(const struct trap_options *options);
void table_remove(uint64_t origin, uint64_t offset, uint64_t size);
bool table_is_empty(void);

/* Notes the access if a trap forbids it, and lifts that trap. */
void table_check_fault(const struct fault *fault);

/* False if no access is left. */
bool table_take_access(struct trapped_access *access);

/* For pages that are being unmapped, or that must never fault. */
void table_exempt(struct range pages);

/* In the child of a fork. */
void table_forget(void);
