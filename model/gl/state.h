/* The OpenGL state that the model follows. Only model/gl changes it, apart from the `user` and
 * `observed` fields. A pointer into it lasts until the model sees another call, unless its comment
 * says otherwise. */
#pragma once

#include "base/map.h"
#include "generated/gl.pb-c.h"
#include "model/observer.h"
#include "model/writes.h"
#include "proto/call.h"
#include "proto/gl/khronos.h"

/* Above what any driver offers. State beyond them is ignored. */
enum {
    GL_MODEL_BINDINGS = 256, /* texture units, image units and each kind of indexed binding */
    GL_MODEL_GENERIC_ATTRIBS = 32,
    GL_MODEL_LEVELS = 20,
    GL_MODEL_BINDERS = 4,
    GL_MODEL_COLORS = 16,
    GL_MODEL_FEEDBACKS = 8,
    GL_MODEL_FIXED_UNITS = 8, /* those that a draw without a program can use */
    GL_MODEL_STAGES = 6,      /* by the position of their GL_*_SHADER_BIT */
};

/* The kinds before GL_KIND_SHARED_COUNT belong to a share group, and the rest to one context. */
enum gl_kind {
    GL_KIND_BUFFER,
    GL_KIND_TEXTURE,
    GL_KIND_RENDERBUFFER,
    GL_KIND_SAMPLER,
    GL_KIND_SHADER,
    GL_KIND_PROGRAM,
    GL_KIND_SHARED_COUNT,
    GL_KIND_VERTEX_ARRAY = GL_KIND_SHARED_COUNT,
    GL_KIND_FRAMEBUFFER,
    GL_KIND_PIPELINE,
    GL_KIND_FEEDBACK,
    GL_KIND_COUNT
};

/* The first member of each object. Its name and each binding or attachment hold a reference. */
struct gl_object {
    enum gl_kind kind;
    uint32_t name;
    size_t references;
    char *label; /* as the program gave it, so it may hold any byte; may be NULL */
    /* Of a deleted shader or program, which keeps its name while it is in use: the map of names. */
    struct map *name_table;
    uint64_t bound_at[GL_MODEL_BINDERS]; /* the last call that bound it, by gl_context.binder */
};

/* Memory on the device. A texture shares it with its views. */
struct gl_storage {
    uint64_t id; /* from 1, never reused */
    size_t references;
    struct observer_data *observed; /* may be NULL */
    struct writes *writes;
};

/* Lasts until the entry of a call that ends it: see gl_model_ending_mappings(). */
struct gl_mapping {
    struct gl_buffer *buffer;
    uint64_t call;         /* the number of the call that mapped it */
    struct call_mark mark; /* the same call */
    uint64_t pointer;      /* what that call returned */
    uint64_t offset;       /* in the buffer */
    uint64_t size;
    GLbitfield access;          /* GL_MAP_*_BIT, for glMapBuffer too */
    struct spans device_writes; /* bytes of the buffer that no wait has made visible yet */
    struct gl_timeline *writer; /* of the last of those, and NULL if there are none */
    size_t index;               /* in its group's `mappings` */
    void *user;                 /* for whoever feeds the model; starts as NULL */
    uint64_t first_write;       /* by the device */
    bool pipelined;             /* the last wait was for one write and left a later write pending */
    struct observer_data *observed; /* may be NULL */
};

struct gl_buffer {
    struct gl_object object;
    struct gl_group *group;
    struct gl_storage *storage;
    uint64_t size;
    bool immutable;
    GLbitfield storage_flags;   /* if it is */
    struct gl_mapping *mapping; /* NULL unless mapped */
};

struct gl_buffer_range {
    struct gl_buffer *buffer; /* may be NULL */
    uint64_t offset;
    uint64_t size; /* UINT64_MAX for the whole buffer */
};

/* The layers of a 1D array are its height. A cube map has a depth of 6. Zero if undefined. */
struct gl_level {
    uint32_t width;
    uint32_t height;
    uint32_t depth;
    GLenum format; /* the internal format as the program gave it */
};

