/* One intercepted call on its way through the shim, and what each API adds to the common path. */
#pragma once

#include "base/arch/cpu.h"
#include "base/array.h"
#include "base/region.h"
#include "generated/trace.pb-c.h"
#include "model/model.h"
#include "proto/sync.h"
#include "shim/entry/stack.h"
#include "shim/hook/lookup.h"
#include "shim/memory/readable.h"

struct frame {
    struct call call;   /* as the program made it; only GPUSYNC_PORTABLE changes an argument */
    struct arena arena; /* lasts until the call has been recorded */
    void *state;        /* for the API's hooks; starts as NULL */
    /* The rest is the recorder's own. */
    struct stack_entry entry;
    const struct frame_record *wrapper; /* has the caller's address, and leads to its stack */
    size_t payload_capacity;
    int *errno_place; /* finding it takes a call */
    int program_errno;
    bool answered;     /* by the driver, or by a hook in its place */
    bool lacks_memory; /* something that an argument points at could not be read */
};

static inline struct frame *frame_of(struct stack_entry *entry)
{
    return (void *)((char *)entry - offsetof(struct frame, entry));
}

static inline bool frame_is_in_callback(const struct frame *frame)
{
    return frame->entry.callback_sp && !frame->entry.in_handler;
}

/* The steps of a call, in order. Only `run` is required. "Locked" steps hold the recorder's lock:
 * they may ask the model and use the watcher, and must not call the driver. When memory runs out,
 * a step is abandoned and the recording stops. */
struct api_hooks {
    /* Unlocked, before the call has a number. */
    void (*prepare)(struct frame *frame);
    /* Locked. The call has its number and the inputs that its descriptor describes; the model has
     * not seen it. Attaches custom inputs and host writes. */
    void (*entering)(struct frame *frame, struct model *model);
    /* Unlocked, with the entry in the trace. Calls frame_invoke() unless it refuses the call or
     * this is an observation, sets call.error and attaches custom outputs and notes. */
    void (*run)(struct frame *frame);
    /* Locked. The call has its described outputs and the model has applied it. Attaches the
     * readbacks that it completed. */
    void (*leaving)(struct frame *frame, struct model *model);
    /* Unlocked, after the call has been recorded. */
    void (*recorded)(struct frame *frame);
    /* Unlocked, after a FUNCTION_WORK call has been recorded, if GPUSYNC_SYNC covers it. */
    void (*synchronise)(struct frame *frame, enum sync_mode mode);
    /* Unlocked, after each of the program's calls has been recorded, under GPUSYNC_TIMES. */
    void (*collect_times)(struct frame *frame);
    /* In place of all the above once the recording has stopped, for what the program still needs
     * from the hooks. Calls frame_invoke() and allocates nothing. */
    void (*run_unrecorded)(struct frame *frame);
    /* Unlocked, in place of the rest of `run`, if the program leaves the call by a jump or an
     * exception. Returns true if it has set call.error to the call's real outcome. */
    bool (*escaped)(struct frame *frame);
    /* Unlocked, as a thread that has made calls ends, before another can have its number. */
    void (*thread_ending)(void);
    /* Locked, as the program exits. */
    void (*ending)(void *unused);
    /* In the child of a fork, which starts with a new model and trace: forgets the parent's. */
    void (*forked)(void);
};

extern const struct api_hooks gl_hooks; /* for EGL and GLX too */
extern const struct api_hooks cl_hooks;

/* The rare parts of the two functions below. A refused function is in no library: the program found
 * it only because we export it. */
uint64_t frame_refuse(const struct frame *frame);
void frame_substitute_result(struct frame *frame, const uint64_t *args);
void frame_grow_payloads(struct frame *frame);

/* Passes the call to the driver and stores the result. `args` is call.args, or a copy in which a
 * hook has put its own callback or output. Lookups such as eglGetProcAddress get our wrappers. */
INLINE void frame_invoke(struct frame *frame, const uint64_t *args)
{
    struct call *call = &frame->call;
    void *real = lookup_real_for(call->function->id, frame->wrapper->return_address);
    signature_caller caller = signature_callers[call->function->signature];
    frame->answered = true;
    *frame->errno_place = frame->program_errno;
    if (LIKELY(real && frame->entry.program_sp))
        call->result = stack_call_driver(real, args, caller, &frame->entry);
    else
        call->result = real ? caller(real, args) : frame_refuse(frame);
    frame->program_errno = *frame->errno_place;
    if (UNLIKELY(call->result && call->function->flags & FUNCTION_LOOKS_UP))
        frame_substitute_result(frame, args);
}

/* The data is not copied: it must stay as it is until the end of the next locked step. */
static inline void frame_attach(struct frame *frame, struct payload payload)
{
    if (frame->call.payload_count == frame->payload_capacity)
        frame_grow_payloads(frame);
    frame->call.payloads[frame->call.payload_count++] = payload;
}

/* Attaches the region of the program's memory at `base` as the payload's data, packed. Returns
 * false, and attaches nothing, if the region cannot be read: a call that the driver will refuse may
 * well have a wild pointer or size. */
bool frame_attach_memory(struct frame *frame, struct payload payload, const void *base,
                         struct region region);

/* A Pb__GlNote or Pb__ClNote, and a build log or debug message. Both are copied. */
void frame_attach_note(struct frame *frame, const ProtobufCMessage *note);
void frame_attach_text(struct frame *frame, const char *text, size_t size);
