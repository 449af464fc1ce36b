/* Portable steps: what it takes to repeat a trace on any driver. A replay runs them and an export
 * prints them, and neither decides anything that does not depend on a driver or on C. Objects have
 * their recorded names. A step lasts until its taker returns, and what its arguments point at
 * lasts as long as the recorded call. */
#pragma once

#include "base/range/set.h"
#include "base/region.h"
#include "generated/cl.pb-c.h"
#include "replay/steps/cl/areas.h"
#include "replay/steps/gl/names.h"
#include "replay/steps/gl/request.h"

enum host_place {
    HOST_PRIVATE, /* zeroed memory of its own */
    HOST_PROGRAM, /* it overlaps other such regions as their addresses do */
    HOST_WITHIN,  /* a part of `parent` */
    HOST_MAPPED,  /* what the call returns: a mapping, or an allocation of shared memory */
};

/* The most that a driver has for memory with an address, and so what an allocation is made as. */
enum address_support {
    ADDRESSES_BUFFERS = 1, /* none, so a buffer with a host pointer stands in */
    ADDRESSES_COARSE_SVM,
    ADDRESSES_FINE_SVM,
    ADDRESSES_USM,
};

/* Memory in place of what a call read into, wrote from, mapped or shared. It lasts from its
 * STEP_OPEN to its STEP_CLOSE. */
struct host_region {
    struct cl_area area; /* its origin is that call; the rest is for OpenCL's mappings */
    enum host_place place;
    struct region region;
    uint64_t address;           /* in the recorded program, except for HOST_PRIVATE */
    struct host_region *parent; /* these two last as long as the call that opens it */
    struct payload *contents;   /* what HOST_PRIVATE starts with; may be NULL */
    bool is_filled;             /* it starts as new storage does, since a driver may skip parts */
    bool is_storage;            /* a memory object lives in it */
    bool is_mapping;            /* it outlasts the command that fills it */
    bool is_writable;           /* it takes host writes */
    bool is_shared;             /* a command may write it beside the host */
    bool trusts_device;         /* what changed beside a running command counts as that command's */
    bool has_own_pitches;       /* the driver chooses them, and the call's outputs give them */
    bool may_be_in_use;         /* at STEP_CLOSE: its command failed, and nothing waited for it */
    enum address_support allocation; /* zero unless it stands for SVM or USM */
    struct range accessed;           /* the lowering's own: see cl/host_access.c */
    struct range_set undefined;      /* bytes of the packed rows that are not compared */
    void *user;                      /* the taker's; starts as NULL */
};

/* Bytes of a payload, which the taker loads. */
struct upload {
    struct payload *payload;
    uint64_t start;       /* in the payload */
    struct region region; /* how the driver expects them */
};

enum argument_kind {
    ARGUMENT_WORD,     /* `word` itself, which for a pointer is NULL or an offset in a buffer */
    ARGUMENT_OBJECT,   /* the object with the name `word`; any device is the only one */
    ARGUMENT_DISPLAY,  /* the one EGLDisplay */
    ARGUMENT_LINKED,   /* `word` is the recorded linker's number: see gl_call_numbering() */
    ARGUMENT_ELEMENTS, /* `count` elements, which are names if there is an `object` */
    ARGUMENT_STRING,   /* `count` bytes, and then a NUL that `data` may lack */
    ARGUMENT_POINTERS, /* an array of what `count` further arguments give */
    ARGUMENT_IMAGE,    /* a cl_image_desc, whose memory object is a name */
    ARGUMENT_UPLOAD,
    ARGUMENT_FILL,        /* `count` bytes of what new storage starts with */
    ARGUMENT_HOST,        /* `word` bytes into a host region */
    ARGUMENT_OUTPUT,      /* room for `count` bytes; see `made` for those with an `object` */
    ARGUMENT_STATUS,      /* where an OpenCL function leaves its error */
    ARGUMENT_BINARY,      /* an array of the one binary that STEP_KEEP_BINARY kept at call `word` */
    ARGUMENT_BINARY_SIZE, /* and of its size */
};

struct argument {
    uint8_t kind;      /* enum argument_kind */
    uint8_t type;      /* enum type, of the elements */
    uint8_t object;    /* enum object_kind */
    bool has_pointers; /* its elements or upload need what STEP_RELOCATE_POINTERS does */
    GLenum binding;    /* unless zero, it holds offsets in the buffer that this query names */
    uint64_t word;
    uint64_t count;
    union {
        const void *data;
        const struct argument *items;
        const struct upload *upload;
        struct host_region *host;
    };
};

struct lowered_call {
    const struct function *function;
    /* The name of the one object that it makes. If zero, the recorded call's result and outputs
     * give the names. */
    uint64_t made;
    bool may_fail;   /* its error means nothing */
    bool is_poll;    /* it changes nothing, and later steps wait for what it found */
    bool is_prompt;  /* no later call may start beside it */
    const char *why; /* for a reader, where the recorded program made no such call; may be NULL */
    struct host_region *maps;   /* its result points at this; may be NULL */
    struct payload *vertices;   /* of a draw: see driver/gl/arrays.h; may be NULL */
    const Pb__ClNote *includes; /* of a build: see shader/cl/build.h; may be NULL */
    /* NULL, or the same with another last argument, for a driver that refuses this one. */
    const struct lowered_call *fallback;
    struct argument args[MAX_ARGS];
};