/* The parameters that textures and samplers both have. */
struct gl_sampling {
    GLenum min_filter;
    GLenum mag_filter;
    GLenum wraps[3];
    GLenum compare_function;
    float min_lod;
    float max_lod;
    float lod_bias;
    float border[4];
    bool compares;             /* a depth texture with a reference */
    bool has_other_parameters; /* that change what a shader gets, and that the model does not follow
                                */
};

/* Also a renderbuffer, with the target GL_RENDERBUFFER. */
struct gl_texture {
    struct gl_object object;
    struct gl_storage *storage;
    GLenum target;
    struct gl_level levels[GL_MODEL_LEVELS];
    uint8_t missing_faces[GL_MODEL_LEVELS]; /* of a mutable cube map: a bit for each */
    uint32_t first_level;                   /* where a view starts in the storage */
    uint32_t first_layer;
    uint32_t base_level;
    uint32_t max_level;
    bool is_immutable;
    bool has_unknown_levels; /* by a border, GL_GENERATE_MIPMAP or another API's image */
    struct gl_sampling sampling;
    GLenum swizzle[4];
    struct gl_buffer_range texels; /* of a buffer texture, whose format is that of level 0 */
};

/* Of a buffer, texture or renderbuffer. */
static inline struct gl_storage *gl_object_storage(const struct gl_object *object)
{
    return object->kind == GL_KIND_BUFFER ? ((const struct gl_buffer *)object)->storage
                                          : ((const struct gl_texture *)object)->storage;
}

struct gl_sampler {
    struct gl_object object;
    struct gl_sampling sampling;
};

/* A level of a texture, in an image unit or a framebuffer. */
struct gl_image {
    struct gl_texture *texture; /* may be NULL */
    uint32_t level;
    uint32_t layer;
    bool layered;
    GLenum access; /* in an image unit only */
    GLenum format;
};

enum { GL_MODEL_DEPTH = GL_MODEL_COLORS, GL_MODEL_STENCIL, GL_MODEL_ATTACHMENTS };

struct gl_framebuffer {
    struct gl_object object;
    struct gl_image attachments[GL_MODEL_ATTACHMENTS];
    GLenum draw_buffers[GL_MODEL_COLORS];
    GLenum read_buffer;
};

/* The arrays of the compatibility profile follow the generic attributes, each with a binding of
 * its own at the same index. */
enum gl_slot {
    GL_SLOT_VERTEX = GL_MODEL_GENERIC_ATTRIBS,
    GL_SLOT_NORMAL,
    GL_SLOT_COLOR,
    GL_SLOT_SECONDARY_COLOR,
    GL_SLOT_FOG,
    GL_SLOT_INDEX,
    GL_SLOT_EDGE_FLAG,
    GL_SLOT_TEXCOORD, /* and the rest, by texture unit */
    GL_MODEL_ATTRIBS = GL_SLOT_TEXCOORD + 8
};

struct gl_attrib {
    uint32_t binding;
    uint32_t relative_offset;
    uint32_t element_size; /* in bytes */
};

struct gl_vertex_binding {
    struct gl_buffer *buffer; /* NULL for an array in the program's memory */
    uint64_t offset;
    uint32_t stride; /* the effective one */
    uint32_t divisor;
};

struct gl_vertex_array {
    struct gl_object object;
    uint64_t enabled; /* a bit for each attribute */
    struct gl_attrib attribs[GL_MODEL_ATTRIBS];
    struct gl_vertex_binding bindings[GL_MODEL_ATTRIBS];
    struct gl_buffer *elements;
};

struct gl_feedback {
    struct gl_object object;
    bool active;
    bool paused;
    struct gl_buffer_range buffers[GL_MODEL_FEEDBACKS];
};

struct gl_shader {
    struct gl_object object;
    GLenum type;
    byte_array source;
    byte_array compiled; /* the source as of the last compile, or a SPIR-V module */
    char *entry_point;   /* NULL unless it is SPIR-V */
};

struct gl_program {
    struct gl_object object;
    const Pb__GlProgram *reflection; /* of the last link that succeeded; may be NULL */
    struct gl_executable *executable;
    ARRAY(struct gl_shader *) shaders;
};

struct gl_pipeline {
    struct gl_object object;
    struct gl_program *stages[GL_MODEL_STAGES];
    struct gl_program *active; /* where glUniform goes */
};

