#include "model/gl/objects/objects.h"

#include "model/gl/mappings.h"
#include "model/gl/objects/executable.h"
#include "model/gl/objects/textures.h"

static const struct gl_sampling initial_sampling = {
    GL_NEAREST_MIPMAP_LINEAR, GL_LINEAR,       {GL_REPEAT, GL_REPEAT, GL_REPEAT}, GL_LEQUAL,
    .min_lod = -1000,         .max_lod = 1000,
};

static const struct {
    const char *name;
    size_t size;
    GLenum identifier; /* for glObjectLabel */
    enum function_id deleter;
} kinds[GL_KIND_COUNT] = {
    [GL_KIND_BUFFER] = {"buffer", sizeof(struct gl_buffer), GL_BUFFER, FN_glDeleteBuffers},
    [GL_KIND_TEXTURE] = {"texture", sizeof(struct gl_texture), GL_TEXTURE, FN_glDeleteTextures},
    [GL_KIND_RENDERBUFFER] = {"renderbuffer", sizeof(struct gl_texture), GL_RENDERBUFFER,
                              FN_glDeleteRenderbuffers},
    [GL_KIND_SAMPLER] = {"sampler", sizeof(struct gl_sampler), GL_SAMPLER, FN_glDeleteSamplers},
    [GL_KIND_SHADER] = {"shader", sizeof(struct gl_shader), GL_SHADER, FN_glDeleteShader},
    [GL_KIND_PROGRAM] = {"program", sizeof(struct gl_program), GL_PROGRAM, FN_glDeleteProgram},
    [GL_KIND_VERTEX_ARRAY] = {"vertex array", sizeof(struct gl_vertex_array), GL_VERTEX_ARRAY,
                              FN_glDeleteVertexArrays},
    [GL_KIND_FRAMEBUFFER] = {"framebuffer", sizeof(struct gl_framebuffer), GL_FRAMEBUFFER,
                             FN_glDeleteFramebuffers},
    [GL_KIND_PIPELINE] = {"program pipeline", sizeof(struct gl_pipeline), GL_PROGRAM_PIPELINE,
                          FN_glDeleteProgramPipelines},
    [GL_KIND_FEEDBACK] = {"transform feedback", sizeof(struct gl_feedback), GL_TRANSFORM_FEEDBACK,
                          FN_glDeleteTransformFeedbacks},
};

const char *gl_kind_name(enum gl_kind kind)
{
    return kinds[kind].name;
}

static struct gl_storage *storage_create(struct gl_model *model, uint32_t level_count)
{
    struct gl_storage *storage = memory_zeroed(sizeof *storage);
    storage->id = ++model->last_id;
    storage->references = 1;
    storage->writes = writes_create(level_count);
    return storage;
}

void gl_storage_release(struct gl_storage *storage)
{
    if (--storage->references)
        return;
    observer_data_destroy(storage->observed);
    writes_release(storage->writes);
    free(storage);
}

void *gl_object_create(const struct gl_step *step, enum gl_kind kind, uint32_t name)
{
    void *object = memory_zeroed(kinds[kind].size);
    *(struct gl_object *)object = (struct gl_object){.kind = kind, .name = name, .references = 1};
    if (kind == GL_KIND_BUFFER) {
        struct gl_buffer *buffer = object;
        buffer->group = step->context->group;
        buffer->storage = storage_create(step->model, 1);
    } else if (kind == GL_KIND_TEXTURE || kind == GL_KIND_RENDERBUFFER) {
        struct gl_texture *texture = object;
        texture->storage = storage_create(step->model, GL_MODEL_LEVELS);
        texture->target = kind == GL_KIND_RENDERBUFFER ? GL_RENDERBUFFER : GL_NONE;
        texture->max_level = GL_MODEL_LEVELS;
        texture->sampling = initial_sampling;
        memcpy(texture->swizzle, (GLenum[]){GL_RED, GL_GREEN, GL_BLUE, GL_ALPHA},
               sizeof texture->swizzle);
    } else if (kind == GL_KIND_SAMPLER) {
        ((struct gl_sampler *)object)->sampling = initial_sampling;
    } else if (kind == GL_KIND_VERTEX_ARRAY) {
        gl_vertex_array_reset(object);
    } else if (kind == GL_KIND_FRAMEBUFFER) {
        struct gl_framebuffer *framebuffer = object;
        framebuffer->draw_buffers[0] = GL_COLOR_ATTACHMENT0;
        framebuffer->read_buffer = GL_COLOR_ATTACHMENT0;
    }
    return object;
}

