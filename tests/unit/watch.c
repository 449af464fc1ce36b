/* The watcher, by both methods, against a replay that applies what it attaches. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shim/memory/cost.h"
#include "shim/memory/direct_io.h"
#include "shim/memory/tracker.h"
#include "shim/memory/watch.h"
#include "shim/recorder.h"
#include "shim/session/say.h"
#include "shim/session/settings.h"

#define PAGE ((size_t)4096)
#define MIB ((size_t)1 << 20)
#define SPACE (80 * MIB)
#define STORAGE 1

struct settings settings;

static unsigned char *memory;
static unsigned char *replayed; /* by offset in the watch */
static ARRAY(struct payload) attached;
static uint64_t last_call;
static int gaps, messages;

void recorder_gap(const char *subject, const char *reason)
{
    (void)subject, (void)reason;
    gaps++;
}

void say(const char *format, ...)
{
    (void)format;
    messages++;
}

void frame_grow_payloads(struct frame *frame)
{
    frame->payload_capacity = 2 * frame->payload_capacity + 1;
    frame->call.payloads =
        memory_resize(frame->call.payloads, frame->payload_capacity, sizeof(struct payload));
}

static void attach_writes(struct watch *watch, uint64_t offset, uint64_t size)
{
    struct frame frame = {.call.number = ++last_call};
    watch_collect(watch, &frame, offset, size);
    PAYLOAD_FOREACH (payload, &frame.call)
        ARRAY_PUSH(&attached, *payload);
    free(frame.call.payloads);
}

struct totals {
    size_t payloads;
    uint64_t host;
    uint64_t ambiguous;
};

static struct totals replay_attached(void)
{
    struct totals totals = {.payloads = attached.count};
    ARRAY_FOREACH (payload, &attached) {
        memcpy(replayed + payload->offset, payload->data, payload->size);
        *(payload->role == PAYLOAD_HOST_WRITE ? &totals.host : &totals.ambiguous) += payload->size;
    }
    attached.count = 0;
    return totals;
}

static struct totals collect(struct watch *watch, uint64_t offset, uint64_t size)
{
    attach_writes(watch, offset, size);
    return replay_attached();
}

static struct totals collect_all(struct watch *watch)
{
    return collect(watch, 0, UINT64_MAX);
}

static struct watch *begin(size_t start, size_t size, struct watch_options options)
{
    options.origin = ++last_call;
    options.base = memory + start;
    options.region = options.stored = region_linear(size);
    options.storage = STORAGE;
    struct watch *watch = watch_begin(&options);
    range_set_free(&options.unwritten);
    return watch;
}

static struct watch *begin_new(size_t start, size_t size)
{
    struct watch_options options = {.is_newly_allocated = true};
    range_set_add(&options.unwritten, RANGE_ALL);
    return begin(start, size, options);
}

static unsigned char *map_space(void)
{
    void *space = mmap(NULL, SPACE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(space, MAP_FAILED);
    return space;
}

static int set_up(void **state)
{
    (void)state;
    memory = map_space();
    replayed = map_space();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    watch_end_storage(STORAGE);
    gaps = 0;
    return munmap(memory, SPACE) | munmap(replayed, SPACE);
}

static void require_dirty_pages(void)
{
    if (!dirty_pages_are_supported())
        skip();
}

static uint32_t next_random(uint32_t below)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % below;
}

static void reports_nothing_for_neighbours(void **state)
{
    (void)state;
    struct watch *watch = begin(100, MIB, (struct watch_options){0});
    memory[99] = memory[100 + MIB] = 1;
    assert_int_equal(collect_all(watch).payloads, 0);
    memory[100] = memory[99 + MIB] = 1;
    assert_int_equal(collect_all(watch).host, 8);
    watch_end(watch);
}

