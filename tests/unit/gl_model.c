/* The OpenGL model stays small on long runs, and safe on calls that make no sense. */
#include <malloc.h>

#include "check/gl/history.h"
#include "check/gl/repair.h"
#include "model/gl/step.h"
#include "tests/unit/gl_script.h"

enum { BUFFERS = 10000, UPDATE = 1, CHURNED = 3, HUGE_BUFFER = BUFFERS + 1, MAPPED = BUFFERS + 2 };

static const struct script_program update = {GL_COMPUTE_SHADER, "buffer it { uint a[]; };",
                                             GL_SHADER_STORAGE_BLOCK};

/* A check visits the tracks of the storage that it touches and nothing else, so these bound its
 * time. */
static size_t remembered(const struct script *script, GLuint name)
{
    const struct gl_context *context = gl_model_current(script->model, 0);
    const struct gl_buffer *buffer = (void *)gl_context_object(context, GL_KIND_BUFFER, name);
    size_t count = 0;
    GL_TRACK_FOREACH (track, buffer->storage)
        count += 1 + track->spans.list.count;
    return count;
}

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void dispatch_on(struct script *script, uint64_t buffer, uint64_t offset)
{
    CALL(script, glBindBufferRange, GL_SHADER_STORAGE_BUFFER, 0, buffer, offset, 16);
    CALL(script, glDispatchCompute, 1, 1, 1);
}

/* Each round has a range and a fence that no other has, and some have a new program too. */
static void run_rounds(struct script *script, uint64_t first, uint64_t end)
{
    for (uint64_t round = first; round < end; round++) {
        CALL(script, glUseProgram, UPDATE);
        dispatch_on(script, 1 + round % BUFFERS, 0);
        dispatch_on(script, HUGE_BUFFER, 32 * round);
        dispatch_on(script, MAPPED, 32 * round);
        CALL(script, glMemoryBarrier, GL_SHADER_STORAGE_BARRIER_BIT);
        if (round % 16 == 0) {
            script_link(script, CHURNED, update);
            CALL(script, glUseProgram, CHURNED);
            CALL(script, glDeleteProgram, CHURNED);
            dispatch_on(script, HUGE_BUFFER, 0);
        }
        script->result = round + 1;
        CALL(script, glFenceSync, GL_SYNC_GPU_COMMANDS_COMPLETE);
        script->result = GL_CONDITION_SATISFIED;
        CALL(script, glClientWaitSync, round + 1, GL_SYNC_FLUSH_COMMANDS_BIT, 1);
        CALL(script, glDeleteSync, round + 1);
    }
}

static void work_and_memory_do_not_grow_with_the_run(void **unused)
{
    (void)unused;
    struct script script = script_begin(1);
    script_link(&script, UPDATE, update);
    for (GLuint name = 1; name <= MAPPED; name++)
        script_buffer(&script, name, name <= BUFFERS ? 16 : UINT64_C(1) << 40);
    script.result = 1;
    CALL(&script, glMapNamedBufferRange, MAPPED, 0, UINT64_C(1) << 40,
         GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT);

    run_rounds(&script, 0, UINT64_C(2) * BUFFERS);
    size_t heap = heap_in_use();
    size_t small = remembered(&script, 1);
    run_rounds(&script, UINT64_C(2) * BUFFERS, UINT64_C(20) * BUFFERS);
    /* A full history is halved, so a few pages of spans come and go. */
    assert_in_range(heap_in_use(), 0, heap + sizeof(struct span) * MAX_RANGES_IN_PAGE * 8);
    assert_int_equal(remembered(&script, 1), small);
    assert_in_range(small, 1, 4);
    assert_in_range(remembered(&script, HUGE_BUFFER), 1, 1200);
    assert_null(checker_finding(script.checker, 0));

    dispatch_on(&script, HUGE_BUFFER, 64);
    dispatch_on(&script, HUGE_BUFFER, 64);
    assert_non_null(checker_finding(script.checker, 0));
    script_end(&script);
}

