/* How the files of model/gl share the work on a call. Each lists its handlers in a table. */
#pragma once

#include "model/gl/observer.h"

struct gl_step {
    struct gl_model *model;
    struct gl_context *context; /* NULL only for EGL, GLX and observations */
    const struct call *call;
};

enum gl_moment {
    GL_ON_ENTRY,   /* before the driver sees the call, which may still fail */
    GL_ON_ACCESS,  /* adds the call's accesses and changes nothing else; the call may be invalid */
    GL_ON_SUCCESS, /* after the accesses have been applied */
    GL_ON_FAILURE,
    GL_MOMENT_COUNT
};

typedef void (*gl_action)(const struct gl_step *step);

/* A function has at most one handler for each moment. A table ends with a handler without an
 * action. */
struct gl_handler {
    enum gl_moment moment;
    gl_action action;
    uint16_t functions[24]; /* canonical, up to a zero, which is a function of OpenCL */
};

extern const struct gl_handler gl_buffer_handlers[];
extern const struct gl_handler gl_context_handlers[];
extern const struct gl_handler gl_draw_handlers[];
extern const struct gl_handler gl_framebuffer_handlers[];
extern const struct gl_handler gl_list_handlers[];
extern const struct gl_handler gl_mapping_handlers[];
extern const struct gl_handler gl_object_handlers[];
extern const struct gl_handler gl_parameter_handlers[];
extern const struct gl_handler gl_pixel_handlers[];
extern const struct gl_handler gl_program_handlers[];
extern const struct gl_handler gl_texel_handlers[];
extern const struct gl_handler gl_texture_handlers[];
extern const struct gl_handler gl_timeline_handlers[];
extern const struct gl_handler gl_vertex_handlers[];
extern const struct gl_handler *const gl_handler_tables[]; /* all of those, then NULL */

struct gl_thread {
    struct gl_context *context;
    bool desktop; /* what eglBindAPI chose */
};

struct gl_model {
    struct gl_observer observer; /* zero if there is none */
    struct facts_cache *facts;   /* both: see model_follow_closely() */
    bool follows_rows;
    struct sharing *sharing; /* NULL until OpenCL shares with a context */
    uint64_t last_id;
    struct map contexts;
    struct map mappings;  /* by the number of their call */
    bool reports_returns; /* the observer sets it: see its `returned` */
    /* A call may have bound or defined something, and the model does not know what. */
    bool has_unknown_state;
    bool has_unknown_textures; /* the same, for their parameters alone */
    gl_access_array accesses;
    ARRAY(struct gl_resource *) empty_resources; /* of the same call: those that reach no storage */
    gl_mapping_array ending;
    gl_completion_array completions;
    gl_action actions[FUNCTION_COUNT + 1][GL_MOMENT_COUNT];
    struct gl_thread threads[MAX_THREADS];
};

static inline bool gl_model_is_observed(const struct gl_model *model)
{
    return model->observer.context;
}

/* False for a call of OpenGL without a context, which does nothing. */
static inline bool gl_step_begin(struct gl_step *step, struct gl_model *model,
                                 const struct call *call)
{
    *step = (struct gl_step){model, model->threads[call->thread].context, call};
    return step->context || call->function->api != API_GL ||
           call->function->flags & FUNCTION_OBSERVATION;
}

static inline uint64_t gl_arg(const struct gl_step *step, enum arg_key key)
{
    return call_arg(step->call, key);
}

/* A GLsizei, which is zero if negative, or 1 if the function lacks that argument. */
static inline uint32_t gl_extent(const struct call *call, enum arg_key key)
{
    int32_t value = (int32_t)call_arg_or(call, key, 1);
    return value > 0 ? (uint32_t)value : 0;
}

/* The position of the lowest set bit, which it clears. */
static inline unsigned gl_take_bit(uint64_t *bits)
{
    unsigned position = (unsigned)__builtin_ctzll(*bits);
    *bits &= *bits - 1;
    return position;
}

/* Adds an access to the bytes of a buffer that the range holds. Returns NULL, having added nothing,
 * if there are none or the buffer is NULL. The result lasts until the next is added. */
static inline struct gl_access *gl_access_buffer(const struct gl_step *step,
                                                 struct gl_buffer *buffer, struct range range,
                                                 enum gl_path path, unsigned flags)
{
    if (!buffer)
        return NULL;
    range = range_common(range, (struct range){0, buffer->size});
    if (range_is_empty(range))
        return NULL;
    gl_access_array *accesses = &step->model->accesses;
    ARRAY_PUSH(accesses, (struct gl_access){&buffer->object, buffer, buffer->storage, range, 1,
                                            path, flags, NULL});
    return &accesses->items[accesses->count - 1];
}