/* Every context is an EGL context. It lasts until its STEP_DESTROY_CONTEXT. */
struct lowered_context {
    struct gl_request request;
    uint64_t borrowed_group; /* if the program never made it: the model's id of its share group */
    bool in_primitive; /* between glBegin and glEnd, where the driver must not be asked anything */
    bool hides_errors; /* a display list may begin a primitive, so the trace has no more errors */
    void *user;        /* the taker's; starts as NULL */
};

/* Every surface is a pbuffer. It lasts until its STEP_DESTROY_SURFACE. */
struct lowered_surface {
    Pb__GlFormat format;
    EGLint width;
    EGLint height;
    EGLenum api; /* of the context that it is made for */
    bool is_window;
    bool is_srgb;
    void *user; /* the taker's; starts as NULL */
};

/* A level of a texture, or a renderbuffer. */
struct new_image {
    enum object_kind kind;
    uint32_t name;
    uint32_t level;
    GLenum format;
    GLsizei width; /* these three are for a renderbuffer */
    GLsizei height;
    GLsizei samples;
};

struct subroutine_choice {
    const char *uniform;
    uint32_t element;
    const char *function;
};

/* How far later results can be trusted. */
enum departure {
    DEPARTS_NOWHERE,
    DEPARTS_FROM_RECORDING, /* but one repetition equals the next */
    DEPARTS_IN_EACH_RUN,
};

enum step_kind {
    STEP_CALL,   /* `call` */
    STEP_REFUSE, /* `remark` says why the trace cannot be repeated from here on */
    STEP_REMARK, /* `remark` */

    /* These have `memory`. */
    STEP_OPEN,
    STEP_MAPPED,   /* the call has returned HOST_MAPPED memory */
    STEP_WRITE,    /* copies that range of the packed rows from the payload */
    STEP_BASELINE, /* notes what the range holds now, so that the device's writes will show */
    STEP_SETTLE,   /* as STEP_WRITE, but only words that still equal the baseline */
    /* A range holds the taker's pointers to allocations, except from the first of these two steps
     * to the second. Any aligned word that points into an allocation, or at its end, counts as one.
     */
    STEP_RESTORE_POINTERS,
    STEP_RELOCATE_POINTERS,
    STEP_CLOSE,

    /* These have `window`. */
    STEP_CREATE_CONTEXT,
    STEP_DESTROY_CONTEXT,
    STEP_CREATE_SURFACE, /* for the context; filled as new storage is */
    STEP_DESTROY_SURFACE,
    STEP_MAKE_CURRENT, /* in the call's thread; with no context, releases the current one */

    STEP_FILL_IMAGE,         /* `image` */
    STEP_AWAIT_FENCE,        /* `object` */
    STEP_SELECT_SUBROUTINES, /* `subroutines`; the other uniforms keep their functions */

    /* These have `object`. */
    STEP_KEEP_BINARY,    /* of a program, as it is now */
    STEP_WATCH_DELETION, /* of a memory object */
    STEP_AWAIT_DELETION, /* which shows that the object's commands are complete */
};

struct lowered_step {
    enum step_kind kind;
    union {
        const struct lowered_call *call;
        struct {
            const char *text;
            enum departure departure;
        } remark;
        struct {
            struct host_region *host;
            struct payload *payload;
            struct range range;
        } memory;
        struct {
            struct lowered_context *context;
            struct lowered_context *share; /* may be NULL */
            struct lowered_surface *draw;  /* or the one that is made or destroyed; may be NULL */
            struct lowered_surface *read;
        } window;
        struct new_image image;
        struct {
            uint64_t name;
            uint64_t origin; /* the call that kept the binary, or began to watch */
        } object;
        struct {
            uint32_t program;
            GLenum stage;
            const struct subroutine_choice *choices;
            size_t count;
        } subroutines;
    };
};

/* NULL if the function lacks the argument. */
static inline const struct argument *lowered_argument(const struct lowered_call *call,
                                                      enum arg_key key)
{
    int index = function_param_index(call->function, key);
    return index < 0 ? NULL : &call->args[index];
}

static inline uint64_t lowered_word(const struct lowered_call *call, enum arg_key key)
{
    const struct argument *argument = lowered_argument(call, key);
    return argument ? argument->word : 0;
}

/* Of ARGUMENT_ELEMENTS or ARGUMENT_UPLOAD, as the driver gets it. */
static inline uint64_t argument_data_size(const struct argument *argument)
{
    return argument->kind == ARGUMENT_UPLOAD ? region_extent(&argument->upload->region)
                                             : argument->count * type_size(argument->type);
}

static inline struct elements argument_elements(const struct argument *argument)
{
    return (struct elements){argument->data, argument->count, argument->type};
}

/* The arguments of a draw as gl_draw_at() wants them. Indices in memory come out as NULL. */
void lowered_draw_words(const struct lowered_call *draw, uint64_t words[MAX_ARGS]);

/* The names of the objects that an ARGUMENT_OUTPUT brings. `recorded` must have returned. */
struct elements lowered_output_names(const struct lowered_call *call, int arg,
                                     const struct call *recorded);