static void clear_buffer(struct gl_buffer *buffer)
{
    gl_storage_release(buffer->storage);
}

// NOLINTBEGIN(misc-no-recursion): see gl_release()
static void clear_texture(struct gl_texture *texture)
{
    gl_storage_release(texture->storage);
    gl_release(texture->texels.buffer);
}

static void clear_shader(struct gl_shader *shader)
{
    ARRAY_FREE(&shader->source);
    ARRAY_FREE(&shader->compiled);
    free(shader->entry_point);
}

static void clear_program(struct gl_program *program)
{
    gl_program_drop_executable(program);
    ARRAY_FOREACH (shader, &program->shaders)
        gl_release(*shader);
    ARRAY_FREE(&program->shaders);
}

static void clear_pipeline(struct gl_pipeline *pipeline)
{
    for (size_t i = 0; i < GL_MODEL_STAGES; i++)
        gl_release(pipeline->stages[i]);
    gl_release(pipeline->active);
}

void gl_object_destroy(void *object)
{
    struct gl_object *header = object;
    switch (header->kind) {
    case GL_KIND_BUFFER:
        clear_buffer(object);
        break;
    case GL_KIND_TEXTURE:
    case GL_KIND_RENDERBUFFER:
        clear_texture(object);
        break;
    case GL_KIND_SHADER:
        clear_shader(object);
        break;
    case GL_KIND_PROGRAM:
        clear_program(object);
        break;
    case GL_KIND_VERTEX_ARRAY:
        gl_vertex_array_drop(object, NULL);
        break;
    case GL_KIND_FRAMEBUFFER:
        gl_images_drop(((struct gl_framebuffer *)object)->attachments, GL_MODEL_ATTACHMENTS, NULL);
        break;
    case GL_KIND_PIPELINE:
        clear_pipeline(object);
        break;
    case GL_KIND_FEEDBACK:
        gl_ranges_drop(((struct gl_feedback *)object)->buffers, GL_MODEL_FEEDBACKS, NULL);
        break;
    default:
        break;
    }
    if (header->name_table)
        map_remove(header->name_table, header->name);
    free(header->label);
    free(object);
}
// NOLINTEND(misc-no-recursion)

/* Takes away the reference that an object's name holds, unless that is gone already. */
static void release_name(void *named)
{
    struct gl_object *object = named;
    if (object && object->name_table)
        object->name_table = NULL;
    else
        gl_release(object);
}

void gl_names_free(struct map *names)
{
    map_free(names, release_name);
}

struct gl_object *gl_context_object(const struct gl_context *context, enum gl_kind kind,
                                    uint64_t name)
{
    return context ? map_get(gl_names_of((struct gl_context *)context, kind), (uint32_t)name)
                   : NULL;
}

void *gl_obtain_new(const struct gl_step *step, enum gl_kind kind, uint64_t name)
{
    if (!(uint32_t)name)
        return NULL;
    void *object = gl_object_create(step, kind, (uint32_t)name);
    release_name(map_put(gl_names_of(step->context, kind), (uint32_t)name, object));
    return object;
}

