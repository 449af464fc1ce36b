/* Memory protection keys: a page carries a key, and each thread has its own rights to the keys. So
 * the driver's threads, and the driver inside a call, never notice a trapped page. All of this is
 * async-signal-safe. */
#pragma once

#include <ucontext.h>

#include "base/range/set.h"

enum protection { PROTECT_NOTHING, PROTECT_WRITES, PROTECT_ALL };

/* Before the program starts threads, which inherit the right to pass. False if the processor or the
 * kernel has no keys. */
bool keys_allocate(void);

bool keys_include(int key);

/* Keeps the pages' ordinary permissions. One thread at a time. */
void keys_tag(struct range pages, enum protection protection);

/* Whether tagged pages stop this thread: from now on, or once a signal handler has returned. */
void keys_enforce(bool enforced);
void keys_enforce_after(ucontext_t *context, bool enforced);
