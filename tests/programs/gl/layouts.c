/* Buffers and an image with known contents, under names that try to break out of their quotes. The
 * two forms make the same calls, and differ in one particle and one pixel. */
#include "tests/cases/gl/harness.h"

#define HOSTILE "=\"'</script><img src=x onerror=alert(1)>\033[2J\xff"

enum { PARTICLES = 8, HEADER = 16, STRIDE = 32, COLUMNS = 6, LINES = 4 };

static const char source[] =
    "// " HOSTILE " /home/someone/project/step.comp\n"
    "layout(local_size_x = 8) in;\n"
    "struct Particle { vec3 position; float mass; int id; };\n"
    "layout(std430, binding = 0) buffer State { uint steps; Particle particles[]; };\n"
    "layout(rgba16f, binding = 0) uniform writeonly image2D picture;\n"
    "layout(location = 0) uniform int odd;\n"
    "void main() {\n"
    "    int i = int(gl_GlobalInvocationID.x);\n"
    "    particles[i].position += vec3(i, i == odd ? 100 : 0.5, -1);\n"
    "    particles[i].id = -i;\n"
    "    if (i == 0) steps++;\n"
    "    for (int y = 0; y < 4; y++)\n"
    "        imageStore(picture, ivec2(i, y), vec4(i / 8.0, y / 4.0, i == odd && y == 2, 1));\n"
    "}\n";

int main(int argc, char **argv)
{
    static char bytes[HEADER + PARTICLES * STRIDE];
    static GLhalf pixels[LINES][COLUMNS][4];
    bool bug = start(argc, argv, DESKTOP_GL);
    GLuint program = compute_program(source);
    glObjectLabel(GL_PROGRAM, program, -1, HOSTILE);
    glUseProgram(program);
    glUniform1i(0, bug ? 3 : -1);
    GLuint buffer = make_buffer(sizeof bytes, bytes);
    glObjectLabel(GL_BUFFER, buffer, -1, HOSTILE);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    GLuint texture;
    glCreateTextures(GL_TEXTURE_2D, 1, &texture);
    glTextureStorage2D(texture, 2, GL_RGBA16F, COLUMNS, LINES);
    glTextureSubImage2D(texture, 1, 1, 1, 1, 1, GL_RGBA, GL_HALF_FLOAT, (GLhalf[4]){0x3c00});
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA16F);

    for (int step = 0; step < 3; step++) {
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
    }
    read_buffer(buffer, sizeof bytes, bytes);
    glGetTextureImage(texture, 0, GL_RGBA, GL_HALF_FLOAT, sizeof pixels, pixels);
    glNamedBufferSubData(buffer, 0, sizeof(GLuint), &(GLuint){77});
    check_gl_error();
    return STATUS_RIGHT;
}
