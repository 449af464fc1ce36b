/* Makes and changes calls that are to be written to a trace. New bytes go in the arena. */
#pragma once

#include "base/text.h"
#include "proto/call.h"

typedef ARRAY(struct call) call_array;

/* Stands for a pointer of the program's. No mapping or allocation lies there. */
#define SOME_ADDRESS (UINT64_C(1) << 46)

/* A whole call that succeeded, on the thread of `like`. It has no number yet. */
struct call call_make(const struct call *like, enum function_id id, const uint64_t args[MAX_ARGS]);
#define CALL_MAKE(like, name, ...) call_make(like, FN_##name, (uint64_t[MAX_ARGS]){__VA_ARGS__})

/* Both do nothing if the function lacks the argument. */
void call_set(struct call *call, enum arg_key key, uint64_t value);
/* The argument becomes NULL. */
void call_drop_pointee(struct call *call, enum arg_key key);

/* Replaces what an argument points at, and borrows the bytes. A readback needs the call's number.
 */
void call_set_pointee(struct call *call, enum arg_key key, enum payload_role role, const void *data,
                      uint64_t size, struct arena *arena);

/* The same for a copy of the bytes, which are no contents of storage. */
static inline void call_copy_pointee(struct call *call, enum arg_key key, const void *data,
                                     size_t size, struct arena *arena)
{
    call_set_pointee(call, key, PAYLOAD_ARGUMENT, arena_copy(arena, data, size), size, arena);
}

/* The strings of argument `key`, joined, with room for a NUL. The caller frees them. */
text_buffer call_joined_strings(const struct call *call, enum arg_key key);

/* The text of a shader or an OpenCL program. */
bool call_gives_source(const struct call *call);
/* NULL for any other call. */
char *call_source(const struct call *call, struct arena *arena);
void call_set_source(struct call *call, const char *text, struct arena *arena);
