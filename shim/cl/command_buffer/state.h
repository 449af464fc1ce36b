/* What the recorder keeps of a command buffer. The recorder's lock protects it. That lock is not
 * held across an implied call, so each step first lists its calls, with copies of their data. */
#pragma once

#include "base/map.h"
#include "driver/cl/command_buffer.h"
#include "proto/rewrite/edit.h"
#include "shim/cl/hooks.h"

struct command {
    struct call call; /* the plain one, without its queue, events and payloads */
    byte_array pointees[MAX_ARGS];
    size_t queue; /* an index into the buffer's */
    ARRAY(const struct command *) after;
    size_t index;
};

/* One of the queues that commands are recorded to. */
struct buffer_queue {
    uint64_t handle;
    bool is_out_of_order;
    const struct command *fence; /* what each new command comes after, or NULL */
    size_t first_unfenced;       /* the commands before this index are all before `fence` */
};

struct command_buffer {
    uint64_t references;
    bool is_opaque; /* it has commands or changes that the recorder could not follow */
    bool is_simultaneous;
    bool needs_same_order; /* of a substitute queue, as before revision 0.9.7 */
    uint64_t context;
    void *get_info; /* the driver's clGetCommandBufferInfoKHR */
    ARRAY(struct buffer_queue) queues;
    ARRAY(struct command *) commands;
    struct map by_sync_point, by_mutable_handle;
};

#define IMPLY(calls, name, ...)                                                \
    ARRAY_PUSH(calls, call_make(&(struct call){0}, FN_##name##InCommandBuffer, \
                                (uint64_t[MAX_ARGS]){__VA_ARGS__}))

/* buffers.c. The first two need the lock. */

/* The buffer that the call names, or NULL. */
struct command_buffer *command_buffer_of(const struct call *call);
/* For an object that only implied calls have. No driver gives such a handle. */
uint64_t command_buffer_new_handle(void);
/* Records the calls, and leaves the array empty. */
void command_buffer_imply(struct frame *frame, call_array *calls);

/* commands.c: all need the lock, and add to `calls`. */

/* False, having done nothing, if the call records no command. */
bool command_add(struct command_buffer *buffer, const struct call *call,
                 const struct cl_model *model, call_array *calls);
void commands_update(struct command_buffer *buffer, const struct call *call, call_array *calls);
void command_destroy(struct command *command, call_array *calls);

/* A barrier with nothing before it orders nothing. */
static inline bool command_is_void(const struct command *command)
{
    return call_id(&command->call) == FN_clEnqueueMarkerWithWaitList && !command->after.count;
}

/* submission.c: around clEnqueueCommandBufferKHR, without the lock. */

void submission_before(struct frame *frame);
void submission_after(struct frame *frame);
