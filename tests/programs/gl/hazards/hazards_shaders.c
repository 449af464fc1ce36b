/* Only what a shader really touches counts, however it is bound and whichever branch it takes. */
#include "tests/programs/gl/hazards/hazards.h"

#define MODE "layout(location = 0) uniform int mode;"
#define TWIN_BLOCKS "layout(std430, binding = 0) buffer Twin { uint data[]; } twins[2];"

static void read_back(GLuint buffer)
{
    glGetNamedBufferSubData(buffer, 0, 4, scratch);
}

static GLuint buffer_at(GLuint binding)
{
    GLuint buffer = make_buffer(BYTES, NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, binding, buffer);
    return buffer;
}

static GLuint texture_at(GLuint unit)
{
    GLuint texture = make_state_texture();
    glBindTexture(GL_TEXTURE_2D, 0);
    glBindTextures(unit, 1, &texture);
    glBindImageTextures(unit, 1, &texture);
    return texture;
}

static GLuint written_texture_at(GLuint unit)
{
    GLuint program = kernel("layout(r32ui, location = 0) uniform uimage2D image;",
                            "imageStore(image, ivec2(0), uvec4(1));");
    glProgramUniform1i(program, 0, (GLint)unit);
    GLuint texture = texture_at(unit);
    run(program);
    return texture;
}

/* Each writes the block if its uniform is 2, and not if it is 0. */
static void branches(void)
{
    static const char *const kernels[][2] = {
        {MODE DATA_BLOCK, "if (mode == 2) data[0] = 1u;"},
        {MODE DATA_BLOCK, "if (mode < 1) return; data[0] = 1u;"},
        {MODE DATA_BLOCK, "switch (mode) { case 0: break; case 2: data[0] = 1u; }"},
        {MODE DATA_BLOCK, "bool on = (mode & 2) != 0; if (gl_WorkGroupID.x < 9u && on) data[0]++;"},
        {MODE DATA_BLOCK "void put() { if (mode != 0) data[0] = 1u; }", "put();"},
        {"layout(location = 0) uniform bool log;" DATA_BLOCK, "if (log) data[0] = 1u;"},
    };
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        GLuint program = kernel(kernels[i][0], kernels[i][1]);
        GLuint buffer = bound_buffer();
        run(program);
        read_back(buffer);
        glUniform1i(0, 2);
        run(program);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        glUniform1iv(0, 1, &(GLint){0});
        run(program);
        need(GL_BUFFER_UPDATE_BARRIER_BIT);
        /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
        glGetNamedBufferSubData(buffer, 0, 4, scratch);
    }
}

static void branches_that_may_be_taken(void)
{
    GLuint buffer = bound_buffer();
    run(kernel("uniform bool log = true;" DATA_BLOCK, "if (log) data[0] = 1u;"));
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffer, 0, 4, scratch);

    buffer = bound_buffer();
    run(kernel(MODE DATA_BLOCK "void step(inout int n) { n++; }",
               "int n = mode; step(n); if (n != 0) data[0] = 1u;"));
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffer, 0, 4, scratch);

    GLuint program = kernel(MODE DATA_BLOCK, "if (mode > 50) data[0] = 1u;");
    glProgramUniform1i(program, 0, 100);
    glObjectLabel(GL_PROGRAM, program, -1, "late");
    buffer = bound_buffer();
    run(program);
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier "late", block Data */
    glGetNamedBufferSubData(buffer, 0, 4, scratch);
}

static void flag_in_a_block(void)
{
    const char *blocks = "layout(std140, binding = 0) uniform Flags { uint log; };" DATA_BLOCK;
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, make_buffer(16, (GLuint[4]){1}));
    GLuint buffer = bound_buffer();
    run(kernel(blocks, "if (log != 0u) data[0] = 1u;"));
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect warning gl-missing-barrier may have written */
    glGetNamedBufferSubData(buffer, 0, 4, scratch);

    buffer = bound_buffer();
    run(kernel(blocks,
               "if (gl_WorkGroupID.x > log) return; if (log != 0u) data[0]++; else data[0] = 1u;"));
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffer, 0, 4, scratch);
}

static void arrays_of_blocks(void)
{
    GLuint input = buffer_at(0);
    GLuint output = buffer_at(1);
    run(kernel(TWIN_BLOCKS, "twins[1].data[0] = twins[0].data[0];"));
    read_back(input);
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier block Twin[1] */
    glGetNamedBufferSubData(output, 0, 4, scratch);

    GLuint program = kernel(MODE TWIN_BLOCKS, "twins[1 - mode].data[0] = twins[mode].data[0];");
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    glProgramUniform1i(program, 0, 1);
    run(program);
    read_back(output);
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier block Twin[0] */
    glGetNamedBufferSubData(input, 0, 4, scratch);
}

