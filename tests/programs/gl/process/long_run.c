/* Long runs whose results depend on all their earlier steps. Each step prints one of them. */
#include <sys/resource.h>

#include "tests/programs/gl/scenes.h"
#include "tests/programs/noise.h"

static GLuint make_noise_buffer(void)
{
    return make_buffer(NOISE_BYTES, NULL);
}

static void upload_noise(GLuint buffer)
{
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    glBufferSubData(GL_COPY_WRITE_BUFFER, 0, NOISE_BYTES, noise());
}

static GLuint mixing_program(void)
{
    return compute_program("layout(local_size_x = 64) in;\n"
                           "layout(std430, binding = 0) buffer State { uint state[]; };\n"
                           "layout(std430, binding = 1) readonly buffer New { uint fresh[]; };\n"
                           "layout(location = 0) uniform uint factor;\n"
                           "void main() { uint i = gl_GlobalInvocationID.x;\n"
                           "    state[i] = state[i] * factor + fresh[i]; }");
}

static void mix(int faulty_step)
{
    GLuint state = make_state_buffer(), fresh = make_noise_buffer(), words[6];
    if (current_api != GLES)
        glObjectLabel(GL_BUFFER, state, -1, "state");
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, fresh);
    GLuint program = mixing_program();
    glUseProgram(program);
    glUniform1ui(0, 33);
    glDeleteProgram(program);
    for (int step = 0; step < step_count(); step++) {
        upload_noise(fresh);
        glDispatchCompute(1, 1, 1);
        if (step == faulty_step)
            glDispatchCompute(1, 1, 1); /* the fault */
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        read_buffer(state, sizeof words, words);
        printf("%u\n", words[5]);
    }
}

static void plain(void)
{
    mix(-1);
}

static void early_fault(void)
{
    mix(3);
}

static void late_fault(void)
{
    mix(step_count() - 2);
}

/* Only a proof shows that the two dispatches need no barrier between them. */
static void disjoint(void)
{
    GLuint fresh = make_noise_buffer();
    glUseProgram(compute_program("layout(local_size_x = 1) in;\n"
                                 "layout(std430, binding = 0) buffer State { uint state[]; };\n"
                                 "layout(location = 0) uniform uint i;\n"
                                 "void main() { state[i] += 3u; }"));
    GLuint state = make_state_buffer();
    for (int step = 0; step < step_count(); step++) {
        upload_noise(fresh);
        if (step == step_count() - 8) {
            glDeleteBuffers(1, &state);
            state = make_state_buffer();
        }
        GLuint temporary = make_buffer(4, NULL);
        glDeleteBuffers(1, &temporary);
        for (GLuint i = 0; i < 2 && step % 8 == 0; i++) {
            glUniform1ui(0, step + 8 < step_count() ? i : 0);
            glDispatchCompute(1, 1, 1);
        }
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        printf("%u\n", buffer_word(state, 1));
    }
}

/* The host and a shader each change their half of one mapping. */
static void mapped(void)
{
    const GLbitfield flags =
        GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    static const GLuint zeros[128];
    make_storage_buffer(sizeof zeros, zeros, flags);
    GLuint *words = map_buffer(GL_SHADER_STORAGE_BUFFER, sizeof zeros, flags);
    GLuint fresh = make_noise_buffer();
    glUseProgram(compute_program("layout(local_size_x = 64) in;\n"
                                 "layout(std430, binding = 0) buffer State { uint state[]; };\n"
                                 "void main() { uint i = gl_GlobalInvocationID.x;\n"
                                 "    state[i] = state[i] * 3u + state[64u + i]; }"));
    for (int step = 0; step < step_count(); step++) {
        words[64] = 7; /* a snapshot may see this, and the device never does */
        upload_noise(fresh);
        words[64] = 0;
        words[65 + step % 63] = step;
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        wait_for_gpu();
        printf("%u\n", words[0] + words[5]);
    }
}

