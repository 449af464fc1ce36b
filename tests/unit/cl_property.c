/* Compares the OpenCL checker with the oracle on seeded random sequences. CL_SEQUENCES in the
 * environment sets how many. */
#include <stdio.h>

#include "tests/unit/cl_oracle.h"
#include "tests/unit/cl_script.h"

enum { UNIT = 64, HOST = 0x7000000, MAPPED = 0x9000000, EVENTS = 0x500000, RANDOM_STEPS = 40 };

/* Two plain buffers, then one with three sub-buffers of which the last overlaps the others. */
static const struct touch objects[] = {
    {.storage = 1, .whole = {0, 4}}, {.storage = 2, .whole = {0, 4}},
    {.storage = 3, .whole = {0, 4}}, {.storage = 3, .whole = {0, 2}},
    {.storage = 3, .whole = {2, 4}}, {.storage = 3, .whole = {1, 3}},
};
enum { PARENT = 2 };

static uint64_t random_state;

static int random_below(int limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % (unsigned)limit);
}

/* -1 for an empty set. */
static int random_member(step_set steps)
{
    if (!steps)
        return -1;
    for (int skipped = random_below(__builtin_popcountll(steps)); skipped > 0; skipped--)
        steps &= steps - 1;
    return __builtin_ctzll(steps);
}

static struct touch random_touch(bool is_whole, bool writes)
{
    int object = random_below(LENGTH_OF(objects));
    struct touch touch = objects[object];
    touch.object = object;
    touch.writes = writes;
    touch.bytes = touch.whole;
    if (!is_whole) {
        touch.bytes.begin += random_below(touch.whole.end - touch.whole.begin);
        touch.bytes.end -= random_below(touch.whole.end - touch.bytes.begin);
    }
    return touch;
}

static void choose_touches(struct step *step)
{
    switch (step->action) {
    case READ:
    case WRITE: {
        step->touches[0] = random_touch(false, step->action == WRITE);
        int begin = random_below(16);
        struct extent bytes = {begin,
                               begin + step->touches[0].bytes.end - step->touches[0].bytes.begin};
        step->touches[1] = (struct touch){HOST_STORAGE, 0, bytes, bytes, step->action == READ};
        break;
    }
    case FILL:
    case MAP:
        step->touches[0] = random_touch(false, step->action == FILL || random_below(2));
        break;
    case COPY_KERNEL:
        step->touches[1] = random_touch(true, false);
        /* fall through */
    case UPDATE_KERNEL:
        step->touches[0] = random_touch(true, true);
        break;
    default:
        break;
    }
}

static step_set unended(const struct sequence *sequence, enum action action)
{
    step_set found = 0;
    for (int i = 0; i < sequence->count; i++) {
        if (sequence->steps[i].action == action && end_of(sequence, i) < 0)
            found |= STEP(i);
    }
    return found;
}

static step_set events_of(const struct sequence *sequence, bool with_user_events)
{
    step_set found = 0;
    for (int i = 0; i < sequence->count; i++) {
        const struct step *step = &sequence->steps[i];
        if (is_command(step) || (with_user_events && step->action == USER_EVENT))
            found |= STEP(i);
    }
    return found;
}

/* Returns false if the sequence has nothing for such a step to name. */
static bool choose_step(const struct sequence *sequence, struct step *step)
{
    *step =
        (struct step){.action = 1 + random_below(ACTION_COUNT - 1), .queue = random_below(QUEUES)};
    choose_touches(step);
    step->blocks = (step->action == READ || step->action == WRITE || step->action == MAP) &&
                   random_below(4) == 0;
    bool is_single = step->action == POLL || step->action == CALLBACK;
    int wanted = is_command(step) ? random_below(3) : is_single;
    if (step->action == WAIT)
        wanted = 1 + random_below(2);
    for (step_set events = events_of(sequence, !is_single); wanted > 0 && events; wanted--)
        step->waits |= STEP(random_member(events));
    if (step->action == UNMAP || step->action == SET_EVENT) {
        step->subject = random_member(unended(sequence, step->action == UNMAP ? MAP : USER_EVENT));
        if (step->subject < 0)
            return false;
        step->waits |= step->action == UNMAP ? STEP(step->subject) : 0;
    }
    return is_command(step) || wanted == 0;
}