static void keeps_writes_outside_the_asked_range(void **state)
{
    (void)state;
    struct watch *watch = begin(0, MIB, (struct watch_options){0});
    memory[PAGE] = memory[PAGE + 512] = 7;
    collect(watch, PAGE, 256);
    assert_int_equal(replayed[PAGE], 7);
    assert_int_equal(replayed[PAGE + 512], 0);
    collect_all(watch);
    assert_int_equal(replayed[PAGE + 512], 7);
    assert_int_equal(collect_all(watch).payloads, 0);
    watch_end(watch);
}

/* Otherwise the checker would see a write to a slot of a ring that a command is reading. */
static void write_does_not_spill_into_a_range_in_use(void **state)
{
    (void)state;
    struct watch *watch = begin(0, MIB, (struct watch_options){0});
    collect(watch, PAGE, 256);
    memory[PAGE + 256] = 1;
    assert_int_equal(collect_all(watch).host, 4);
    watch_end(watch);
}

/* The device writes even words and the host odd ones. The replay's device writes nothing. */
static void never_takes_results_for_host_writes(void **state)
{
    (void)state;
    enum { WORDS = MIB / 4, START = 20 };
    uint32_t *words = (uint32_t *)(memory + START);
    static uint32_t expected[WORDS];
    memset(expected, 0, sizeof expected);
    struct watch *watch = begin(START, MIB, (struct watch_options){0});
    for (uint32_t round = 1; round <= 40; round++) {
        uint64_t offset = 4 * (uint64_t)next_random(WORDS / 2);
        uint64_t size = 4 * (uint64_t)next_random(4000);
        for (int i = 0; i < 50; i++) {
            uint32_t index = next_random(WORDS / 2) * 2 + 1;
            words[index] = expected[index] = round;
        }
        assert_int_equal(collect(watch, offset, size).ambiguous, 0);
        watch_device_writes(watch, offset, size);
        for (uint64_t index = (offset / 4 + 1) / 2 * 2; index < (offset + size) / 4; index += 2)
            words[index] = round;
        watch_device_done(watch);
    }
    assert_int_equal(collect_all(watch).ambiguous, 0);
    assert_memory_equal(replayed, expected, MIB);
    watch_end(watch);
}

static void changes_under_a_running_command_are_ambiguous(void **state)
{
    (void)state;
    struct watch *watch = begin(0, MIB, (struct watch_options){0});
    watch_device_writes(watch, PAGE, 64);
    memory[PAGE] = memory[PAGE + 64] = 1;
    struct totals totals = collect_all(watch);
    assert_int_equal(totals.ambiguous, 4);
    assert_int_equal(totals.host, 4);

    watch_range_done(watch, PAGE, 32);
    memory[PAGE] = memory[PAGE + 32] = memory[PAGE + 36] = 2;
    totals = collect_all(watch);
    assert_int_equal(totals.ambiguous, 8);
    assert_int_equal(totals.host, 4);
    watch_end(watch);
}

static void leaves_earlier_results_out(void **state)
{
    (void)state;
    memset(memory, 9, MIB);
    struct watch *watch = begin(0, MIB, (struct watch_options){.has_results = true});
    memory[5 * PAGE] = memory[5 * PAGE + 8] = 1;
    struct totals totals = collect_all(watch);
    assert_int_equal(totals.host, 8);
    assert_int_equal(totals.ambiguous, 0);
    watch_end(watch);
}

static void results_of_any_size_are_told_from_the_hosts_writes(void **state)
{
    (void)state;
    struct watch *watch = begin(0, SPACE / 2, (struct watch_options){.has_results = true});
    for (size_t i = 0; i < MIB; i += 8)
        memory[i] = 1;
    struct totals totals = collect_all(watch);
    assert_int_equal(totals.host, MIB / 2);
    assert_int_equal(totals.ambiguous, 0);
    watch_end(watch);
}

static void records_an_unchanged_value_in_undefined_memory(void **state)
{
    (void)state;
    memset(replayed, 9, MIB);
    struct watch *watch = begin(0, MIB, (struct watch_options){.is_invalidated = true});
    *(volatile unsigned char *)(memory + 3 * PAGE) = 0;
    assert_int_equal(collect_all(watch).ambiguous, 0);
    assert_int_equal(replayed[3 * PAGE], 0);
    watch_end(watch);
}

