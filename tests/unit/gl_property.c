/* Compares the OpenGL checker with the oracle on random programs. GL_PROPERTY_SEEDS says how many.
 */
#include "proto/constant.h"
#include "tests/unit/gl_oracle.h"
#include "tests/unit/gl_script.h"

enum {
    CELLS = 6, /* in each of two buffers, and in each level of one texture */
    BUFFERS = 2,
    LEVELS = 2,
    ACCESSES = 24,
    MAX_OPS = 4 * ACCESSES,
    TEXTURE = 1,
    FIRST_VIEW = 10, /* of one cell each */
    BUFFER_TEXTURE = 2,
};

enum place { IN_BUFFER, IN_TEXTURE };

/* What an operation's cells are called in GL. */
struct target {
    uint64_t buffer, offset, size;
    uint64_t level, layer, layers, view;
};

typedef void (*player)(struct script *script, struct target target);

static void storage_block(struct script *s, struct target t)
{
    CALL(s, glBindBufferRange, GL_SHADER_STORAGE_BUFFER, 0, t.buffer, t.offset, t.size);
}

static void uniform_block(struct script *s, struct target t)
{
    CALL(s, glBindBufferRange, GL_UNIFORM_BUFFER, 0, t.buffer, t.offset, t.size);
}

static void counter(struct script *s, struct target t)
{
    CALL(s, glBindBufferRange, GL_ATOMIC_COUNTER_BUFFER, 0, t.buffer, t.offset, t.size);
}

static void buffer_texture(struct script *s, struct target t)
{
    CALL(s, glBindTexture, GL_TEXTURE_BUFFER, BUFFER_TEXTURE);
    CALL(s, glTexBufferRange, GL_TEXTURE_BUFFER, GL_R32UI, t.buffer, t.offset, t.size);
    CALL(s, glBindImageTexture, 0, BUFFER_TEXTURE, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);
}

static void image(struct script *s, struct target t)
{
    CALL(s, glBindImageTexture, 0, TEXTURE, t.level, GL_FALSE, t.layer, GL_READ_WRITE, GL_R32UI);
}

static void view(struct script *s, struct target t)
{
    CALL(s, glBindTexture, GL_TEXTURE_2D, t.view);
    CALL(s, glBindImageTexture, 0, t.view, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);
}

static void vertices(struct script *s, struct target t)
{
    CALL(s, glBindBuffer, GL_ARRAY_BUFFER, t.buffer);
    CALL(s, glVertexAttribPointer, 0, 1, GL_FLOAT, GL_FALSE, 0, 0);
    CALL(s, glEnableVertexAttribArray, 0);
    CALL(s, glDrawArrays, GL_POINTS, t.offset / 4, t.size / 4);
    CALL(s, glDisableVertexAttribArray, 0);
}

static void indices(struct script *s, struct target t)
{
    CALL(s, glBindBuffer, GL_ELEMENT_ARRAY_BUFFER, t.buffer);
    CALL(s, glDrawElements, GL_POINTS, t.size / 2, GL_UNSIGNED_SHORT, t.offset);
}

static void draw_count(struct script *s, struct target t)
{
    CALL(s, glBindBuffer, GL_PARAMETER_BUFFER, t.buffer);
    CALL(s, glMultiDrawArraysIndirectCount, GL_POINTS, 0, t.offset, 1, 0);
}

static void pack(struct script *s, struct target t)
{
    CALL(s, glBindBuffer, GL_PIXEL_PACK_BUFFER, t.buffer);
    CALL(s, glReadPixels, 0, 0, t.size / 4, 1, GL_RGBA, GL_UNSIGNED_BYTE, t.offset);
    CALL(s, glBindBuffer, GL_PIXEL_PACK_BUFFER, 0);
}

static void feedback(struct script *s, struct target t)
{
    CALL(s, glBindBufferRange, GL_TRANSFORM_FEEDBACK_BUFFER, 0, t.buffer, t.offset, t.size);
    CALL(s, glBeginTransformFeedback, GL_POINTS);
    CALL(s, glDrawArrays, GL_POINTS, 0, 1);
    CALL(s, glEndTransformFeedback, 0);
}

static void query(struct script *s, struct target t)
{
    CALL(s, glGetQueryBufferObjectuiv, 1, t.buffer, GL_QUERY_RESULT, t.offset);
}

static void upload(struct script *s, struct target t)
{
    CALL(s, glNamedBufferSubData, t.buffer, t.offset, t.size, 1);
}

static void readback(struct script *s, struct target t)
{
    CALL(s, glGetNamedBufferSubData, t.buffer, t.offset, t.size, 1);
}

