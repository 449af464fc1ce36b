/* Watches the memory that the host and the driver share: mappings, host pointers, SVM and USM. */
#include <sys/queue.h>

#include "model/access.h"
#include "model/cl/pending.h"
#include "model/gaps.h"
#include "shim/cl/hooks.h"
#include "shim/cl/idle.h"
#include "shim/memory/deep/trap.h"
#include "shim/memory/watch.h"

/* Storage that lives in host memory. Outside a mapping only direct memory may be touched, but a
 * program that touches the rest anyway must replay as it ran. */
struct block {
    struct watch *watch;
    struct watch_options options;
    uint64_t handle;
    bool is_svm, is_direct;
    struct range busy; /* what the driver may be writing */
    struct idle_wait wait;
};

struct mapping {
    struct watch *watch; /* from the map's completion to the unmap, if it is for writing */
    struct watch_options options;
    uint64_t root; /* the call that made the storage */
    bool needs_watch;
    LIST_ENTRY(mapping) of_root;
};

LIST_HEAD(mapping_list, mapping);

/* All are by the number of the call that made the block, mapping or storage. */
static struct map blocks;
static struct map mappings;
static struct map mapped_roots; /* struct mapping_list, which is never empty */

static uint64_t root_call(const struct cl_memory *memory)
{
    return memory->root->object.created.number;
}

/* A driver may protect the pages of shared USM, to migrate them when the host touches them. */
static void mark_protected(void)
{
    recorder_gap("an allocation that the host shares",
                 "could not be read, so the host's writes to it and its results are missing");
}

static void begin_block(const struct call *call, const struct cl_model *model)
{
    bool is_svm = cl_call_allocates(call);
    const struct cl_memory *memory = (is_svm ? cl_model_svm : cl_model_memory)(model, call->result);
    if (!memory || memory->parent || !memory->host_address ||
        (!is_svm && cl_model_svm(model, memory->host_address)))
        return;
    struct watch_options options = {
        .origin = call->number,
        .base = word_to_pointer(memory->host_address),
        .region = region_linear(memory->size),
        .kind = is_svm ? WATCHED_COARSE_SVM : WATCHED_HOST_POINTER,
        .storage = CL_IDENTITY | call->number,
        .has_results = true,
    };
    if (!is_svm && !cl_model_host_region(model, call, &options.region))
        return;
    if (!memory_is_readable(options.base, region_extent(&options.region))) {
        if (cl_memory_is_direct(memory))
            mark_protected();
        return;
    }
    struct block *block = memory_zeroed(sizeof *block);
    block->is_svm = is_svm;
    block->is_direct = cl_memory_is_direct(memory);
    block->handle = call->result;
    block->options = options;
    if (block->is_direct) {
        options.kind = WATCHED_MAPPING;
        options.is_newly_allocated = true;
        range_set_add(&options.unwritten, range_at(0, memory->size));
    }
    block->watch = watch_begin(&options);
    range_set_free(&options.unwritten);
    map_put(&blocks, call->number, block);
}

/* A program may free a host pointer before it releases the object, and usually does not crash. */
static bool is_still_there(const struct watch_options *options)
{
    return memory_is_still_readable(options->base, region_extent(&options->region));
}

static bool is_mapped(const struct block *block)
{
    return map_get(&mapped_roots, block->options.origin) != NULL;
}

static bool is_busy(const struct block *block)
{
    return !range_is_empty(block->busy);
}

static void end_mapping(uint64_t call)
{
    struct mapping *mapping = map_remove(&mappings, call);
    if (!mapping)
        return;
    LIST_REMOVE(mapping, of_root);
    if (LIST_EMPTY((struct mapping_list *)map_get(&mapped_roots, mapping->root)))
        free(map_remove(&mapped_roots, mapping->root));
    struct block *block = map_get(&blocks, mapping->root);
    if (block && is_busy(block))
        idle_wait_begin(&block->wait);
    cl_transfer_abandon(call);
    watch_end(mapping->watch);
    range_set_free(&mapping->options.unwritten);
    free(mapping);
}

static void end_block(uint64_t root)
{
    struct block *block = map_remove(&blocks, root);
    if (!block)
        return;
    idle_wait_cancel(&block->wait);
    trap_remove(root, 0, UINT64_MAX);
    watch_end(block->watch);
    free(block);
}

static void end_storage(uint64_t root)
{
    for (const struct mapping_list *list; (list = map_get(&mapped_roots, root));)
        end_mapping(LIST_FIRST(list)->options.origin);
    end_block(root);
    watch_end_storage(CL_IDENTITY | root);
}