/* Gives the last step the events that it needs, unless it uses what is mapped. */
static bool make_valid(struct sequence *sequence)
{
    int last = sequence->count - 1;
    for (int earlier = last - 1; earlier >= 0; earlier--) {
        if (conflict_of(sequence, earlier, last) == FINE)
            continue;
        struct graph graph = happens_before(sequence, WAITS);
        if (end_of(sequence, earlier) < 0)
            return false;
        if (ends_before(sequence, &graph, earlier, last))
            continue;
        sequence->steps[last].waits |= STEP(end_of(sequence, earlier));
    }
    return true;
}

static bool would_hang(const struct sequence *sequence)
{
    struct graph graph = happens_before(sequence, WAITS_AND_POLLS);
    return graph.seen[sequence->count - 1] & unended(sequence, USER_EVENT);
}

static void generate(struct sequence *sequence, uint64_t seed, bool is_valid)
{
    random_state = seed;
    *sequence = (struct sequence){0};
    for (int queue = 0; queue < QUEUES; queue++)
        sequence->out_of_order[queue] = random_below(2);
    while (sequence->count < RANDOM_STEPS) {
        if (!choose_step(sequence, &sequence->steps[sequence->count]))
            continue;
        sequence->count++;
        if ((is_valid && !make_valid(sequence)) || would_hang(sequence))
            sequence->count--;
    }
    for (int event = 0; (event = random_member(unended(sequence, USER_EVENT))) >= 0;)
        sequence->steps[sequence->count++] = (struct step){.action = SET_EVENT, .subject = event};
}

struct player {
    struct script script;
    uint64_t queues[QUEUES];
    uint64_t memory[LENGTH_OF(objects)];
    uint64_t numbers[MAX_STEPS]; /* of each step's last call */
};

static void give_range(struct made_call *made, const struct player *player,
                       const struct touch *touch)
{
    script_give(made, GIVEN(WORD(buffer, player->memory[touch->object]),
                            WORD(offset, UNIT * (touch->bytes.begin - touch->whole.begin)),
                            WORD(size, UNIT * (touch->bytes.end - touch->bytes.begin))));
}

static void prepare_command(struct player *player, struct made_call *made,
                            const struct sequence *sequence, int index)
{
    struct script *script = &player->script;
    const struct step *step = &sequence->steps[index];
    uint64_t host = HOST + UNIT * step->touches[1].bytes.begin;
    uint64_t kernel = step->action == COPY_KERNEL ? COPY : UPDATE;
    switch (step->action) {
    case READ:
        script_prepare(script, made, FN_clEnqueueReadBuffer,
                       GIVEN(WORD(blocking_read, step->blocks), WORD(ptr, host)));
        break;
    case WRITE:
        script_prepare(script, made, FN_clEnqueueWriteBuffer,
                       GIVEN(WORD(blocking_write, step->blocks), WORD(ptr, host)));
        break;
    case FILL:
        script_prepare(script, made, FN_clEnqueueFillBuffer, NULL);
        break;
    case MAP:
        script_prepare(
            script, made, FN_clEnqueueMapBuffer,
            GIVEN(WORD(blocking_map, step->blocks),
                  WORD(map_flags, step->touches[0].writes ? CL_MAP_WRITE : CL_MAP_READ)));
        made->call.result = MAPPED + index;
        break;
    case UNMAP:
        script_prepare(
            script, made, FN_clEnqueueUnmapMemObject,
            GIVEN(WORD(memobj, player->memory[sequence->steps[step->subject].touches[0].object]),
                  WORD(mapped_ptr, MAPPED + step->subject)));
        break;
    case MARKER:
        script_prepare(script, made, FN_clEnqueueMarkerWithWaitList, NULL);
        break;
    case BARRIER:
        script_prepare(script, made, FN_clEnqueueBarrierWithWaitList, NULL);
        break;
    default:
        for (uint32_t i = 0; i < 2 && step->touches[i].storage; i++)
            script_argument(script, kernel, i, player->memory[step->touches[i].object]);
        script_prepare(script, made, FN_clEnqueueNDRangeKernel, GIVEN(WORD(kernel, kernel)));
        break;
    }
    if (call_has(&made->call, ARG_buffer))
        give_range(made, player, &step->touches[0]);
}

