/* The writer against the reader: whole files, killed recordings, cuts and damage. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "proto/file/format.h"
#include "proto/reader.h"
#include "proto/writer.h"

#define PATH "unit.gpusync"

enum { LARGEST_PAYLOAD = 700000 };

static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return value ^ value >> 29;
}

/* Call `number` of a made-up program whose payloads are mostly small, and at most `largest`. */
static void make_call(uint64_t number, size_t largest, struct call *call)
{
    static uint32_t words[LARGEST_PAYLOAD / 4 + 1];
    static struct payload payload;
    uint64_t seed = scramble(number);
    *call = (struct call){
        .function = &functions[seed % 3 ? FN_glBufferSubData : FN_clEnqueueNDRangeKernel],
        .number = number,
        .thread = (uint32_t)(number / 5 % 3),
        .site = (uint32_t)(seed % 7),
        .result = seed % 5 ? 0 : seed,
        .error = seed % 11 ? 0 : -30,
        .payloads = &payload,
        .payload_count = seed % 4 == 0,
        .entry_payload_count = seed % 8 == 0,
    };
    for (size_t i = 0; i < call->function->param_count; i++) {
        uint64_t word = scramble(seed + i) >> (seed + i) % 64;
        call->args[i] = type_load(param_word_type(&call->function->params[i]), &word, 0);
    }
    size_t size = call->payload_count ? (seed >> 8) % (seed % 251 ? 40 : largest) : 0;
    for (size_t i = 0; i <= size / 4; i++)
        words[i] = (uint32_t)(seed & 256 ? scramble(seed + i) : 1000 + i);
    payload =
        (struct payload){(seed >> 16) % PAYLOAD_ROLE_COUNT, 3, number / 2, seed, size, words, 0};
}

static void write_call(struct writer *writer, struct call call)
{
    size_t payload_count = call.payload_count;
    call.payload_count = call.entry_payload_count;
    writer_enter(writer, &call);
    call.payload_count = payload_count;
    writer_return(writer, &call);
}

static struct writer *create(void)
{
    unlink(PATH);
    struct writer *writer = writer_create(PATH, 7);
    assert_non_null(writer);
    return writer;
}

static void write_trace(uint64_t calls, size_t largest)
{
    struct writer *writer = create();
    struct call call;
    for (uint64_t number = 1; number <= calls; number++) {
        make_call(number, largest, &call);
        write_call(writer, call);
    }
    assert_int_equal(writer_close(writer, false), 0);
}

static struct trace *open_trace(void)
{
    char *error = NULL;
    struct trace *trace = trace_open(PATH, &error);
    free(error);
    return trace;
}

/* False at damage. */
static bool check_call(struct trace *trace, struct call *call, size_t largest)
{
    struct call expected;
    make_call(call->number, largest, &expected);
    assert_ptr_equal(call->function, expected.function);
    assert_int_equal(call->thread, expected.thread);
    assert_int_equal(call->site, expected.site);
    assert_int_equal(call->result, expected.result);
    assert_int_equal(call->error, expected.error);
    assert_memory_equal(call->args, expected.args,
                        call->function->param_count * sizeof *call->args);
    assert_int_equal(call->payload_count, expected.payload_count);
    assert_int_equal(call->entry_payload_count, expected.entry_payload_count);
    PAYLOAD_FOREACH (payload, call) {
        assert_int_equal(payload->role, expected.payloads->role);
        assert_int_equal(payload->origin, expected.payloads->origin);
        assert_int_equal(payload->offset, expected.payloads->offset);
        assert_int_equal(payload->size, expected.payloads->size);
        if (!trace_load(trace, call, payload))
            return false;
        assert_true(memcmp(payload->data, expected.payloads->data, payload->size) == 0);
    }
    return true;
}

/* Checks the calls from `first` on, and returns the number of the last whole one. */
static uint64_t check_calls(struct trace *trace, uint64_t first, size_t largest)
{
    uint64_t last = first - 1;
    for (struct call *call; (call = trace_next(trace)) && call->phase == CALL_WHOLE;) {
        if (call->number < first)
            continue;
        assert_int_equal(call->number, last + 1);
        if (!check_call(trace, call, largest))
            break;
        last++;
    }
    return last;
}

static off_t file_size(void)
{
    struct stat status;
    assert_int_equal(stat(PATH, &status), 0);
    return status.st_size;
}

