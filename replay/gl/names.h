/* Translates the names of objects. */
#pragma once

#include "replay/gl/state.h"

/* The actual name, or zero. */
uint64_t replay_gl_name(struct context *context, enum object_kind kind, uint64_t recorded);

/* As `translate` and `bind` of struct backend. */
bool replay_gl_translate(struct context *context, const struct function *function,
                         enum object_kind kind, uint64_t recorded, uint64_t *actual);
void replay_gl_bind(struct context *context, enum object_kind kind, uint64_t recorded,
                    uint64_t actual);

/* Once any call has its arguments: forgets the names that it deletes. */
void replay_gl_forget_deleted(struct context *context, const struct call *call);
