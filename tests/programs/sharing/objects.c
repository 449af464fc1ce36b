/* Scenes that share each kind of object, or use one in an unusual way. */
#include "tests/programs/sharing/interop.h"

enum { SIDE = 8, LAYERS = 3, FACES = 6, WORDS = SIDE * SIDE * FACES, BYTES = WORDS * 4 };

static const char bump_source[] = "kernel void bump(global uint *data)\n"
                                  "{\n"
                                  "    data[get_global_id(0)] += 1000;\n"
                                  "}\n";

static const GLuint *ramp(void)
{
    static GLuint words[WORDS];
    for (GLuint i = 0; i < WORDS; i++)
        words[i] = i;
    return words;
}

static void acquire(cl_mem memory)
{
    glFinish();
    CHECK(clEnqueueAcquireGLObjects(queue, 1, &memory, 0, NULL, NULL));
}

static void release(cl_mem memory)
{
    CHECK(clEnqueueReleaseGLObjects(queue, 1, &memory, 0, NULL, NULL));
    CHECK(clFinish(queue));
}

static void bump(cl_command_queue on, cl_mem buffer, size_t words)
{
    static cl_kernel kernel;
    if (!kernel)
        kernel = make_kernel(bump_source, "bump");
    set_memory(kernel, 0, buffer);
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &words, NULL, 0, NULL, NULL));
}

/* Adds to each pixel of four bytes, as a word. */
static void bump_image(cl_mem image, size_t width, size_t height, size_t depth)
{
    const size_t origin[3] = {0};
    const size_t region[] = {width, height, depth};
    cl_mem words = checked(clCreateBuffer(context, 0, BYTES, NULL, &status));
    acquire(image);
    CHECK(clEnqueueCopyImageToBuffer(queue, image, words, origin, region, 0, 0, NULL, NULL));
    bump(queue, words, width * height * depth);
    CHECK(clEnqueueCopyBufferToImage(queue, words, image, 0, origin, region, 0, NULL, NULL));
    release(image);
    CHECK(clReleaseMemObject(words));
    CHECK(clReleaseMemObject(image));
}

static void expect_bumped(const GLuint *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        EXPECT(words[i] == i + 1000);
}

static void expect_bumped_buffer(GLuint buffer)
{
    GLuint words[WORDS];
    read_buffer(buffer, BYTES, words);
    expect_bumped(words, WORDS);
}

static cl_mem share_buffer(GLuint buffer)
{
    return checked(clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, buffer, &status));
}

static cl_mem share_texture(GLenum target, GLint level, GLuint texture)
{
    return checked(
        clCreateFromGLTexture(context, CL_MEM_READ_WRITE, target, level, texture, &status));
}

static GLuint bind_new_texture(GLenum target)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(target, texture);
    if (target != GL_TEXTURE_BUFFER) {
        glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    }
    return texture;
}

static void bump_texture(GLenum target, GLsizei height, GLsizei depth)
{
    GLuint words[WORDS];
    GLuint texture = bind_new_texture(target);
    if (depth > 1)
        glTexImage3D(target, 0, GL_R32UI, SIDE, height, depth, 0, GL_RED_INTEGER, GL_UNSIGNED_INT,
                     ramp());
    else if (height > 1)
        glTexImage2D(target, 0, GL_R32UI, SIDE, height, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, ramp());
    else
        glTexImage1D(target, 0, GL_R32UI, SIDE, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, ramp());
    bump_image(share_texture(target, 0, texture), SIDE, height, depth);
    glGetTexImage(target, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, words);
    expect_bumped(words, (size_t)SIDE * height * depth);
}