static void calls_come_back_as_written(void **state)
{
    (void)state;
    enum { CALLS = 150000 };
    write_trace(CALLS, LARGEST_PAYLOAD);
    struct trace *trace = open_trace();
    assert_int_equal(trace_summary(trace)->calls, CALLS);
    assert_int_equal(trace_summary(trace)->ending, TRACE_COMPLETE);
    assert_int_equal(check_calls(trace, 1, LARGEST_PAYLOAD), CALLS);
    for (uint64_t number = 1; number < CALLS; number += 997) {
        trace_seek(trace, number);
        struct call *call = trace_next(trace);
        assert_in_range(number - call->number, 0, 20000);
        while (call->number < number)
            call = trace_next(trace);
        assert_true(check_call(trace, call, LARGEST_PAYLOAD));
    }
    assert_null(trace_damage(trace));
    trace_close(trace);
}

static void overlapping_calls_come_in_two_steps(void **state)
{
    (void)state;
    struct payload payloads[] = {{.size = 3, .data = "one"}, {.size = 3, .data = "two"}};
    struct call slow = {
        &functions[FN_clFinish], 1, .thread = 1, .payloads = payloads, .payload_count = 1,
        .entry_payload_count = 1};
    struct writer *writer = create();
    writer_enter(writer, &slow);
    for (uint64_t number = 2; number < 50000; number++)
        write_call(writer, (struct call){.function = &functions[FN_clFlush], .number = number});
    slow.payload_count = 2;
    writer_return(writer, &slow);
    writer_close(writer, false);

    struct trace *trace = open_trace();
    struct call *call = trace_next(trace);
    assert_int_equal(call->phase, CALL_ENTERS);
    assert_int_equal(call->payload_count, 1);
    while ((call = trace_next(trace))->thread == 0)
        assert_int_equal(call->phase, CALL_WHOLE);
    assert_int_equal(call->phase, CALL_RETURNS);
    assert_int_equal(call->number, 1);
    assert_memory_equal(call->payloads[0].data, "one", 3);
    assert_memory_equal(call->payloads[1].data, "two", 3);
    trace_close(trace);
}

static void repeated_contents_are_stored_once(void **state)
{
    (void)state;
    static uint64_t noise[1 << 17];
    for (size_t i = 0; i < LENGTH_OF(noise); i++)
        noise[i] = scramble(i);
    struct payload payload = {.role = PAYLOAD_UPLOAD, .size = sizeof noise, .data = noise};
    struct writer *writer = create();
    for (uint64_t number = 1; number <= 20; number++)
        write_call(writer, (struct call){&functions[FN_glBufferData], number, .payloads = &payload,
                                         .payload_count = 1});
    writer_close(writer, false);
    assert_in_range(file_size(), sizeof noise, sizeof noise * 101 / 100);
}

static void change_a_little(uint64_t *words, size_t count, uint64_t number)
{
    for (size_t i = 0; i < count; i += number % 50 ? 1000 : 1)
        words[(i + scramble(number)) % count] = scramble(number << 32 | i);
}

static void contents_that_change_little_take_little_room(void **state)
{
    (void)state;
    enum { CALLS = 120 };
    static uint64_t noise[100001];
    struct payload payload = {.role = PAYLOAD_READBACK, .size = sizeof noise - 3, .data = noise};
    struct writer *writer = create();
    for (uint64_t number = 0; number < CALLS; number++) {
        change_a_little(noise, LENGTH_OF(noise), number);
        write_call(writer, (struct call){&functions[FN_glGetBufferSubData], number + 1,
                                         .payloads = &payload, .payload_count = 1});
    }
    writer_close(writer, false);
    assert_in_range(file_size(), 3 * sizeof noise, 15 * sizeof noise);

    struct trace *trace = open_trace();
    for (uint64_t number = 0; number < CALLS; number++) {
        change_a_little(noise, LENGTH_OF(noise), number);
        struct call *call = trace_next(trace);
        assert_non_null(trace_load(trace, call, call->payloads));
        assert_true(memcmp(call->payloads->data, noise, payload.size) == 0);
    }
    trace_close(trace);
}

/* The ring is at the cap already when the first blocks call for a larger one. */
static void a_change_of_load_does_not_end_a_trace_early(void **state)
{
    (void)state;
    enum { CAP = 64 << 20, SMALL_CALLS_TO = CAP / 4 * 3, SPARE = 8 << 20 };
    static uint64_t noise[BLOCK_SIZE / sizeof(uint64_t)];
    struct payload payload = {PAYLOAD_UPLOAD, 3, .data = noise};
    struct call call = {
        .function = &functions[FN_glBufferSubData], .payloads = &payload, .payload_count = 1};
    struct writer *writer = create();
    writer_limit(writer, CAP);
    uint64_t written = 0;
    do {
        call.number++;
        payload.size = written < SMALL_CALLS_TO ? MAX_INLINE_PAYLOAD / 2 : sizeof noise;
        for (size_t i = 0; i < payload.size / sizeof *noise; i++)
            noise[i] = scramble(scramble(written + i));
        written += payload.size;
        writer_enter(writer, &(struct call){.function = call.function, .number = call.number});
    } while (writer_return(writer, &call));
    assert_int_equal(writer_close(writer, true), WRITER_AT_MAX_SIZE);
    assert_in_range(written, CAP - SPARE, CAP);
    assert_in_range(file_size(), CAP - SPARE, CAP);
    struct trace *trace = open_trace();
    uint64_t whole = 0;
    for (struct call *read; (read = trace_next(trace)) && read->phase == CALL_WHOLE; whole++)
        assert_true(trace_load(trace, read, read->payloads));
    assert_int_equal(whole, call.number - 1);
    trace_close(trace);
}

