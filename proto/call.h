/* The one representation of a call. The shim builds it and the reader returns it. */
#pragma once

#include "proto/function.h"

enum {
    MAX_THREADS = 4096,
    MAX_EAGER_PAYLOAD = 1 << 30, /* for the roles that a reader always loads */
};

/* Traces store these numbers. From PAYLOAD_UPLOAD on, a reader loads `data` only on request. */
enum payload_role {
    /* What argument `arg` points at. For PASS_STRINGS, string number `offset`, without a NUL. */
    PAYLOAD_ARGUMENT,
    /* A message of proto/schema/gl.proto or proto/schema/cl.proto, by the call's API: reflection
       and the like. */
    PAYLOAD_NOTE,
    /* Text from the driver: a build log or a debug message. */
    PAYLOAD_TEXT,
    /* Contents that argument `arg` hands to the driver. Rows are packed, without padding. */
    PAYLOAD_UPLOAD,
    /* Bytes that the host had written, before this call, at `offset` in the memory that call
     * `origin` shared with the driver. */
    PAYLOAD_HOST_WRITE,
    /* The same, where the device may have written them instead. */
    PAYLOAD_AMBIGUOUS_WRITE,
    /* Bytes that the program got, at `offset` in the packed rows that call `origin` read or
     * mapped. The origin is this call, or an earlier one that this call waited for. */
    PAYLOAD_READBACK,
    /* Only in a replay's output: all that a buffer or image held after this call, with its rows
     * packed. `origin` is the storage's id (see model/access.h) and `arg` its level. Triage's
     * temporary files also have them with an entry, for what it held before. */
    PAYLOAD_CAPTURE,
    PAYLOAD_ROLE_COUNT
};

struct payload {
    enum payload_role role;
    uint8_t arg;
    uint64_t origin;
    uint64_t offset;
    uint64_t size;
    const void *data;   /* has no closing NUL; see trace_load() for when it is NULL */
    size_t first_block; /* the reader's own */
};

/* Whether two readbacks or captures of one call count their offsets in the same bytes. */
static inline bool payloads_share_subject(const struct payload *a, const struct payload *b)
{
    return a->role == b->role && a->origin == b->origin && a->arg == b->arg;
}

/* A reader gives a call once, with both phases, unless another thread did something while it ran.
 * Then it gives the entry, and later the return with everything. A call that was in flight when
 * the program died has only its entry. */
enum call_phase {
    CALL_ENTERS = 1 << 0,
    CALL_RETURNS = 1 << 1,
    CALL_WHOLE = CALL_ENTERS | CALL_RETURNS,
};

/* The error of a call that the program left by a jump or an exception. No API has this code. */
enum { CALL_NEVER_RETURNED = INT32_MIN };

struct call {
    const struct function *function;
    /* From 1, in order of entry. An inserted call or an observation has no number of its own and
     * repeats that of the call before it. */
    uint64_t number;
    uint32_t thread; /* below MAX_THREADS; has at most one call open at a time */
    uint32_t site;   /* where the program made the call; 0 if unknown */
    enum call_phase phase;
    bool inserted; /* by GPUSYNC_SYNC: the model and the replayer never see it */
    int32_t error; /* the GL or EGL error or the OpenCL status; 0 for success */
    uint64_t result;
    struct payload *payloads;
    size_t payload_count;
    size_t entry_payload_count; /* how many payloads came with the entry */
    uint64_t args[MAX_ARGS];
};

#define PAYLOAD_FOREACH(payload, call)               \
    for (struct payload *payload = (call)->payloads; \
         (size_t)(payload - (call)->payloads) < (call)->payload_count; payload++)

static inline enum function_id call_id(const struct call *call)
{
    return call->function->canonical;
}

static inline bool call_is_numbered(const struct call *call)
{
    return !call->inserted && !(call->function->flags & FUNCTION_OBSERVATION);
}

static inline bool call_has(const struct call *call, enum arg_key key)
{
    return function_param_index(call->function, key) >= 0;
}

/* An argument by name, so that one piece of code serves a family of functions. */
static inline uint64_t call_arg_or(const struct call *call, enum arg_key key, uint64_t otherwise)
{
    int index = function_param_index(call->function, key);
    return index < 0 ? otherwise : call->args[index];
}

static inline uint64_t call_arg(const struct call *call, enum arg_key key)
{
    return call_arg_or(call, key, 0);
}

/* The first payload of this role for argument position `arg`, or NULL. */
struct payload *call_payload(const struct call *call, enum payload_role role, int arg);

/* What a pointer argument points at, as far as it was recorded: empty for NULL. A trace may hold
 * fewer elements than the other arguments promise, so trust only this count. */
struct elements {
    const void *data;
    size_t count;
    enum type type;
};

struct elements call_elements(const struct call *call, enum arg_key key);

/* Zero past the end. */
static inline uint64_t elements_at(struct elements elements, size_t index)
{
    return index < elements.count ? type_load(elements.type, elements.data, index) : 0;
}

/* How many bytes the driver may touch behind counted argument `arg`. Zero for a negative count and
 * UINT64_MAX on overflow. */
uint64_t call_pointee_size(const struct call *call, int arg);

/* How many elements, for a parameter described by `rule:NAME`. Defined in proto/gl. */
uint64_t call_count_by_rule(const struct call *call, enum count_rule rule);
