/* Delta debugging: leaves out ever shorter ranges of some items, from the end backwards. */
#pragma once

#include <stddef.h>

#include "base/range.h"

struct delta {
    void *user;
    /* Lists the items anew, and returns how many there are. */
    size_t (*list)(void *user);
    /* Whether those of the latest list could go. */
    bool (*try_without)(void *user, struct range items);
};

/* Returns whether any item went. */
bool delta_remove(struct delta delta);