static void leaves_results_out_of_partly_undefined_memory(void **state)
{
    (void)state;
    memset(memory, 9, 2 * PAGE);
    struct watch_options options = {.has_results = true};
    range_set_add(&options.unwritten, range_at(PAGE, PAGE));
    struct watch *watch = begin(0, 2 * PAGE, options);
    assert_int_equal(collect_all(watch).host, PAGE);
    assert_int_equal(replayed[PAGE - 1], 0);
    assert_int_equal(replayed[PAGE], 9);
    watch_end(watch);
}

static void overlapping_watches_each_see_a_write(void **state)
{
    (void)state;
    struct watch *first = begin(0, MIB, (struct watch_options){0});
    memory[MIB - PAGE] = 1;
    struct watch *second = begin(MIB / 2, MIB, (struct watch_options){0});
    assert_int_equal(collect_all(second).payloads, 0);
    assert_int_equal(collect_all(first).payloads, 1);
    memory[MIB - PAGE] = 2;
    assert_int_equal(collect_all(first).payloads, 1);
    assert_int_equal(collect_all(second).payloads, 1);
    watch_end(first);
    memory[MIB - PAGE] = 3;
    assert_int_equal(collect_all(second).payloads, 1);
    watch_end(second);
}

static void mapping_again_starts_clean(void **state)
{
    (void)state;
    for (unsigned char round = 1; round <= 12; round++) {
        unsigned char *base = memory + round % 3 * MIB / 2;
        if (round % 4 == 0) {
            int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
            assert_ptr_equal(mmap(base, MIB / 4, PROT_READ | PROT_WRITE, flags, -1, 0), base);
        }
        base[PAGE] = round;
        struct watch *watch = begin(base - memory, MIB, (struct watch_options){0});
        base[2 * PAGE] = base[MIB - PAGE] = round;
        assert_int_equal(collect_all(watch).payloads, 2);
        assert_int_equal(replayed[2 * PAGE], round);
        watch_end(watch);
    }
}

static const struct watch_options on_a_cpu = {.has_results = true, .device_is_cpu = true};

/* The device writes even words between the mappings, and the host then puts some of them back. */
static void tells_results_from_writes_in_each_mapping(void **state)
{
    (void)state;
    enum { WORDS = MIB / 4, START = 20 };
    uint32_t *words = (uint32_t *)(memory + START);
    for (uint32_t round = 1; round <= 40; round++) {
        uint32_t index = round % 4 ? next_random(WORDS / 2) * 2 : round % 8 / 4 * (WORDS - 2);
        uint32_t before = words[index];
        words[index] = words[index + 1] = round;
        if (round % 10 == 5) {
            int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
            assert_ptr_equal(mmap(memory, MIB, PROT_READ | PROT_WRITE, flags, -1, 0), memory);
            before = 1;
        }
        struct watch_options options = on_a_cpu;
        options.is_invalidated = round % 7 == 0;
        struct watch *watch = begin(START, MIB, options);
        words[index] = before;
        struct totals totals = collect_all(watch);
        assert_true(options.is_invalidated || (totals.host == 4 && totals.ambiguous == 0));
        assert_int_equal(((uint32_t *)replayed)[index], before);
        watch_end(watch);
    }
}

static void mapping_again_reads_no_clean_page(void **state)
{
    (void)state;
    require_dirty_pages();
    memset(memory, 9, MIB);
    watch_end(begin(0, MIB, on_a_cpu));
    watch_end(begin(2 * MIB, PAGE, (struct watch_options){0}));
    assert_int_equal(mprotect(memory + MIB / 2, PAGE, PROT_NONE), 0);
    struct watch *watch = begin(0, MIB, on_a_cpu);
    memory[PAGE] = 1;
    assert_int_equal(collect_all(watch).host, 4);
    watch_end(watch);
}

