/* `random_memory walk SEED STEPS` gives buffers every kind of memory, and writes, discards and
 * remaps it at random. It prints what kernels find there, and what its system calls return. */
#include "tests/programs/cl/scenario.h"
#include "tests/programs/random_writes.h"

enum { SLOTS = 4, TAIL = 64 * PAGE, SLOT_SPAN = 64 << 20, STEPS_BEFORE_TRACKING = 8 };

enum kind { PRIVATE, SHARED, SHARED_FILE, PRIVATE_FILE, HEAP, DRIVERS, KIND_COUNT };

static struct slot {
    enum kind kind;
    cl_mem buffer;
    size_t size;
    unsigned char *memory; /* the host pointer, if it has one */
    unsigned char *pool;   /* the mapping around that */
    size_t pool_size;
    int file;
    bool was_tracked_and_replaced; /* its VMAs may not have merged, as docs/host-memory.md says */
    bool is_busy;
    size_t steps;
} slots[SLOTS];

static const char source[] =
    "kernel void digest(global const uint *data, uint count, global uint *sums)\n"
    "{\n"
    "    uint sum = 0;\n"
    "    for (uint i = 0; i < count; i++)\n"
    "        sum = sum * 31 + data[get_global_id(0) * count + i];\n"
    "    sums[get_global_id(0)] = sum;\n"
    "}\n"
    "kernel void stir(global uint *data, uint first)\n"
    "{\n"
    "    data[first + get_global_id(0)] += get_global_id(0);\n"
    "}\n";

enum { UNIT = GROUP * sizeof(cl_uint) };

static cl_kernel digest, stir;
static cl_mem sums;

static bool has_pool(const struct slot *slot)
{
    return slot->kind < HEAP;
}

/* Far from all else, so that growing in place always has room. */
static void map_pool(struct slot *slot)
{
    static const int flags[] = {MAP_PRIVATE | MAP_ANONYMOUS, MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED,
                                MAP_PRIVATE};
    size_t lead = random_below(100) * 128;
    slot->pool_size = (lead + slot->size + PAGE - 1) / PAGE * PAGE + TAIL;
    slot->file = slot->kind >= SHARED_FILE ? memfd_create("pool", MFD_CLOEXEC) : -1;
    insist(slot->file < 0 || ftruncate(slot->file, SLOT_SPAN) == 0, "ftruncate");
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    void *place = (void *)((UINT64_C(0x2) << 44) + (slot - slots) * SLOT_SPAN);
    slot->pool =
        mmap(place, slot->pool_size, PROT_READ | PROT_WRITE, flags[slot->kind], slot->file, 0);
    insist(slot->pool == place, "mmap");
    slot->memory = slot->pool + lead;
}

static void map_and_write(struct slot *slot, size_t offset, size_t size, cl_map_flags flags);

static void create(struct slot *slot)
{
    *slot = (struct slot){.kind = random_below(KIND_COUNT + 2) % KIND_COUNT};
    slot->size = UNIT * (random_below(3) ? LARGEST / UNIT - random_below(4000) : random_size(256));
    if (has_pool(slot))
        map_pool(slot);
    else if (slot->kind == HEAP)
        slot->memory = memset(aligned_alloc(UNIT, slot->size), 1, slot->size);
    cl_int status;
    slot->buffer = clCreateBuffer(env.context, slot->memory ? CL_MEM_USE_HOST_PTR : 0, slot->size,
                                  slot->memory, &status);
    CHECK(status);
    if (!slot->memory)
        map_and_write(slot, 0, slot->size, CL_MAP_WRITE_INVALIDATE_REGION);
}

static void resize_pool(struct slot *slot, int flags)
{
    if (!has_pool(slot) || slot->was_tracked_and_replaced)
        return;
    void *grown = mremap(slot->pool, slot->pool_size, slot->pool_size + TAIL, flags);
    printf("mremap %d\n", grown == slot->pool);
    slot->pool_size += grown == slot->pool ? TAIL : 0;
    if (random_below(2))
        printf("munmap %d\n", munmap(slot->pool + (slot->pool_size -= TAIL / 2), TAIL / 2));
}

static void release(struct slot *slot)
{
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(slot->buffer));
    resize_pool(slot, MREMAP_MAYMOVE);
    if (has_pool(slot)) {
        insist(munmap(slot->pool, slot->pool_size) == 0, "munmap");
        close(slot->file);
    } else {
        free(slot->memory);
    }
}

static void write_through_alias(const struct slot *slot, struct write write)
{
    unsigned char *alias = mmap(NULL, slot->pool_size, PROT_WRITE, MAP_SHARED, slot->file, 0);
    insist(alias != MAP_FAILED, "mmap");
    write.target = alias + (write.target - slot->pool);
    store(&write);
    munmap(alias, slot->pool_size);
}