void gl_initialise_named(const struct gl_step *step)
{
    const struct call *call = step->call;
    for (size_t i = 0; i < call->function->param_count; i++) {
        if (call->function->params[i].object == OBJECT_gl_buffer)
            gl_obtain(step, GL_KIND_BUFFER, call->args[i]);
    }
    struct gl_texture *texture = gl_obtain(step, GL_KIND_TEXTURE, gl_arg(step, ARG_texture));
    int index = gl_texture_target_index((GLenum)gl_arg(step, ARG_target));
    if (texture && !texture->target && index >= 0)
        texture->target = step->context->default_textures[index]->target;
}

/* The names that a glDelete* call takes, and their kind. */
static struct elements deleted_names(const struct call *call, enum gl_kind *kind)
{
    for (*kind = 0; *kind < GL_KIND_COUNT; ++*kind) {
        if (kinds[*kind].deleter != call_id(call))
            continue;
        if (call->function->param_count == 1)
            return (struct elements){call->args, 1, TYPE_U64};
        return call_elements(call, call->function->params[1].key);
    }
    return (struct elements){0};
}

/* Deleting an object unbinds it from the current context alone. */
static void unbind(const struct gl_step *step, void *object)
{
    struct gl_context *context = step->context;
    enum gl_kind kind = ((struct gl_object *)object)->kind;
    if (kind == GL_KIND_BUFFER)
        gl_unbind_buffer(context, object);
    if (kind == GL_KIND_TEXTURE || kind == GL_KIND_RENDERBUFFER)
        gl_unbind_texture(context, object);
    for (size_t i = 0; kind == GL_KIND_SAMPLER && i < GL_MODEL_BINDINGS; i++)
        GL_DROP(&context->samplers[i], object);
    GL_DROP(&context->pipeline, object);
    if (context->vertex_array == object)
        GL_ASSIGN(&context->vertex_array, gl_obtain(step, kind, 0));
    if (context->feedback == object)
        GL_ASSIGN(&context->feedback, gl_obtain(step, kind, 0));
    if (context->draw_framebuffer == object)
        GL_ASSIGN(&context->draw_framebuffer, gl_obtain(step, kind, 0));
    if (context->read_framebuffer == object)
        GL_ASSIGN(&context->read_framebuffer, gl_obtain(step, kind, 0));
}

/* On entry, because another thread may be given the name before this call returns. */
static void delete_objects(const struct gl_step *step)
{
    enum gl_kind kind;
    struct elements names = deleted_names(step->call, &kind);
    for (size_t i = 0; i < names.count; i++) {
        struct gl_object *object = gl_context_object(step->context, kind, elements_at(names, i));
        if (!object || !object->name || object->name_table)
            continue;
        if (kind == GL_KIND_BUFFER)
            gl_mapping_end(step->model, ((struct gl_buffer *)object)->mapping);
        if (object->references > 1)
            unbind(step, object);
        if (kind == GL_KIND_SHADER || kind == GL_KIND_PROGRAM)
            object->name_table = gl_names_of(step->context, kind);
        else
            map_remove(gl_names_of(step->context, kind), object->name);
        gl_release(object);
    }
}

static void set_label(const struct gl_step *step)
{
    for (enum gl_kind kind = 0; kind < GL_KIND_COUNT; kind++) {
        if (kinds[kind].identifier != gl_arg(step, ARG_identifier))
            continue;
        struct gl_object *object = gl_obtain(step, kind, gl_arg(step, ARG_name));
        if (!object)
            return;
        struct elements text = call_elements(step->call, ARG_label);
        free(object->label);
        object->label = text.count ? memory_copy(text.data, text.count) : NULL;
    }
}

const struct gl_handler gl_object_handlers[] = {
    {GL_ON_ENTRY,
     delete_objects,
     {FN_glDeleteBuffers, FN_glDeleteTextures, FN_glDeleteRenderbuffers, FN_glDeleteSamplers,
      FN_glDeleteShader, FN_glDeleteProgram, FN_glDeleteVertexArrays, FN_glDeleteFramebuffers,
      FN_glDeleteProgramPipelines, FN_glDeleteTransformFeedbacks}},
    {GL_ON_SUCCESS, set_label, {FN_glObjectLabel}},
    {0},
};
