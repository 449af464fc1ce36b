/* What real drivers cannot be made to show on demand: calls that overlap, and hostile traces. */
#include "check/cl/repair.h"
#include "model/cl/geometry.h"
#include "tests/unit/cl_script.h"

enum { SIZE = 256, HOST = 0x7000000 };

static int start(void **state)
{
    *state = memory_zeroed(sizeof(struct script));
    script_start(*state);
    return 0;
}

static int end(void **state)
{
    script_end(*state);
    free(*state);
    return 0;
}

static void enter_on_other_thread(struct script *script, struct made_call *made,
                                  enum function_id id, const struct given *given)
{
    script_prepare(script, made, id, given);
    made->call.thread = 1;
    cl_model_enter(script->model, &made->call);
}

static void a_handle_is_reused_by_a_call_that_entered_before_the_release(void **state)
{
    struct script *script = *state;
    uint64_t handle = script_buffer(script, SIZE);
    struct made_call create;
    enter_on_other_thread(script, &create, FN_clCreateBuffer, GIVEN(WORD(size, 2 * SIZE)));
    struct made_call release;
    script_prepare(script, &release, FN_clReleaseMemObject, GIVEN(WORD(memobj, handle)));
    cl_model_enter(script->model, &release.call);
    create.call.result = handle;
    cl_model_return(script->model, &create.call);
    cl_model_return(script->model, &release.call);
    assert_int_equal(cl_model_memory(script->model, handle)->size, 2 * SIZE);
}

static void a_wait_returns_before_the_call_that_woke_it(void **state)
{
    struct script *script = *state;
    uint64_t queues[] = {script_queue(script, false), script_queue(script, false)};
    uint64_t buffer = script_buffer(script, SIZE);
    uint64_t user_event = CREATE(script, clCreateUserEvent, WORD(context, 1));
    script_update(script, queues[0], buffer, user_event);
    assert_true(cl_queue_is_held(cl_model_queue(script->model, queues[0])));
    assert_false(cl_queue_is_held(cl_model_queue(script->model, queues[1])));

    struct made_call finish;
    struct made_call set;
    script_prepare(script, &finish, FN_clFinish, GIVEN(WORD(command_queue, queues[0])));
    cl_model_enter(script->model, &finish.call);
    enter_on_other_thread(script, &set, FN_clSetUserEventStatus, GIVEN(WORD(event, user_event)));
    cl_model_return(script->model, &finish.call);
    assert_true(cl_memory_is_idle(cl_model_memory(script->model, buffer)));
    script_update(script, queues[1], buffer, 0);
    cl_model_return(script->model, &set.call);
    cl_model_finish(script->model);
    assert_false(cl_queue_is_held(cl_model_queue(script->model, queues[0])));
    assert_int_equal(script_findings(script), 0);
}

static void a_finish_does_not_complete_a_read_that_overlapped_it(void **state)
{
    struct script *script = *state;
    uint64_t queue = script_queue(script, false);
    uint64_t buffer = script_buffer(script, SIZE);
    struct made_call read;
    struct made_call finish;
    enter_on_other_thread(
        script, &read, FN_clEnqueueReadBuffer,
        GIVEN(WORD(command_queue, queue), WORD(buffer, buffer), WORD(size, SIZE), WORD(ptr, HOST)));
    script_prepare(script, &finish, FN_clFinish, GIVEN(WORD(command_queue, queue)));
    cl_model_enter(script->model, &finish.call);
    cl_model_return(script->model, &read.call);
    cl_model_return(script->model, &finish.call);
    assert_int_equal(cl_model_completions(script->model).count, 0);

    CALL(script, clFinish, WORD(command_queue, queue));
    assert_int_equal(cl_model_completions(script->model).count, 1);
    assert_int_equal(cl_model_completions(script->model).items[0].call, read.call.number);
}

static void each_of_many_unordered_reads_completes_by_its_own_event(void **state)
{
    enum { READS = 2000, EVENTS = 0x500000 };
    struct script *script = *state;
    uint64_t queue = script_queue(script, true);
    uint64_t buffer = script_buffer(script, SIZE);
    uint64_t first = script->calls + 1;
    for (uint64_t i = 0; i < READS; i++)
        CALL(script, clEnqueueReadBuffer, WORD(command_queue, queue), WORD(buffer, buffer),
             WORD(size, SIZE), WORD(ptr, HOST + i * SIZE), WORDS(event, EVENTS + i));
    for (uint64_t i = READS; i-- > 0;) {
        CALL(script, clWaitForEvents, WORDS(event_list, EVENTS + i));
        assert_int_equal(cl_model_completions(script->model).count, 1);
        assert_int_equal(cl_model_completions(script->model).items[0].call, first + i);
    }
    CALL(script, clFinish, WORD(command_queue, queue));
    assert_true(cl_memory_is_idle(cl_model_memory(script->model, buffer)));
}

