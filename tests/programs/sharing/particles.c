/* Simulates in OpenCL and draws in OpenGL. Each frame, a kernel moves the particles of a vertex
 * buffer, another paints a texture, and a third sums the renderbuffer of the frame before.
 *
 *     particles finish|fence|implicit|events [threaded] [FAULT]
 *
 * FAULT is no-acquire, no-release, no-gl-wait or no-cl-wait. */
#include "tests/programs/sharing/interop.h"

enum { SIDE = 64, FRAMES = 4, WHITE = 255 };

static const char source[] = "kernel void advance(global int2 *positions)\n"
                             "{\n"
                             "    int i = get_global_id(0);\n"
                             "    positions[i].x = (positions[i].x + i % 5 + 1) % 64;\n"
                             "}\n"
                             "kernel void paint(write_only image2d_t sky, uint frame)\n"
                             "{\n"
                             "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
                             "    write_imageui(sky, at, (uint4)(at.x + frame, at.y, frame, 1));\n"
                             "}\n"
                             "kernel void measure(read_only image2d_t picture, global uint *sums)\n"
                             "{\n"
                             "    int y = get_global_id(0);\n"
                             "    for (int x = 0; x < 64; x++)\n"
                             "        sums[y] += read_imageui(picture, (int2)(x, y)).x;\n"
                             "}\n";

static const char point_vertex[] = "layout(location = 0) in ivec2 position;\n"
                                   "void main() {\n"
                                   "    vec2 centre = vec2(position) + 0.5;\n"
                                   "    gl_Position = vec4(centre / 32.0 - 1.0, 0.0, 1.0);\n"
                                   "}\n";
static const char point_fragment[] = "out uvec4 pixel;\n"
                                     "void main() {\n"
                                     "    pixel = uvec4(255u);\n"
                                     "}\n";
static const char sky_fragment[] = "uniform usampler2D sky;\n"
                                   "out uvec4 pixel;\n"
                                   "void main() {\n"
                                   "    pixel = texelFetch(sky, ivec2(gl_FragCoord.xy), 0);\n"
                                   "}\n";

enum { POSITIONS, SKY, PICTURE, SHARED_COUNT };

static char **options;
static cl_mem shared[SHARED_COUNT];
static cl_mem sums;
static cl_kernel advance, paint, measure;
static GLuint sky_program, point_drawing;
static cl_uint frame;
static GLsync drawn;
static cl_event released;

static bool has_option(const char *name)
{
    for (char **option = options; *option; option++) {
        if (strcmp(*option, name) == 0)
            return true;
    }
    return false;
}

static GLuint share_positions(void)
{
    GLint positions[SIDE][2];
    for (int i = 0; i < SIDE; i++)
        positions[i][0] = positions[i][1] = i;
    GLuint buffer = make_buffer(sizeof positions, positions);
    glObjectLabel(GL_BUFFER, buffer, -1, "particles");
    shared[POSITIONS] = checked(clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, buffer, &status));
    return buffer;
}

static void share_sky(void)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8UI, SIDE, SIDE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    shared[SKY] = checked(
        clCreateFromGLTexture(context, CL_MEM_WRITE_ONLY, GL_TEXTURE_2D, 0, texture, &status));
}

static void share_picture(void)
{
    GLuint renderbuffer, framebuffer;
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8UI, SIDE, SIDE);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
    glViewport(0, 0, SIDE, SIDE);
    glClearBufferuiv(GL_COLOR, 0, (GLuint[4]){0});
    shared[PICTURE] =
        checked(clCreateFromGLRenderbuffer(context, CL_MEM_READ_ONLY, renderbuffer, &status));
}

static GLuint set_up(void)
{
    GLuint vertex_array;
    GLuint positions = share_positions();
    share_sky();
    share_picture();
    glGenVertexArrays(1, &vertex_array);
    glBindVertexArray(vertex_array);
    glBindBuffer(GL_ARRAY_BUFFER, positions);
    glVertexAttribIPointer(0, 2, GL_INT, 0, NULL);
    glEnableVertexAttribArray(0);
    sky_program = cover_program(sky_fragment);
    point_drawing = draw_program(point_vertex, point_fragment);

    cl_uint zeros[SIDE] = {0};
    sums = checked(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status));
    advance = make_kernel(source, "advance");
    paint = make_kernel(source, "paint");
    measure = make_kernel(source, "measure");
    set_memory(advance, 0, shared[POSITIONS]);
    set_memory(paint, 0, shared[SKY]);
    set_memory(measure, 0, shared[PICTURE]);
    set_memory(measure, 1, sums);
    return positions;
}