static void play_step(struct player *player, const struct sequence *sequence, int index)
{
    struct script *script = &player->script;
    const struct step *step = &sequence->steps[index];
    uint64_t queue = player->queues[step->queue];
    uint64_t events[MAX_STEPS] = {0};
    size_t size = 0;
    for (step_set waits = step->waits; waits; waits &= waits - 1, size += sizeof *events)
        events[size / sizeof *events] = EVENTS + __builtin_ctzll(waits);
    struct made_call made;
    cl_int complete = CL_COMPLETE;
    uint64_t own_event = EVENTS + index;

    switch (step->action) {
    case NOTHING:
        CALL(script, clRetainContext, WORD(context, 1));
        break;
    case USER_EVENT:
        script_call(script, FN_clCreateUserEvent, own_event, NULL);
        break;
    case SET_EVENT:
        CALL(script, clSetUserEventStatus, WORD(event, EVENTS + step->subject));
        break;
    case FLUSH:
        CALL(script, clFlush, WORD(command_queue, queue));
        break;
    case FINISH:
        CALL(script, clFinish, WORD(command_queue, queue));
        break;
    case WAIT:
        CALL(script, clWaitForEvents, DATA(event_list, events, size));
        break;
    case POLL:
        CALL(script, clGetEventInfo, WORD(event, events[0]),
             WORD(param_name, CL_EVENT_COMMAND_EXECUTION_STATUS),
             DATA(param_value, &complete, sizeof complete));
        break;
    case CALLBACK: {
        CALL(script, clSetEventCallback, WORD(event, events[0]));
        uint64_t origin = script->calls;
        CALL(script, clOnEvent, WORD(origin, origin));
        break;
    }
    default:
        prepare_command(player, &made, sequence, index);
        script_give(&made, GIVEN(WORD(command_queue, queue), DATA(event_wait_list, events, size),
                                 DATA(event, &own_event, sizeof own_event)));
        script_apply(script, &made);
        break;
    }
    player->numbers[index] = script->calls;
}

static int step_of(const struct player *player, uint64_t call)
{
    int index = 0;
    while (index < MAX_STEPS && player->numbers[index] != call)
        index++;
    assert_in_range(index, 0, MAX_STEPS - 1);
    return index;
}

/* Releases each event once nothing more names it, as a careful program would. */
static void release_events(struct player *player, const struct sequence *sequence, int index)
{
    const struct step *step = &sequence->steps[index];
    step_set done = (step->waits | STEP(index)) & events_of(sequence, false);
    for (int later = index + 1; later < sequence->count; later++)
        done &= ~sequence->steps[later].waits;
    for (; done; done &= done - 1)
        CALL(&player->script, clReleaseEvent, WORD(event, EVENTS + __builtin_ctzll(done)));
}

static struct expectation play(const struct sequence *sequence)
{
    struct player player = {0};
    struct script *script = &player.script;
    struct expectation seen = {0};
    script_start(script);
    for (int queue = 0; queue < QUEUES; queue++)
        player.queues[queue] = script_queue(script, sequence->out_of_order[queue]);
    for (size_t i = 0; i < LENGTH_OF(objects); i++) {
        uint64_t begin = (uint64_t)UNIT * objects[i].whole.begin;
        uint64_t size = (uint64_t)UNIT * objects[i].whole.end - begin;
        player.memory[i] = i <= PARENT
                               ? script_buffer(script, size)
                               : script_sub_buffer(script, player.memory[PARENT], begin, size);
    }
    for (int index = 0; index < sequence->count; index++) {
        play_step(&player, sequence, index);
        struct cl_completions completions = cl_model_completions(script->model);
        for (size_t i = 0; i < completions.count; i++)
            seen.completes[index] |= STEP(step_of(&player, completions.items[i].call));
        if (sequence->steps[index].action == CALLBACK)
            CALL(script, clOnCallbackReturn, WORD(origin, player.numbers[index]));
        release_events(&player, sequence, index);
    }
    cl_model_finish(script->model);