static void mapping_again_finds_a_gpus_results(void **state)
{
    (void)state;
    require_dirty_pages();
    watch_end(begin(0, MIB, (struct watch_options){.has_results = true}));
    /* A GPU dirties no page. */
    memory[PAGE] = 1;
    dirty_pages_track(range_at((uintptr_t)memory, MIB), range_at((uintptr_t)memory, MIB));
    struct watch *watch = begin(0, MIB, (struct watch_options){.has_results = true});
    memory[PAGE] = 0;
    assert_int_equal(collect_all(watch).host, 4);
    watch_end(watch);
}

static void skips_the_padding_of_rows(void **state)
{
    (void)state;
    struct region rows = {.row_size = 10, .rows = 3, .slices = 1, .row_pitch = 16};
    struct watch *watch = watch_begin(&(struct watch_options){++last_call, memory, .region = rows});
    memory[12] = 1;
    memory[2 * 16 + 9] = 2;
    assert_int_equal(collect_all(watch).host, 2);
    assert_int_equal(replayed[29], 2);
    watch_end(watch);
}

static void payloads_outlive_the_watch(void **state)
{
    (void)state;
    struct watch *watch = begin(0, PAGE, (struct watch_options){0});
    memory[8] = 5;
    attach_writes(watch, 0, PAGE);
    watch_end(watch);
    struct watch_options same_step = {last_call, memory + PAGE, .region = region_linear(PAGE)};
    watch_end(watch_begin(&same_step));
    replay_attached();
    assert_int_equal(replayed[8], 5);
}

static void scattered_writes_make_few_payloads(void **state)
{
    (void)state;
    struct watch *watch = begin(0, 8 * MIB, (struct watch_options){0});
    for (size_t i = 0; i < 8 * MIB; i += 32)
        memory[i] = 1;
    assert_in_range(collect_all(watch).payloads, 1, 40000);
    assert_memory_equal(replayed, memory, 8 * MIB);
    watch_end(watch);
}

static atomic_bool written;

static void *write_each_word_once(void *words)
{
    for (size_t i = 0; i < MIB; i++)
        ((volatile uint32_t *)words)[i * 1031 % MIB] = (uint32_t)i + 1;
    written = true;
    return NULL;
}

static void loses_no_racing_write(void **state)
{
    (void)state;
    pthread_t writer;
    struct watch *watch = begin(0, 4 * MIB, (struct watch_options){0});
    written = false;
    assert_int_equal(pthread_create(&writer, NULL, write_each_word_once, memory), 0);
    while (!written)
        collect(watch, next_random(4 * MIB), next_random(MIB));
    pthread_join(writer, NULL);
    collect_all(watch);
    assert_memory_equal(replayed, memory, 4 * MIB);
    watch_end(watch);
}

static void sees_a_system_call_write(void **state)
{
    (void)state;
    int ends[2];
    struct watch *watch = begin(0, MIB, (struct watch_options){0});
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "data", 4), 4);
    assert_int_equal(read(ends[0], memory + 9 * PAGE, 4), 4);
    collect_all(watch);
    assert_memory_equal(replayed + 9 * PAGE, "data", 4);
    close(ends[0]);
    close(ends[1]);
    watch_end(watch);
}