static void samplers(void)
{
    written_texture_at(2);
    texture_at(3);
    run(kernel("layout(binding = 2) uniform usampler2D source;",
               "sink = uint(textureSize(source, 0).x);"));
    GLuint second = kernel("layout(binding = 2, location = 0) uniform usampler2D sources[2];",
                           "sink = texelFetch(sources[1], ivec2(0), 0).x;");
    run(second);
    glUniform1iv(0, 2, (GLint[]){3, 2});
    need(GL_TEXTURE_FETCH_BARRIER_BIT);
    use(second);
    /* expect error gl-missing-barrier GL_TEXTURE_FETCH_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);
}

static void rebound_block_in_a_pipeline(void)
{
    const char *source =
        "#version 430\nlayout(local_size_x = 1) in;" DATA_BLOCK "void main() { data[0] = 1u; }";
    GLuint program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source);
    GLuint buffers[] = {make_buffer(BYTES, NULL), make_buffer(BYTES, NULL)};
    GLuint pipeline;
    glCreateProgramPipelines(1, &pipeline);
    glUseProgramStages(pipeline, GL_COMPUTE_SHADER_BIT, program);
    glBindProgramPipeline(pipeline);
    glUseProgram(0);
    glBindBuffersBase(GL_SHADER_STORAGE_BUFFER, 0, 2, buffers);
    glShaderStorageBlockBinding(program, 0, 1);
    glDispatchCompute(1, 1, 1);
    read_back(buffers[0]);
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffers[1], 0, 4, scratch);
}

/* The array is enabled, but the shader fetches its vertices from the block. */
static void vertex_pulling(void)
{
    glBindBuffer(GL_ARRAY_BUFFER, written_buffer());
    glVertexAttribIPointer(0, 1, GL_UNSIGNED_INT, 0, NULL);
    glEnableVertexAttribArray(0);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    glUseProgram(point_program(DATA_BLOCK "flat out uint value;"
                                          "void main() { value = data[gl_VertexID]; }"));
    glDrawArrays(GL_POINTS, 0, 1);
}

static void reads_that_never_happen(void)
{
    const char *block = "layout(std430, binding = 0) readonly buffer Data { uint data[]; };";
    bound_buffer();
    run(kernel(block, "sink = uint(data.length());"));
    run(writer());

    bound_buffer();
    run(kernel(block, "sink = data[0];"));
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    use(writer());
    /* expect warning gl-write-after-read block Data */
    glDispatchCompute(1, 1, 1);
}

static void blank_and_mismatched_images(void)
{
    GLuint texture = make_texture(1, 1);
    if (!bug)
        glClearTexImage(texture, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_READ_ONLY, GL_RGBA8UI);
    use(kernel("layout(rgba8ui) readonly uniform uimage2D image;",
               "sink = imageLoad(image, ivec2(0)).x;"));
    /* expect warning gl-uninitialised-read glTexStorage2D */
    glDispatchCompute(1, 1, 1);

    glBindImageTexture(0, make_state_texture(), 0, GL_FALSE, 0, GL_WRITE_ONLY,
                       bug ? GL_RGBA32UI : GL_RG16UI);
    use(kernel("writeonly uniform uimage2D image;", "imageStore(image, ivec2(0), uvec4(1));"));
    /* expect error gl-image-format stored as GL_R32UI */
    glDispatchCompute(1, 1, 1);
}

/* All of the ring is bound, and a uniform picks the slot. */
static void ring_in_one_binding(void)
{
    enum { SLOTS = 3 };
    const GLbitfield flags = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    make_storage_buffer(BYTES, NULL, flags);
    GLuint *ring = map_buffer(GL_SHADER_STORAGE_BUFFER, BYTES, flags);
    GLuint program = kernel(MODE DATA_BLOCK, "sink = data[mode];");
    GLsync fences[SLOTS] = {0};
    for (int frame = 0; frame < 3 * SLOTS; frame++) {
        int slot = frame % SLOTS;
        if (fences[slot])
            glClientWaitSync(fences[slot], GL_SYNC_FLUSH_COMMANDS_BIT, GL_TIMEOUT_IGNORED);
        ring[slot] = (GLuint)frame + 1;
        glProgramUniform1i(program, 0, slot);
        run(program);
        fences[slot] = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    }
}

int main(int argc, char **argv)
{
    static void (*const scenes[])(void) = {
        branches,
        branches_that_may_be_taken,
        flag_in_a_block,
        arrays_of_blocks,
        samplers,
        rebound_block_in_a_pipeline,
        vertex_pulling,
        reads_that_never_happen,
        blank_and_mismatched_images,
        ring_in_one_binding,
        NULL,
    };
    return run_scenes(argc, argv, scenes);
}