/* The model would say so only afterwards, when the memory may be gone. */
static void end_if_last_release(const struct cl_memory *memory)
{
    while (memory && memory->object.references + memory->object.holds == 1) {
        if (!memory->parent)
            end_storage(root_call(memory));
        memory = memory->parent;
    }
}

static void end_svm(const struct cl_model *model, uint64_t address)
{
    const struct cl_memory *memory = cl_model_svm(model, address);
    if (!memory || memory->host_address != address)
        return;
    cl_transfers_end_within(word_to_pointer(address), memory->size);
    end_storage(root_call(memory));
}

static void mark_busy(struct block *block, uint64_t offset, uint64_t size)
{
    if (!size)
        return;
    struct range range = range_at(offset, size);
    block->busy = is_busy(block) ? range_hull(block->busy, range) : range;
    idle_wait_begin(&block->wait);
    watch_device_writes(block->watch, offset, size);
}

static bool transfers_own_memory(const struct call *call, const struct block *block)
{
    return call_arg(call, ARG_ptr) - word_from_pointer(block->options.base) <
           region_extent(&block->options.region);
}

static void end_vanished_blocks(struct cl_accesses accesses)
{
    for (size_t i = 0; i < accesses.count; i++) {
        const struct block *block = map_get(&blocks, root_call(accesses.items[i].memory));
        if (block && (!block->is_svm || block->is_direct) && !is_still_there(&block->options)) {
            (block->is_svm ? mark_protected : watch_note_unreadable)();
            end_block(block->options.origin);
        }
    }
}

/* Calls `visit` with each range of a block that the command reaches. */
static void visit_blocks(struct frame *frame, struct cl_accesses accesses,
                         void (*visit)(struct frame *, struct block *, const struct cl_access *,
                                       uint64_t offset, uint64_t size))
{
    for (size_t i = 0; i < accesses.count; i++) {
        const struct cl_access *access = &accesses.items[i];
        struct block *block = map_get(&blocks, root_call(access->memory));
        if (!block)
            continue;
        uint64_t size = region_size(&block->options.region);
        uint64_t end = region_extent(&access->stored);
        if (region_is_packed(&block->options.region) && access->stored.skip <= end && end <= size)
            visit(frame, block, access, access->stored.skip, end - access->stored.skip);
        else
            visit(frame, block, access, 0, size);
    }
}

static void collect_block(struct frame *frame, struct block *block, const struct cl_access *access,
                          uint64_t offset, uint64_t size)
{
    bool is_overwritten = access->mode == CL_ACCESS_WRITES && !call_has(&frame->call, ARG_kernel) &&
                          region_is_packed(&access->stored);
    if (block->is_direct ? !is_overwritten
                         : !(is_busy(block) || transfers_own_memory(&frame->call, block)))
        watch_collect(block->watch, frame, offset, size);
}

/* What goes through a mapping of a block is recorded with the mapping, so for the block it counts
 * as the driver's work. */
static void mark_block(struct frame *frame, struct block *block, const struct cl_access *access,
                       uint64_t offset, uint64_t size)
{
    enum function_id id = call_id(&frame->call);
    bool maps = cl_call_maps(&frame->call) || id == FN_clEnqueueSVMUnmap ||
                id == FN_clEnqueueUnmapMemObject;
    bool writes = access->mode & CL_ACCESS_WRITES;
    bool hands_to_host = maps || transfers_own_memory(&frame->call, block);
    if (block->is_direct ? writes && !maps : writes || hands_to_host)
        mark_busy(block, offset, size);
    if (block->is_direct || !region_is_packed(&block->options.region))
        return;
    if (hands_to_host)
        trap_remove(block->options.origin, offset, size);
    else if (!is_mapped(block))
        trap_add(&(struct trap_options){API_CL, block->options.origin, block->options.base, offset,
                                        size, .may_read = !writes});
}

/* A replay has other bytes there, so the host may have written one without changing it. */
static void find_unwritten(struct mapping *mapping, const struct cl_access *access)
{
    const struct writes *writes = cl_memory_writes(access->memory);
    if (writes_discarded_by(writes, 0, region_range(&access->stored)).number)
        range_set_add(&mapping->options.unwritten, RANGE_ALL);
    else if (region_is_packed(&access->stored))
        writes_find_unwritten(writes, &access->stored, &mapping->options.unwritten);
}