static void child_leaves_the_parents_watch_alone(void **state)
{
    (void)state;
    struct watch *watch = begin(0, MIB, (struct watch_options){0});
    memory[PAGE] = 1;
    pid_t child = fork();
    if (child == 0) {
        watch_forget_all();
        struct watch *own = begin(0, MIB, (struct watch_options){0});
        memory[2 * PAGE] = 2;
        _exit(collect_all(own).payloads != 1 || replayed[2 * PAGE] != 2);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    collect_all(watch);
    assert_int_equal(replayed[PAGE], 1);
    watch_end(watch);
}

static void survives_closed_descriptors(void **state)
{
    (void)state;
    require_dirty_pages();
    struct watch *watch = begin(0, MIB, (struct watch_options){0});
    memory[PAGE] = 1;
    int closed = 0;
    for (int descriptor = 800; descriptor < 1024; descriptor++) {
        int flags = fcntl(descriptor, F_GETFD);
        assert_true(flags == -1 || flags == FD_CLOEXEC);
        closed += close(descriptor) == 0;
    }
    assert_true(closed >= 2);
    collect_all(watch);
    memory[2 * PAGE] = 2;
    assert_int_equal(collect_all(watch).host, 4);
    assert_memory_equal(replayed, memory, MIB);
    watch_end(watch);
    tracker_forget_all();
}

static void large_watch_copies_little(void **state)
{
    (void)state;
    require_dirty_pages();
    struct watch *watch = begin(0, SPACE, (struct watch_options){0});
    size_t copied = 0;
    for (size_t offset = 0; offset < SPACE; offset += 2 * PAGE)
        memory[offset] = 1;
    attach_writes(watch, 0, SPACE);
    ARRAY_FOREACH (payload, &attached)
        copied += payload->data == memory + payload->offset ? 0 : payload->size;
    assert_int_equal(replay_attached().host, SPACE / 2);
    assert_in_range(copied, 0, 8 * MIB);
    watch_end(watch);
}

static void sees_writes_that_bypass_the_page_tables(void **state)
{
    (void)state;
    const int kinds[] = {MAP_SHARED, MAP_PRIVATE};
    for (size_t i = 0; i < LENGTH_OF(kinds); i++) {
        int file = memfd_create("watched", MFD_CLOEXEC);
        assert_int_equal(ftruncate(file, MIB), 0);
        assert_ptr_equal(mmap(memory, MIB, PROT_READ | PROT_WRITE, kinds[i] | MAP_FIXED, file, 0),
                         memory);
        struct watch *watch = begin(0, MIB, (struct watch_options){0});
        assert_int_equal(pwrite(file, "data", 4, 5 * PAGE), 4);
        assert_int_equal(collect_all(watch).host, 4);
        watch_end(watch);
        close(file);
    }
}

static void sees_a_write_to_pinned_pages(void **state)
{
    (void)state;
    require_dirty_pages();
    struct io_uring_params parameters = {0};
    struct iovec pinned = {memory + PAGE, PAGE};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &parameters);
    if (ring < 0)
        skip();
    struct watch *watch = begin(0, MIB, (struct watch_options){0});
    bool is_pinned = syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &pinned, 1) == 0;
    collect_all(watch);
    /* A write that the kernel does not report, as the ring's would be. */
    memory[PAGE] = 1;
    dirty_pages_track(range_at((uintptr_t)memory, MIB), range_at((uintptr_t)memory, MIB));
    uint64_t found = collect_all(watch).host;
    dirty_pages_untrack(range_at((uintptr_t)memory, MIB));
    watch_end(watch);
    syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0);
    close(ring);
    if (!is_pinned)
        skip();
    assert_int_equal(found, 4);
}

enum { FILE_SIZE = 32 << 20 };

/* Of a file of sevens. */
static int open_directly(void)
{
    int file = open(".", O_TMPFILE | O_RDWR | O_DIRECT, 0600);
    memset(replayed, 7, FILE_SIZE);
    if (file < 0 || write(file, replayed, FILE_SIZE) != FILE_SIZE) {
        close(file);
        skip();
    }
    memset(replayed, 0, FILE_SIZE);
    return file;
}

static void *read_whole_file(void *file)
{
    written = pread(*(int *)file, memory, FILE_SIZE, 0) != 0;
    return NULL;
}

static void sees_another_threads_direct_read(void **state)
{
    (void)state;
    struct watch *watch = begin(0, FILE_SIZE, (struct watch_options){0});
    int file = open_directly();
    pthread_t reader;
    written = false;
    assert_int_equal(pthread_create(&reader, NULL, read_whole_file, &file), 0);
    while (!written)
        collect_all(watch);
    pthread_join(reader, NULL);
    close(file);
    collect_all(watch);
    watch_end(watch);
    assert_true(memory[FILE_SIZE - 1] == 7 && memcmp(replayed, memory, FILE_SIZE) == 0);
}