static void bump_cube_face(void)
{
    GLuint words[WORDS];
    GLuint texture = bind_new_texture(GL_TEXTURE_CUBE_MAP);
    for (GLenum face = 0; face < FACES; face++)
        glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, GL_R32UI, SIDE, SIDE, 0,
                     GL_RED_INTEGER, GL_UNSIGNED_INT, ramp());
    bump_image(share_texture(GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 0, texture), SIDE, SIDE, 1);
    glGetTexImage(GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, words);
    expect_bumped(words, (size_t)SIDE * SIDE);
    glGetTexImage(GL_TEXTURE_CUBE_MAP_POSITIVE_X, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, words);
    EXPECT(words[1] == 1);
}

static void bump_second_level(void)
{
    GLuint words[WORDS];
    GLuint texture = bind_new_texture(GL_TEXTURE_2D);
    glTexStorage2D(GL_TEXTURE_2D, 2, GL_R32UI, 2 * SIDE, 2 * SIDE);
    glTexSubImage2D(GL_TEXTURE_2D, 1, 0, 0, SIDE, SIDE, GL_RED_INTEGER, GL_UNSIGNED_INT, ramp());
    cl_mem image = checked(
        clCreateFromGLTexture2D(context, CL_MEM_READ_WRITE, GL_TEXTURE_2D, 1, texture, &status));
    bump_image(image, SIDE, SIDE, 1);
    glGetTexImage(GL_TEXTURE_2D, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, words);
    expect_bumped(words, (size_t)SIDE * SIDE);
}

static void bump_buffer_texture(void)
{
    const size_t origin[3] = {0};
    const size_t region[] = {WORDS, 1, 1};
    GLuint words[WORDS];
    GLuint buffer = make_buffer(BYTES, ramp());
    GLuint texture = bind_new_texture(GL_TEXTURE_BUFFER);
    glTexBuffer(GL_TEXTURE_BUFFER, GL_R32UI, buffer);
    cl_mem image = share_texture(GL_TEXTURE_BUFFER, 0, texture);
    acquire(image);
    /* PoCL crashes in a copy between such an image and a buffer. */
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, words, 0, NULL, NULL));
    for (size_t i = 0; i < WORDS; i++)
        words[i] += 1000;
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, words, 0, NULL, NULL));
    release(image);
    expect_bumped_buffer(buffer);
}

static void textures(void)
{
    open_opencl();
    bump_texture(GL_TEXTURE_1D, 1, 1);
    bump_texture(GL_TEXTURE_1D_ARRAY, LAYERS, 1);
    bump_texture(GL_TEXTURE_2D, SIDE, 1);
    bump_texture(GL_TEXTURE_RECTANGLE, SIDE, 1);
    bump_texture(GL_TEXTURE_2D_ARRAY, SIDE, LAYERS);
    bump_texture(GL_TEXTURE_3D, SIDE, LAYERS);
    bump_cube_face();
    bump_second_level();
    bump_buffer_texture();
}

/* The driver chooses the order of the channels. A copy must not obey the program's pixel state. */
static void colours(void)
{
    static const char source[] =
        "kernel void redden(read_only image2d_t from, write_only image2d_t to)\n"
        "{\n"
        "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
        "    write_imagef(to, at, (float4)(1, read_imagef(from, at).x > 0, 0, 1));\n"
        "}\n";
    open_opencl();
    cl_kernel kernel = make_kernel(source, "redden");
    cl_mem images[2];
    GLuint texture = 0;
    for (cl_uint i = 0; i < 2; i++) {
        texture = bind_new_texture(GL_TEXTURE_2D);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                     i ? NULL : ramp());
        images[i] = share_texture(GL_TEXTURE_2D, 0, texture);
        set_memory(kernel, i, images[i]);
    }
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 3);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, make_buffer(4, NULL));
    glFinish();
    CHECK(clEnqueueAcquireGLObjects(queue, 2, images, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){SIDE, SIDE}, NULL, 0, NULL,
                                 NULL));
    CHECK(clEnqueueReleaseGLObjects(queue, 2, images, 0, NULL, NULL));
    CHECK(clFinish(queue));
    GLuint words[SIDE * SIDE];
    bind_new_framebuffer(texture);
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, words);
    EXPECT(words[0] == 0xff0000ff && words[1] == 0xff00ffff);
}

