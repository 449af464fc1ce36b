/* The parts of cl_hooks. Those that take the model run under the recorder's lock, which protects
 * their state; the others run without it. */
#pragma once

#include <CL/cl.h>

#include "shim/hook/lookup.h"
#include "shim/recorder.h"

static inline int cl_arg_index(const struct frame *frame, enum arg_key key)
{
    return function_param_index(frame->call.function, key);
}

static inline void *cl_pointer_arg(const struct frame *frame, enum arg_key key)
{
    return word_to_pointer(call_arg(&frame->call, key));
}

/* Attaches what an argument points at, in the role given. */
static inline bool cl_attach_arg(struct frame *frame, enum payload_role role, enum arg_key key,
                                 struct region region)
{
    const void *base = cl_pointer_arg(frame, key);
    struct payload payload = {.role = role, .arg = (uint8_t)cl_arg_index(frame, key)};
    return base && frame_attach_memory(frame, payload, base, region);
}

/* Setting arguments is most of what programs do. It touches no memory, and has only this hook. */
static inline void cl_run_set_argument(struct frame *frame)
{
    frame_invoke(frame, frame->call.args);
    frame->call.error = (int32_t)frame->call.result;
}

/* hooks.c: passes the call on with `args`, a copy that it may change, and sets call.error. */
void cl_invoke(struct frame *frame, uint64_t *args);

/* answers.c: as cl_invoke(), and attaches what the driver wrote to an array of uncertain length.
 * False, having done nothing, if the function has no such array. */
bool cl_invoke_for_answer(struct frame *frame, uint64_t *args);
/* Asks a clGet*Info function, whose arguments before the last three are in `subject`. The answer
 * lives in the frame and has a NUL after it; it is empty on failure. `size` may be NULL. */
void *cl_ask(struct frame *frame, enum function_id id, const uint64_t *subject, size_t *size);
/* The platform's name, which lives in the frame. */
const char *cl_platform_of(struct frame *frame, cl_program program);
void cl_record_devices(struct frame *frame, cl_context context);
/* Of all the contexts so far. Any thread may ask, with or without the lock. */
bool cl_devices_are_cpus(void);
void cl_attach_build_logs(struct frame *frame, cl_program program);
void cl_attach_kernel_names(struct frame *frame);

/* callbacks.c: as cl_invoke(), with an observer in front of the program's callback. False, having
 * done nothing, if the call has none. */
bool cl_invoke_with_callback(struct frame *frame, uint64_t *args);
bool cl_is_in_callback(void);
void cl_callback_escaped(void);

/* programs.c */
void cl_prepare_build(struct frame *frame);
void cl_prepare_binaries(struct frame *frame);
void cl_attach_entry_points(struct frame *frame);
void cl_create_from_binaries(struct frame *frame, uint64_t *args);
void cl_remember_binaries(struct frame *frame);
void cl_programs_forget(void);

/* transfers.c: commands that read or write host memory. */
void cl_transfers_enter(struct frame *frame, struct cl_model *model);
void cl_transfers_leave(struct frame *frame, struct cl_model *model);
/* The mapping ends, so its result, if that is still to come, will not be recorded. */
void cl_transfer_abandon(uint64_t map);
/* Stops following all commands that use these bytes, which the driver is about to take back. */
void cl_transfers_end_within(const void *base, uint64_t size);
/* See cl_pending_run(). */
uint64_t cl_transfers_run(const void *address, uint64_t limit, bool *filled);
/* At exit: marks the results that the program never waited for. */
void cl_transfers_finish(void *unused);
void cl_transfers_forget(void);

/* shared.c: mappings, host pointers, SVM and USM. */
void cl_shared_enter(struct frame *frame, struct cl_model *model);
void cl_shared_leave(struct frame *frame, struct cl_model *model);
/* As watch_rewind(), for all that watches the root. */
void cl_shared_rewind(const struct cl_memory *root, byte_array *snapshot,
                      struct range_set *withheld);
void cl_shared_forget(void);

/* limits.c, for any call under GPUSYNC_PORTABLE. The first lowers the answer of a query. The second
 * gives a launch `local` as its local size, where the driver's choice could exceed what the program
 * has sized local memory for. */
void cl_limits_lower(const struct call *call);
void cl_limits_choose_group(struct call *call, size_t local[3]);

/* sharing.c: objects of OpenGL. */
void cl_attach_shared_object(struct frame *frame);
void cl_sharing_enter(struct frame *frame, struct cl_model *model);
void cl_sharing_leave(struct frame *frame, struct cl_model *model);

/* times.c: the first two surround the call to the driver, with the arguments that it gets. */
void cl_times_prepare(struct frame *frame, uint64_t *args);
void cl_times_follow(struct frame *frame, const uint64_t *args);
void cl_times_collect(struct frame *frame);
void cl_times_forget(void);

/* sync.c */
void cl_synchronise(struct frame *frame, enum sync_mode mode);
void cl_synchronise_queue(uint64_t handle, enum sync_mode mode);
void cl_repair(struct frame *frame);
