/* Scenes that try what an export makes of text, loops and data. */
#include "tests/programs/gl/scenes.h"

static const char add_source[] = "layout(local_size_x = 1) in;\n"
                                 "layout(std430, binding = 0) buffer Sums { uint sums[]; };\n"
                                 "uniform uint amount;\n"
                                 "void main() { sums[gl_GlobalInvocationID.x] += amount; }\n";

static void odd_text(void)
{
    static const char source[] = "#version 430\n"
                                 "// */ ?\?/ ?\?= \" \\\\ %s \x01\x02"
                                 "7; \xff\xc3\x28 \xe2\x80\xae\n"
                                 "#define TWO \\\n2\r\n"
                                 "layout(local_size_x = TWO) in; void main() {}\n\0after";
    static const char *const labels[] = {
        "*/ exit(1); /*", "int", "9lives", "\xff\xfe", "a\"\n#error", "check_built", "x", "x", "X_",
    };
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
    glShaderSource(shader, 1, &(const char *){source}, &(GLint){sizeof source - 1});
    glCompileShader(shader);
    for (GLuint i = 0; i < COUNT_OF(labels); i++) {
        GLuint buffer = make_buffer(sizeof i, &i);
        glObjectLabel(GL_BUFFER, buffer, -1, labels[i]);
        EXPECT(buffer_word(buffer, 0) == i);
    }
}

/* The variable TEXT goes wherever a program may say who built it, and from what. */
static void annotated(void)
{
    const char *text = getenv("TEXT");
    text = text ? text : "";
    const char *pieces[] = {"#version 430\n// ", text, "\n/* ", text, " */\n", add_source};
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
    glShaderSource(shader, COUNT_OF(pieces), pieces, NULL);
    glCompileShader(shader);
    GLuint program = glCreateProgram();
    glAttachShader(program, shader);
    glUseProgram(link_program(program));
    GLuint buffer = make_buffer(sizeof(GLuint), NULL);
    glObjectLabel(GL_BUFFER, buffer, (GLsizei)strlen(text), text);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 1, -1, text);
    glUniform1ui(glGetUniformLocation(program, "amount"), 7);
    glDispatchCompute(1, 1, 1);
    glPopDebugGroup();
    char answer[1024];
    glGetShaderSource(shader, sizeof answer, NULL, answer);
    glGetObjectLabel(GL_BUFFER, buffer, sizeof answer, NULL, answer);
    EXPECT(buffer_word(buffer, 0) == 7);
}

static void loops(void)
{
    GLuint program = compute_program(add_source);
    GLuint buffer = make_buffer(sizeof(GLuint), &(GLuint){0});
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glUseProgram(program);
    for (GLuint frame = 0; frame < 20; frame++) {
        for (GLuint pass = 0; pass < 10; pass++) {
            glUniform1ui(glGetUniformLocation(program, "amount"), 100 + 7 * frame - 2 * pass);
            glDispatchCompute(1, 1, 1);
            glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        }
        GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        while (glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 0) == GL_TIMEOUT_EXPIRED)
            continue;
        glDeleteSync(fence);
    }
    EXPECT(buffer_word(buffer, 0) == 31500);
}

static void large_data(void)
{
    static GLuint noise[1 << 16];
    for (GLuint i = 0; i < COUNT_OF(noise); i++)
        noise[i] = i * i * 2654435761U;
    read_buffer(make_buffer(sizeof noise, noise), sizeof noise, noise);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"odd_text", odd_text, CORE},
        {"annotated", annotated, CORE},
        {"loops", loops, CORE},
        {"large_data", large_data, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