static void enter_map(struct frame *frame, struct cl_accesses accesses)
{
    if (!accesses.count)
        return;
    const struct cl_access *access = accesses.items;
    uint64_t flags = cl_map_flags_of(&frame->call);
    struct mapping *mapping = memory_zeroed(sizeof *mapping);
    mapping->root = root_call(access->memory);
    mapping->needs_watch = flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) &&
                           !cl_memory_is_direct(access->memory);
    const struct cl_memory *root = access->memory->root;
    mapping->options = (struct watch_options){
        .origin = frame->call.number,
        .kind = root->host_address && root->kind != CL_KIND_SVM ? WATCHED_HOST_MAPPING
                                                                : WATCHED_MAPPING,
        .storage = CL_IDENTITY | mapping->root,
        .stored = access->stored,
        .has_results = cl_memory_may_hold_results(access->memory),
        .device_is_cpu = cl_devices_are_cpus(),
        .is_invalidated = flags & CL_MAP_WRITE_INVALIDATE_REGION,
        .is_newly_allocated = true,
        .unsure = cl_memory_writes(access->memory)->unsure,
    };
    if (mapping->needs_watch)
        find_unwritten(mapping, access);
    map_put(&mappings, frame->call.number, mapping);
    struct mapping_list *list = map_get(&mapped_roots, mapping->root);
    if (!list)
        map_put(&mapped_roots, mapping->root, list = memory_zeroed(sizeof *list));
    LIST_INSERT_HEAD(list, mapping, of_root);
}

/* Leaves out what pending reads are bringing, which a replay's own reads will bring too. */
static void collect_mapping(struct frame *frame, const struct mapping *mapping)
{
    const struct region *region = &mapping->options.region;
    const char *base = mapping->options.base;
    uint64_t size = region_size(region);
    for (uint64_t at = 0, run = size; at < size; at += run) {
        bool filled = false;
        if (region_is_packed(region))
            run = cl_transfers_run(base + region->skip + at, size - at, &filled);
        if (!filled)
            watch_collect(mapping->watch, frame, at, run);
    }
}

static void enter_unmap(struct frame *frame, const struct cl_model *model)
{
    const struct cl_mapping *ending = cl_model_unmapped(model, &frame->call);
    struct mapping *mapping = ending ? map_get(&mappings, ending->call.number) : NULL;
    if (!mapping)
        return;
    frame->state = word_to_pointer(ending->call.number);
    cl_transfer_abandon(ending->call.number);
    if (mapping->watch && is_still_there(&mapping->options))
        collect_mapping(frame, mapping);
    else if (mapping->watch)
        watch_note_unreadable();
    else if (mapping->needs_watch)
        recorder_gap("a non-blocking map for writing",
                     "was unmapped before the program had waited for it, so any writes to it are "
                     "missing");
    if (!cl_memory_is_direct(ending->memory))
        cl_transfers_end_within(mapping->options.base, region_extent(&mapping->options.region));
    watch_end(mapping->watch);
    mapping->watch = NULL;
    mapping->needs_watch = false;
    mapping->options.is_invalidated = false;
    range_set_free(&mapping->options.unwritten);
}

static void check_svm_use(const struct call *call, const struct cl_model *model)
{
    uint64_t address = call_arg_or(call, ARG_svm_ptr, call_arg(call, ARG_arg_value));
    if (address && !cl_model_pointee(model, address))
        recorder_gap(GAP_OF_SYSTEM_SVM,
                     "cannot be followed, so what kernels find there is missing");
}

void cl_shared_enter(struct frame *frame, struct cl_model *model)
{
    const struct call *call = &frame->call;
    switch (call_id(call)) {
    case FN_clReleaseMemObject:
        end_if_last_release(cl_model_memory(model, call_arg(call, ARG_memobj)));
        return;
    case FN_clSVMFree:
    case FN_clMemFreeINTEL:
    case FN_clMemBlockingFreeINTEL:
        if (cl_model_freed(model, call))
            end_svm(model, call_arg(call, ARG_svm_pointer));
        return;
    case FN_clEnqueueSVMFree:
        for (size_t i = 0; i < call_elements(call, ARG_svm_pointers).count; i++)
            end_svm(model, elements_at(call_elements(call, ARG_svm_pointers), i));
        return;
    case FN_clEnqueueUnmapMemObject:
    case FN_clEnqueueSVMUnmap:
        enter_unmap(frame, model);
        break;
    default:
        break;
    }
    if (!(call->function->flags & FUNCTION_WORK) || !(blocks.count || cl_call_maps(call)))
        return;
    struct cl_accesses accesses = cl_model_accesses(model, call);
    end_vanished_blocks(accesses);
    visit_blocks(frame, accesses, collect_block);
    visit_blocks(frame, accesses, mark_block);
    if (cl_call_maps(call))
        enter_map(frame, accesses);
}

static void leave_map(const struct call *call, const struct cl_model *model)
{
    struct mapping *mapping = map_get(&mappings, call->number);
    if (mapping && !call->error && cl_model_host_region(model, call, &mapping->options.region))
        mapping->options.base = word_to_pointer(call_arg_or(call, ARG_svm_ptr, call->result));
    else
        end_mapping(call->number);
}