static void clear_texels(struct script *s, struct target t)
{
    CALL(s, glClearTexSubImage, TEXTURE, t.level, 0, 0, t.layer, 2 >> t.level, 2 >> t.level,
         t.layers);
}

static void get_texels(struct script *s, struct target t)
{
    CALL(s, glGetTextureSubImage, TEXTURE, t.level, 0, 0, t.layer, 1, 1, t.layers, GL_RED,
         GL_FLOAT);
}

static void render(struct script *s, struct target t)
{
    CALL(s, glBindFramebuffer, GL_DRAW_FRAMEBUFFER, 1);
    CALL(s, glFramebufferTextureLayer, GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, TEXTURE, t.level,
         t.layer);
    CALL(s, glDrawArrays, GL_POINTS, 0, 1);
    CALL(s, glBindFramebuffer, GL_DRAW_FRAMEBUFFER, 0);
}

#define BIT(name) GL_##name##_BARRIER_BIT
#define BLOCK(stage, qualifier)                                                             \
    {                                                                                       \
        GL_##stage##_SHADER, qualifier " buffer it { uint a[]; };", GL_SHADER_STORAGE_BLOCK \
    }
#define IMAGE(stage, qualifier)                                                  \
    {                                                                            \
        GL_##stage##_SHADER, "layout(r32ui) " qualifier " uniform uimage2D it;", \
            GL_UNSIGNED_INT_IMAGE_2D                                             \
    }
#define OTHER(stage, kind)              \
    {                                   \
        GL_##stage##_SHADER, "it", kind \
    }

/* A form with a shader stage other than the vertex one is followed by a dispatch or a draw. */
static const struct form {
    player play;
    enum place place;
    bool one_cell;
    GLbitfield bit;
    enum actor actor;
    unsigned effects;
    struct script_program program;
} forms[] = {
    {storage_block, IN_BUFFER, false, BIT(SHADER_STORAGE), BY_SHADER, READS,
     BLOCK(COMPUTE, "readonly")},
    {storage_block, IN_BUFFER, false, BIT(SHADER_STORAGE), BY_SHADER, WRITES,
     BLOCK(COMPUTE, "writeonly")},
    {storage_block, IN_BUFFER, false, BIT(SHADER_STORAGE), BY_SHADER, READS | WRITES,
     BLOCK(COMPUTE, "")},
    {storage_block, IN_BUFFER, false, BIT(SHADER_STORAGE), BY_SHADER, READS | WRITES | IN_FRAGMENT,
     BLOCK(FRAGMENT, "")},
    {uniform_block, IN_BUFFER, true, BIT(UNIFORM), BY_SHADER, READS | IN_FRAGMENT,
     OTHER(FRAGMENT, GL_UNIFORM_BLOCK)},
    {counter, IN_BUFFER, true, BIT(ATOMIC_COUNTER), BY_SHADER, READS | WRITES,
     OTHER(COMPUTE, GL_UNSIGNED_INT_ATOMIC_COUNTER)},
    {buffer_texture, IN_BUFFER, false, BIT(TEXTURE_FETCH), BY_SHADER, READS,
     OTHER(COMPUTE, GL_SAMPLER_BUFFER)},
    {buffer_texture, IN_BUFFER, false, BIT(SHADER_IMAGE_ACCESS), BY_SHADER, WRITES,
     IMAGE(COMPUTE, "writeonly")},
    {vertices, IN_BUFFER, false, BIT(VERTEX_ATTRIB_ARRAY), BY_SHADER, READS,
     OTHER(VERTEX, GL_PROGRAM_INPUT)},
    {indices, IN_BUFFER, false, BIT(ELEMENT_ARRAY), BY_SHADER, READS, {0}},
    {draw_count, IN_BUFFER, true, BIT(COMMAND), BY_DRIVER, READS, {0}},
    {pack, IN_BUFFER, false, BIT(PIXEL_BUFFER), BY_DRIVER, WRITES | REPLACES, {0}},
    {feedback, IN_BUFFER, false, BIT(TRANSFORM_FEEDBACK), BY_DRIVER, WRITES, {0}},
    {query, IN_BUFFER, true, BIT(QUERY_BUFFER), BY_DRIVER, WRITES | REPLACES, {0}},
    {upload, IN_BUFFER, false, BIT(BUFFER_UPDATE), BY_DRIVER, WRITES | REPLACES, {0}},
    {readback, IN_BUFFER, false, BIT(BUFFER_UPDATE), BY_DRIVER, READS | RETURNS, {0}},
    {image, IN_TEXTURE, true, BIT(SHADER_IMAGE_ACCESS), BY_SHADER, WRITES,
     IMAGE(COMPUTE, "writeonly")},
    {image, IN_TEXTURE, true, BIT(SHADER_IMAGE_ACCESS), BY_SHADER, READS | IN_FRAGMENT,
     IMAGE(FRAGMENT, "readonly")},
    {view, IN_TEXTURE, true, BIT(SHADER_IMAGE_ACCESS), BY_SHADER, READS | WRITES | IN_FRAGMENT,
     IMAGE(FRAGMENT, "")},
    {view, IN_TEXTURE, true, BIT(TEXTURE_FETCH), BY_SHADER, READS, OTHER(COMPUTE, GL_SAMPLER_2D)},
    {clear_texels, IN_TEXTURE, false, BIT(TEXTURE_UPDATE), BY_DRIVER, WRITES | REPLACES, {0}},
    {get_texels, IN_TEXTURE, false, BIT(TEXTURE_UPDATE), BY_DRIVER, READS | RETURNS, {0}},
    {render, IN_TEXTURE, true, BIT(FRAMEBUFFER), BY_DRIVER, WRITES | IN_FRAGMENT, {0}},
};

