/* Records what commands take from host memory, and what they put there once the program knows. */
#include "model/cl/pending.h"

#include "base/hash.h"
#include "model/gaps.h"
#include "shim/cl/hooks.h"
#include "shim/memory/deep/trap.h"

/* A source is hashed again at this many waits, and once more when it is known to be complete, so
 * that the cost stays linear in its size. */
enum { SOURCE_CHECKS = 4 };

static struct cl_pending_list pending;
static ARRAY(uint64_t) checked_sources; /* the calls that may have checks left */

/* The address in a pointer argument, or 0 if the device's own memory is meant. */
static uint64_t host_address(const struct cl_model *model, const struct call *call,
                             enum arg_key key)
{
    uint64_t address = key ? call_arg(call, key) : 0;
    return call_id(call) == FN_clEnqueueSVMMemcpy && cl_model_svm(model, address) ? 0 : address;
}

static void expect_result(uint64_t call, uint64_t address, struct region region)
{
    struct cl_pending *read = cl_pending_add(&pending, call, true);
    cl_pending_place(&pending, read, address, region);
    CL_PENDING_FOREACH (write, &pending, false, read->addresses.range)
        cl_pending_unplace(&pending, write);
}

static char *memory_of(const struct cl_pending *transfer)
{
    return word_to_pointer(transfer->addresses.range.start);
}

/* A program that frees the memory too early often does not crash, so the recorder must not. */
static bool has_its_memory(const struct cl_pending *transfer)
{
    uint64_t skip = transfer->region.skip;
    return memory_is_still_readable(memory_of(transfer) + skip,
                                    region_extent(&transfer->region) - skip);
}

static uint64_t hash_of_source(const struct cl_pending *write)
{
    uint64_t hash = 0;
    REGION_RUN_FOREACH (run, &write->region, range_at(0, region_size(&write->region)))
        hash = hash_bytes(memory_of(write) + run.at, run.length, hash).low;
    return hash;
}

static void follow_source(struct frame *frame, uint64_t address, struct region region)
{
    /* A pending read will change the source, and the replayer passes that on by itself. */
    if (cl_pending_may_fill(&pending, range_at(address, region_extent(&region))))
        return;
    struct cl_pending *write = cl_pending_add(&pending, frame->call.number, false);
    cl_pending_place(&pending, write, address, region);
    write->hash = hash_of_source(write);
    write->hashed_at = frame->call.number;
    write->checks = SOURCE_CHECKS;
    ARRAY_PUSH(&checked_sources, write->call);
}

/* Returns true if the source must be hashed again later. */
static bool attach_if_changed(struct frame *frame, struct cl_pending *write, bool is_wait)
{
    if (!write || !cl_pending_is_placed(write) || !has_its_memory(write))
        return false;
    uint64_t hash = hash_of_source(write);
    if (hash != write->hash)
        frame_attach_memory(frame, (struct payload){PAYLOAD_HOST_WRITE, .origin = write->call},
                            memory_of(write), write->region);
    write->hash = hash;
    write->hashed_at = frame->call.number;
    write->checks -= is_wait;
    return write->checks > 0;
}

static void attach_changed_sources(struct frame *frame, bool is_wait)
{
    size_t kept = 0;
    ARRAY_FOREACH (call, &checked_sources) {
        if (attach_if_changed(frame, cl_pending_find(&pending, *call), is_wait))
            checked_sources.items[kept++] = *call;
    }
    checked_sources.count = kept;
}

/* For a write whose source will not be looked at again. */
static void mark_if_changed(const struct cl_pending *write)
{
    if (cl_pending_is_placed(write) &&
        (!has_its_memory(write) || hash_of_source(write) != write->hash))
        recorder_gap("a non-blocking write",
                     "had its source changed or freed before the program knew it to be complete, "
                     "so the driver may have taken other bytes than the trace holds");
}

static void mark_missing_result(void)
{
    recorder_gap(GAP_OF_RESULT, "has no result in the trace: the program did not wait for it "
                                "before it reused or freed the memory, or ended");
}

/* Later commands may change a source that is SVM, or the written object's own host memory. */
static bool is_device_storage(const struct cl_model *model, const struct call *call,
                              uint64_t address)
{
    const struct cl_memory *memory =
        cl_model_memory(model, call_arg_or(call, ARG_buffer, call_arg(call, ARG_image)));
    return cl_model_svm(model, address) ||
           (memory && memory->root->host_address &&
            address - memory->root->host_address < memory->root->size);
}

static void enter_command(struct frame *frame, const struct cl_model *model)
{
    const struct call *call = &frame->call;
    struct cl_host_args args = cl_host_args(call);
    struct region region;
    if (cl_call_maps(call) && cl_map_flags_of(call) & CL_MAP_READ)
        cl_pending_add(&pending, call->number, true);
    if (!args.source && !args.target)
        return;
    if (!cl_model_host_region(model, call, &region)) {
        frame->lacks_memory = call_arg_or(call, ARG_size, 1) != 0;
        return;
    }
    uint64_t source = host_address(model, call, args.source);
    uint64_t target = host_address(model, call, args.target);
    bool uploads = source && cl_attach_arg(frame, PAYLOAD_UPLOAD, args.source, region);
    if (target)
        expect_result(call->number, target, region);
    else if (uploads && !cl_call_blocks(call) && !is_device_storage(model, call, source))
        follow_source(frame, source, region);
}

static void attach_initial_contents(struct frame *frame, const struct cl_model *model)
{
    const struct call *call = &frame->call;
    uint64_t flags = call_arg(call, ARG_flags);
    bool aliases_svm =
        flags & CL_MEM_USE_HOST_PTR && cl_model_svm(model, call_arg(call, ARG_host_ptr));
    struct region region;
    if (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) && !aliases_svm &&
        cl_model_host_region(model, call, &region))
        cl_attach_arg(frame, PAYLOAD_UPLOAD, ARG_host_ptr, region);
}

