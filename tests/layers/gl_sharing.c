/* Preloaded after the shim, this gives any OpenCL driver cl_khr_gl_sharing with any EGL driver of
 * OpenGL 4.5, by copying. It copies as late as the specification allows, so a missing wait shows.
 * One thread at a time may call it.
 *
 *     SHARING_EVENTS=1  adds cl_khr_gl_event and GL_ARB_cl_event
 *     SHARING_BGRA=1    gives GL_RGBA8 the other of its two formats
 *     SHARING_FAULT=1   makes a release lose a buffer's last word */
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define GL(function) ((__typeof__(&(function)))eglGetProcAddress(#function))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { MAX_OBJECTS = 64 };

static const struct format {
    GLenum internal;
    GLenum channels;
    GLenum type;
    size_t size;
    cl_image_format cl;
} formats[] = {
    {GL_RGBA8, GL_BGRA, GL_UNSIGNED_BYTE, 4, {CL_BGRA, CL_UNORM_INT8}},
    {GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, 4, {CL_RGBA, CL_UNORM_INT8}},
    {GL_RGBA8UI, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, 4, {CL_RGBA, CL_UNSIGNED_INT8}},
    {GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, 4, {CL_R, CL_UNSIGNED_INT32}},
    {GL_RGBA32F, GL_RGBA, GL_FLOAT, 16, {CL_RGBA, CL_FLOAT}},
};

static struct object {
    cl_mem memory;
    cl_mem_flags flags;
    GLuint buffer; /* zero for a texture or renderbuffer */
    GLuint image;
    GLenum target; /* as glCopyImageSubData takes it */
    GLint level;
    GLint face;
    const struct format *format; /* NULL for a buffer */
    size_t extent[3];
    size_t size;
    void *bytes;
    cl_event release; /* the read that OpenGL has yet to be given */
} objects[MAX_OBJECTS];
static size_t object_count;

static EGLDisplay display;
static EGLContext own_context;

struct binding {
    EGLenum api;
    EGLContext context;
    EGLSurface draw;
    EGLSurface read;
};

static bool has_events(void)
{
    return getenv("SHARING_EVENTS");
}

static void *give(void *result, cl_int error, cl_int *status)
{
    if (status)
        *status = error;
    return result;
}

static struct binding enter_own_context(void)
{
    struct binding previous = {eglQueryAPI(), eglGetCurrentContext(),
                               eglGetCurrentSurface(EGL_DRAW), eglGetCurrentSurface(EGL_READ)};
    eglBindAPI(EGL_OPENGL_API);
    if (!eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, own_context))
        abort();
    GL(glPixelStorei)(GL_PACK_ALIGNMENT, 1);
    GL(glPixelStorei)(GL_UNPACK_ALIGNMENT, 1);
    return previous;
}

static void leave_own_context(struct binding previous)
{
    GL(glFinish)();
    if (GL(glGetError)() != GL_NO_ERROR)
        abort();
    eglBindAPI(previous.api);
    eglMakeCurrent(display, previous.draw, previous.read, previous.context);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    if (param_name != CL_DEVICE_EXTENSIONS)
        return NEXT(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                     param_value_size_ret);
    char names[8192] = "";
    NEXT(clGetDeviceInfo)(device, param_name, sizeof names / 2, names, NULL);
    snprintf(names + strlen(names), sizeof names / 2, " cl_khr_gl_sharing%s",
             has_events() ? " cl_khr_gl_event" : "");
    size_t size = strlen(names) + 1;
    if (param_value && param_value_size < size)
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, names, size);
    if (param_value_size_ret)
        *param_value_size_ret = size;
    return CL_SUCCESS;
}