static void leave_unmap(const struct frame *frame, const struct cl_model *model)
{
    const struct cl_mapping *remaining =
        frame->call.error ? cl_model_unmapped(model, &frame->call) : NULL;
    struct mapping *mapping = map_get(&mappings, word_from_pointer(frame->state));
    if (!remaining || !mapping)
        end_mapping(word_from_pointer(frame->state));
    else if (remaining->flags != CL_MAP_READ && is_still_there(&mapping->options))
        mapping->watch = watch_begin(&mapping->options);
}

static void watch_completed_maps(struct frame *frame, const struct cl_model *model)
{
    struct cl_completions completions = cl_model_completions(model);
    for (size_t i = 0; i < completions.count; i++) {
        struct mapping *mapping = map_get(&mappings, completions.items[i].call);
        if (mapping && mapping->needs_watch && mapping->options.base &&
            !completions.items[i].failed && is_still_there(&mapping->options))
            mapping->watch = watch_begin(&mapping->options);
    }
    for (size_t i = frame->call.payload_count; i-- > frame->call.entry_payload_count;) {
        const struct payload *payload = &frame->call.payloads[i];
        const struct mapping *mapping = map_get(&mappings, payload->origin);
        if (payload->role == PAYLOAD_READBACK && mapping && mapping->watch)
            watch_omit_stale(mapping->watch, frame, i);
    }
}

static void settle_block(struct frame *frame, struct block *block)
{
    if (!is_still_there(&block->options)) {
        if (block->is_direct)
            mark_protected();
        end_block(block->options.origin);
        return;
    }
    watch_device_done(block->watch);
    struct range busy = block->busy;
    struct payload results = {PAYLOAD_READBACK, .origin = block->options.origin,
                              .offset = busy.start};
    if (block->is_direct &&
        frame_attach_memory(frame, results, block->options.base, region_of_range(busy)))
        watch_omit_stale(block->watch, frame, frame->call.payload_count - 1);
    block->busy = (struct range){0, 0};
}

/* A block that is mapped waits again when a mapping of it ends. */
static void settle_blocks(struct frame *frame, const struct cl_model *model)
{
    for (struct idle_wait *wait; (wait = idle_wait_take());) {
        struct block *block = RANGE_NODE_OWNER(wait, struct block, wait);
        const struct cl_memory *memory =
            (block->is_svm ? cl_model_svm : cl_model_memory)(model, block->handle);
        if (memory && (block->is_direct || !is_mapped(block)) && idle_wait_is_over(wait, memory))
            settle_block(frame, block);
    }
}

static void leave_success(const struct call *call, const struct cl_model *model)
{
    if (cl_call_takes_host_memory(call) || cl_call_allocates(call))
        begin_block(call, model);
    switch (call_id(call)) {
    case FN_clSetKernelArgSVMPointer:
    case FN_clEnqueueSVMMap:
    case FN_clEnqueueSVMMemFill:
    case FN_clEnqueueMemsetINTEL:
        check_svm_use(call, model);
        break;
    default:
        break;
    }
}

void cl_shared_leave(struct frame *frame, struct cl_model *model)
{
    const struct call *call = &frame->call;
    enum function_id id = call_id(call);
    if (cl_call_maps(call))
        leave_map(call, model);
    else if (id == FN_clEnqueueUnmapMemObject || id == FN_clEnqueueSVMUnmap)
        leave_unmap(frame, model);
    if (!call->error)
        leave_success(call, model);
    /* A call that was open on another thread may have outlasted the last release. */
    struct cl_ended ended = cl_model_ended(model);
    for (size_t i = 0; i < ended.count; i++)
        end_storage(ended.items[i]);
    if (mappings.count)
        watch_completed_maps(frame, model);
    if (blocks.count &&
        (cl_call_blocks(call) || id == FN_clOnEvent || cl_polled_status(call) <= CL_COMPLETE))
        settle_blocks(frame, model);
}

void cl_shared_rewind(const struct cl_memory *root, byte_array *snapshot,
                      struct range_set *withheld)
{
    const struct block *block = map_get(&blocks, root_call(root));
    const struct mapping_list *list = map_get(&mapped_roots, root_call(root));
    if (block && block->is_direct)
        watch_rewind(block->watch, &block->options.region, snapshot, withheld);
    for (const struct mapping *mapping = list ? LIST_FIRST(list) : NULL; mapping;
         mapping = LIST_NEXT(mapping, of_root)) {
        if (mapping->watch)
            watch_rewind(mapping->watch, &mapping->options.stored, snapshot, withheld);
    }
}

void cl_shared_forget(void)
{
    blocks = mappings = mapped_roots = (struct map){0};
    idle_waits_forget();
}