static GLuint program_of(unsigned form)
{
    return forms[form].program.stage ? 2 * form + 1 : 0;
}

static struct script set_up(void)
{
    struct script script = script_begin(2);
    for (unsigned i = 0; i < LENGTH_OF(forms); i++) {
        if (program_of(i))
            script_link(&script, program_of(i), forms[i].program);
    }
    for (GLuint i = 0; i < BUFFERS; i++)
        script_buffer(&script, i + 1, UINT64_C(4) * CELLS);
    CALL(&script, glBindTexture, GL_TEXTURE_2D_ARRAY, TEXTURE);
    CALL(&script, glTexStorage3D, GL_TEXTURE_2D_ARRAY, LEVELS, GL_R32UI, 2, 2, CELLS);
    for (GLuint i = 0; i < LEVELS * CELLS; i++)
        CALL(&script, glTextureView, FIRST_VIEW + i, GL_TEXTURE_2D, TEXTURE, GL_R32UI, i / CELLS, 1,
             i % CELLS, 1);
    CALL(&script, glFinish, 0);
    return script;
}

static void play_access(struct script *script, const struct op *op)
{
    const struct form *form = &forms[op->form];
    uint64_t row = op->first_cell / CELLS;
    uint64_t first = op->first_cell % CELLS;
    uint64_t count = op->end_cell - op->first_cell;
    CALL(script, glUseProgram, program_of(op->form));
    form->play(script, (struct target){row + 1, 4 * first, 4 * count, row - BUFFERS, first, count,
                                       FIRST_VIEW + op->first_cell - BUFFERS * CELLS});
    if (form->program.stage == GL_COMPUTE_SHADER)
        CALL(script, glDispatchCompute, 1, 1, 1);
    if (form->program.stage == GL_FRAGMENT_SHADER)
        CALL(script, glDrawArrays, GL_POINTS, 0, 1);
}

static void play(struct script *script, const struct op *op)
{
    if (op->type == OP_AWAIT_OTHER) {
        script->thread = !op->context;
        script->result = 1;
        CALL(script, glFenceSync, GL_SYNC_GPU_COMMANDS_COMPLETE);
        CALL(script, glFlush, 0);
    }
    script->thread = op->context;
    if (op->type == OP_ACCESS)
        play_access(script, op);
    else if (op->type == OP_BARRIER)
        CALL(script, glMemoryBarrier, op->bits);
    else if (op->type == OP_REGION_BARRIER)
        CALL(script, glMemoryBarrierByRegion, GL_ALL_BARRIER_BITS);
    else if (op->type == OP_FINISH)
        CALL(script, glFinish, 0);
    else
        CALL(script, glWaitSync, 1, 0, GL_TIMEOUT_IGNORED);
}

/* The made-up shaders do not suit their textures' formats and filters. */
static const struct finding *next_about_order(struct checker *checker, size_t *seen)
{
    const struct finding *finding;
    while ((finding = checker_finding(checker, *seen)) && !finding->hazard.rule->repair)
        ++*seen;
    return finding;
}

/* Fails unless the checker agrees with the oracle on each operation. Returns how many are faulty.
 */