static void *property(const cl_context_properties *properties, cl_context_properties key)
{
    void *value = NULL;
    for (; properties && *properties; properties += 2) {
        if (*properties == key)
            memcpy(&value, properties + 1, sizeof value);
    }
    return value;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices,
                           void (*pfn_notify)(const char *, const void *, size_t, void *),
                           void *user_data, cl_int *errcode_ret)
{
    EGLContext shared = property(properties, CL_GL_CONTEXT_KHR);
    if (shared) {
        EGLenum api = eglQueryAPI();
        display = property(properties, CL_EGL_DISPLAY_KHR);
        eglBindAPI(EGL_OPENGL_API);
        own_context = eglCreateContext(display, EGL_NO_CONFIG_KHR, shared, NULL);
        eglBindAPI(api);
        if (!own_context)
            return give(NULL, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, errcode_ret);
    }
    return NEXT(clCreateContext)(shared ? NULL : properties, num_devices, devices, pfn_notify,
                                 user_data, errcode_ret);
}

/* Objects */

static cl_mem keep(struct object object)
{
    if (object_count == MAX_OBJECTS)
        abort();
    object.bytes = calloc(1, object.size);
    objects[object_count++] = object;
    return object.memory;
}

static struct object *find(cl_mem memory)
{
    for (size_t i = object_count; i-- > 0;) {
        if (objects[i].memory == memory)
            return &objects[i];
    }
    abort();
}

cl_mem clCreateFromGLBuffer(cl_context context, cl_mem_flags flags, cl_GLuint bufobj,
                            cl_int *errcode_ret)
{
    struct binding previous = enter_own_context();
    GLint size = 0;
    if (GL(glIsBuffer)(bufobj))
        GL(glGetNamedBufferParameteriv)(bufobj, GL_BUFFER_SIZE, &size);
    leave_own_context(previous);
    if (!size)
        return give(NULL, CL_INVALID_GL_OBJECT, errcode_ret);
    return keep((struct object){clCreateBuffer(context, flags, size, NULL, errcode_ret), flags,
                                bufobj, .size = size});
}

static cl_mem_object_type image_type(GLenum target)
{
    switch (target) {
    case GL_TEXTURE_1D:
        return CL_MEM_OBJECT_IMAGE1D;
    case GL_TEXTURE_BUFFER:
        return CL_MEM_OBJECT_IMAGE1D_BUFFER;
    case GL_TEXTURE_1D_ARRAY:
        return CL_MEM_OBJECT_IMAGE1D_ARRAY;
    case GL_TEXTURE_2D_ARRAY:
        return CL_MEM_OBJECT_IMAGE2D_ARRAY;
    case GL_TEXTURE_3D:
        return CL_MEM_OBJECT_IMAGE3D;
    default:
        return CL_MEM_OBJECT_IMAGE2D;
    }
}

/* `shape` is the internal format, the width, the height and the depth. */
static cl_mem share_image(cl_context context, struct object object, const GLint shape[4],
                          cl_int *status)
{
    for (size_t i = !getenv("SHARING_BGRA"); i < COUNT_OF(formats) && !object.format; i++)
        object.format = formats[i].internal == (GLenum)shape[0] ? &formats[i] : NULL;
    if (!object.format)
        return give(NULL, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, status);
    object.size = object.format->size;
    for (size_t i = 0; i < 3; i++)
        object.size *= object.extent[i] = shape[i + 1];
    cl_image_desc description = {
        .image_type = image_type(object.target),
        .image_width = object.extent[0],
        .image_height = object.extent[1],
        .image_depth = object.extent[2],
        .image_array_size = object.extent[object.target == GL_TEXTURE_1D_ARRAY ? 1 : 2],
        .buffer = object.buffer ? clCreateBuffer(context, 0, object.size, NULL, NULL) : NULL,
    };
    object.memory =
        clCreateImage(context, object.flags, &object.format->cl, &description, NULL, status);
    return keep(object);
}