static void wait_for_opengl(void)
{
    if (has_option("finish"))
        glFinish();
    if (has_option("fence"))
        wait_for_gpu();
    if (has_option("events")) {
        drawn = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        glFlush();
    }
}

static void *simulate(void *unused)
{
    const size_t size[] = {SIDE, SIDE};
    cl_event ready = drawn ? event_from_fence(drawn) : NULL;
    if (!has_option("no-acquire"))
        CHECK(clEnqueueAcquireGLObjects(queue, SHARED_COUNT, shared, ready != NULL,
                                        ready ? &ready : NULL, NULL));
    CHECK(clSetKernelArg(paint, 1, sizeof frame, &frame));
    CHECK(clEnqueueNDRangeKernel(queue, advance, 1, NULL, size, NULL, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, paint, 2, NULL, size, NULL, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, measure, 1, NULL, size, NULL, 0, NULL, NULL));
    if (has_option("no-release"))
        CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &released));
    else
        CHECK(clEnqueueReleaseGLObjects(queue, SHARED_COUNT, shared, 0, NULL, &released));
    CHECK(clFlush(queue));
    if (ready)
        CHECK(clReleaseEvent(ready));
    return unused;
}

static void wait_for_opencl(void)
{
    if (has_option("finish"))
        CHECK(clFinish(queue));
    if (has_option("fence"))
        CHECK(clWaitForEvents(1, &released));
    if (has_option("events")) {
        GLsync simulated = fence_from_event(released);
        glWaitSync(simulated, 0, GL_TIMEOUT_IGNORED);
        glDeleteSync(simulated);
    }
}

static void run_frame(void)
{
    pthread_t thread;
    if (!has_option("no-gl-wait"))
        wait_for_opengl();
    if (!has_option("threaded"))
        simulate(NULL);
    else if (pthread_create(&thread, NULL, simulate, NULL) || pthread_join(thread, NULL))
        die(STATUS_ERROR, "cannot run a thread");
    if (!has_option("no-cl-wait"))
        wait_for_opencl();
    CHECK(clReleaseEvent(released));
    if (drawn)
        glDeleteSync(drawn);
    glUseProgram(sky_program);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glUseProgram(point_drawing);
    glDrawArrays(GL_POINTS, 0, SIDE);
}

static GLint column_after(int frames, int row)
{
    return (row + frames * (row % 5 + 1)) % SIDE;
}

static cl_uint red_after(int frames, int x, int y)
{
    return x == column_after(frames, y) ? WHITE : x + frames - 1;
}

static void check_results(GLuint buffer)
{
    static GLubyte pixels[SIDE][SIDE][4];
    GLint positions[SIDE][2];
    cl_uint totals[SIDE];
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, pixels);
    read_buffer(buffer, sizeof positions, positions);
    CHECK(clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, sizeof totals, totals, 0, NULL, NULL));
    check_gl_error();
    for (int y = 0; y < SIDE; y++) {
        EXPECT(positions[y][0] == column_after(FRAMES, y) && positions[y][1] == y);
        for (int x = 0; x < SIDE; x++) {
            EXPECT(pixels[y][x][0] == red_after(FRAMES, x, y));
            for (int frames = 1; frames < FRAMES; frames++)
                totals[y] -= red_after(frames, x, y);
        }
        EXPECT(totals[y] == 0);
    }
}

int main(int argc, char **argv)
{
    options = argv + (argc > 0);
    open_profile(CORE);
    open_opencl();
    if (has_option("implicit") && !device_has("cl_khr_gl_event"))
        die(STATUS_SKIP, "cl_khr_gl_event");
    GLuint positions = set_up();
    for (frame = 0; frame < FRAMES; frame++)
        run_frame();
    check_results(positions);
    return STATUS_RIGHT;
}