static void a_failed_enqueue_leaves_nothing_behind(void **state)
{
    struct script *script = *state;
    uint64_t queues[] = {script_queue(script, false), script_queue(script, false)};
    uint64_t buffer = script_buffer(script, SIZE);
    uint64_t user_event = CREATE(script, clCreateUserEvent, WORD(context, 1));
    script_update(script, queues[0], buffer, 0);
    struct made_call launch;
    script_prepare(script, &launch, FN_clEnqueueNDRangeKernel,
                   GIVEN(WORD(command_queue, queues[1]), WORD(kernel, UPDATE),
                         WORDS(event_wait_list, user_event)));
    launch.call.error = CL_INVALID_WORK_GROUP_SIZE;
    script_apply(script, &launch);
    assert_false(cl_queue_is_held(cl_model_queue(script->model, queues[1])));
    CALL(script, clSetUserEventStatus, WORD(event, user_event));
    script_update(script, queues[0], buffer, 0);
    assert_int_equal(script_findings(script), 0);
}

static void an_unknown_event_turns_faults_into_notes(void **state)
{
    struct script *script = *state;
    uint64_t buffer = script_buffer(script, SIZE);
    script_update(script, script_queue(script, false), buffer, 0);
    script_update(script, script_queue(script, false), buffer, script_handle(script));
    assert_int_equal(checker_totals(script->checker).findings[SEVERITY_NOTE], 2);
    assert_int_equal(script_findings(script), 2);
}

static void two_devices_may_not_write_one_buffer_at_once(void **state)
{
    struct script *script = *state;
    uint64_t buffer = script_buffer(script, SIZE);
    uint64_t queues[] = {CREATE(script, clCreateCommandQueue, WORD(device, 1)),
                         CREATE(script, clCreateCommandQueue, WORD(device, 1)),
                         CREATE(script, clCreateCommandQueue, WORD(device, 2))};
    for (size_t i = 0; i < LENGTH_OF(queues); i++) {
        CALL(script, clEnqueueFillBuffer, WORD(command_queue, queues[i]), WORD(buffer, buffer),
             WORD(offset, 4 * i), WORD(size, 4));
        assert_int_equal(checker_totals(script->checker).findings[SEVERITY_WARNING], i / 2);
    }
}

static void a_copy_defines_only_what_its_source_had(void **state)
{
    struct script *script = *state;
    uint64_t queue = script_queue(script, false);
    uint64_t source = CREATE(script, clCreateBuffer, WORD(size, SIZE));
    uint64_t target = CREATE(script, clCreateBuffer, WORD(size, SIZE));
    CALL(script, clEnqueueFillBuffer, WORD(command_queue, queue),
         WORD(buffer, script_sub_buffer(script, source, 32, 64)), WORD(offset, 8), WORD(size, 16));
    CALL(script, clEnqueueCopyBuffer, WORD(command_queue, queue), WORD(src_buffer, source),
         WORD(dst_buffer, target), WORD(dst_offset, 100), WORD(size, 128));
    const struct cl_memory *memory = cl_model_memory(script->model, target);
    const struct writes *writes = cl_memory_writes(memory);
    assert_int_equal(writes_count_unwritten(writes, 0, RANGE_ALL), SIZE - 16);
    assert_int_equal(writes_count_unwritten(writes, 0, range_at(140, 16)), 0);
}

static uint64_t random_below(uint64_t limit)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

/* Its bytes, as a mask. */
static __uint128_t random_region(struct region *region)
{
    *region = (struct region){
        random_below(20), 1 + random_below(3), 1 + random_below(3), 1 + random_below(3), 0, 0};
    region->row_pitch = region->row_size + random_below(5);
    region->slice_pitch = region->row_pitch * region->rows + random_below(9);
    unsigned char ones[27];
    unsigned char bytes[128] = {0};
    memset(ones, 1, sizeof ones);
    region_scatter(region, bytes, 0, region_size(region), ones);
    __uint128_t mask = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        mask |= (__uint128_t)bytes[i] << i;
    return mask;
}

