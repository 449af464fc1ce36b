/* Each way of using a buffer that a shader wrote, and the rules for layouts. */
#include "tests/programs/gl/hazards/hazards.h"

static GLuint plain_draw(void)
{
    static GLuint program;
    return program ? program : (program = cover_program("out uint p; void main() { p = 1u; }"));
}

static GLuint attribute_draw(void)
{
    return point_program("layout(location = 0) in uint a; flat out uint value;\n"
                         "void main() { value = a; gl_Position = vec4(0, 0, 0, 1); }");
}

static void indices_and_commands(void)
{
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, written_buffer());
    need(GL_ELEMENT_ARRAY_BARRIER_BIT);
    glUseProgram(plain_draw());
    /* expect error gl-missing-barrier GL_ELEMENT_ARRAY_BARRIER_BIT */
    glDrawElements(GL_POINTS, 1, GL_UNSIGNED_INT, NULL);

    glBindBuffer(GL_DRAW_INDIRECT_BUFFER, written_buffer());
    need(GL_COMMAND_BARRIER_BIT);
    glUseProgram(plain_draw());
    /* expect error gl-missing-barrier GL_COMMAND_BARRIER_BIT */
    glMultiDrawArraysIndirect(GL_POINTS, NULL, 2, 0);

    glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, written_buffer());
    need(GL_COMMAND_BARRIER_BIT);
    bound_buffer();
    use(reader());
    /* expect error gl-missing-barrier GL_COMMAND_BARRIER_BIT */
    glDispatchComputeIndirect(0);
}

static void only_fetched_vertices_count(void)
{
    GLuint buffer = make_buffer(BYTES, NULL);
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 0, buffer, 512, 256);
    run(writer());
    glUseProgram(attribute_draw());
    for (GLuint i = 0; i < 2; i++) {
        glVertexAttribIFormat(i, 1, GL_UNSIGNED_INT, 0);
        glBindVertexBuffer(i, buffer, (GLintptr)512 * i, 4);
        glEnableVertexAttribArray(i);
    }
    glDrawArrays(GL_POINTS, 0, 128);
    glDrawArrays(GL_POINTS, 192, 64);
    glDrawArrays(GL_POINTS, 128, 0);
    need(GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT */
    glDrawArrays(GL_POINTS, 0, 129);
}

static void pixel_buffers(void)
{
    make_texture(1, 1);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, written_buffer());
    need(GL_PIXEL_BUFFER_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_PIXEL_BUFFER_BARRIER_BIT */
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 4, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);

    glBindBuffer(GL_PIXEL_PACK_BUFFER, written_buffer());
    need(GL_PIXEL_BUFFER_BARRIER_BIT);
    /* expect error gl-write-after-write GL_PIXEL_BUFFER_BARRIER_BIT */
    glReadPixels(0, 0, WIDTH, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
}

static void updates(void)
{
    GLuint buffer = written_buffer();
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glCopyNamedBufferSubData(buffer, make_buffer(BYTES, NULL), 0, 0, 16);
    /* expect warning gl-write-after-write may still land */
    glNamedBufferSubData(buffer, 0, 16, scratch);

    buffer = written_buffer();
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-write-after-write GL_BUFFER_UPDATE_BARRIER_BIT */
    glClearNamedBufferData(buffer, GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
}

static void replaced_contents_need_nothing(void)
{
    glNamedBufferData(written_buffer(), BYTES, scratch, GL_DYNAMIC_COPY);
    run(reader());
    GLuint buffer = written_buffer();
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glNamedBufferSubData(buffer, 0, BYTES, scratch);
    run(reader());
    buffer = written_buffer();
    glDeleteBuffers(1, &buffer);
    bound_buffer();
    run(reader());
}

static void feedback_and_queries(void)
{
    GLuint program = glCreateProgram();
    attach_shader(program, GL_VERTEX_SHADER, "out float x; void main() { x = 1.0; }");
    glTransformFeedbackVaryings(program, 1, &(const char *){"x"}, GL_INTERLEAVED_ATTRIBS);
    link_program(program);
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, written_buffer());
    need(GL_TRANSFORM_FEEDBACK_BARRIER_BIT);
    glUseProgram(program);
    GLuint query;
    glGenQueries(1, &query);
    glBeginQuery(GL_PRIMITIVES_GENERATED, query);
    glEnable(GL_RASTERIZER_DISCARD);
    glBeginTransformFeedback(GL_POINTS);
    /* expect warning gl-write-after-write GL_TRANSFORM_FEEDBACK_BARRIER_BIT */
    glDrawArrays(GL_POINTS, 0, 1);
    glEndTransformFeedback();
    glDisable(GL_RASTERIZER_DISCARD);
    glEndQuery(GL_PRIMITIVES_GENERATED);

    GLuint buffer = written_buffer();
    need(GL_QUERY_BUFFER_BARRIER_BIT);
    /* expect warning gl-write-after-write GL_QUERY_BUFFER_BARRIER_BIT */
    glGetQueryBufferObjectuiv(query, buffer, GL_QUERY_RESULT, 0);
}

