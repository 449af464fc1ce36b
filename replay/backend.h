/* What each API adds to the replayer, and what the replayer does for it. Each recorded thread has a
 * thread of its own. They take turns, so nothing here needs a lock, except that `execute` may run
 * beside other calls if the call overlapped them in the recording. */
#pragma once

#include "base/array.h"
#include "base/region.h"
#include "model/access.h"
#include "replay/payloads.h"
#include "replay/replayer.h"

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
    uint64_t args[MAX_ARGS]; /* what the driver gets */
    uint64_t result;
    int32_t error;
    /* Starts true for queries, unsupported functions and calls that are known to have failed. */
    bool skip;
    bool serves_unused_program; /* so it is skipped, and `finish` must do nothing in its place */
    struct arena arena;         /* lasts until the call is finished */
    void *state;                /* for the backend; starts as NULL */
    /* The rest is the core's own. */
    const char *unexplained; /* an argument that kept the call from being made */
    bool has_own_host_region;
    ARRAY(struct capture_target) targets; /* what to capture after it */
    ARRAY(struct payload) results;        /* for the output, as this run has them */
    bool differs;
    payload_index payloads; /* empty until a payload is searched for */
    size_t scratch_used;
    max_align_t scratch[32]; /* spares most calls an allocation */
};

#define NO_SUCH_STORAGE "the object does not exist at this call, or not in this context"
#define UNREADABLE_STORAGE "the driver cannot read the object back as it is stored"

/* The steps of a call, in order. `self` is what `create` returned. */
struct backend {
    /* At the API's first call. NULL after replay_fail(). */
    void *(*create)(struct replay *replay);
    /* Before the model sees the entry, for every call. May change `skip`. */
    void (*choose)(void *self, struct invocation *invocation);
    /* The driver's name for a recorded object; asked for zero too. False if there is none. */
    bool (*translate)(void *self, const struct invocation *invocation, enum object_kind kind,
                      uint64_t recorded, uint64_t *actual);
    /* Unless skipped. Host writes are in place, and so are the arguments that the descriptor
     * describes; custom and opaque pointers are NULL. May still set `skip`. */
    void (*prepare)(void *self, struct invocation *invocation);
    /* Unless skipped. Calls the driver and sets `result` and `error`. */
    void (*execute)(void *self, struct invocation *invocation);
    /* For each object in the result or outputs of a FUNCTION_CREATES call that succeeded. */
    void (*bind)(void *self, const struct invocation *invocation, enum object_kind kind,
                 uint64_t recorded, uint64_t actual);
    /* For every call, after the model has applied its return and before its readbacks are compared.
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

const struct replay_options *replay_options(const struct replay *replay);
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

/* The `size` bytes that the call uploads through argument `key`, which last as long as the call.
 * NULL, after replay_fail(), unless the trace holds exactly that many. */
const void *invocation_upload(struct invocation *invocation, enum arg_key key, uint64_t size);

/* Zeroed memory for the driver to write, which lasts as long as the call. NULL, after
 * replay_fail(), if the size is beyond this machine. */
void *invocation_alloc(struct invocation *invocation, uint64_t size);

/* The contents must last as long as the call. */
void invocation_capture(struct invocation *invocation, struct capture_target target,
                        const void *contents, uint64_t size);

/* What the driver gets for an argument that the function must have. */
static inline uint64_t *invocation_arg(struct invocation *invocation, enum arg_key key)
{
    return &invocation->args[function_param_index(invocation->call->function, key)];
}

/* Bytes of a host region, counted in its packed rows. */
struct host_region_span {
    uint64_t offset;
    uint64_t size;
};

/* Host memory that stands for what a call read into, mapped or shared. Host writes whose origin is
 * that call go into it, and readbacks are compared with it, each checked against the region. */
struct host_region {
    void *base; /* stays the backend's */
    struct region region;
    bool writable;                            /* accepts host writes */
    ARRAY(struct host_region_span) undefined; /* not compared; in order and disjoint */
    unsigned char *baseline; /* the bytes before the device wrote: see host_region_share() */
};

/* Returns the host region of call `origin`. A new region is zeroed, for the backend to fill in. For
 * a PASS_READBACK argument the core opens a region before `prepare`, and closes it with the
 * call. */
struct host_region *replay_open_host_region(struct replay *replay, uint64_t origin);
/* NULL if there is none. */
struct host_region *replay_host_region(struct replay *replay, uint64_t origin);
/* A command that may write the host region is about to reach the driver. From now on, bytes that
 * the device changes are safe from ambiguous writes. Only for a linear region. */
void host_region_share(struct host_region *host);
/* The call has waited for every command that may write these bytes of a shared host region. Those
 * that the device left alone, and need not have written, get the values that the call found there,
 * since the host may have written them. */
void replay_reconcile_host_region(struct invocation *invocation, uint64_t origin,
                                  struct range range);
/* Takes effect once the current call's readbacks have been compared. */
void replay_close_host_region(struct replay *replay, uint64_t origin);
