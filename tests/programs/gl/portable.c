/* Programs that depend on what a driver chooses. tests/layers/foreign_gl.c chooses otherwise: it
 * compiles the text in each comment that starts with an exclamation mark. */
#include "scenes.h"

static GLuint dispatch_once(void)
{
    GLuint result = make_buffer(ROW_BYTES, NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, result);
    glDispatchCompute(1, 1, 1);
    return buffer_word(result, 0);
}

#define KERNEL                       \
    "layout(local_size_x = 1) in;\n" \
    "layout(std430, binding = 0) buffer Result { uint result; };\n"

static void uniform_locations(void)
{
    GLuint program = compute_program(KERNEL "/*! layout(location = 40) */ uniform uint a[3];\n"
                                            "/*! layout(location = 9) */ uniform uint b;\n"
                                            "void main() { result = a[0] + a[1] * a[2] + b; }\n");
    glUseProgram(program);
    glUniform1ui(glGetUniformLocation(program, "a"), 100);
    glUniform1uiv(glGetUniformLocation(program, "a[1]"), 2, (const GLuint[]){3, 4});
    glUniform1ui(-1, 5);
    glProgramUniform1ui(program, glGetUniformLocation(program, "b"), 2000);
    EXPECT(dispatch_once() == 2112);
}

static void pipeline(void)
{
    const char *source = "#version 430\n" KERNEL "/*! layout(location = 5) */ uniform uint a;\n"
                         "void main() { result = a; }\n";
    GLuint program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source);
    GLuint name;
    glGenProgramPipelines(1, &name);
    glBindProgramPipeline(name);
    glUseProgramStages(name, GL_COMPUTE_SHADER_BIT, program);
    glActiveShaderProgram(name, program);
    glUniform1ui(glGetUniformLocation(program, "a"), 77);
    EXPECT(dispatch_once() == 77);
}

static void block_indices(void)
{
    GLuint program = compute_program(KERNEL "/*! layout(std140) uniform Extra { uint extra; }; */\n"
                                            "/*! layout(std430) buffer More { uint more; }; */\n"
                                            "layout(std140) uniform Scale { uint scale; };\n"
                                            "layout(std430) buffer Input { uint value; };\n"
                                            "void main() { result = scale * value; }\n");
    glUniformBlockBinding(program, glGetUniformBlockIndex(program, "Scale"), 3);
    glShaderStorageBlockBinding(
        program, glGetProgramResourceIndex(program, GL_SHADER_STORAGE_BLOCK, "Input"), 4);
    glBindBufferBase(GL_UNIFORM_BUFFER, 3, make_buffer(16, (const GLuint[4]){6}));
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 4, make_buffer(16, (const GLuint[4]){7}));
    glUseProgram(program);
    EXPECT(dispatch_once() == 42);
}

static void subroutines(void)
{
    GLuint program = compute_program(KERNEL "subroutine uint Pick();\n"
                                            "/*! subroutine(Pick) uint zero() { return 0u; } */\n"
                                            "subroutine(Pick) uint one() { return 1u; }\n"
                                            "subroutine(Pick) uint two() { return 2u; }\n"
                                            "subroutine uniform Pick pick;\n"
                                            "void main() { result = pick(); }\n");
    glUseProgram(program);
    GLuint index = glGetSubroutineIndex(program, GL_COMPUTE_SHADER, "two");
    glUniformSubroutinesuiv(GL_COMPUTE_SHADER, 1, &index);
    EXPECT(dispatch_once() == 2);
}

static void attribute_locations(void)
{
    GLuint program =
        point_program("in uint moved;\n"
                      "flat out uint value;\n"
                      "void main() { value = moved; gl_Position = vec4(0, 0, 0, 1); }");
    prepare_drawing();
    glViewport(0, 0, 1, 1);
    glUseProgram(program);
    glBindBuffer(GL_ARRAY_BUFFER, make_buffer(4, (const GLuint[]){321}));
    glVertexAttribIPointer(glGetAttribLocation(program, "moved"), 1, GL_UNSIGNED_INT, 0, NULL);
    glEnableVertexAttribArray(glGetAttribLocation(program, "moved"));
    glDrawArrays(GL_POINTS, 0, 1);
    EXPECT(pixel_at(0, 0) == 321);
}