static void write_to(struct slot *slot, unsigned char *memory, size_t size)
{
    struct write write = random_write(memory, size);
    bool is_in_pool = has_pool(slot) && (size_t)(memory - slot->pool) < slot->pool_size;
    size_t way = is_in_pool ? random_below(9) : SIZE_MAX;
    size_t skip = is_in_pool ? -(uintptr_t)write.target % PAGE : 0;
    size_t pages = write.size > skip ? (write.size - skip) / PAGE * PAGE : 0;
    if (way == 0) {
        store_in_child(write);
    } else if (way == 1 && slot->file >= 0) {
        insist(pwrite(slot->file, write.bytes, write.size, write.target - slot->pool) > 0,
               "pwrite");
    } else if (way == 2 && slot->file >= 0) {
        write_through_alias(slot, write);
    } else if (way == 3) {
        printf("madvise %d\n", madvise(write.target + skip, pages, MADV_DONTNEED));
    } else if (way == 4 && slot->kind == PRIVATE && pages) {
        insist(mmap(write.target + skip, pages, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED,
               "mmap");
        slot->was_tracked_and_replaced |= slot->is_busy || slot->steps > STEPS_BEFORE_TRACKING;
    } else {
        write_somehow(write);
    }
}

static void map_and_write(struct slot *slot, size_t offset, size_t size, cl_map_flags flags)
{
    cl_int status;
    bool blocks = random_below(2);
    unsigned char *mapping = clEnqueueMapBuffer(queue, slot->buffer, blocks, flags, offset, size, 0,
                                                NULL, NULL, &status);
    CHECK(status);
    if (!blocks)
        CHECK(clFinish(queue));
    if (flags == CL_MAP_WRITE_INVALIDATE_REGION)
        write_somehow((struct write){memset(mapping, 0, size), random_bytes(size), size});
    for (size_t count = random_below(4); count > 0; count--)
        write_to(slot, mapping, size);
    if (random_below(4) == 0)
        resize_pool(slot, 0);
    CHECK(clEnqueueUnmapMemObject(queue, slot->buffer, mapping, 0, NULL, NULL));
}

static void launch_digest(const struct slot *slot, size_t size)
{
    set_mem(digest, 0, slot->buffer);
    set_uint(digest, 1, size / UNIT);
    set_mem(digest, 2, sums);
    launch(queue, digest, GROUP, NULL, NULL);
}

static void print_digest(const struct slot *slot)
{
    cl_uint found[GROUP];
    cl_uint sum = 0;
    launch_digest(slot, slot->size);
    CHECK(clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, sizeof found, found, 0, NULL, NULL));
    for (size_t i = 0; i < GROUP; i++)
        sum = sum * 31 + found[i];
    printf("kind %d, %zu bytes: %08x\n", slot->kind, slot->size, sum);
}

/* Enough commands that the recorder asks the kernel to track the memory. */
static void keep_busy(struct slot *slot)
{
    if (slot->is_busy || slot->size < LARGEST / 2 || slot->kind == DRIVERS)
        return;
    slot->is_busy = true;
    for (size_t used = 0; used < 160 << 20; used += slot->size) {
        launch_digest(slot, UNIT);
        CHECK(clFinish(queue));
    }
}

static void step(struct slot *slot)
{
    static const cl_map_flags flags[] = {CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE,
                                         CL_MAP_WRITE_INVALIDATE_REGION};
    size_t size = random_below(2) ? slot->size : random_size(slot->size);
    size_t offset = random_below(slot->size - size + 1);
    slot->steps++;
    switch (random_below(12)) {
    case 0:
        release(slot);
        create(slot);
        break;
    case 1:
        keep_busy(slot);
        break;
    case 2:
    case 3:
        set_mem(stir, 0, slot->buffer);
        set_uint(stir, 1, random_below((slot->size - UNIT) / sizeof(cl_uint) + 1));
        launch(queue, stir, GROUP, NULL, NULL);
        break;
    case 4:
    case 5:
    case 6:
        /* Without a map, which works on a CPU and must replay as it ran. */
        CHECK(clFinish(queue));
        if (slot->memory)
            write_to(slot, slot->memory, slot->size);
        break;
    default:
        map_and_write(slot, offset, size, flags[random_below(3)]);
    }
    print_digest(slot);
}

static void walk(void)
{
    random_state = strtoull(arguments[0], NULL, 10);
    digest = make_kernel(source, "digest", NULL);
    stir = make_kernel(source, "stir", NULL);
    sums = make_buffer(0, UNIT, NULL);
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        create(slot);
    for (size_t count = strtoul(arguments[1], NULL, 10); count > 0; count--)
        step(&slots[random_below(SLOTS)]);
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        release(slot);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_BROKEN;
    return run_scenario(argc, argv, (const struct scenario[]){SCENARIO(walk), {0}});
}