static void record_until_killed(volatile uint64_t *returned)
{
    struct writer *writer = writer_create(PATH, 7);
    struct call call;
    for (uint64_t number = 1;; number++) {
        make_call(number, LARGEST_PAYLOAD, &call);
        write_call(writer, call);
        *returned = number;
    }
}

static void a_kill_loses_no_call(void **state)
{
    (void)state;
    volatile uint64_t *returned =
        mmap(NULL, sizeof *returned, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (uint64_t round = 0; round < 24; round++) {
        unlink(PATH);
        *returned = 0;
        pid_t child = fork();
        if (child == 0)
            record_until_killed(returned);
        while (*returned <= scramble(round) % (100 << round / 3))
            usleep(50);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        for (int sealed = 0; sealed < 2; sealed++) {
            struct trace *trace = open_trace();
            assert_int_equal(trace_summary(trace)->ending, TRACE_KILLED);
            assert_in_range(check_calls(trace, 1, LARGEST_PAYLOAD), *returned, *returned + 1);
            assert_null(trace_damage(trace));
            assert_int_equal(trace_seal(trace, PATH, NULL), 0);
            trace_close(trace);
        }
    }
}

/* Whatever opens gives only true calls, and does not pass for whole. */
static uint64_t check_damaged(uint64_t calls, size_t largest)
{
    struct trace *trace = open_trace();
    uint64_t survivors = trace ? check_calls(trace, 1, largest) : 0;
    assert_true(!trace || survivors == calls || trace_damage(trace));
    trace_close(trace);
    return survivors;
}

static void a_cut_leaves_the_calls_before_it(void **state)
{
    (void)state;
    enum { CALLS = 3000, LARGEST = 20000 };
    write_trace(CALLS, LARGEST);
    uint64_t survivors = CALLS;
    for (off_t size = file_size() - 1, half = size / 2; size >= 0; size -= size < 200 ? 1 : 331) {
        assert_int_equal(truncate(PATH, size), 0);
        uint64_t now = check_damaged(CALLS, LARGEST);
        assert_in_range(now, size > half ? CALLS / 4 : 0, survivors);
        survivors = now;
    }
}

static void a_changed_byte_never_changes_a_call(void **state)
{
    (void)state;
    enum { CALLS = 1000, LARGEST = 20000 };
    write_trace(CALLS, LARGEST);
    int file = open(PATH, O_RDWR);
    for (off_t at = 0, size = file_size(); at < size; at += at < 200 ? 1 : 101) {
        unsigned char byte;
        assert_int_equal(pread(file, &byte, 1, at), 1);
        assert_int_equal(pwrite(file, &(unsigned char){byte ^ 0x41}, 1, at), 1);
        check_damaged(CALLS, LARGEST);
        assert_int_equal(pwrite(file, &byte, 1, at), 1);
    }
    close(file);
}

static void unknown_names_tell_their_api(void **state)
{
    (void)state;
    assert_int_equal(function_unknown("glNew").api, API_GL);
    assert_int_equal(function_unknown("glXNew").api, API_GLX);
    assert_int_equal(function_unknown("eglNew").api, API_EGL);
    assert_int_equal(function_unknown("clNew").api, API_CL);
}

static void only_opencl_names_share_with_gl(void **state)
{
    (void)state;
    assert_int_equal(function_unknown("clNewFromGL").flags,
                     FUNCTION_UNSUPPORTED | FUNCTION_SHARES_WITH_GL);
    assert_int_equal(function_unknown("clNew").flags, FUNCTION_UNSUPPORTED);
    assert_int_equal(function_unknown("glXNewGLXPixmap").flags, FUNCTION_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_names_tell_their_api),
        cmocka_unit_test(only_opencl_names_share_with_gl),
        cmocka_unit_test(calls_come_back_as_written),
        cmocka_unit_test(overlapping_calls_come_in_two_steps),
        cmocka_unit_test(repeated_contents_are_stored_once),
        cmocka_unit_test(contents_that_change_little_take_little_room),
        cmocka_unit_test(a_change_of_load_does_not_end_a_trace_early),
        cmocka_unit_test(a_kill_loses_no_call),
        cmocka_unit_test(a_cut_leaves_the_calls_before_it),
        cmocka_unit_test(a_changed_byte_never_changes_a_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