/* Each step makes and deletes objects of many kinds, as it adds to a lasting renderbuffer. */
static void churn(void)
{
    static const GLfloat corners[] = {-1, -1, 3, -1, -1, 3};
    GLuint canvas, texture, fresh = make_noise_buffer();
    glGenRenderbuffers(1, &canvas);
    glBindRenderbuffer(GL_RENDERBUFFER, canvas);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 8, 8);
    glActiveTexture(GL_TEXTURE3);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 16, 16, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise());
    glGenerateMipmap(GL_TEXTURE_2D);
    glActiveTexture(GL_TEXTURE0);
    GLuint program = draw_program(
        "layout(location = 0) in vec2 at; void main() { gl_Position = vec4(at, 0, 1); }",
        "layout(binding = 3) uniform sampler2D levels; layout(location = 0) uniform int level;\n"
        "out vec4 colour;\n"
        "void main() { colour = texelFetch(levels, ivec2(gl_FragCoord.xy) % 2, level); }");
    glEnable(GL_COLOR_LOGIC_OP);
    glLogicOp(GL_XOR);
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    GLuint query, samples = 0, pixel;
    glGenQueries(1, &query);
    for (int step = 0; step < step_count(); step++) {
        eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, main_context);
        GLuint framebuffer, array, vertices = make_buffer(sizeof corners, corners);
        glGenFramebuffers(1, &framebuffer);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, canvas);
        glDrawBuffer(GL_COLOR_ATTACHMENT0);
        glViewport(0, 0, 8, 8);
        glCullFace(GL_BACK);
        if (step == 0)
            glClear(GL_COLOR_BUFFER_BIT);
        glGenVertexArrays(1, &array);
        glBindVertexArray(array);
        glBindBuffer(GL_ARRAY_BUFFER, vertices);
        glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
        glEnableVertexAttribArray(0);
        upload_noise(fresh);
        glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, UINT64_MAX);
        glDeleteSync(fence);
        if (step > 0)
            glGetQueryObjectuiv(query, GL_QUERY_RESULT, &samples);
        glUseProgram(program);
        glUniform1i(0, step * step / 7 % 4);
        glBeginQuery(GL_SAMPLES_PASSED, query);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        glEndQuery(GL_SAMPLES_PASSED);
        fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        glReadPixels(3, 2, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &pixel);
        printf("%u %u\n", pixel, samples);
        glDeleteBuffers(1, &vertices);
        glDeleteVertexArrays(1, &array);
        glDeleteFramebuffers(1, &framebuffer);
    }
}

static void legacy(void)
{
    GLuint canvas, fresh = make_noise_buffer(), pixels[64];
    glGenTextures(1, &canvas);
    glBindTexture(GL_TEXTURE_2D, canvas);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise());
    bind_new_framebuffer(canvas);
    glViewport(0, 0, 8, 8);
    glMatrixMode(GL_PROJECTION);
    glOrtho(0, 8, 0, 8, -1, 1);
    glMatrixMode(GL_MODELVIEW);
    glTranslatef(1, 1, 0);
    glColor3ub(10, 200, 30);
    GLuint list = glGenLists(1);
    for (int step = 0; step < step_count(); step++) {
        glNewList(list, GL_COMPILE);
        glRecti(0, 0, 1 + step % 3, 2);
        glEndList();
        glPushAttrib(GL_CURRENT_BIT);
        glPushMatrix();
        glColor3ub(step, 3 * step, 7 * step);
        glTranslatef(step % 5, step % 4, 0);
        upload_noise(fresh);
        glCallList(list);
        glPopMatrix();
        glPopAttrib();
        glBegin(GL_POINTS);
        glVertex2f(step % 7 + 0.5f, 0.5f);
        glEnd();
        glReadPixels(0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
        printf("%u\n", pixels[9] + pixels[27]);
    }
}

