/* The replay's stand-in for the program's address space. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "replay/cl/replay.h"

/* A mirror reaches this far to both sides of the range that it was made for, so that neighbours
 * fall into it too. Only the pages that are touched cost anything. */
#define MIRROR_REACH (UINT64_C(4) << 30)
#define MIRROR_ALIGNMENT (UINT64_C(1) << 20)

static bool holds(uint64_t start, uint64_t length, uint64_t address, uint64_t size)
{
    return address >= start && size <= length && address - start <= length - size;
}

static void *find_svm(const struct cl_replay *cl, uint64_t address, uint64_t size)
{
    const struct cl_memory *svm = cl_model_svm(cl->model, address);
    unsigned char *base = svm ? map_get(&cl->svm, svm->object.created.number) : NULL;
    if (!base || !holds(svm->host_address, svm->size, address, size))
        return NULL;
    return base + (address - svm->host_address);
}

void *cl_svm_pointer(struct cl_replay *cl, uint64_t address, uint64_t size)
{
    void *pointer = find_svm(cl, address, size);
    if (!pointer)
        replay_fail(cl->replay,
                    "it uses memory that clSVMAlloc did not give, and system SVM cannot "
                    "be recorded");
    return pointer;
}

static void *find_area(const struct cl_area *areas, size_t count, uint64_t address, uint64_t size)
{
    for (size_t i = 0; i < count; i++) {
        if (holds(areas[i].address, areas[i].size, address, size))
            return areas[i].base + (address - areas[i].address);
    }
    return NULL;
}

static void *add_mirror(struct cl_replay *cl, uint64_t address, uint64_t size, uint64_t reach)
{
    struct cl_area mirror = {.address =
                                 address > reach ? (address - reach) & -MIRROR_ALIGNMENT : 0};
    if (__builtin_add_overflow(address - mirror.address + reach, size, &mirror.size))
        return NULL;
    mirror.base = mmap(NULL, mirror.size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mirror.base == MAP_FAILED)
        return NULL;
    madvise(mirror.base, mirror.size, MADV_DONTDUMP);
    ARRAY_PUSH(&cl->mirrors, mirror);
    return mirror.base + (address - mirror.address);
}

void *cl_host_pointer(struct cl_replay *cl, uint64_t address, uint64_t size)
{
    void *pointer = find_svm(cl, address, size);
    if (!pointer)
        pointer = find_area(cl->mappings.items, cl->mappings.count, address, size);
    if (!pointer)
        pointer = find_area(cl->mirrors.items, cl->mirrors.count, address, size);
    if (!pointer)
        pointer = add_mirror(cl, address, size, MIRROR_REACH);
    if (!pointer)
        pointer = add_mirror(cl, address, size, MIRROR_ALIGNMENT);
    if (!pointer)
        replay_fail(cl->replay, "it needs %" PRIu64 " bytes of host memory, more than there is",
                    size);
    return pointer;
}

static const struct {
    cl_channel_type channel;
    enum type type;
    uint64_t ignored_bits;
} channel_types[] = {
    {CL_SNORM_INT8, TYPE_I8, 0},
    {CL_SNORM_INT16, TYPE_I16, 0},
    {CL_UNORM_INT8, TYPE_U8, 0},
    {CL_UNORM_INT16, TYPE_U16, 0},
    {CL_UNORM_SHORT_565, TYPE_U16, 0},
    {CL_UNORM_SHORT_555, TYPE_U16, 0x8000},
    {CL_UNORM_INT_101010, TYPE_U32, 0xc0000000},
    {CL_UNORM_INT_101010_2, TYPE_U32, 0},
    {CL_SIGNED_INT8, TYPE_I8, 0},
    {CL_SIGNED_INT16, TYPE_I16, 0},
    {CL_SIGNED_INT32, TYPE_I32, 0},
    {CL_UNSIGNED_INT8, TYPE_U8, 0},
    {CL_UNSIGNED_INT16, TYPE_U16, 0},
    {CL_UNSIGNED_INT32, TYPE_U32, 0},
    {CL_HALF_FLOAT, TYPE_U16, 0},
    {CL_FLOAT, TYPE_F32, 0},
};

/* Storing a vector of three leaves anything in the fourth place. */
static void leave_out_padding(struct window *window)
{
    uint64_t size = type_size(window->type);
    uint64_t stride = 4 * size;
    for (uint64_t at = 3 * size - window->object_offset % stride; at < window->region.row_size;
         at += stride)
        ARRAY_PUSH(&window->undefined, (struct window_span){at, size});
}

static void describe_object(const struct cl_replay *cl, const struct call *call,
                            const struct cl_memory *memory, struct window *window)
{
    const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_mem, memory->object.handle);
    struct cl_parameter use =
        handle && memory->kind != CL_KIND_SVM ? handle->use : (struct cl_parameter){0};
    uint64_t size = region_size(&window->region);
    bool is_part = call_has(call, ARG_region) && size != memory->size;
    (void)snprintf(window->object, sizeof window->object,
                   *use.name ? "%s%s %" PRIu64 " \"%s\"" : "%s%s %" PRIu64 "%s",
                   is_part ? "a rectangle of " : "", cl_object_noun(&memory->object),
                   memory->object.number, use.name);
    uint64_t svm_address = call_arg_or(call, ARG_svm_ptr, call_arg(call, ARG_src_ptr));
    window->object_offset =
        svm_address ? svm_address - memory->host_address : call_arg(call, ARG_offset);
    if ((window->object_offset | window->region.row_size) % type_size(use.type) == 0)
        window->type = use.type;
    if (window->type && use.is_triple && !call_has(call, ARG_region))
        leave_out_padding(window);
    for (size_t i = 0; memory->kind == CL_KIND_IMAGE && i < LENGTH_OF(channel_types); i++) {
        if (channel_types[i].channel == memory->image.channel_type) {
            window->type = channel_types[i].type;
            window->ignored_bits = channel_types[i].ignored_bits;
        }
    }
}

struct window *cl_open_window(struct cl_replay *cl, const struct call *call,
                              const struct cl_memory *memory, void *base, struct region region)
{
    struct window *window = replay_open_window(cl->replay, call->number);
    window->base = base;
    window->region = region;
    /* Copies and kernels carry the fill from one object to another. */
    window->filled = cl->has_filled;
    if (memory)
        describe_object(cl, call, memory, window);
    else
        strcpy(window->object, "host memory");
    return window;
}