static void renderbuffer(void)
{
    GLuint name, words[SIDE * SIDE];
    open_opencl();
    glGenRenderbuffers(1, &name);
    glBindRenderbuffer(GL_RENDERBUFFER, name);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_R32UI, SIDE, SIDE);
    bind_new_framebuffer(make_texture(1, 1));
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, name);
    glClearBufferuiv(GL_COLOR, 0, (GLuint[4]){7});
    bump_image(checked(clCreateFromGLRenderbuffer(context, CL_MEM_READ_WRITE, name, &status)), SIDE,
               SIDE, 1);
    glReadPixels(0, 0, SIDE, SIDE, GL_RED_INTEGER, GL_UNSIGNED_INT, words);
    EXPECT(words[SIDE] == 1007);
}

static void bump_shared(cl_mem memory)
{
    acquire(memory);
    bump(queue, memory, WORDS);
    release(memory);
}

static void immutable(void)
{
    open_opencl();
    GLuint buffer = make_storage_buffer(BYTES, ramp(), 0);
    bump_shared(share_buffer(buffer));
    expect_bumped_buffer(buffer);
}

static void persistent(void)
{
    const GLbitfield flags =
        GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    open_opencl();
    GLuint buffer = make_storage_buffer(BYTES, NULL, flags);
    cl_mem memory = share_buffer(buffer);
    GLuint *words = map_buffer(GL_SHADER_STORAGE_BUFFER, BYTES, flags);
    memcpy(words, ramp(), BYTES);
    bump_shared(memory);
    expect_bumped(words, WORDS);
    expect_bumped_buffer(buffer);
}

/* OpenCL writes half of a buffer that had no contents, and OpenGL reads it all. */
static void half_written(void)
{
    GLuint buffer, words[WORDS];
    open_opencl();
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, BYTES, NULL, GL_DYNAMIC_DRAW);
    cl_mem memory = share_buffer(buffer);
    acquire(memory);
    CHECK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, BYTES / 2, ramp(), 0, NULL, NULL));
    release(memory);
    read_buffer(buffer, BYTES, words);
    EXPECT(words[1] == 1);
}

/* Both APIs only read, so neither needs to wait for the other. */
static void only_read(void)
{
    GLuint words[WORDS];
    open_opencl();
    GLuint buffer = make_buffer(BYTES, ramp());
    GLuint copy = make_buffer(BYTES, NULL);
    cl_mem memory = checked(clCreateFromGLBuffer(context, CL_MEM_READ_ONLY, buffer, &status));
    glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    glFinish();
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, BYTES);
    CHECK(clEnqueueAcquireGLObjects(queue, 1, &memory, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, BYTES, words, 0, NULL, NULL));
    CHECK(clEnqueueReleaseGLObjects(queue, 1, &memory, 0, NULL, NULL));
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, BYTES);
    CHECK(clFinish(queue));
    EXPECT(words[1] == 1 && buffer_word(copy, 1) == 1);
}

static void bump_without_wait(cl_command_queue on, cl_mem memory)
{
    CHECK(clEnqueueAcquireGLObjects(on, 1, &memory, 0, NULL, NULL));
    bump(on, memory, WORDS);
    CHECK(clEnqueueReleaseGLObjects(on, 1, &memory, 0, NULL, NULL));
}

/* With cl_khr_gl_event, OpenGL's use of a buffer orders one queue's release before the other's
 * acquire. */
static void take_turns(bool uses_between)
{
    open_opencl();
    cl_command_queue other = clCreateCommandQueue(context, device, 0, &status);
    GLuint buffer = make_buffer(BYTES, ramp());
    cl_mem memory = share_buffer(buffer);
    bump_without_wait(other, memory);
    if (uses_between)
        glCopyBufferSubData(GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER, 0, 4, 4);
    bump_without_wait(queue, memory);
    EXPECT(buffer_word(buffer, 1) == 2000 || !uses_between);
}

