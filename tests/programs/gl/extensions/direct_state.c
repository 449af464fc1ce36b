/* EXT_direct_state_access, on objects that nothing has bound and units that are not active. */
#include "tests/programs/gl/scenes.h"

static GLuint numbers[WIDTH], results[WIDTH];

static void begin(GLuint first)
{
    require_extension("GL_EXT_direct_state_access");
    count_from(first, numbers);
}

static GLuint named_buffer(const void *data)
{
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glNamedBufferDataEXT(buffer, sizeof numbers, data, GL_DYNAMIC_COPY);
    return buffer;
}

static void expect_numbers(GLuint buffer, GLuint first)
{
    glGetNamedBufferSubDataEXT(buffer, 0, sizeof results, results);
    for (GLuint i = 0; i < WIDTH; i++)
        EXPECT(results[i] == first + i);
}

static void step_twice(GLuint buffer, GLbitfield between)
{
    glUseProgram(step_program());
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glDispatchCompute(WIDTH / 64, 1, 1);
    glMemoryBarrier(between);
    glDispatchCompute(WIDTH / 64, 1, 1);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
}

static void buffers(void)
{
    begin(7);
    GLuint mapped = named_buffer(NULL), copy = named_buffer(NULL);
    glClearNamedBufferDataEXT(copy, GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, numbers);
    memcpy(glMapNamedBufferRangeEXT(mapped, 0, sizeof numbers,
                                    GL_MAP_WRITE_BIT | GL_MAP_FLUSH_EXPLICIT_BIT),
           numbers, sizeof numbers);
    glFlushMappedNamedBufferRangeEXT(mapped, 0, sizeof numbers);
    glUnmapNamedBufferEXT(mapped);
    glNamedCopyBufferSubDataEXT(mapped, copy, 4, 4, sizeof numbers - 4);
    step_twice(copy, GL_SHADER_STORAGE_BARRIER_BIT);
    expect_numbers(copy, 7 + 512);
    EXPECT(((GLuint *)glMapNamedBufferEXT(copy, GL_READ_ONLY))[1] == 8 + 512);
    glUnmapNamedBufferEXT(copy);
}

static void missing_barrier(void)
{
    begin(0);
    step_twice(named_buffer(numbers), GL_TEXTURE_FETCH_BARRIER_BIT);
}