    const struct finding *finding = NULL;
    for (size_t i = 0; (finding = checker_finding(script->checker, i)); i++) {
        int index = step_of(&player, finding->hazard.call.number);
        enum outcome outcome = finding->hazard.severity == SEVERITY_ERROR ? FAULTY : SUSPECT;
        if (strcmp(finding->hazard.rule->name, "cl-missing-flush") == 0)
            seen.lacks_flush |= STEP(index);
        else
            seen.conflicts[index] = worse(seen.conflicts[index], outcome);
    }
    script_end(script);
    return seen;
}

static void print_sequence(const struct sequence *sequence)
{
    for (int i = 0; i < sequence->count; i++) {
        const struct step *step = &sequence->steps[i];
        print_error("%2d: action %2d, queue %d%s, subject %d, waits %#lx%s", i, step->action,
                    step->queue, sequence->out_of_order[step->queue] ? " (out of order)" : "",
                    step->subject, step->waits, step->blocks ? ", blocks" : "");
        for (const struct touch *t = step->touches; t < step->touches + 2 && t->storage; t++)
            print_error(", %s %d.%d[%d-%d]", t->writes ? "writes" : "reads", t->storage, t->object,
                        t->bytes.begin, t->bytes.end);
        print_error("\n");
    }
}

/* Returns the worst outcome, on which both agree. */
static enum outcome compare(const struct sequence *sequence, uint64_t seed)
{
    struct expectation expected = oracle(sequence);
    struct expectation seen = play(sequence);
    enum outcome worst = FINE;
    for (int i = 0; i < sequence->count; i++) {
        if (expected.conflicts[i] != seen.conflicts[i] ||
            expected.completes[i] != seen.completes[i] ||
            ((expected.lacks_flush ^ seen.lacks_flush) & STEP(i))) {
            print_sequence(sequence);
            fail_msg("seed %lu, step %d: outcome %d for %d, completes %#lx for %#lx, "
                     "lacks flush %#lx for %#lx",
                     seed, i, seen.conflicts[i], expected.conflicts[i], seen.completes[i],
                     expected.completes[i], seen.lacks_flush, expected.lacks_flush);
        }
        worst = worse(worst, expected.conflicts[i]);
    }
    return worst;
}

static uint64_t sequence_count(void)
{
    const char *text = getenv("CL_SEQUENCES");
    return text ? strtoull(text, NULL, 10) : 2000;
}

static void random_sequences_get_the_oracles_outcomes(void **state)
{
    (void)state;
    uint64_t faulty = 0;
    for (uint64_t seed = 0; seed < sequence_count(); seed++) {
        struct sequence sequence;
        generate(&sequence, seed, false);
        faulty += compare(&sequence, seed) == FAULTY;
    }
    assert_true(faulty > sequence_count() / 2);
}

/* Takes each barrier, wait and entry of a wait list away in turn. Returns how many were needed. */
static uint64_t weaken(struct sequence *sequence, uint64_t seed)
{
    uint64_t needed = 0;
    for (struct step *step = sequence->steps; step < sequence->steps + sequence->count; step++) {
        const struct step original = *step;
        /* With no list, these wait for everything, which might be behind a user event. */
        bool needs_list = step->action == MARKER || step->action == BARRIER;
        step_set removable = is_command(step) ? step->waits : 0;
        removable &= step->action == UNMAP ? ~STEP(step->subject) : ~(step_set)0;
        for (; removable; removable &= removable - 1) {
            step->waits = original.waits & ~STEP(__builtin_ctzll(removable));
            needed += (step->waits || !needs_list) && compare(sequence, seed) != FINE;
        }
        *step = original;
        if (step->action == BARRIER)
            step->action = MARKER;
        else if (step->action == FINISH || step->action == WAIT || step->action == CALLBACK)
            step->action = NOTHING;
        if (step->action != original.action || step->blocks) {
            step->blocks = false;
            needed += compare(sequence, seed) != FINE;
        }
        *step = original;
    }
    return needed;
}

static void removing_any_needed_order_is_found(void **state)
{
    (void)state;
    uint64_t count = sequence_count() / 10;
    uint64_t needed = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        struct sequence sequence;
        generate(&sequence, seed, true);
        assert_int_equal(compare(&sequence, seed), FINE);
        needed += weaken(&sequence, seed);
    }
    print_message("%lu needed edges in %lu valid sequences\n", needed, count);
    assert_true(needed > count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_sequences_get_the_oracles_outcomes),
        cmocka_unit_test(removing_any_needed_order_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
