/* What the parts of the lowering share. */
#pragma once

#include "model/gl/frames.h"
#include "model/payload_index.h"
#include "replay/steps/lowering.h"

struct trace_lowering {
    struct model *model;
    const struct step_taker *taker;
    struct gl_lowering *gl;
    struct cl_lowering *cl;
    struct frames frames;
    bool has_recorded_cl_driver;
    bool stores_pointers;
    uint64_t invented_names;
    struct map hosts; /* by origin */
    ARRAY(uint64_t) closing;
    payload_index payloads; /* of the call that is returning; empty until it is needed */
    bool has_mentioned_missing_region;
    bool has_mentioned_trust;
};

/* lowering.c */

static inline void lower_step(struct call_lowering *lowering, struct lowered_step step)
{
    lowering->state->taker->take(lowering, &step);
}

static inline bool lower_wants_fill(struct call_lowering *lowering, enum object_kind kind,
                                    uint64_t name)
{
    return lowering->state->taker->wants_fill(lowering, kind, name);
}

/* Also drops the call's own step. */
void lower_refuse(struct call_lowering *lowering, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void lower_remark(struct call_lowering *lowering, enum departure departure, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A call that the recorded program did not make. The rest are designators of struct lowered_call:
 * LOWER_CALL(clFinish, .args = {OBJECT(cl_queue, name)}). */
#define LOWER_CALL(name, ...)         \
    lower_step(lowering,              \
               (struct lowered_step){ \
                   STEP_CALL, .call = &(struct lowered_call){&functions[FN_##name], __VA_ARGS__}})

/* For an object of such a call. No trace has it. */
static inline uint64_t lower_invent_name(struct call_lowering *lowering)
{
    return ~++lowering->state->invented_names;
}

/* arguments.c. The macros are initialisers of struct argument. */

// clang-format off
#define WORD(value) {ARGUMENT_WORD, .word = (value)}
#define OBJECT(kind, name) {ARGUMENT_OBJECT, .object = OBJECT_##kind, .word = (name)}
#define DISPLAY {.kind = ARGUMENT_DISPLAY}
#define STATUS {.kind = ARGUMENT_STATUS}
// clang-format on

/* Gives `own` the recorded function and its arguments, by their descriptors. Custom and opaque
 * pointers are NULL. False if it sets `lacking`. */
bool lower_by_descriptor(struct call_lowering *lowering);

/* Changes the function of `own`. The arguments that both functions have stay, and the rest are
 * zero. */
void lower_as(struct call_lowering *lowering, enum function_id function);

/* Does nothing if the function of `own` lacks the argument. */
void lower_pass(struct call_lowering *lowering, enum arg_key key, struct argument argument);

static inline struct argument argument_word(uint64_t word)
{
    return (struct argument)WORD(word);
}

static inline struct argument argument_host(struct host_region *host, uint64_t offset)
{
    return (struct argument){ARGUMENT_HOST, .word = offset, .host = host};
}

static inline struct argument argument_fill(uint64_t size)
{
    return (struct argument){ARGUMENT_FILL, .count = size};
}

static inline struct argument argument_string(const char *text)
{
    return (struct argument){ARGUMENT_STRING, .count = strlen(text), .data = text};
}

/* These copy what they are given. */
struct argument argument_array(struct call_lowering *lowering, enum type type, const void *elements,
                               size_t count);
struct argument argument_one_object(struct call_lowering *lowering, enum object_kind kind,
                                    uint64_t name);
struct argument argument_pointers(struct call_lowering *lowering, const struct argument *items,
                                  size_t count);
struct argument argument_slice(struct call_lowering *lowering, struct upload upload);

/* The `size` bytes that the call uploads through argument `key`. NULL for a size of zero, and after
 * a refusal unless the trace holds exactly that many. */
struct payload *lower_find_upload(struct call_lowering *lowering, enum arg_key key, uint64_t size);
/* The same as an argument. */
struct argument argument_upload(struct call_lowering *lowering, enum arg_key key,
                                struct region region);

/* host.c */

/* The origin is the call, unless `wanted` has one. */
struct host_region *lower_open_host(struct call_lowering *lowering, struct host_region wanted);
/* Its payloads count until lower_end(). Does nothing if there is no such region. */
void lower_close_host(struct call_lowering *lowering, uint64_t origin);

void lower_memory_step(struct call_lowering *lowering, enum step_kind kind,
                       struct host_region *host, struct payload *payload, struct range range);
/* The host writes among the call's payloads `first` to `end`. */
void lower_host_writes(struct call_lowering *lowering, size_t first, size_t end);
/* A command that may write the linear region is about to reach the driver. Accepts NULL. */
void lower_share_host(struct call_lowering *lowering, struct host_region *host);
/* The call has waited for every command that may write these bytes of a shared region. Those that
 * the device left alone get what the call found there, since the host may have written them. */
void lower_reconcile_host(struct call_lowering *lowering, uint64_t origin, struct range range);

/* Each API's part, in gl/ and cl/. The functions are in the order in which they are called. */

struct gl_lowering *gl_lowering_create(void);
/* Waits for the work that the call would follow. */
void lower_gl_finish(struct call_lowering *lowering);
void lower_gl_entry(struct call_lowering *lowering);
void lower_gl_return(struct call_lowering *lowering);
void lower_gl_next_frame(struct call_lowering *lowering);
void gl_lowering_destroy(struct gl_lowering *gl);

struct cl_lowering *cl_lowering_create(void);
void lower_cl_finish(struct call_lowering *lowering);
void lower_cl_entry(struct call_lowering *lowering);
void lower_cl_entered(struct call_lowering *lowering);
void lower_cl_return(struct call_lowering *lowering);
void lower_cl_end_readbacks(struct call_lowering *lowering);
void cl_lowering_destroy(struct cl_lowering *cl);

/* cl/host_access.c: around the host's use of a range of one of OpenCL's regions. The first returns
 * whether it has begun an access, which the caller must then end. The second accepts NULL. */
bool lower_cl_begin_access(struct call_lowering *lowering, struct host_region *host,
                           struct range range);
void lower_cl_end_access(struct call_lowering *lowering, struct host_region *host);
/* For a region that has just been opened with `contents`. */
void lower_cl_relocate_contents(struct call_lowering *lowering, struct host_region *host);