/* Mostly words that get past a handler's first test. */
static uint64_t hostile_word(uint64_t *state, const struct param *param)
{
    static const uint64_t edges[] = {31,        32,         255,       256,
                                     INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    static const uint64_t constants[] = {
        GL_TEXTURE_2D,
        GL_TEXTURE_3D,
        GL_TEXTURE_1D_ARRAY,
        GL_TEXTURE_CUBE_MAP,
        GL_TEXTURE_BUFFER,
        GL_TEXTURE_CUBE_MAP_NEGATIVE_Z,
        GL_SHADER_STORAGE_BUFFER,
        GL_ELEMENT_ARRAY_BUFFER,
        GL_ARRAY_BUFFER,
        GL_PIXEL_PACK_BUFFER,
        GL_PIXEL_UNPACK_BUFFER,
        GL_RGBA,
        GL_FLOAT,
        GL_COLOR_ATTACHMENT0,
        GL_TEXTURE_BASE_LEVEL,
        GL_TEXTURE_MAX_LEVEL,
        GL_PACK_ROW_LENGTH,
        GL_UNPACK_SKIP_IMAGES,
        GL_COMPRESSED_RED_RGTC1,
        GL_BUFFER,
        GL_CONDITION_SATISFIED,
        GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT,
    };
    uint32_t choice = script_random(state, 8);
    if (choice == 0)
        return edges[script_random(state, LENGTH_OF(edges))];
    if (choice == 1 || (param->group && choice > 2))
        return constants[script_random(state, LENGTH_OF(constants))];
    return script_random(state, 4);
}

static bool is_followed(const struct gl_model *model, enum function_id id)
{
    for (size_t moment = 0; moment < GL_MOMENT_COUNT; moment++) {
        if (model->actions[id][moment])
            return true;
    }
    return false;
}

static void call_at_random(struct script *script, uint64_t *state, enum function_id id)
{
    const struct function *function = &functions[id];
    uint32_t names[] = {script_random(state, 4), script_random(state, 4), UINT32_MAX, 1};
    struct call call = {.function = function};
    for (size_t i = 0; i < function->param_count; i++)
        call.args[i] = hostile_word(state, &function->params[i]);
    script->thread = script_random(state, 2);
    script->result = hostile_word(state, function_result(function));
    script->payload = (struct payload){
        .role =
            script_random(state, 4) ? PAYLOAD_ARGUMENT : script_random(state, PAYLOAD_ROLE_COUNT),
        .arg = (uint8_t)script_random(state, function->param_count + 1U),
        .origin = script->calls - script_random(state, 64),
        .offset = hostile_word(state, function_result(function)),
        .size = script_random(state, sizeof names + 1),
        .data = names,
    };
    if (script->payload.arg == function->param_count)
        script->payload.size = 0;
    call.thread = script->thread;
    gl_model_ending_mappings(script->model, &call);
    gl_check_repair(script->model, &call);
    ARRAY_FOREACH (access, gl_model_accesses(script->model, &call)) {
        assert_true(access->range.start < access->range.end);
        assert_int_not_equal(access->levels, 0);
    }
    script_call(script, id, call.args);
}

static void any_calls_are_safe(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t state = seed;
        struct script script = script_begin(2);
        script_link(&script, 1, update);
        script_link(&script, 3, (struct script_program){GL_FRAGMENT_SHADER, "it", GL_IMAGE_2D});
        for (unsigned calls = 0; calls < 5000;) {
            enum function_id id = script_random(&state, FUNCTION_COUNT);
            bool rare = functions[id].api != API_GL && script_random(&state, 32);
            if (!rare && is_followed(script.model, id)) {
                call_at_random(&script, &state, id);
                calls++;
            }
        }
        gl_model_finish(script.model);
        script_end(&script);
    }
}

/* A second handler would silently replace the first, and an alias's would never run. */
static void each_handler_is_reachable(void **unused)
{
    (void)unused;
    struct script script = script_begin(0);
    for (const struct gl_handler *const *table = gl_handler_tables; *table; table++) {
        for (const struct gl_handler *handler = *table; handler->action; handler++) {
            for (size_t i = 0; i < LENGTH_OF(handler->functions) && handler->functions[i]; i++) {
                const struct function *function = &functions[handler->functions[i]];
                if (script.model->actions[function->canonical][handler->moment] != handler->action)
                    fail_msg("%s", function->name);
            }
        }
    }
    script_end(&script);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_and_memory_do_not_grow_with_the_run),
        cmocka_unit_test(any_calls_are_safe),
        cmocka_unit_test(each_handler_is_reachable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
