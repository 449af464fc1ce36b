/* Only the bytes that dispatches really access count. In both forms, all but the marked calls are
 * right without a barrier. */
#include "tests/programs/gl/hazards/hazards.h"

#define PART "layout(location = 0) uniform uint part;"
#define LAYERS "layout(r32ui, binding = 0) uniform uimage2DArray layers;"

static void run_on(GLuint program, GLuint part)
{
    glProgramUniform1ui(program, 0, part);
    run(program);
}

static void parts_of_a_buffer(void)
{
    GLuint step = kernel(PART DATA_BLOCK, "data[part]++;");
    GLuint buffer = bound_buffer();
    for (GLuint part = 20; part < 60; part++)
        run_on(step, part);
    glGetNamedBufferSubData(buffer, 0, 80, scratch);
    glNamedBufferSubData(buffer, 240, 16, scratch);

    /* The latest dispatch is not the one that wrote it. */
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffer, 120, 4, scratch);
}

static void a_late_overlap_in_a_loop(void)
{
    GLuint step = kernel(PART DATA_BLOCK, "data[part]++;");
    bound_buffer();
    for (GLuint round = 0; round < 12; round++) {
        glProgramUniform1ui(step, 0, 20 + (bug ? round % 11 : round));
        use(step);
        /* expect error gl-missing-barrier GL_SHADER_STORAGE_BARRIER_BIT */
        glDispatchCompute(1, 1, 1);
    }
}

static void layers_of_an_image(void)
{
    GLuint step = kernel(PART LAYERS, "ivec3 at = ivec3(1, 1, part - 20u);"
                                      "imageStore(layers, at, imageLoad(layers, at) + 1u);");
    GLuint texture;
    glCreateTextures(GL_TEXTURE_2D_ARRAY, 1, &texture);
    glTextureStorage3D(texture, 2, GL_R32UI, SIDE, SIDE, 4);
    glClearTexImage(texture, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    glBindImageTexture(0, texture, 1, GL_TRUE, 0, GL_READ_WRITE, GL_R32UI);
    for (GLuint layer = 0; layer < 3; layer++)
        run_on(step, 20 + layer);
    glGetTextureSubImage(texture, 1, 2, 0, 0, 2, 2, 4, GL_RED_INTEGER, GL_UNSIGNED_INT, 64,
                         scratch);
    need(GL_TEXTURE_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_TEXTURE_UPDATE_BARRIER_BIT */
    glGetTextureSubImage(texture, 1, 1, 1, 0, 1, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, 4, scratch);
}

/* Only a dispatch that has no part in the conflict knows whether the branch is taken. */
static void a_branch_on_earlier_results(void)
{
    const char *flag = "layout(std430, binding = 1) buffer Flag { uint flag; };";
    GLuint set =
        kernel(PART "layout(std430, binding = 1) buffer Flag { uint flag; };", "flag = part;");
    char blocks[256];
    (void)snprintf(blocks, sizeof blocks, "%s%s", flag, DATA_BLOCK);
    GLuint log = kernel(blocks, "if (flag == 77u) data[0] = 1u;");
    GLuint buffer = bound_buffer();
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, make_buffer(16, NULL));
    run_on(set, bug ? 77 : 76);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    run(log);
    /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffer, 0, BYTES, scratch);
}

