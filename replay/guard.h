/* For one dispatch, a guarded buffer is copied between two pads, and copied back afterwards. So an
 * out-of-bounds write is caught whatever lies beside the real buffer, and lands nowhere. */
#pragma once

#include "replay/backend.h"

/* A multiple of any driver's alignment for a buffer's range. */
enum { PAD_SIZE = 64 << 10 };

struct guarded {
    struct storage storage;
    uint64_t size;    /* of what the shader or kernel was given */
    const char *user; /* such as "kernel fill" or "block Particles"; lasts as long as the call */
    uint32_t pads[2][PAD_SIZE / sizeof(uint32_t)]; /* before and after */
    uint32_t fresh_pads[2][PAD_SIZE / sizeof(uint32_t)];
    /* It serves each launch that gets these bytes, so a backend may keep its padded copy here. */
    bool is_kept;
    void *kept[2];
    bool is_in_use;
    bool are_pads_intact; /* as the last launch left them */
};

/* Whether one of the accesses, other than `access`, touches its bytes by another route. A copy
 * would then separate the two accesses. */
bool guard_is_aliased(const access_array *accesses, const struct access *access);

/* Returns a guarded buffer with its pads filled, which lasts at least until guard_check(). */
struct guarded *guard_create(struct invocation *invocation, const struct access *access,
                             uint64_t size, const char *noun, const char *name);

/* Once the pads have been read back: reports a change. */
void guard_check(struct invocation *invocation, struct guarded *guarded);

/* Tells the user, once for each literal, of something that goes unguarded. */
void guard_mention_gap(struct replay *replay, const char *what);
