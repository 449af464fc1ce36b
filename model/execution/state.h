/* The inside of an execution. */
#pragma once

#include "model/cl/pending.h"
#include "model/execution/contents.h"
#include "model/execution/execution.h"

/* One access of a command, as of its entry. */
struct effect {
    struct storage storage; /* without its label */
    unsigned mode;          /* enum access_mode */
    uint32_t levels;        /* a bit for each */
    uint64_t size;          /* of the root's first level among those, as far as it is known */
    struct region region;   /* in that level */
    bool is_exact;          /* it touches just the region */
};

typedef ARRAY(struct effect) effect_array;

/* A command takes effect when it returns without an error. */
struct open_command {
    const struct call *call; /* NULL unless the thread has one */
    effect_array effects;
    uint64_t queue; /* OpenCL's, or 0 */
    /* The trace does not show its inputs: a user event may make it run after later commands, it
     * takes host memory that a read has yet to fill, or another thread's command may precede it. */
    bool is_held;
    bool has_rival; /* the last of those */
};

struct execution {
    struct trace *trace;
    struct execution_options options;
    struct model model;
    struct payload_owners owners;
    struct contents_table contents;
    ARRAY(struct open_command) commands; /* by thread */
    size_t open_count;
    access_array accesses;
    transfer_array transfers;
    char *doubts[API_COUNT]; /* the first reason to doubt all later launches, or NULL */
    size_t next_gap;
    uint64_t transferred_bytes; /* from the trace, so far */

    struct map expected; /* by the call that read them: contents that a readback is still to show */
    struct map unsure_reads;           /* by call: see readback_distrust() */
    struct cl_pending_list host_reads; /* OpenCL's, until their data comes */

    /* The launch at hand. */
    struct traced_launch launch;
    struct kernel *kernel;
    struct open_command *command; /* NULL once it has been run or skipped */
    struct arena arena;
    char *doubt;
    uint64_t values;          /* as in struct traced_launch, for the next */
    bool has_skipped_blindly; /* a launch, without knowing what it may write */

    struct map programs; /* OpenGL: struct linked_program, by executable */
    size_t swept_programs;
    bool has_listed_dispatch;
    bool may_swap_bytes;
    bool may_change_pixels;       /* by glPixelTransfer, which applies to a replay's captures too */
    struct map kernels;           /* OpenCL: struct kernel_arguments, by handle */
    struct map samplers;          /* their enum sampler_bits, by handle */
    struct map origins;           /* struct code, by the handle of a program without source */
    struct map binaries;          /* struct code, by the call that gave out its binary */
    struct map specialised;       /* struct code, by the number of a program, for its next build */
    struct map later_options;     /* text, by the number of a program without source */
    struct map builds;            /* how many it has had, by the number of a program */
    struct map program_variables; /* struct device_memory, by build and variable */
};

/* The recorded driver, or NULL unless there was just one for the API. */
const Pb__Driver *execution_driver(const struct execution *execution, enum api api);

/* From now on, the driver may run something other than what the interpreter does. */
void execution_doubt(struct execution *execution, enum api api, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Stands for whatever a call launches that the trace does not show. `obstacle` says why. */
struct kernel *execution_hidden_kernel(struct execution *execution, const struct call *call,
                                       const char *obstacle, uint64_t *grid);

/* commands.c */

void effects_make_unknown(struct execution *execution, const effect_array *effects);
/* For any command but a launch. */
void command_apply(struct execution *execution, const struct call *call,
                   const effect_array *effects);
/* Repeats `size` bytes over the effect's region. */
void effect_fill(struct execution *execution, const struct effect *effect, const uint8_t *pattern,
                 uint64_t size);
struct device_memory *effect_memory(struct execution *execution, const struct effect *effect);

/* transfers.c */

/* A transfer's bytes, and where they belong. */
struct delivery {
    struct device_memory *memory;
    struct region region;
    struct range packed; /* in the region's packed form */
    const uint8_t *data;
    struct texel_format format; /* both are zero for a buffer */
    struct texel_format given;
    bool is_converted;
};

void delivery_compare(const struct delivery *delivery, struct region_run run,
                      struct comparison *comparison);
void transfer_apply(struct execution *execution, const struct call *call,
                    const struct transfer *transfer);
/* For an OpenCL read or map, whose data may come with a later call. */
void readback_expect(struct execution *execution, const struct call *call,
                     const struct effect *effect);
/* The data of that read or map will not be what its storage held at any known time. */
void readback_distrust(struct execution *execution, uint64_t origin);
void readbacks_free(struct execution *execution);

/* What each API adds. */
struct execution_api {
    /* Before the model sees the entry. */
    void (*describe_effect)(struct execution *execution, const struct call *call,
                            const struct access *access, struct effect *effect);
    /* At the entry, after the effects, and at the return: see struct open_command. May be NULL. */
    bool (*is_held)(struct execution *execution, const struct call *call, bool has_returned);
    /* After a call has succeeded. Returns whether it has dealt with the call's effects. */
    bool (*follow)(struct execution *execution, const struct call *call,
                   const effect_array *effects);
    /* NULL unless the call launches anything. */
    struct kernel *(*kernel_of)(struct execution *execution, const struct call *call,
                                uint64_t *grid);
    const Pb__GlProgram *(*reflection_of)(struct execution *execution, const struct call *call);
    /* Fills in a launch that has its bytecode. Returns NULL, or why it cannot run. */
    const char *(*bind)(struct execution *execution, const struct call *call, struct launch *launch,
                        struct launch_binding *bindings);
    void (*release)(struct execution *execution);
};

extern const struct execution_api gl_execution;
extern const struct execution_api cl_execution;

/* execution.c: for `bind`. Both last until the next launch. */

/* Defined bytes: `data`, which may be NULL, and then zeros. */
struct device_memory *execution_constant_memory(struct execution *execution, const void *data,
                                                uint64_t data_size, uint64_t size);
/* A binding of all of a level that has `size` bytes. */
struct launch_binding execution_bind_storage(struct execution *execution,
                                             const struct storage *storage, uint32_t level,
                                             uint64_t size);