static void sees_a_direct_read_that_outlives_its_descriptor(void **state)
{
    (void)state;
    struct watch *watch = begin(0, FILE_SIZE, (struct watch_options){0});
    int file = open_directly();
    aio_context_t context = 0;
    struct iocb request = {
        .aio_fildes = file, .aio_buf = (uintptr_t)memory, .aio_nbytes = FILE_SIZE};
    bool is_running = syscall(SYS_io_setup, 1, &context) == 0 &&
                      syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1;
    close(file);
    collect_all(watch);
    /* This waits for the read. */
    syscall(SYS_io_destroy, context);
    collect_all(watch);
    watch_end(watch);
    direct_io_forget();
    if (!is_running)
        skip();
    assert_true(memory[FILE_SIZE - 1] == 7 && memcmp(replayed, memory, FILE_SIZE) == 0);
}

static void finds_a_direct_descriptor_at_any_number(void **state)
{
    (void)state;
    require_dirty_pages();
    int file = open_directly();
    assert_true(direct_io_may_be_running(0));
    assert_int_equal(fcntl(file, F_SETFL, 0), 0);
    assert_false(direct_io_may_be_running(0));
    int moved = fcntl(file, F_DUPFD, 500);
    assert_int_equal(close(file) | fcntl(moved, F_SETFL, O_DIRECT), 0);
    assert_true(direct_io_may_be_running(0));
    close(moved);
    assert_false(direct_io_may_be_running(0));
}

static size_t vmas_in_space(void)
{
    size_t count = 0;
    for (uint64_t at = (uintptr_t)memory; at < (uintptr_t)memory + SPACE; count++)
        at = vma_find(at).pages.end;
    return count;
}

static void adds_a_bounded_number_of_vmas(void **state)
{
    (void)state;
    require_dirty_pages();
    enum { SIZE = 256 << 10, STRIDE = SIZE + PAGE, COUNT = SPACE / STRIDE };
    static struct watch *watches[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        watches[i] = begin(i * STRIDE, SIZE, (struct watch_options){0});
        memory[i * STRIDE] = 1;
    }
    assert_in_range(vmas_in_space(), MAX_TRACKERS, 2 * MAX_TRACKERS + 1);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(collect_all(watches[i]).payloads, 1);
        watch_end(watches[i]);
    }
}

static void leaves_nothing_registered(void **state)
{
    (void)state;
    require_dirty_pages();
    memory[0] = 1;
    watch_end(begin(MIB, MIB, (struct watch_options){0}));
    assert_int_equal(vmas_in_space(), 3);
    watch_end_storage(STORAGE);
    assert_int_equal(vmas_in_space(), 1);
}

static void tracks_a_busy_host_pointer_without_splitting_its_vma(void **state)
{
    (void)state;
    require_dirty_pages();
    settings.watch = WATCH_TRACK;
    const size_t size = 8 * MIB;
    uintptr_t middle = (uintptr_t)memory + size / 2;
    /* Apart from its neighbours, and with room to grow. */
    assert_int_equal(
        mprotect(memory, PAGE, PROT_NONE) | mprotect(memory + 2 * size, 2 * size, PROT_NONE), 0);
    memset(memory + PAGE, 1, size);
    memcpy(replayed, memory + PAGE + 20, size);
    struct watch *watch =
        begin(PAGE + 20, size, (struct watch_options){.kind = WATCHED_HOST_POINTER});
    for (size_t round = 0; round < 40; round++) {
        assert_false(round < 8 && page_is_write_protected(middle));
        memory[PAGE + 20 + round * 3 * PAGE] = 2;
        assert_in_range(collect_all(watch).host, 1, PAGE);
    }
    assert_true(page_is_write_protected(middle));
    assert_int_equal(munmap(memory + 2 * size, size + PAGE), 0);
    assert_ptr_equal(mremap(memory + PAGE, 2 * size - PAGE, 3 * size, 0), memory + PAGE);
    assert_int_equal(madvise(memory + MIB, 6 * MIB, MADV_DONTNEED), 0);
    collect_all(watch);
    assert_memory_equal(replayed, memory + PAGE + 20, size);
    watch_end(watch);
    assert_false(page_is_write_protected(middle));
    assert_int_equal(vma_find(middle).pages.end, (uintptr_t)memory + PAGE + 3 * size);
    settings.watch = WATCH_AUTO;
}