cl_mem clCreateFromGLTexture(cl_context context, cl_mem_flags flags, cl_GLenum target,
                             cl_GLint miplevel, cl_GLuint texture, cl_int *errcode_ret)
{
    static const GLenum names[] = {GL_TEXTURE_INTERNAL_FORMAT, GL_TEXTURE_WIDTH, GL_TEXTURE_HEIGHT,
                                   GL_TEXTURE_DEPTH, GL_TEXTURE_BUFFER_DATA_STORE_BINDING};
    struct object object = {.flags = flags, .image = texture, .target = target, .level = miplevel};
    GLint values[COUNT_OF(names)] = {0};
    struct binding previous = enter_own_context();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        GL(glGetTextureLevelParameteriv)(texture, miplevel, names[i], &values[i]);
    leave_own_context(previous);
    object.buffer = values[4];
    if (target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z) {
        object.face = (GLint)(target - GL_TEXTURE_CUBE_MAP_POSITIVE_X);
        object.target = GL_TEXTURE_CUBE_MAP;
    }
    return share_image(context, object, values, errcode_ret);
}

cl_mem clCreateFromGLTexture2D(cl_context context, cl_mem_flags flags, cl_GLenum target,
                               cl_GLint miplevel, cl_GLuint texture, cl_int *errcode_ret)
{
    return clCreateFromGLTexture(context, flags, target, miplevel, texture, errcode_ret);
}

cl_mem clCreateFromGLRenderbuffer(cl_context context, cl_mem_flags flags, cl_GLuint renderbuffer,
                                  cl_int *errcode_ret)
{
    static const GLenum names[] = {GL_RENDERBUFFER_INTERNAL_FORMAT, GL_RENDERBUFFER_WIDTH,
                                   GL_RENDERBUFFER_HEIGHT};
    struct object object = {.flags = flags, .image = renderbuffer, .target = GL_RENDERBUFFER};
    GLint values[] = {0, 0, 0, 1};
    struct binding previous = enter_own_context();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        GL(glGetNamedRenderbufferParameteriv)(renderbuffer, names[i], &values[i]);
    leave_own_context(previous);
    return share_image(context, object, values, errcode_ret);
}

/* Copies */

/* An immutable buffer need not accept uploads. */
static void write_buffer(const struct object *object)
{
    GLuint staging;
    GLsizeiptr size = (GLsizeiptr)object->size - (getenv("SHARING_FAULT") ? 4 : 0);
    GL(glCreateBuffers)(1, &staging);
    GL(glNamedBufferData)(staging, size, object->bytes, GL_STREAM_COPY);
    GL(glCopyNamedBufferSubData)(staging, object->buffer, 0, 0, size);
    GL(glDeleteBuffers)(1, &staging);
}

/* Every kind of image passes through a 2D texture, one row at a time. */
static void copy_image(const struct object *object, bool to_gl)
{
    const struct format *format = object->format;
    GLsizei width = (GLsizei)object->extent[0];
    GLsizei height = (GLsizei)object->extent[1];
    GLsizei rows = height * (GLsizei)object->extent[2];
    GLuint staging;
    GL(glCreateTextures)(GL_TEXTURE_2D, 1, &staging);
    GL(glTextureStorage2D)(staging, 1, format->internal, width, rows);
    GL(glTextureSubImage2D)
    (staging, 0, 0, 0, width, rows, format->channels, format->type, object->bytes);
    for (GLint row = 0; row < rows; row++) {
        bool is_layer = object->target == GL_TEXTURE_1D_ARRAY;
        GLint y = is_layer ? 0 : row % height;
        GLint z = is_layer ? row : object->face + row / height;
        __auto_type copy = GL(glCopyImageSubData);
        if (to_gl)
            copy(staging, GL_TEXTURE_2D, 0, 0, row, 0, object->image, object->target, object->level,
                 0, y, z, width, 1, 1);
        else
            copy(object->image, object->target, object->level, 0, y, z, staging, GL_TEXTURE_2D, 0,
                 0, row, 0, width, 1, 1);
    }
    GL(glGetTextureImage)
    (staging, 0, format->channels, format->type, (GLsizei)object->size, object->bytes);
    GL(glDeleteTextures)(1, &staging);
}

