/* The state of one replay, shared by the parts of the replayer's core. */
#pragma once

#include "base/map.h"
#include "replay/backend.h"
#include "replay/relocation.h"
#include "replay/unused_programs.h"

/* Room for a driver that looks at an element or two of an array that the call says is empty. */
enum { DRIVER_SLACK = 64 };

struct backend_instance {
    const struct backend *backend;
    void *self; /* NULL until its API's first call */
};

/* Memory that stands for a range of the recorded program's addresses. */
struct mirror {
    struct range addresses;
    unsigned char *base;
};

struct replay {
    struct trace *trace;
    const struct replay_options *options;
    struct model model;
    struct backend_instance gl;
    struct backend_instance cl;
    /* The call that failures and remarks are about. A thread that is executing an overlapped call
     * may raise either out of turn, so these three are atomic. */
    _Atomic uint64_t call_number;
    const struct function *_Atomic function;
    _Atomic bool failed;
    uint64_t last_entered;
    bool is_damaged;    /* the replay ended at damage, which is no failure of the driver */
    bool has_stopped;   /* at the last call of a prefix */
    struct map overrun; /* the objects whose guards have been reported, by id */
    struct trace_lowering *lowering;
    ARRAY(struct mirror) mirrors;
    struct relocations relocations;
    bool stores_pointers;  /* see trace_stores_pointers() */
    struct map guarded;    /* the struct guarded that are kept between launches */
    struct map guard_gaps; /* the gaps that have been mentioned */
    uint32_t snapshots_taken;
    call_numbers unused_calls; /* see unused_programs.h */
    size_t unused_calls_passed;
    struct map device_writes; /* see device_writes_find() */
    bool knows_device_writes;
    bool has_mentioned_ambiguity;
};

/* It is created at its first use. Its `self` is NULL after replay_fail(). */
struct backend_instance *replay_api(struct replay *replay, enum api api);

/* Puts the driver's form of each argument in `args`. Returns NULL, or the name of the argument that
 * this run has nothing for. */
const char *marshal_arguments(struct invocation *invocation, const struct backend_instance *api,
                              const struct lowered_call *call, uint64_t *args);

/* A copy with its pointers translated, as from invocation_alloc(). */
void *invocation_relocated(struct invocation *invocation, enum relocation_direction direction,
                           const void *data, uint64_t size);

/* Tells the backend the driver's names for the objects that the call made. */
void marshal_bind_created(struct invocation *invocation, const struct backend_instance *api,
                          const struct lowered_call *call, const uint64_t *args, uint64_t result);

/* Runs the steps other than a recorded call's own. */
extern const struct step_taker replay_step_taker;

/* For the steps that have `memory`. */
void host_regions_take(struct invocation *invocation, const struct lowered_step *step);

/* Adds what this run has in place of a readback to the invocation's results, less the bytes that
 * are undefined, and notes whether it differs. */
void host_regions_compare(struct invocation *invocation, struct payload *readback);

/* The first two before the model sees a call's entry, and the last after its results have been
 * taken. Captures go to the invocation's results. */
void capture_take_inputs(struct invocation *invocation);
void capture_choose(struct invocation *invocation);
void capture_take(struct invocation *invocation);

/* Waits for the work of both APIs. */
void replay_drain(struct replay *replay);

void host_region_free_memory(struct host_region *host);

/* One entry or return. The scheduler calls these in turn, on the thread that replays the recorded
 * thread. */
void replay_begin(struct invocation *invocation);
void replay_execute(struct invocation *invocation);
void replay_finish(struct invocation *invocation);

/* Gives every entry and return to the three above. Returns false if some are still executing. */
bool scheduler_run(struct replay *replay);

/* Makes this the call that failures, remarks and the watchdog name. */
void replay_note_progress(struct replay *replay, const struct call *call);