static void skips_a_hole_in_a_host_pointer(void **state)
{
    (void)state;
    struct watch *watch = begin(0, MIB, (struct watch_options){.kind = WATCHED_HOST_POINTER});
    assert_int_equal(mprotect(memory + MIB / 2, PAGE, PROT_NONE), 0);
    memory[0] = 1;
    assert_int_equal(collect(watch, 0, PAGE).payloads, 1);
    assert_int_equal(gaps, 0);
    collect_all(watch);
    assert_int_not_equal(gaps, 0);
    watch_end(watch);
}

/* No two calls give the same bytes, and none is zero. */
static void scribble(size_t start, size_t size)
{
    for (size_t i = start; i < start + size; i++)
        memory[i] = 1 + next_random(UINT8_MAX);
}

static void withholds_stale_bytes(void **state)
{
    (void)state;
    const size_t sizes[] = {100, 60000, MIB};
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        scribble(128, sizes[i]);
        struct watch *watch = begin_new(128, sizes[i]);
        for (int map = 0; map < 3; map++) {
            memset(memory + 128, map, 16);
            assert_int_equal(collect_all(watch).host, 16);
            watch_end(watch);
            watch = begin(128, sizes[i], (struct watch_options){.is_invalidated = map == 0});
        }
        watch_end(watch);
        watch_end_storage(STORAGE);
    }
    assert_int_not_equal(gaps, 0);
}

/* Zeros, a constant, and what an earlier buffer at this address has put in the trace. */
static void records_stale_bytes_that_tell_nothing(void **state)
{
    (void)state;
    memset(memory + 1000, 7, 1000);
    for (int buffer = 0; buffer < 2; buffer++) {
        struct watch *watch = begin_new(0, 3000);
        if (buffer == 0)
            scribble(2000, 1000);
        assert_int_equal(collect_all(watch).host, 3000);
        watch_end(watch);
        watch_end_storage(STORAGE);
    }
    assert_int_equal(gaps, 0);
}

static void knows_data_that_is_written_over_itself(void **state)
{
    (void)state;
    require_dirty_pages();
    scribble(128, 3 * PAGE);
    struct watch *watch = begin_new(128, 3 * PAGE);
    for (volatile unsigned char *byte = memory + 128; byte < memory + 128 + 3 * PAGE; byte++)
        *byte = *byte;
    assert_int_equal(collect_all(watch).host, 3 * PAGE);
    assert_int_equal(gaps, 0);
    watch_end(watch);
}

/* As for fine-grained SVM, of which a kernel writes only the start. */
static void reads_back_no_freed_constant_from_a_clean_page(void **state)
{
    (void)state;
    require_dirty_pages();
    for (size_t at = 0; at < 8 * PAGE; at += 8)
        memcpy(memory + at, &(uint64_t){0x5ec2e75e12345678}, 8);
    struct watch *watch = begin_new(0, 8 * PAGE);
    watch_device_writes(watch, 0, 8 * PAGE);
    scribble(0, PAGE);
    watch_device_done(watch);
    struct frame frame = {0};
    frame_attach(&frame, (struct payload){PAYLOAD_READBACK, .size = 8 * PAGE, .data = memory});
    watch_omit_stale(watch, &frame, 0);
    assert_int_equal(frame.call.payload_count, 1);
    assert_int_equal(frame.call.payloads[0].size, PAGE);
    free(frame.call.payloads);
    /* The host may still write that very constant. */
    for (volatile unsigned char *byte = memory + PAGE; byte < memory + 2 * PAGE; byte++)
        *byte = *byte;
    collect_all(watch);
    assert_memory_equal(replayed + PAGE, memory + PAGE, PAGE);
    watch_end(watch);
}