static void attach_fill_color(struct frame *frame, const struct cl_model *model)
{
    const struct cl_memory *image = cl_model_memory(model, call_arg(&frame->call, ARG_image));
    if (image)
        cl_attach_arg(frame, PAYLOAD_ARGUMENT, ARG_fill_color,
                      region_linear(image->image.channel_order == CL_DEPTH ? sizeof(cl_float)
                                                                           : sizeof(cl_float4)));
}

void cl_transfers_enter(struct frame *frame, struct cl_model *model)
{
    const struct call *call = &frame->call;
    unsigned flags = call->function->flags;
    if (flags & FUNCTION_BLOCKS) {
        if (checked_sources.count && cl_call_blocks(call))
            attach_changed_sources(frame, true);
        enter_command(frame, model);
    } else if (call_id(call) == FN_clSetUserEventStatus) {
        attach_changed_sources(frame, false);
    } else if (call_id(call) == FN_clEnqueueFillImage ||
               (flags & FUNCTION_EXPANDED && call_has(call, ARG_fill_color))) {
        attach_fill_color(frame, model);
    } else if (!(flags & FUNCTION_WORK) && call_arg(call, ARG_host_ptr)) {
        attach_initial_contents(frame, model);
    }
}

static void end_transfer(uint64_t call)
{
    if (cl_pending_find(&pending, call))
        trap_remove(call, 0, UINT64_MAX);
    cl_pending_remove(&pending, call);
}

static void leave_command(const struct call *call, const struct cl_model *model)
{
    struct cl_pending *transfer = cl_pending_find(&pending, call->number);
    struct region region;
    if (!transfer)
        return;
    if (call->error) {
        end_transfer(call->number);
        return;
    }
    if (cl_call_maps(call) && cl_model_host_region(model, call, &region))
        cl_pending_place(&pending, transfer, call_arg_or(call, ARG_svm_ptr, call->result), region);
    if (cl_pending_is_placed(transfer) && !cl_call_blocks(call) &&
        region_is_packed(&transfer->region))
        trap_add(&(struct trap_options){API_CL, call->number, memory_of(transfer),
                                        transfer->region.skip, region_size(&transfer->region),
                                        .may_read = !transfer->fills_host});
}

/* What a later read may be overwriting right now is no result. */
static void attach_result(struct frame *frame, const struct cl_pending *read)
{
    struct payload payload = {PAYLOAD_READBACK, .origin = read->call};
    if (read->call != frame->call.number && !has_its_memory(read)) {
        mark_missing_result();
    } else if (!cl_pending_may_fill(&pending, read->addresses.range)) {
        frame_attach_memory(frame, payload, memory_of(read), read->region);
    } else {
        REGION_RUN_FOREACH (row, &read->region, range_at(0, region_size(&read->region))) {
            for (uint64_t at = 0, run; at < row.length; at += run) {
                bool filled;
                const char *bytes = memory_of(read) + row.at + at;
                run = cl_transfers_run(bytes, row.length - at, &filled);
                payload.offset = row.packed + at;
                if (filled)
                    mark_missing_result();
                else
                    frame_attach_memory(frame, payload, bytes, region_linear(run));
            }
        }
    }
}

static void attach_results(struct frame *frame, struct cl_completions completions)
{
    struct cl_pending *results = arena_alloc(&frame->arena, completions.count * sizeof *results);
    size_t count = 0;
    for (size_t i = 0; i < completions.count; i++) {
        struct cl_pending *transfer = cl_pending_find(&pending, completions.items[i].call);
        if (!transfer)
            continue;
        if (transfer->fills_host && cl_pending_is_placed(transfer) && !completions.items[i].failed)
            results[count++] = *transfer;
        if (!transfer->fills_host && transfer->hashed_at != frame->call.number)
            mark_if_changed(transfer);
        end_transfer(transfer->call);
    }
    if (!pending.by_call.count)
        checked_sources.count = 0;
    for (size_t i = 0; i < count; i++)
        attach_result(frame, &results[i]);
}

void cl_transfers_leave(struct frame *frame, struct cl_model *model)
{
    if (!pending.by_call.count)
        return;
    if (frame->call.function->flags & FUNCTION_WORK)
        leave_command(&frame->call, model);
    struct cl_completions completions = cl_model_completions(model);
    if (completions.count)
        attach_results(frame, completions);
}

void cl_transfer_abandon(uint64_t map)
{
    if (cl_pending_find(&pending, map))
        mark_missing_result();
    end_transfer(map);
}

/* A read's data goes to the storage behind these bytes, where later results will show it. */
void cl_transfers_end_within(const void *base, uint64_t size)
{
    struct range addresses = range_at(word_from_pointer(base), size);
    for (int fills_host = false; fills_host <= true; fills_host++) {
        const struct cl_pending *transfer;
        while ((transfer = cl_pending_next(&pending, fills_host, addresses, NULL))) {
            if (!fills_host)
                mark_if_changed(transfer);
            end_transfer(transfer->call);
        }
    }
}

void cl_transfers_finish(void *unused)
{
    (void)unused;
    if (cl_pending_may_fill(&pending, RANGE_ALL))
        mark_missing_result();
}

uint64_t cl_transfers_run(const void *address, uint64_t limit, bool *filled)
{
    return cl_pending_run(&pending, word_from_pointer(address), limit, filled);
}

void cl_transfers_forget(void)
{
    pending = (struct cl_pending_list){0};
    checked_sources.count = 0;
}