static void two_queues(void)
{
    take_turns(true);
}

static void read_without_wait(cl_mem memory, cl_mem copy)
{
    CHECK(clEnqueueAcquireGLObjects(queue, 1, &memory, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, memory, copy, 0, 0, BYTES, 0, NULL, NULL));
    cl_event copied;
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &copied));
    CHECK(clEnqueueReleaseGLObjects(queue, 1, &memory, 1, &copied, NULL));
    CHECK(clReleaseEvent(copied));
}

static void only_read_implicitly(void)
{
    GLuint word;
    open_opencl();
    cl_mem copy = checked(clCreateBuffer(context, 0, BYTES, NULL, &status));
    read_without_wait(share_buffer(make_buffer(BYTES, ramp())), copy);
    CHECK(clEnqueueReadBuffer(queue, copy, CL_TRUE, 4, 4, &word, 0, NULL, NULL));
    EXPECT(word == 1);
}

/* Faulty scenes, which do not check their results. */

static void fault_other_queue(void)
{
    open_opencl();
    cl_command_queue other = clCreateCommandQueue(context, device, 0, &status);
    cl_mem memory = share_buffer(make_buffer(BYTES, ramp()));
    acquire(memory);
    bump(other, memory, WORDS);
    CHECK(clFinish(other));
    release(memory);
}

static void fault_two_queues(void)
{
    take_turns(false);
}

/* OpenCL only reads between the last acquire and release, but its earlier write is not awaited. */
static void fault_second_pass(void)
{
    open_opencl();
    GLuint buffer = make_buffer(BYTES, ramp());
    cl_mem memory = share_buffer(buffer);
    glFinish();
    bump_without_wait(queue, memory);
    read_without_wait(memory, checked(clCreateBuffer(context, 0, BYTES, NULL, &status)));
    buffer_word(buffer, 0);
    CHECK(clFinish(queue));
}

static void fault_after_release(void)
{
    open_opencl();
    cl_mem memory = share_buffer(make_buffer(BYTES, ramp()));
    bump_shared(memory);
    bump(queue, memory, WORDS);
    CHECK(clFinish(queue));
}

static void fault_wait_before_release(void)
{
    open_opencl();
    GLuint buffer = make_buffer(BYTES, ramp());
    cl_mem memory = share_buffer(buffer);
    acquire(memory);
    bump(queue, memory, WORDS);
    CHECK(clFinish(queue));
    CHECK(clEnqueueReleaseGLObjects(queue, 1, &memory, 0, NULL, NULL));
    buffer_word(buffer, 0);
    CHECK(clFinish(queue));
}

static void fault_reallocated(void)
{
    open_opencl();
    cl_mem memory = share_buffer(make_buffer(BYTES, ramp()));
    glBufferData(GL_COPY_WRITE_BUFFER, BYTES, ramp(), GL_DYNAMIC_COPY);
    bump_shared(memory);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"textures", textures, CORE},
        {"colours", colours, CORE},
        {"colours_es", colours, ES},
        {"renderbuffer", renderbuffer, CORE},
        {"immutable", immutable, CORE},
        {"persistent", persistent, CORE},
        {"half_written", half_written, CORE},
        {"only_read", only_read, CORE},
        {"two_queues", two_queues, CORE},
        {"only_read_implicitly", only_read_implicitly, CORE},
        {"fault_two_queues", fault_two_queues, CORE},
        {"fault_second_pass", fault_second_pass, CORE},
        {"fault_other_queue", fault_other_queue, CORE},
        {"fault_after_release", fault_after_release, CORE},
        {"fault_wait_before_release", fault_wait_before_release, CORE},
        {"fault_reallocated", fault_reallocated, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