static void the_listing_agrees_with_the_query(void **state)
{
    (void)state;
    const int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED;
    for (size_t at = PAGE; at < 400 * PAGE; at += 2 * PAGE)
        assert_ptr_equal(mmap(memory + at, PAGE, PROT_READ, flags, -1, 0), memory + at);
    for (size_t page = 1; page < 400; page += 33) {
        uintptr_t address = (uintptr_t)memory + page * PAGE;
        const struct vma found[] = {vma_find(address), vma_find_in_listing(address)};
        for (size_t i = 0; i < LENGTH_OF(found); i++) {
            assert_true(found[i].pages.start == address && found[i].pages.end == address + PAGE);
            assert_int_equal(found[i].is_private_anonymous, page % 2 == 0);
        }
    }
}

static void the_cost_is_told_once_it_is_most_of_the_time(void **state)
{
    (void)state;
    const uint64_t second = 1000000000;
    cost_add(0, second / 2);
    cost_add(8 * second, 10 * second);
    assert_int_equal(messages, 0);
    cost_add(10 * second, 20 * second);
    cost_add(20 * second, 30 * second);
    assert_int_equal(messages, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest both[] = {
        TEST(reports_nothing_for_neighbours),
        TEST(keeps_writes_outside_the_asked_range),
        TEST(write_does_not_spill_into_a_range_in_use),
        TEST(never_takes_results_for_host_writes),
        TEST(changes_under_a_running_command_are_ambiguous),
        TEST(leaves_earlier_results_out),
        TEST(records_an_unchanged_value_in_undefined_memory),
        TEST(leaves_results_out_of_partly_undefined_memory),
        TEST(overlapping_watches_each_see_a_write),
        TEST(mapping_again_starts_clean),
        TEST(tells_results_from_writes_in_each_mapping),
        TEST(skips_the_padding_of_rows),
        TEST(payloads_outlive_the_watch),
        TEST(scattered_writes_make_few_payloads),
        TEST(loses_no_racing_write),
        TEST(sees_a_system_call_write),
        TEST(child_leaves_the_parents_watch_alone),
        TEST(results_of_any_size_are_told_from_the_hosts_writes),
        TEST(sees_writes_that_bypass_the_page_tables),
        TEST(withholds_stale_bytes),
        TEST(records_stale_bytes_that_tell_nothing),
        TEST(skips_a_hole_in_a_host_pointer),
    };
    const struct CMUnitTest tracking_only[] = {
        TEST(knows_data_that_is_written_over_itself),
        TEST(reads_back_no_freed_constant_from_a_clean_page),
        TEST(mapping_again_reads_no_clean_page),
        TEST(mapping_again_finds_a_gpus_results),
        TEST(adds_a_bounded_number_of_vmas),
        TEST(leaves_nothing_registered),
        TEST(tracks_a_busy_host_pointer_without_splitting_its_vma),
        TEST(sees_a_write_to_pinned_pages),
        TEST(sees_another_threads_direct_read),
        TEST(sees_a_direct_read_that_outlives_its_descriptor),
        TEST(finds_a_direct_descriptor_at_any_number),
        TEST(survives_closed_descriptors),
        TEST(large_watch_copies_little),
    };
    const struct CMUnitTest others[] = {
        TEST(the_listing_agrees_with_the_query),
        TEST(the_cost_is_told_once_it_is_most_of_the_time),
    };
    int failures = cmocka_run_group_tests(others, NULL, NULL);
    failures += cmocka_run_group_tests(both, NULL, NULL);
    failures += cmocka_run_group_tests(tracking_only, NULL, NULL);
    settings.watch = WATCH_COMPARE;
    return failures + cmocka_run_group_tests(both, NULL, NULL);
}