static void copy_in_gl(const struct object *object, bool to_gl)
{
    struct binding previous = enter_own_context();
    if (!object->buffer)
        copy_image(object, to_gl);
    else if (to_gl)
        write_buffer(object);
    else
        GL(glGetNamedBufferSubData)(object->buffer, 0, (GLsizeiptr)object->size, object->bytes);
    leave_own_context(previous);
}

static void complete_releases(void)
{
    for (struct object *object = objects; object < objects + object_count; object++) {
        if (!object->release)
            continue;
        NEXT(clWaitForEvents)(1, &object->release);
        clReleaseEvent(object->release);
        object->release = NULL;
        copy_in_gl(object, true);
    }
}

static bool synchronises_implicitly(void)
{
    return has_events() && eglGetCurrentContext();
}

cl_int clEnqueueAcquireGLObjects(cl_command_queue command_queue, cl_uint num_objects,
                                 const cl_mem *mem_objects, cl_uint num_events_in_wait_list,
                                 const cl_event *event_wait_list, cl_event *event)
{
    static const size_t origin[3];
    complete_releases();
    if (synchronises_implicitly())
        GL(glFinish)();
    for (cl_uint i = 0; i < num_objects; i++) {
        const struct object *object = find(mem_objects[i]);
        copy_in_gl(object, false);
        if (object->format)
            clEnqueueWriteImage(command_queue, object->memory, CL_TRUE, origin, object->extent, 0,
                                0, object->bytes, num_events_in_wait_list, event_wait_list, NULL);
        else
            clEnqueueWriteBuffer(command_queue, object->memory, CL_TRUE, 0, object->size,
                                 object->bytes, num_events_in_wait_list, event_wait_list, NULL);
    }
    return clEnqueueMarkerWithWaitList(command_queue, 0, NULL, event);
}

cl_int clEnqueueReleaseGLObjects(cl_command_queue command_queue, cl_uint num_objects,
                                 const cl_mem *mem_objects, cl_uint num_events_in_wait_list,
                                 const cl_event *event_wait_list, cl_event *event)
{
    static const size_t origin[3];
    complete_releases();
    for (cl_uint i = 0; i < num_objects; i++) {
        struct object *object = find(mem_objects[i]);
        if (object->flags & CL_MEM_READ_ONLY)
            continue;
        if (object->format)
            clEnqueueReadImage(command_queue, object->memory, CL_FALSE, origin, object->extent, 0,
                               0, object->bytes, num_events_in_wait_list, event_wait_list,
                               &object->release);
        else
            clEnqueueReadBuffer(command_queue, object->memory, CL_FALSE, 0, object->size,
                                object->bytes, num_events_in_wait_list, event_wait_list,
                                &object->release);
    }
    if (synchronises_implicitly())
        complete_releases();
    return clEnqueueMarkerWithWaitList(command_queue, 0, NULL, event);
}

/* Waits */

cl_int clFinish(cl_command_queue command_queue)
{
    complete_releases();
    return NEXT(clFinish)(command_queue);
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list)
{
    complete_releases();
    return NEXT(clWaitForEvents)(num_events, event_list);
}

static cl_event event_from_sync(cl_context context, cl_GLsync sync, cl_int *errcode_ret)
{
    struct binding previous = enter_own_context();
    GL(glClientWaitSync)(sync, 0, GL_TIMEOUT_IGNORED);
    leave_own_context(previous);
    cl_event event = clCreateUserEvent(context, errcode_ret);
    clSetUserEventStatus(event, CL_COMPLETE);
    return event;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *func_name)
{
    return strcmp(func_name, "clCreateEventFromGLsyncKHR") == 0
               ? (void *)event_from_sync
               : NEXT(clGetExtensionFunctionAddressForPlatform)(platform, func_name);
}

GLsync glCreateSyncFromCLeventARB(struct _cl_context *context, struct _cl_event *event,
                                  GLbitfield flags)
{
    (void)context;
    clWaitForEvents(1, &event);
    return GL(glFenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, flags);
}