static unsigned compare(const struct op *ops, size_t count, uint64_t seed)
{
    struct script script = set_up();
    size_t seen = 0;
    unsigned faulty = 0;
    for (size_t i = 0; i < count; i++) {
        script.site = (uint32_t)i + 1;
        play(&script, &ops[i]);
        struct outcome outcome = oracle_outcome(ops, i);
        const struct finding *finding = next_about_order(script.checker, &seen);
        bool agrees = !outcome.lacks_barrier && !outcome.lacks_fence;
        if (finding && strstr(finding->fix, "glFenceSync"))
            agrees = outcome.lacks_fence;
        else if (finding)
            agrees = outcome.lacks_barrier &&
                     strstr(finding->fix, constant_name(GROUP_MemoryBarrierMask, ops[i].bits));
        if (!agrees)
            fail_msg("seed %lu, operation %zu, form %u: %s", seed, i, ops[i].form,
                     finding ? finding->summary : "a fault was missed");
        seen += finding != NULL;
        faulty += finding != NULL;
    }
    assert_null(next_about_order(script.checker, &seen));
    script_end(&script);
    return faulty;
}

static struct op random_access(uint64_t *state, unsigned contexts)
{
    unsigned index = script_random(state, LENGTH_OF(forms));
    const struct form *form = &forms[index];
    unsigned row = form->place == IN_BUFFER ? script_random(state, BUFFERS)
                                            : BUFFERS + script_random(state, LEVELS);
    unsigned first = script_random(state, CELLS);
    unsigned count = form->one_cell ? 1 : 1 + script_random(state, CELLS - first);
    return (struct op){
        OP_ACCESS,           script_random(state, contexts), form->bit, form->actor, form->effects,
        row * CELLS + first, row * CELLS + first + count,    index};
}

static struct op random_ordering(uint64_t *state, unsigned contexts)
{
    static const enum op_type types[] = {OP_BARRIER,        OP_BARRIER, OP_BARRIER,
                                         OP_REGION_BARRIER, OP_FINISH,  OP_AWAIT_OTHER,
                                         OP_AWAIT_OTHER};
    struct op op = {.type = types[script_random(state, LENGTH_OF(types))]};
    op.context = script_random(state, contexts);
    if (op.type == OP_BARRIER)
        op.bits = script_random(state, 0x10000) & 0xffef;
    if (op.type == OP_REGION_BARRIER)
        op.bits = BIT(ATOMIC_COUNTER) | BIT(FRAMEBUFFER) | BIT(SHADER_IMAGE_ACCESS) |
                  BIT(SHADER_STORAGE) | BIT(TEXTURE_FETCH) | BIT(UNIFORM);
    return op;
}

static uint64_t seed_count(void)
{
    const char *text = getenv("GL_PROPERTY_SEEDS");
    return text ? strtoull(text, NULL, 10) : 300;
}

static void random_programs_get_the_oracles_outcomes(void **unused)
{
    (void)unused;
    uint64_t faulty = 0;
    for (uint64_t seed = 0; seed < 4 * seed_count(); seed++) {
        uint64_t state = seed;
        unsigned contexts = 1 + seed % 2;
        struct op ops[2 * ACCESSES];
        for (size_t i = 0; i < LENGTH_OF(ops); i++)
            ops[i] = script_random(&state, 3) ? random_access(&state, contexts)
                                              : random_ordering(&state, contexts);
        faulty += compare(ops, LENGTH_OF(ops), seed);
    }
    assert_true(faulty > 4 * seed_count());
}

/* Puts what the oracle misses in front of the last operation, and returns the new count. */
static size_t make_valid(struct op *ops, size_t count)
{
    for (;; count++) {
        struct op last = ops[count - 1];
        struct outcome outcome = oracle_outcome(ops, count - 1);
        if (!outcome.lacks_barrier && !outcome.lacks_fence)
            return count;
        ops[count - 1] = (struct op){.type = outcome.lacks_fence ? OP_AWAIT_OTHER : OP_BARRIER,
                                     .context = last.context,
                                     .bits = outcome.lacks_fence ? 0 : last.bits};
        ops[count] = last;
    }
}

static void each_barrier_or_fence_taken_from_a_valid_program_is_missed(void **unused)
{
    (void)unused;
    uint64_t removals = 0;
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        uint64_t state = seed;
        struct op ops[MAX_OPS];
        size_t count = 0;
        for (size_t i = 0; i < ACCESSES; i++) {
            ops[count] = random_access(&state, 1 + seed % 2);
            count = make_valid(ops, count + 1);
        }
        assert_int_equal(compare(ops, count, seed), 0);
        for (size_t i = 0; i < count; i++) {
            if (ops[i].type == OP_ACCESS)
                continue;
            struct op rest[MAX_OPS];
            memcpy(rest, ops, i * sizeof *ops);
            memcpy(rest + i, ops + i + 1, (count - i - 1) * sizeof *ops);
            assert_true(compare(rest, count - 1, seed) > 0);
            removals++;
        }
    }
    assert_true(removals > seed_count());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_get_the_oracles_outcomes),
        cmocka_unit_test(each_barrier_or_fence_taken_from_a_valid_program_is_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
