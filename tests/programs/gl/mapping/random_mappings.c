/* `random_mappings SEED STEPS` maps buffers in every way and writes to them at random, beside a
 * shader that writes too. It prints what another shader finds there. */
#include "tests/programs/gl/scenes.h"
#include "tests/programs/random_writes.h"

enum { SLOTS = 3, LANES = 64, UNIT = LANES * sizeof(GLuint) };

static const GLbitfield coherent = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;

static struct slot {
    GLuint buffer;
    size_t size;
    unsigned char *persistent; /* or NULL */
} slots[SLOTS];

static GLuint digest, stir, sums;

static const char digest_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 0) readonly buffer D { uint data[]; };\n"
    "layout(std430, binding = 1) buffer S { uint sums[]; };\n"
    "void main() {\n"
    "    uint lane = gl_LocalInvocationID.x, sum = 0u;\n"
    "    for (uint i = lane; i < uint(data.length()); i += 64u)\n"
    "        sum = sum * 31u + data[i];\n"
    "    sums[lane] = sum;\n"
    "}\n";

static const char stir_source[] = "layout(local_size_x = 64) in;\n"
                                  "layout(std430, binding = 0) buffer D { uint data[]; };\n"
                                  "void main() { data[gl_LocalInvocationID.x] += 3u; }\n";

static void create(struct slot *slot)
{
    const GLbitfield kinds[] = {coherent, coherent | GL_MAP_READ_BIT,
                                GL_MAP_WRITE_BIT | GL_MAP_READ_BIT};
    GLbitfield access = kinds[random_below(COUNT_OF(kinds))];
    slot->size = UNIT * (2 + (random_below(3) ? 1024 + random_below(4096) : random_size(256)));
    slot->buffer = make_storage_buffer((GLsizeiptr)slot->size, random_bytes(slot->size), access);
    slot->persistent = access & GL_MAP_PERSISTENT_BIT
                           ? map_buffer(GL_SHADER_STORAGE_BUFFER, (GLsizeiptr)slot->size, access)
                           : NULL;
}

static void write_to(const struct slot *slot, size_t first)
{
    size_t size = random_size(slot->size - first);
    size_t offset = first + random_below(slot->size - first - size + 1);
    GLbitfield extra =
        random_below(3) ? random_below(2) * GL_MAP_READ_BIT : GL_MAP_INVALIDATE_RANGE_BIT;
    unsigned char *memory = slot->persistent
                                ? slot->persistent + offset
                                : glMapNamedBufferRange(slot->buffer, (GLintptr)offset,
                                                        (GLsizeiptr)size, GL_MAP_WRITE_BIT | extra);
    if (extra == GL_MAP_INVALIDATE_RANGE_BIT)
        memset(memory, 0, size);
    for (size_t count = 1 + random_below(3); count > 0; count--)
        write_somehow(random_write(memory, size));
    /* A child that ends at once, but has shared the pages. */
    if (random_below(8) == 0)
        store_in_child((struct write){&(unsigned char){0}, random_bytes(1), 1});
    if (!slot->persistent)
        glUnmapNamedBuffer(slot->buffer);
}

static void dispatch(GLuint program, const struct slot *slot)
{
    glUseProgram(program);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, slot->buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, sums);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

static void step(struct slot *slot)
{
    size_t choice = random_below(8);
    if (choice == 0) {
        glDeleteBuffers(1, &slot->buffer);
        create(slot);
    }
    if (choice == 1 || choice == 2)
        dispatch(stir, slot);
    if (choice > 1)
        write_to(slot, choice == 2 ? UNIT : 0);
    wait_for_gpu();
    dispatch(digest, slot);
    GLuint found[LANES];
    GLuint sum = 0;
    read_buffer(sums, sizeof found, found);
    for (size_t i = 0; i < LANES; i++)
        sum = sum * 31 + found[i];
    printf("%zu bytes: %08x\n", slot->size, sum);
    wait_for_gpu();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return STATUS_ERROR;
    random_state = strtoull(argv[1], NULL, 10);
    open_profile(CORE);
    require_extension("GL_ARB_buffer_storage");
    require_extension("GL_ARB_direct_state_access");
    digest = compute_program(digest_source);
    stir = compute_program(stir_source);
    sums = make_buffer(UNIT, NULL);
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        create(slot);
    for (size_t count = strtoul(argv[2], NULL, 10); count > 0; count--)
        step(&slots[random_below(SLOTS)]);
    check_gl_error();
    return STATUS_RIGHT;
}