struct gl_pixel_store {
    uint32_t alignment;
    uint32_t row_length;
    uint32_t image_height;
    uint32_t skip_pixels;
    uint32_t skip_rows;
    uint32_t skip_images;
    uint32_t block_width;
    uint32_t block_height;
    uint32_t block_depth;
    uint32_t block_size;
};

/* Contexts that share objects. */
struct gl_group {
    uint64_t id; /* from 1, never reused */
    size_t references;
    struct map objects[GL_KIND_SHARED_COUNT];
    struct map fences;
    struct map lists;                    /* struct gl_list, by name */
    ARRAY(struct gl_mapping *) mappings; /* all live mappings */
    ARRAY(struct gl_mapping *) written;  /* those with `device_writes` */
    ARRAY(struct gl_timeline *) timelines;
};

enum {
    GL_MODEL_BUFFER_TARGETS = 14,
    GL_MODEL_TEXTURE_TARGETS = 12,
};

/* Masks have a bit for each draw buffer or viewport. */
struct gl_switches {
    uint32_t blend;
    uint32_t scissor_test;
    uint32_t color_writes;
    uint32_t color_masks; /* where some channel is not written */
    bool depth_test;
    bool stencil_test;
    bool rasterizer_discard;
    uint16_t texturing[GL_MODEL_FIXED_UNITS]; /* a bit for each target's position in a unit */
};

/* What glPushClientAttrib saved. It holds references. */
struct gl_client_state {
    GLbitfield mask;
    struct gl_pixel_store pack;
    struct gl_pixel_store unpack;
    struct gl_buffer *pack_buffer;
    struct gl_buffer *unpack_buffer;
    struct gl_buffer *array_buffer;
    struct gl_vertex_array *vertex_array;
    struct gl_vertex_array *contents; /* a copy of it */
    uint32_t client_texture;
};

/* A context's part in display lists. */
struct gl_listing {
    struct gl_list *open; /* between glNewList and glEndList, and otherwise NULL */
    bool executes;        /* as well as compiles */
    uint32_t program;     /* the last that the open list uses, or 0 */
    uint32_t base;
    uint32_t depth; /* of the lists that are running */
    uint32_t steps;
};

struct gl_context {
    uint64_t id;     /* from 1, never reused */
    uint64_t handle; /* the EGLContext or GLXContext */
    uint64_t display;
    enum api window_system;
    bool es;
    bool is_robust;  /* it was asked for robust access to buffers */
    uint32_t binder; /* contexts with the same binder are taken to share their bindings */
    size_t references;
    struct gl_group *group;
    struct gl_timeline *timeline;
    struct map objects[GL_KIND_COUNT - GL_KIND_SHARED_COUNT];

    /* These four are never NULL: each has a default object with the name 0. */
    struct gl_vertex_array *vertex_array;
    struct gl_feedback *feedback;
    struct gl_framebuffer *draw_framebuffer;
    struct gl_framebuffer *read_framebuffer;

    struct gl_program *program;
    struct gl_pipeline *pipeline;
    struct gl_texture *renderbuffer;
    struct gl_pixel_store pack;
    struct gl_pixel_store unpack;
    struct gl_switches switches;
    uint32_t active_texture; /* from 0 */
    uint32_t client_texture;
    ARRAY(struct gl_client_state) client_stack;
    ARRAY(struct gl_attrib_state *) attrib_stack;
    struct gl_listing listing;
    bool renders_conditionally;
    uint64_t viewport[2];         /* a hash of its extent along x, and along y */
    uint32_t max_group_counts[3]; /* of a dispatch; zero if unknown */
    struct gl_buffer *buffers[GL_MODEL_BUFFER_TARGETS];
    struct gl_buffer_range uniform_buffers[GL_MODEL_BINDINGS];
    struct gl_buffer_range storage_buffers[GL_MODEL_BINDINGS];
    struct gl_buffer_range counter_buffers[GL_MODEL_BINDINGS];
    struct gl_image images[GL_MODEL_BINDINGS];
    struct gl_sampler *samplers[GL_MODEL_BINDINGS];
    struct gl_texture *default_textures[GL_MODEL_TEXTURE_TARGETS];
    struct gl_texture *textures[GL_MODEL_BINDINGS][GL_MODEL_TEXTURE_TARGETS];
};