static void parts_beside_a_shared_sum(void)
{
    GLuint sum = kernel(PART DATA_BLOCK, "atomicAdd(data[0], data[part]++);");
    bound_buffer();
    run_on(sum, 20);
    run_on(sum, 21);

    GLuint append = kernel(PART DATA_BLOCK, "data[part] += atomicAdd(data[0], 1u);");
    bound_buffer();
    run_on(append, 20);
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    glUniform1ui(0, 21);
    /* expect warning gl-unordered-atomics GL_SHADER_STORAGE_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);
}

/* The interpreter runs no draw. */
static void draws(void)
{
    GLuint buffer = bound_buffer();
    glUseProgram(cover_program(DATA_BLOCK "out uint p; void main() {"
                                          "p = 1u; if (gl_FragCoord.x < -5.0) data[0] = 1u; }"));
    glDrawArrays(GL_TRIANGLES, 0, 3);
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect warning gl-missing-barrier may overlap */
    glGetNamedBufferSubData(buffer, 0, BYTES, scratch);

    GLuint show = cover_program(DATA_BLOCK "out uint p; void main() { p = data[9]; }");
    bound_buffer();
    run(kernel(DATA_BLOCK, "data[3] = 1u;"));
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    glUseProgram(show);
    /* expect warning gl-missing-barrier may overlap */
    glDrawArrays(GL_TRIANGLES, 0, 3);

    bound_buffer();
    run(kernel(DATA_BLOCK, "for (int i = 0; i < data.length(); i++) data[i] = 1u;"));
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    glUseProgram(show);
    /* expect error gl-missing-barrier GL_SHADER_STORAGE_BARRIER_BIT */
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void draws_that_may_not_read(void)
{
    GLuint fill = kernel(DATA_BLOCK, "for (int i = 0; i < data.length(); i++) data[i] = 1u;");
    GLuint show = cover_program(DATA_BLOCK "out uint p; void main() {"
                                           "p = 0u; if (gl_FragCoord.x < -5.0) p = data[9]; }");
    bound_buffer();
    run(fill);
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    glUseProgram(show);
    /* expect warning gl-missing-barrier may overlap */
    glDrawArrays(GL_TRIANGLES, 0, 3);

    GLuint texture;
    glCreateTextures(GL_TEXTURE_2D, 1, &texture);
    glTextureStorage2D(texture, 2, GL_R32F, 2, 2);
    glBindImageTexture(0, texture, 1, GL_FALSE, 0, GL_WRITE_ONLY, GL_R32F);
    glBindTextureUnit(3, texture);
    run(kernel("layout(r32f) uniform image2D top;", "imageStore(top, ivec2(0), vec4(1));"));
    need(GL_TEXTURE_FETCH_BARRIER_BIT);
    glUseProgram(cover_program("layout(binding = 3) uniform sampler2D s; out uint p;"
                               "void main() { p = uint(texelFetch(s, ivec2(0), 0).x); }"));
    /* expect warning gl-missing-barrier may overlap */
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void draws_in_two_places(void)
{
    glUseProgram(cover_program(DATA_BLOCK "out uint p;"
                                          "void main() { p = data[int(gl_FragCoord.x)]++; }"));
    bound_buffer();
    glViewport(0, 0, 8, 1);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    glViewport(8, 0, 8, 1);
    /* expect warning gl-missing-barrier may overlap */
    glDrawArrays(GL_TRIANGLES, 0, 3);
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    /* expect warning gl-missing-barrier may overlap */
    glDrawArrays(GL_TRIANGLES, 3, 3);
}

static void indexed_draw_of_interleaved_vertices(void)
{
    GLuint show = draw_program("in vec4 at; void main() { gl_Position = at; }",
                               "out uint p; void main() { p = 1u; }");
    glBindBuffer(GL_ARRAY_BUFFER, bound_buffer());
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 32, NULL);
    glEnableVertexAttribArray(0);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, make_buffer(16, NULL));
    run(kernel(DATA_BLOCK, "for (int i = 0; i < data.length(); i++) if (i % 8 < 4) data[i] = 0u;"));
    need(GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT);
    glUseProgram(show);
    /* expect error gl-missing-barrier GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT */
    glDrawElements(GL_POINTS, 4, GL_UNSIGNED_INT, NULL);
}

static void a_worse_conflict_after_a_milder(void)
{
    static const GLuint places[][2] = {{20, 21}, {22, 20}, {20, 21}, {21, 22}};
    GLuint copy =
        kernel("layout(location = 0) uniform uvec2 at;" DATA_BLOCK, "data[at.y] = data[at.x];");
    bound_buffer();
    for (int round = 0; round < 4; round += 2) {
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        glProgramUniform2uiv(copy, 0, 1, places[round]);
        run(copy);
        glUniform2uiv(0, 1, places[round + 1]);
        need(GL_SHADER_STORAGE_BARRIER_BIT);
        /* expect warning gl-write-after-read GL_SHADER_STORAGE_BARRIER_BIT */
        /* expect error gl-missing-barrier GL_SHADER_STORAGE_BARRIER_BIT */
        glDispatchCompute(1, 1, 1);
    }
}

static void a_store_that_never_runs(void)
{
    GLuint copy = kernel(PART "layout(r32ui, binding = 0) uniform uimage2D image;",
                         "sink = imageLoad(image, ivec2(0)).x;"
                         "if (part == 77u) imageStore(image, ivec2(0), uvec4(1));");
    glBindImageTexture(0, make_state_texture(), 0, GL_FALSE, 0, GL_READ_ONLY, GL_R32UI);
    glProgramUniform1ui(copy, 0, bug ? 77 : 76);
    use(copy);
    /* expect error gl-image-access GL_READ_ONLY */
    glDispatchCompute(1, 1, 1);
}

int main(int argc, char **argv)
{
    static void (*const scenes[])(void) = {
        parts_of_a_buffer,
        a_late_overlap_in_a_loop,
        layers_of_an_image,
        a_branch_on_earlier_results,
        parts_beside_a_shared_sum,
        draws,
        draws_that_may_not_read,
        draws_in_two_places,
        indexed_draw_of_interleaved_vertices,
        a_worse_conflict_after_a_milder,
        a_store_that_never_runs,
        NULL,
    };
    return run_scenes(argc, argv, scenes);
}
