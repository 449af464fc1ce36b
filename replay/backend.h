/* What each API adds to the running of steps, and what the replayer does for it. Each recorded
 * thread has a thread of its own. They take turns, so nothing here needs a lock, except that
 * `execute` may run beside other calls if the call overlapped them in the recording. */
#pragma once

#include "base/array.h"
#include "base/region.h"
#include "model/access.h"
#include "replay/replayer.h"
#include "replay/steps/lowering.h"

struct replay;

struct capture_target {
    uint64_t storage; /* the id of a struct storage */
    uint32_t level;
};

/* One recorded call on its way to the driver. */
struct invocation {
    struct replay *replay;
    /* Holds its result, error and outputs only once its phase has CALL_RETURNS: always in
     * `finish`, and in the earlier steps unless it overlapped another or never returned. */
    struct call *call;
    uint64_t args[MAX_ARGS]; /* what the driver gets for the lowering's `own` */
    uint64_t result;
    int32_t error;
    bool skip;          /* there is no such call, or it is not made */
    struct arena arena; /* lasts until the call is finished */
    void *state;        /* for the backend; starts as NULL */
    struct call_lowering lowering;
    /* The rest is the core's own. */
    const char *unexplained;              /* an argument that kept the call from being made */
    ARRAY(struct capture_target) targets; /* what to capture after it */
    ARRAY(struct payload) results;        /* for the output, as this run has them */
    bool differs;
    size_t scratch_used;
    max_align_t scratch[32]; /* spares most calls an allocation */
};

#define NO_SUCH_STORAGE "the object does not exist at this call, or not in this context"
#define UNREADABLE_STORAGE "the driver cannot read the object back as it is stored"

/* `self` is what `create` returned. */
struct backend {
    /* At the API's first call. NULL after replay_fail(). */
    void *(*create)(struct replay *replay);

    /* The driver's name for a recorded object that `function` gets; asked for zero too. False if
     * there is none. */
    bool (*translate)(void *self, const struct function *function, enum object_kind kind,
                      uint64_t recorded, uint64_t *actual);
    /* For each object that a call has made. */
    void (*bind)(void *self, const struct invocation *invocation, enum object_kind kind,
                 uint64_t recorded, uint64_t actual);
    /* The word for a kind of argument that only the API knows. False if there is none. */
    bool (*resolve)(void *self, struct invocation *invocation, const struct argument *argument,
                    uint64_t *word);
    /* Makes the call of a STEP_CALL, and returns its error. */
    int32_t (*call)(void *self, const struct function *function, uint64_t *args, uint64_t *result);
    /* For STEP_MAPPED, once the memory has its base, and for the steps that only the API knows. */
    void (*take)(void *self, struct invocation *invocation, const struct lowered_step *step);

    /* The next three are for a recorded call's own step, which a backend adapts to its driver. The
     * first comes before the model sees the entry, and may be NULL. */
    void (*admit)(void *self, struct invocation *invocation);
    /* `args` are in place. May set `skip`. */
    void (*prepare)(void *self, struct invocation *invocation);
    /* Unless skipped. Calls the driver and sets `result` and `error`. */
    void (*execute)(void *self, struct invocation *invocation);
    /* For every call, after the steps of its return and before its readbacks are compared.
     * Afterwards an `error` fails the replay, unless the recorded call failed too. */
    void (*finish)(void *self, struct invocation *invocation);

    /* After a FUNCTION_WORK call that --sync covers. */
    void (*synchronise)(void *self, struct invocation *invocation, enum sync_mode mode);
    /* Waits for all the work that can finish. */
    void (*drain)(void *self);
    /* After that: gives the target's contents to invocation_capture(). Returns NULL, or the reason
     * why they cannot be read. */
    const char *(*capture)(void *self, struct invocation *invocation, struct capture_target target);
    /* After the last call, unless the replay failed. */
    void (*destroy)(void *self);
};

extern const struct backend gl_backend; /* for EGL and GLX too */
extern const struct backend cl_backend;
enum address_support cl_backend_address_support(const void *self);

const struct replay_options *replay_options(const struct replay *replay);
const struct trace_summary *replay_summary(const struct replay *replay);
const Pb__Facts *replay_facts(const struct replay *replay);
struct model *replay_model(struct replay *replay);
/* The only way to the options' fill: a run that never asks is not repeated with another. */
uint8_t replay_fill(const struct replay *replay);

/* Ends the replay after this step, at the current call. Only the first failure is reported. */
void replay_fail(struct replay *replay, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void replay_remark(struct replay *replay, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void replay_report_driver(struct replay *replay, const Pb__Driver *driver);
/* The recording ran on an OpenCL platform of the same name. */
void replay_note_recorded_cl_driver(struct replay *replay);

/* As trace_load(), and ends the replay at damage. */
const void *invocation_load(struct invocation *invocation, struct payload *payload);

/* Zeroed memory for the driver to write, which lasts as long as the call. NULL, after
 * replay_fail(), if the size is beyond this machine. */
void *invocation_alloc(struct invocation *invocation, uint64_t size);

/* The same, holding the fill. */
void *invocation_fill(struct invocation *invocation, uint64_t size);

/* The contents must last as long as the call. */
void invocation_capture(struct invocation *invocation, struct capture_target target,
                        const void *contents, uint64_t size);

static inline const struct lowered_call *invocation_own(const struct invocation *invocation)
{
    return &invocation->lowering.own;
}

/* What the driver gets for an argument that the own step's function must have. */
static inline uint64_t *invocation_arg(struct invocation *invocation, enum arg_key key)
{
    return &invocation->args[function_param_index(invocation_own(invocation)->function, key)];
}

/* The `user` of a struct host_region. */
struct host_memory {
    unsigned char *base;     /* NULL until it is mapped */
    struct region region;    /* with this driver's pitches */
    unsigned char *baseline; /* NULL until its first STEP_BASELINE */
};

/* The host region of call `origin`, or NULL. */
const struct host_region *replay_host_region(const struct replay *replay, uint64_t origin);
