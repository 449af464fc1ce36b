/* The OpenCL model must hold no more after a long run than after a short one. A call's work is
 * bounded by the clocks and records that it walks, so those are counted instead of time. */
#include <malloc.h>

#include "check/cl/state.h"
#include "tests/unit/cl_script.h"

enum { ROUNDS = 1000000, BUFFERS = 10000, BUFFER_SIZE = 1 << 30, HOST = 0x7000000 };

struct run {
    struct script script;
    uint64_t in_order[2];
    uint64_t out_of_order;
    uint64_t buffers[BUFFERS];
    uint64_t event; /* the last round's, or 0 */
};

typedef void round_function(struct run *run, uint64_t round);

/* What one call may have to walk, and what all of them have left behind. */
struct load {
    size_t longest_list;
    size_t heap;
};

static void note_list(struct load *load, size_t length)
{
    if (length > load->longest_list)
        load->longest_list = length;
}

static void note_history(struct load *load, const struct cl_history *history,
                         const struct cl_records *records)
{
    note_list(load, history->frontier.capacity);
    note_list(load, records->by_writes[0].count + records->by_writes[1].count);
}

static void measure(const struct run *run, struct load *load)
{
    const struct cl_model *model = run->script.model;
    struct mallinfo2 heap = mallinfo2();
    if (heap.uordblks + heap.hblkhd > load->heap)
        load->heap = heap.uordblks + heap.hblkhd;
    note_list(load, model->order.working.capacity);
    const struct cl_checker *checker = cl_checker_of(model);
    note_list(load, checker->undecided.capacity);
    note_history(load, &checker->host_history, &checker->host_records);
    const struct cl_storage *storage = cl_model_memory(model, run->buffers[0])->storage;
    note_history(load, &storage->history, &cl_storage_data(storage)->records);
    const uint64_t queues[] = {run->in_order[0], run->in_order[1], run->out_of_order};
    for (size_t i = 0; i < LENGTH_OF(queues); i++) {
        const struct cl_timeline *timeline = &cl_model_queue(model, queues[i])->timeline;
        note_list(load, timeline->foreign.capacity);
        note_list(load, timeline->subchains.capacity);
        note_list(load, timeline->chain->holds.capacity);
    }
}

static void expect_flat(round_function *play, uint64_t rounds, size_t longest_list)
{
    static struct run run;
    run = (struct run){0};
    script_start(&run.script);
    run.script.one_site = true;
    run.in_order[0] = script_queue(&run.script, false);
    run.in_order[1] = script_queue(&run.script, false);
    run.out_of_order = script_queue(&run.script, true);
    for (size_t i = 0; i < BUFFERS; i++)
        run.buffers[i] = script_buffer(&run.script, BUFFER_SIZE);

    struct load early = {0};
    struct load late = {0};
    for (uint64_t round = 0; round < rounds; round++) {
        play(&run, round);
        if (round % 4099 == 0)
            measure(&run, round < rounds / 2 ? &early : &late);
    }
    assert_in_range(late.longest_list, 1, longest_list);
    assert_in_range(late.heap, 0, early.heap + early.heap / 8);
    assert_int_equal(script_findings(&run.script), 0);
    script_end(&run.script);
}

static void keep_event(struct run *run, uint64_t event)
{
    if (run->event)
        CALL(&run->script, clReleaseEvent, WORD(event, run->event));
    run->event = event;
}

/* The host never waits in these four, so nothing is ever known to be complete. */
static void chain(struct run *run, uint64_t round)
{
    keep_event(run, script_update(&run->script, run->out_of_order, run->buffers[round % BUFFERS],
                                  run->event));
}

static void ping_pong(struct run *run, uint64_t round)
{
    keep_event(run,
               script_update(&run->script, run->in_order[round % 2], run->buffers[0], run->event));
}

static void fill(struct run *run, uint64_t queue, uint64_t round)
{
    CALL(&run->script, clEnqueueFillBuffer, WORD(command_queue, queue),
         WORD(buffer, run->buffers[0]), WORD(offset, 8 * round), WORD(size, 4));
}

static void independent_commands(struct run *run, uint64_t round)
{
    fill(run, run->out_of_order, round);
}

static void new_range_then_kernel(struct run *run, uint64_t round)
{
    fill(run, run->in_order[0], round);
    keep_event(run, script_update(&run->script, run->in_order[0], run->buffers[0], 0));
}

static void user_events(struct run *run, uint64_t round)
{
    uint64_t user_event = CREATE(&run->script, clCreateUserEvent, WORD(context, 1));
    keep_event(run, script_update(&run->script, run->in_order[0], run->buffers[round % BUFFERS],
                                  user_event));
    CALL(&run->script, clSetUserEventStatus, WORD(event, user_event));
    CALL(&run->script, clReleaseEvent, WORD(event, user_event));
}

static void short_lived_objects(struct run *run, uint64_t round)
{
    struct script *script = &run->script;
    uint64_t queue = script_queue(script, round % 2);
    uint64_t buffer = script_buffer(script, 64);
    keep_event(run, script_update(script, queue, buffer, 0));
    CALL(script, clEnqueueReadBuffer, WORD(command_queue, queue), WORD(buffer, buffer),
         WORD(size, 64), WORD(ptr, HOST + 64 * round), WORDS(event_wait_list, run->event));
    CALL(script, clReleaseMemObject, WORD(memobj, buffer));
    CALL(script, clFinish, WORD(command_queue, queue));
    CALL(script, clReleaseCommandQueue, WORD(command_queue, queue));
}

static void a_million_events_over_many_buffers(void **state)
{
    (void)state;
    expect_flat(chain, ROUNDS, 8);
}

static void a_million_events_between_two_queues(void **state)
{
    (void)state;
    expect_flat(ping_pong, ROUNDS, 8);
}

static void commands_that_nothing_orders(void **state)
{
    (void)state;
    expect_flat(independent_commands, ROUNDS / 10, 8200);
}

static void ranges_that_never_repeat(void **state)
{
    (void)state;
    expect_flat(new_range_then_kernel, ROUNDS / 10, 8200);
}

static void a_user_event_for_each_kernel(void **state)
{
    (void)state;
    expect_flat(user_events, ROUNDS / 4, 8);
}

static void a_queue_and_buffer_for_each_kernel(void **state)
{
    (void)state;
    expect_flat(short_lived_objects, ROUNDS / 10, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_events_over_many_buffers),
        cmocka_unit_test(a_million_events_between_two_queues),
        cmocka_unit_test(commands_that_nothing_orders),
        cmocka_unit_test(ranges_that_never_repeat),
        cmocka_unit_test(a_user_event_for_each_kernel),
        cmocka_unit_test(a_queue_and_buffer_for_each_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