static GLintptr alignment(GLenum name)
{
    GLint value = 0;
    glGetIntegerv(name, &value);
    return value;
}

static void offset_alignments(void)
{
    GLintptr storage = alignment(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT);
    GLintptr uniform = alignment(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT);
    GLintptr texels = alignment(GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT);
    GLuint texture;
    GLuint inputs = make_state_buffer();
    GLuint result = make_buffer(ROW_BYTES, NULL);
    glUseProgram(compute_program(KERNEL "layout(std140, binding = 0) uniform In { uint a; };\n"
                                        "layout(binding = 0) uniform usamplerBuffer b;\n"
                                        "void main() { result += a + texelFetch(b, 0).x; }\n"));
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 0, result, storage, 16);
    glBindBufferRange(GL_UNIFORM_BUFFER, 0, inputs, uniform, 16);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_BUFFER, texture);
    glTexBufferRange(GL_TEXTURE_BUFFER, GL_R32UI, inputs, 3 * texels, 16);
    for (int round = 0; round < 2; round++) {
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    }
    EXPECT(buffer_word(result, storage / 4) == 2 * (uniform + 3 * texels) / 4);
}

static void shared_layout(void)
{
    glUseProgram(compute_program(KERNEL "uniform Loose { /*! uint gap; */ uint first; };\n"
                                        "void main() { result = first; }\n"));
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, make_buffer(16, (const GLuint[4]){6}));
    EXPECT(dispatch_once() == 6);
}

static void vendor_shader(void)
{
    glUseProgram(compute_program(KERNEL "void main() { result = 1u /*! + unheard_of */; }\n"));
    EXPECT(dispatch_once() == 1);
}

static void large_texture(void)
{
    make_texture(1, 4096);
    vendor_shader();
}

/* Prints limits as each kind of query gives them. */
static void limits(void)
{
    GLint64 block = 0;
    GLint depth = 0;
    GLdouble units = 0;
    GLfloat bindings = 0;
    glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &block);
    glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, 2, &depth);
    glGetDoublev(GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS, &units);
    glGetFloatv(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS, &bindings);
    printf("%ld %d %g %g %ld\n", (long)block, depth, units, bindings,
           (long)alignment(GL_MAX_IMAGE_UNITS));
}

/* As a cache would, it falls back on the source. */
static void program_binary(void)
{
    static char binary[1 << 20];
    const char *source = KERNEL "void main() { result = 9u; }\n";
    GLsizei size = 0;
    GLenum format = 0;
    GLint linked = GL_FALSE;
    printf("%ld formats\n", (long)alignment(GL_NUM_PROGRAM_BINARY_FORMATS));
    glGetProgramBinary(compute_program(source), sizeof binary, &size, &format, binary);
    if (size == 0)
        die(STATUS_SKIP, "the driver has no program binaries");
    GLuint program = glCreateProgram();
    glProgramBinary(program, format, binary, size);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    puts(linked ? "from the binary" : "from the source");
    glUseProgram(linked ? program : compute_program(source));
    EXPECT(dispatch_once() == 9);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"uniform_locations", uniform_locations, CORE},
        {"pipeline", pipeline, CORE},
        {"block_indices", block_indices, CORE},
        {"subroutines", subroutines, CORE},
        {"attribute_locations", attribute_locations, CORE},
        {"offset_alignments", offset_alignments, CORE},
        {"shared_layout", shared_layout, CORE},
        {"vendor_shader", vendor_shader, CORE},
        {"large_texture", large_texture, CORE},
        {"limits", limits, CORE},
        {"program_binary", program_binary, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