/* By name, by unit, the default texture, and a buffer texture. */
static void textures(void)
{
    const GLenum flat = GL_TEXTURE_2D, red = GL_RED_INTEGER, word = GL_UNSIGNED_INT;
    GLuint names[3];
    begin(100);
    glGenTextures(COUNT_OF(names), names);
    glTextureImage2DEXT(names[0], flat, 0, GL_R32UI, WIDTH, 1, 0, red, word, numbers);
    glTextureParameteriEXT(names[0], flat, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTextureParameterivEXT(names[0], flat, GL_TEXTURE_MAG_FILTER, (GLint[]){GL_NEAREST});
    glBindMultiTextureEXT(GL_TEXTURE1, flat, names[0]);

    count_from(2000, numbers);
    glBindMultiTextureEXT(GL_TEXTURE2, flat, names[1]);
    glMultiTexImage2DEXT(GL_TEXTURE2, flat, 0, GL_R32UI, WIDTH, 1, 0, red, word, NULL);
    glMultiTexSubImage2DEXT(GL_TEXTURE2, flat, 0, 0, 0, WIDTH, 1, red, word, numbers);
    glMultiTexParameteriEXT(GL_TEXTURE2, flat, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glMultiTexParameterfEXT(GL_TEXTURE2, flat, GL_TEXTURE_MAG_FILTER, GL_NEAREST);

    count_from(30000, numbers);
    glTextureBufferEXT(names[2], GL_TEXTURE_BUFFER, GL_R32UI, named_buffer(numbers));
    glBindMultiTextureEXT(GL_TEXTURE3, GL_TEXTURE_BUFFER, names[2]);

    GLuint sums = named_buffer(NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, sums);
    glUseProgram(compute_program(
        "layout(local_size_x = 64) in;\n"
        "layout(binding = 1) uniform usampler2D a; layout(binding = 2) uniform usampler2D b;\n"
        "layout(binding = 3) uniform usamplerBuffer c;\n"
        "layout(std430, binding = 0) writeonly buffer Sums { uint sums[]; };\n"
        "void main() { ivec2 p = ivec2(gl_GlobalInvocationID);\n"
        "  sums[p.x] = texelFetch(a, p, 0).x - texelFetch(b, p, 0).x + texelFetch(c, p.x).x; }"));
    glDispatchCompute(WIDTH / 64, 1, 1);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    expect_numbers(sums, 100 - 2000 + 30000);

    glGetMultiTexImageEXT(GL_TEXTURE2, flat, 0, red, word, results);
    EXPECT(results[WIDTH - 1] == 2000 + WIDTH - 1);
    glTextureImage1DEXT(0, GL_TEXTURE_1D, 0, GL_R32UI, WIDTH, 0, red, word, numbers);
    glGetTextureImageEXT(0, GL_TEXTURE_1D, 0, red, word, results);
    EXPECT(!memcmp(results, numbers, sizeof numbers));
}

static void cube_faces(void)
{
    const GLenum face = GL_TEXTURE_CUBE_MAP_NEGATIVE_Y;
    GLuint cube, compressed;
    begin(1);
    glGenTextures(1, &cube);
    glTextureImage2DEXT(cube, face, 0, GL_RGBA8, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, numbers);

    glBindTexture(GL_TEXTURE_CUBE_MAP, cube); /* Mesa's glGetTextureImageEXT refuses a face */
    glGetTexImage(face, 0, GL_RGBA, GL_UNSIGNED_BYTE, results);
    EXPECT(!memcmp(results, numbers, sizeof(GLuint[8][8])));

    glGenTextures(1, &compressed);
    glCompressedTextureImage2DEXT(compressed, GL_TEXTURE_2D, 0, GL_COMPRESSED_RED_RGTC1, 8, 8, 0,
                                  32, numbers + 9);
    glGetCompressedTextureImageEXT(compressed, GL_TEXTURE_2D, 0, results);
    EXPECT(!memcmp(results, numbers + 9, 32));
}

static void client_defaults(void)
{
    GLuint texture;
    begin(1);
    glGenTextures(1, &texture);
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 5);
    glPushClientAttribDefaultEXT(GL_CLIENT_PIXEL_STORE_BIT);
    glTextureImage1DEXT(texture, GL_TEXTURE_1D, 0, GL_RGBA8, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                        numbers);
    glPopClientAttrib();
    glTextureSubImage1DEXT(texture, GL_TEXTURE_1D, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, numbers);
    glGetTextureImageEXT(texture, GL_TEXTURE_1D, 0, GL_RGBA, GL_UNSIGNED_BYTE, results);
    EXPECT(results[0] == 1 && results[1] == 6);
}

/* Draws one point, whose value is the third of an array in `buffer`. */
static void draw_point(GLuint buffer)
{
    GLuint texture, framebuffer, array;
    glGenTextures(1, &texture);
    glGenFramebuffers(1, &framebuffer);
    glGenVertexArrays(1, &array);
    glTextureStorage2DEXT(texture, GL_TEXTURE_2D, 1, GL_R32UI, 1, 1);
    glNamedFramebufferTexture2DEXT(framebuffer, GL_COLOR_ATTACHMENT1, GL_TEXTURE_2D, texture, 0);
    glFramebufferDrawBufferEXT(framebuffer, GL_COLOR_ATTACHMENT1);
    glFramebufferReadBufferEXT(framebuffer, GL_COLOR_ATTACHMENT1);
    glVertexArrayVertexAttribIOffsetEXT(array, buffer, 0, 1, GL_UNSIGNED_INT, 0, 4);
    glEnableVertexArrayAttribEXT(array, 0);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glBindVertexArray(array);
    glViewport(0, 0, 1, 1);
    glUseProgram(point_program("layout(location = 0) in uint a; flat out uint value;\n"
                               "void main() { value = a; gl_Position = vec4(0, 0, 0, 1); }"));
    glDrawArrays(GL_POINTS, 1, 1);
}

static void vertex_buffer(void)
{
    begin(40);
    draw_point(named_buffer(numbers));
    EXPECT(pixel_at(0, 0) == 42);
}

/* The second unit textures a point, by coordinates in the program's memory and a matrix. */
static void fixed_function(void)
{
    static const GLfloat position[2], coordinates[] = {0.1F};
    GLuint textures[2], pixel;
    begin(0xff000050);
    glGenTextures(COUNT_OF(textures), textures);
    glTextureStorage2DEXT(textures[0], GL_TEXTURE_2D, 1, GL_RGBA8, 1, 1);
    bind_new_framebuffer(textures[0]);
    glViewport(0, 0, 1, 1);
    glBindMultiTextureEXT(GL_TEXTURE1, GL_TEXTURE_1D, textures[1]);
    glMultiTexImage1DEXT(GL_TEXTURE1, GL_TEXTURE_1D, 0, GL_RGBA8, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                         numbers);
    glMultiTexParameteriEXT(GL_TEXTURE1, GL_TEXTURE_1D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glMultiTexParameteriEXT(GL_TEXTURE1, GL_TEXTURE_1D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glEnableIndexedEXT(GL_TEXTURE_1D, 1);
    glMatrixTranslatefEXT(GL_TEXTURE1, 0.5F, 0, 0);
    glMultiTexCoordPointerEXT(GL_TEXTURE1, 1, GL_FLOAT, 0, coordinates);
    glEnableClientStateiEXT(GL_TEXTURE_COORD_ARRAY, 1);
    glVertexPointer(2, GL_FLOAT, 0, position);
    glEnableClientState(GL_VERTEX_ARRAY);
    glDrawArrays(GL_POINTS, 0, 1);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &pixel);
    EXPECT(pixel == numbers[2]);
}

static void missing_vertex_barrier(void)
{
    begin(0);
    GLuint buffer = named_buffer(numbers);
    step_twice(buffer, GL_SHADER_STORAGE_BARRIER_BIT);
    draw_point(buffer);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"buffers", buffers, COMPATIBILITY},
        {"textures", textures, COMPATIBILITY},
        {"cube_faces", cube_faces, COMPATIBILITY},
        {"client_defaults", client_defaults, COMPATIBILITY},
        {"vertex_buffer", vertex_buffer, COMPATIBILITY},
        {"fixed_function", fixed_function, COMPATIBILITY},
        {"missing_barrier", missing_barrier, COMPATIBILITY},
        {"missing_vertex_barrier", missing_vertex_barrier, COMPATIBILITY},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
