/* No fault: a dispatch samples a texture that a draw has just rendered to.
 * Framebuffer writes are not shader stores, so the GL orders them itself. */
#include "tests/cases/gl/harness.h"

static const char fragment_source[] = "out uint pixel;\n"
                                      "void main() {\n"
                                      "    uvec2 at = uvec2(gl_FragCoord.xy);\n"
                                      "    pixel = (at.y + 1u) * 256u + at.x;\n"
                                      "}\n";

static const char reader_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(binding = 0) uniform usampler2D scene;\n"
    "layout(std430, binding = 0) writeonly buffer Results { uint results[]; };\n"
    "void main() {\n"
    "    uvec2 at = gl_GlobalInvocationID.xy;\n"
    "    results[at.y * 256u + at.x] = texelFetch(scene, ivec2(at), 0).x;\n"
    "}\n";

int main(int argc, char **argv)
{
    start_clean(argc, argv, DESKTOP_GL);
    GLuint draw = cover_program(fragment_source);
    GLuint reader = compute_program(reader_source);
    GLuint scene = prepare_drawing();
    GLuint results = make_buffer(TOTAL_BYTES, NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, results);

    glUseProgram(draw);
    glViewport(0, 0, WIDTH, ROUNDS);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glBindTexture(GL_TEXTURE_2D, scene);
    glUseProgram(reader);
    glDispatchCompute(GROUPS, ROUNDS, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(results, TOTAL, stepped);
}
