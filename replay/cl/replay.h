/* The state and the parts of cl_backend. The functions are named after the members of struct
 * backend that call them, and each ignores the calls that do not concern it. */
#pragma once

#include "driver/cl/command_buffer.h"
#include "generated/cl.pb-c.h"
#include "model/cl/pending.h"
#include "replay/cl/driver.h"

/* What stands for a recorded handle. It outlives the object, until the handle is used again. */
struct cl_handle {
    enum object_kind kind;
    uint64_t actual;
    uint64_t made_by; /* the call */
    /* Of a sub-buffer that the driver could not align, and which is a buffer of its own instead. */
    cl_mem parent;
};

/* What this driver has for a binary that the program asked for. Making it can take long, so that is
 * put off until it is loaded or the program is built anew. */
struct cl_binary {
    cl_program program; /* retained; NULL once the bytes have been taken */
    size_t size;
    unsigned char bytes[];
};

struct cl_command_buffers {
    bool is_chosen;
    bool are_run; /* or else the calls that they imply */
    struct cl_command_buffer_revisions revisions;
    enum sync_mode due; /* after the next enqueue, for the commands that it stands for */
};

struct cl_replay {
    struct replay *replay;
    struct cl_model *model;
    struct cl_driver driver;
    struct map handles;
    struct map queues; /* those of the handles that may still be queues */
    /* These four are by the number of a call. */
    struct map memories;          /* the recorded handle of the memory object that it made */
    struct map given_binaries;    /* the struct cl_binary that the call asked for */
    struct map links;             /* the cl_program that a link made, until the link returns */
    struct map awaited_deletions; /* a sem_t that the driver posts */
    bool has_stand_ins;
    struct cl_command_buffers command_buffers;
};

/* What `prepare` tells `execute`, in invocation->state. NULL there means the plain call. */
struct cl_plan {
    enum function_id function; /* with invocation->args laid out for it */
    char *directory;           /* where a build must run, or NULL */
    struct cl_copy *copies;    /* between stand-ins and their parents, around the command */
    size_t copy_count;
    struct cl_guard *guards;
    bool is_done; /* `prepare` has made the call */
};

/* backend.c */
struct cl_plan *cl_plan(struct invocation *invocation);
/* Has the driver get another call in place of the lowered one. */
void cl_substitute(struct invocation *invocation, enum function_id function, const uint64_t *args);
/* Makes the planned call, and sets `result` and `error`. */
void cl_execute(const struct cl_replay *cl, struct invocation *invocation);
/* NULL unless the recorded handle is known and of this kind. */
struct cl_handle *cl_handle(const struct cl_replay *cl, enum object_kind kind, uint64_t recorded);
struct cl_handle *cl_bind(struct cl_replay *cl, enum object_kind kind, uint64_t recorded,
                          uint64_t actual);

static inline void *cl_actual(struct invocation *invocation, enum arg_key key)
{
    return word_to_pointer(*invocation_arg(invocation, key));
}

static inline void cl_pass(struct invocation *invocation, enum arg_key key, const void *pointer)
{
    *invocation_arg(invocation, key) = word_from_pointer(pointer);
}

/* Whether the call reached the driver and succeeded, both now and in the recording. */
static inline bool cl_succeeded(const struct invocation *invocation)
{
    return !invocation->skip && !invocation->error && !invocation->call->error;
}

/* limits.c: fails the replay if the device lacks a feature or a size that the call needs. */
void cl_limits_admit(struct cl_replay *cl, struct invocation *invocation);

/* programs.c: builds and binaries. */
void cl_programs_prepare(struct cl_replay *cl, struct invocation *invocation);
void cl_execute_in_directory(const struct cl_replay *cl, struct invocation *invocation);
void cl_programs_finish(struct cl_replay *cl, struct invocation *invocation);
void cl_keep_binary(struct cl_replay *cl, uint64_t program, uint64_t origin);
/* NULL if call `origin` kept none. */
const struct cl_binary *cl_take_binary(struct cl_replay *cl, uint64_t origin);

/* stand_ins.c: sub-buffers at offsets that the driver refuses. */
void cl_stand_ins_admit(struct cl_replay *cl, struct invocation *invocation);
void cl_stand_ins_prepare(struct cl_replay *cl, struct invocation *invocation);
void cl_execute_with_copies(const struct cl_replay *cl, struct invocation *invocation);
void cl_stand_ins_finish(struct cl_replay *cl, struct invocation *invocation);

/* command_buffers.c: skips either the FUNCTION_EXPANDED calls or the FUNCTION_IMPLIED ones. */
void cl_command_buffers_admit(struct cl_replay *cl, struct invocation *invocation);

/* deletions.c */
void cl_watch_deletion(struct cl_replay *cl, uint64_t memory, uint64_t origin);
void cl_await_deletion(struct cl_replay *cl, uint64_t origin);

/* capture.c. The first two are members of struct backend. */
void cl_drain(void *self);
const char *cl_capture(void *self, struct invocation *invocation, struct capture_target target);
/* NULL for SVM. */
cl_mem cl_actual_memory(const struct cl_replay *cl, const struct cl_memory *memory);
cl_context cl_context_of(const struct cl_replay *cl, cl_mem memory);

/* guard.c: only under --guard. */
void cl_guards_prepare(struct cl_replay *cl, struct invocation *invocation);
void cl_guards_finish(struct cl_replay *cl, struct invocation *invocation);

/* failures.c: says which feature or limit is behind a failed call, where that can be told. */
void cl_explain_failure(struct cl_replay *cl, struct invocation *invocation);