/* EXT_direct_state_access works on the same stacks as the older functions. */
static void direct_state(void)
{
    static const GLfloat point[] = {0.5f, 0.5f};
    GLuint canvas, fresh = make_noise_buffer(), pixels[64];
    require_extension("GL_EXT_direct_state_access");
    glGenTextures(1, &canvas);
    glTextureImage2DEXT(canvas, GL_TEXTURE_2D, 0, GL_RGBA8, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                        noise());
    bind_new_framebuffer(canvas);
    glViewport(0, 0, 8, 8);
    glMatrixOrthoEXT(GL_PROJECTION, 0, 8, 0, 8, -1, 1);
    glBindBuffer(GL_ARRAY_BUFFER, make_buffer(sizeof point, point));
    glVertexPointer(2, GL_FLOAT, 0, NULL);
    glEnableClientState(GL_VERTEX_ARRAY);
    for (int step = 0; step < step_count(); step++) {
        glPushClientAttribDefaultEXT(GL_CLIENT_VERTEX_ARRAY_BIT);
        glPopClientAttrib();
        glPushMatrix();
        glMatrixTranslatefEXT(GL_MODELVIEW, step % 5, step % 4, 0);
        glColor3ub(step, 3 * step, 7 * step);
        upload_noise(fresh);
        glDrawArrays(GL_POINTS, 0, 1);
        glPopMatrix();
        glReadPixels(0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
        printf("%u\n", pixels[9] + pixels[27]);
    }
}

static void *mix_apart(void *unused)
{
    open_context(EGL_NO_CONTEXT);
    meet();
    plain();
    return unused;
}

/* Neither thread can read the other's storage. */
static void two_groups(void)
{
    pthread_t other;
    pthread_barrier_init(&meeting_point, NULL, 2);
    pthread_create(&other, NULL, mix_apart, NULL);
    meet();
    plain();
    pthread_join(other, NULL);
}

/* The buffer lives on in the vertex array, where nothing can read it. */
static void nameless(void)
{
    static const GLfloat corners[] = {-1, -1, 3, -1, -1, 3};
    GLuint fresh = make_noise_buffer(), vertices = make_buffer(sizeof corners, corners);
    prepare_drawing();
    GLuint array;
    glGenVertexArrays(1, &array);
    glBindVertexArray(array);
    glBindBuffer(GL_ARRAY_BUFFER, vertices);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    glBindVertexArray(0);
    glDeleteBuffers(1, &vertices);
    glBindVertexArray(array);
    glUseProgram(draw_program(
        "layout(location = 0) in vec2 at; void main() { gl_Position = vec4(at, 0, 1); }",
        "out uint colour; void main() { colour = 1u; }"));
    for (int step = 0; step < step_count(); step++) {
        upload_noise(fresh);
        glDrawArrays(GL_TRIANGLES, 0, 3);
    }
}

static GLuint shared_texture, shared_buffer;

static void delete_shared(void)
{
    glDeleteTextures(1, &shared_texture);
    glDeleteBuffers(1, &shared_buffer);
}

/* A binding outlives the name, and cannot be made again. */
static void deleted_elsewhere(void)
{
    GLuint fresh = make_noise_buffer(), row[WIDTH];
    make_texture(1, 1);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, WIDTH, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, noise());
    shared_texture = make_state_texture();
    shared_buffer = make_state_buffer();
    glBindBuffer(GL_COPY_READ_BUFFER, shared_buffer);
    start_worker(delete_shared);
    join_worker();
    for (int step = 0; step < step_count(); step++)
        upload_noise(fresh);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, row);
    EXPECT(row[5] == 5);
    glGetBufferSubData(GL_COPY_READ_BUFFER, 0, sizeof row, row);
    EXPECT(row[6] == 6);
}

/* OpenGL ES refuses to read either texture. */
static void message_log(void)
{
    require_extension("GL_KHR_debug");
    GLuint textures[2];
    glGenTextures(2, textures);
    glBindTexture(GL_TEXTURE_2D, textures[0]);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB9_E5, 8, 8, 0, GL_RGB, GL_FLOAT, noise());
    glBindTexture(GL_TEXTURE_2D, textures[1]);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH24_STENCIL8, 8, 8, 0, GL_DEPTH_STENCIL,
                 GL_UNSIGNED_INT_24_8, noise());
    glEnable(GL_DEBUG_OUTPUT);
    glDebugMessageControl(GL_DONT_CARE, GL_DONT_CARE, GL_DONT_CARE, 0, NULL, GL_FALSE);
    glDebugMessageControl(GL_DONT_CARE, GL_DEBUG_TYPE_ERROR, GL_DONT_CARE, 0, NULL, GL_TRUE);
    plain();
    GLint count;
    glGetIntegerv(GL_DEBUG_LOGGED_MESSAGES, &count);
    EXPECT(count == 0 && glIsEnabled(GL_DEBUG_OUTPUT));
}

/* No file can be opened for a few steps around the first snapshot of a 1M trace. */
static void no_descriptors(void)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    GLuint fresh = make_noise_buffer();
    for (int step = 0; step < step_count(); step++) {
        bool is_short = step >= 10 && step < 28;
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){is_short ? 0 : usual.rlim_cur, usual.rlim_max});
        upload_noise(fresh);
        printf("%u\n", buffer_word(fresh, 1));
    }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"plain", plain, CORE},
        {"es", plain, ES},
        {"early_fault", early_fault, CORE},
        {"late_fault", late_fault, CORE},
        {"disjoint", disjoint, CORE},
        {"mapped", mapped, CORE},
        {"churn", churn, CORE},
        {"legacy", legacy, COMPATIBILITY},
        {"direct_state", direct_state, COMPATIBILITY},
        {"two_groups", two_groups, CORE},
        {"nameless", nameless, CORE},
        {"deleted_elsewhere", deleted_elsewhere, CORE},
        {"message_log", message_log, ES},
        {"no_descriptors", no_descriptors, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