static void rectangles_overlap_only_where_their_bytes_do(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        struct region a;
        struct region b;
        __uint128_t common = random_region(&a) & random_region(&b);
        assert_int_equal(cl_regions_overlap(&a, &b), common != 0);
    }
}

/* Mostly one of a few handles or small numbers, so that calls meet, and otherwise at an edge. */
static uint64_t hostile_word(const struct param *param)
{
    if (param->object && random_below(16))
        return (uint64_t)16 * param->object + random_below(3);
    static const uint64_t words[] = {UINT64_MAX,
                                     UINT64_MAX - 3,
                                     (uint64_t)1 << 63,
                                     1U << 31,
                                     PROGRAM,
                                     COPY,
                                     UPDATE,
                                     CL_MEM_OBJECT_IMAGE2D,
                                     CL_EVENT_COMMAND_EXECUTION_STATUS,
                                     CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                     CL_R | (uint64_t)CL_FLOAT << 32,
                                     48,
                                     4096};
    uint64_t kind = random_below(8);
    if (kind < 2)
        return 0;
    return kind < 4 ? words[random_below(LENGTH_OF(words))] : random_below(10);
}

struct hostile_call {
    struct made_call made;
    uint64_t data[MAX_ARGS][10];
    bool is_open;
};

static void make_random_call(struct script *script, struct hostile_call *hostile, uint32_t thread)
{
    const struct function *function = NULL;
    do {
        function = &functions[random_below(FUNCTION_COUNT)];
    } while (function->api != API_CL);
    script_prepare(script, &hostile->made, function->id, NULL);
    struct call *call = &hostile->made.call;
    call->thread = thread;
    call->result = hostile_word(function_result(function));
    call->error = random_below(8) ? 0 : -(int32_t)random_below(16);
    for (int arg = 0; arg < function->param_count; arg++) {
        const struct param *param = &function->params[arg];
        call->args[arg] = hostile_word(param);
        for (size_t i = 0; i < LENGTH_OF(hostile->data[arg]); i++)
            hostile->data[arg][i] = hostile_word(param);
        const uint64_t sizes[] = {8, 8, 24, 80, random_below(80)};
        if (param->passing != PASS_VALUE && random_below(8))
            call->payloads[call->payload_count++] = (struct payload){
                .role = random_below(8) ? PAYLOAD_ARGUMENT : random_below(PAYLOAD_ROLE_COUNT),
                .arg = arg,
                .origin = script->calls - random_below(50),
                .offset = hostile_word(param),
                .size = sizes[random_below(LENGTH_OF(sizes))],
                .data = hostile->data[arg]};
    }
}

/* The sanitizers do most of the asserting. */
static void any_words_in_any_order_are_survived(void **state)
{
    (void)state;
    size_t findings = 0;
    for (int round = 0; round < 40; round++) {
        struct script script;
        struct hostile_call threads[2] = {0};
        script_start(&script);
        for (int step = 0; step < 20000; step++) {
            uint32_t thread = random_below(8) == 0;
            struct hostile_call *hostile = &threads[thread];
            if (hostile->is_open) {
                cl_model_return(script.model, &hostile->made.call);
            } else {
                make_random_call(&script, hostile, thread);
                cl_model_accesses(script.model, &hostile->made.call);
                cl_model_enter(script.model, &hostile->made.call);
                cl_check_repairs(script.model, &hostile->made.call);
            }
            hostile->is_open = !hostile->is_open;
        }
        cl_model_finish(script.model);
        findings += script_findings(&script);
        script_end(&script);
    }
    assert_true(findings > 0);
}

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, start, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(a_handle_is_reused_by_a_call_that_entered_before_the_release),
        SCRIPTED(a_wait_returns_before_the_call_that_woke_it),
        SCRIPTED(a_finish_does_not_complete_a_read_that_overlapped_it),
        SCRIPTED(each_of_many_unordered_reads_completes_by_its_own_event),
        SCRIPTED(a_failed_enqueue_leaves_nothing_behind),
        SCRIPTED(an_unknown_event_turns_faults_into_notes),
        SCRIPTED(two_devices_may_not_write_one_buffer_at_once),
        SCRIPTED(a_copy_defines_only_what_its_source_had),
        cmocka_unit_test(rectangles_overlap_only_where_their_bytes_do),
        cmocka_unit_test(any_words_in_any_order_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