static void counters(void)
{
    const char *first = "layout(binding = 0, offset = 0) uniform atomic_uint a;";
    const char *second = "layout(binding = 0, offset = 4) uniform atomic_uint a;";
    GLuint count = kernel(first, "atomicCounterIncrement(a);");
    glBindBufferBase(GL_ATOMIC_COUNTER_BUFFER, 0, make_buffer(16, NULL));
    run(count);
    run(count);
    run(kernel(second, "sink = atomicCounter(a);"));
    need(GL_ATOMIC_COUNTER_BARRIER_BIT);
    use(kernel(first, "sink = atomicCounter(a);"));
    /* expect error gl-missing-barrier GL_ATOMIC_COUNTER_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);
}

static void atomics(void)
{
    bound_buffer();
    run(kernel(DATA_BLOCK, "atomicAdd(data[0], 1u);"));
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    use(kernel(DATA_BLOCK, "atomicMax(data[0], 1u);"));
    /* expect warning gl-unordered-atomics GL_SHADER_STORAGE_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);
}

static void weaker_findings(void)
{
    GLuint buffer = written_buffer();
    glFinish();
    barrier_if_fixed(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect warning gl-wait-without-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffer, 0, 4, scratch);

    GLuint coherent = kernel("layout(std430, binding = 0) coherent buffer D { uint d; };", "d++;");
    bound_buffer();
    run(coherent);
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    /* expect warning gl-missing-barrier GL_SHADER_STORAGE_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);

    written_buffer();
    need(GL_SHADER_STORAGE_BARRIER_BIT);
    /* expect warning gl-write-after-write GL_SHADER_STORAGE_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);
}

static void nothing_is_touched(void)
{
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, written_buffer());
    run(kernel(DATA_BLOCK "layout(std140, binding = 0) uniform Unused { vec4 u[256]; };",
               "sink = uint(data.length());"));
    use(reader());
    glDispatchCompute(0, 1, 1);
    bound_buffer();
    run(reader());
    glFinish();
    run(writer());
}

static void rebound_blocks_and_pipelines(void)
{
    const char *source = "#version 430\nlayout(local_size_x = 1) in;\n"
                         "layout(binding = 1) uniform U { uint u; };\n"
                         "layout(binding = 7) buffer Sink { uint sink; };\n"
                         "void main() { sink = u; }";
    GLuint program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source);
    GLuint pipeline;
    glCreateProgramPipelines(1, &pipeline);
    glUseProgramStages(pipeline, GL_COMPUTE_SHADER_BIT, program);
    glUniformBlockBinding(program, 0, 2);
    glDeleteProgram(program);
    glBindBufferBase(GL_UNIFORM_BUFFER, 2, written_buffer());
    need(GL_UNIFORM_BARRIER_BIT);
    use(0);
    glBindProgramPipeline(pipeline);
    /* expect error gl-missing-barrier GL_UNIFORM_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);
    glDeleteProgramPipelines(1, &pipeline);
}

static void regions(void)
{
    GLuint step = cover_program(DATA_BLOCK "out uint p; void main() { p = data[0]++; }");
    bound_buffer();
    glUseProgram(step);
    glDrawArrays(GL_POINTS, 0, 1);
    glMemoryBarrierByRegion(GL_SHADER_STORAGE_BARRIER_BIT);
    glDrawArrays(GL_POINTS, 0, 1);
    glMemoryBarrierByRegion(GL_ALL_BARRIER_BITS);
    barrier_if_fixed(GL_SHADER_STORAGE_BARRIER_BIT);
    use(reader());
    /* expect warning gl-missing-barrier only fragment shaders */
    glDispatchCompute(1, 1, 1);
}

static void invalid_masks(void)
{
    GLuint buffer = written_buffer();
    /* expect error gl-invalid-barrier orders nothing */
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT | (bug ? 0x10000 : 0));
    /* expect error gl-invalid-barrier glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT) */
    glMemoryBarrierByRegion(bug ? GL_BUFFER_UPDATE_BARRIER_BIT : GL_UNIFORM_BARRIER_BIT);
    glGetError();
    /* expect error gl-missing-barrier GL_BUFFER_UPDATE_BARRIER_BIT */
    glGetNamedBufferSubData(buffer, 0, 4, scratch);
}

static void sizes(void)
{
    use(kernel("layout(std140, binding = 0) uniform U { vec4 a; uint b; };", "sink = b;"));
    glBindBufferRange(GL_UNIFORM_BUFFER, 0, make_buffer(BYTES, NULL), 0, bug ? 16 : 20);
    /* expect error gl-range-too-small 16 bytes */
    glDispatchCompute(1, 1, 1);

    use(kernel("layout(std430, binding = 0) buffer P { vec4 head; vec3 p[]; };", "p[0].x = 1.0;"));
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, make_buffer(16 + 7 * (bug ? 12 : 16), NULL));
    /* expect error gl-array-stride stride of 16 */
    glDispatchCompute(7, 1, 1);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, make_buffer(16 + 4 * 16 - 4, NULL));
    glDispatchCompute(4, 1, 1);
}

static void uninitialised(void)
{
    glNamedBufferData(bound_buffer(), BYTES, bug ? NULL : scratch, GL_DYNAMIC_COPY);
    use(reader());
    /* expect warning gl-uninitialised-read nothing has written */
    glDispatchCompute(1, 1, 1);

    glNamedBufferData(bound_buffer(), BYTES, NULL, GL_DYNAMIC_COPY);
    use(kernel(DATA_BLOCK, "if (gl_GlobalInvocationID.x > 1000u) sink = data[0];"));
    glDispatchCompute(1, 1, 1);
}

int main(int argc, char **argv)
{
    static void (*const scenes[])(void) = {
        indices_and_commands,
        only_fetched_vertices_count,
        pixel_buffers,
        updates,
        replaced_contents_need_nothing,
        feedback_and_queries,
        counters,
        atomics,
        weaker_findings,
        nothing_is_touched,
        rebound_blocks_and_pipelines,
        regions,
        invalid_masks,
        sizes,
        uninitialised,
        NULL,
    };
    return run_scenes(argc, argv, scenes);
}
