/* Reads, writes and maps, and the host memory that they use until they are complete. */
#include "model/cl/geometry.h"
#include "replay/steps/cl/state.h"

/* Set in the origin of a source that pending reads may fill, so that no host write reaches it. */
#define FILLED_SOURCE (UINT64_C(1) << 63)

static bool is_svm_side(const struct call_lowering *lowering, enum arg_key key)
{
    const struct call *call = lowering->call;
    return call_id(call) == FN_clEnqueueSVMMemcpy &&
           cl_model_svm(lowering_cl_model(lowering), call_arg(call, key));
}

/* Puts the recorded bytes in place, except those that pending reads are to bring. */
static void write_around_reads(struct call_lowering *lowering, struct host_region *host,
                               struct payload *contents)
{
    const struct region *region = &host->region;
    for (uint64_t row = 0, packed = 0; row < region->rows * region->slices; row++) {
        uint64_t offset = region_row(region, row);
        for (uint64_t end = offset + region->row_size, run; offset < end; offset += run) {
            bool is_filled;
            run = cl_pending_run(&lowering->state->cl->pending, host->address + offset,
                                 end - offset, &is_filled);
            if (!is_filled)
                lower_memory_step(lowering, STEP_WRITE, host, contents, range_at(packed, run));
            packed += run;
        }
    }
}

static struct argument source_for(struct call_lowering *lowering, struct cl_host_args args,
                                  struct region region)
{
    const struct call *call = lowering->call;
    struct cl_pending_list *pending = &lowering->state->cl->pending;
    uint64_t address = call_arg(call, args.source);
    uint64_t extent = region_extent(&region);
    if (is_svm_side(lowering, args.source))
        return lower_cl_svm_pointer(lowering, address, extent);
    struct payload *contents = lower_find_upload(lowering, args.source, region_size(&region));
    bool shares_call = args.target && !is_svm_side(lowering, args.target);
    bool is_filled = shares_call || cl_pending_may_fill(pending, range_at(address, extent));
    if (!contents || (!is_filled && cl_call_blocks(call)))
        return argument_slice(lowering, (struct upload){contents, 0, region});
    cl_pending_add(pending, call->number, false);
    if (!is_filled) {
        struct host_region copy = {.region = region, .contents = contents, .is_writable = true};
        return argument_host(lower_open_host(lowering, copy), 0);
    }
    struct host_region *host =
        lower_cl_open_at(lowering, (struct host_region){.area.origin = call->number | FILLED_SOURCE,
                                                        .region = region,
                                                        .address = address});
    write_around_reads(lowering, host, contents);
    return argument_host(host, 0);
}

static struct argument target_for(struct call_lowering *lowering, enum arg_key key,
                                  struct region region)
{
    struct cl_pending_list *pending = &lowering->state->cl->pending;
    uint64_t address = call_arg(lowering->call, key);
    if (is_svm_side(lowering, key))
        return lower_cl_svm_pointer(lowering, address, region_extent(&region));
    cl_pending_place(pending, cl_pending_add(pending, lowering->call->number, true), address,
                     region);
    return argument_host(
        lower_cl_open_at(lowering, (struct host_region){.region = region, .address = address}), 0);
}

void lower_cl_end_mapping(struct call_lowering *lowering, struct cl_area *mapping)
{
    lower_close_host(lowering, mapping->origin);
    cl_areas_remove(&lowering->state->cl->mappings, mapping);
}

static void end_transfer(struct call_lowering *lowering, uint64_t call, bool may_be_in_use)
{
    struct cl_lowering *cl = lowering->state->cl;
    if (!cl_pending_find(&cl->pending, call))
        return;
    cl_pending_remove(&cl->pending, call);
    struct host_region *host = lowering_host(lowering->state, call);
    if (host && !host->is_mapping) {
        host->may_be_in_use = may_be_in_use;
        lower_close_host(lowering, call);
    }
    lower_close_host(lowering, call | FILLED_SOURCE);
}

static void lower_unmap(struct call_lowering *lowering)
{
    const struct cl_mapping *recorded =
        cl_model_unmapped(lowering_cl_model(lowering), lowering->call);
    struct cl_area *mapping =
        recorded ? cl_area_of_call(&lowering->state->cl->mappings, recorded->call.number) : NULL;
    if (!mapping)
        return;
    lower_pass(lowering, ARG_mapped_ptr, argument_host((struct host_region *)mapping, 0));
    end_transfer(lowering, mapping->origin, true);
    lower_cl_end_mapping(lowering, mapping);
}

/* An image's region is known only once the call has returned. */
static void lower_map(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct host_region wanted = {.place = HOST_MAPPED,
                                 .address = call_arg(call, ARG_svm_ptr),
                                 .is_mapping = true,
                                 .is_writable = cl_map_flags_of(call) != CL_MAP_READ,
                                 .has_own_pitches = call_has(call, ARG_image_row_pitch)};
    if (!cl_model_host_region(lowering_cl_model(lowering), call, &wanted.region))
        wanted.region = region_linear(0);
    cl_pending_add(&lowering->state->cl->pending, call->number, true);
    if (call_has(call, ARG_svm_ptr))
        lower_cl_open_at(lowering, wanted);
    else
        lowering->own.maps = lower_open_host(lowering, wanted);
    struct argument pitch = {ARGUMENT_OUTPUT, TYPE_U64, .count = sizeof(size_t)};
    lower_pass(lowering, ARG_image_row_pitch, pitch);
    lower_pass(lowering, ARG_image_slice_pitch, pitch);
}

void lower_cl_transfer_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct cl_host_args args = cl_host_args(call);
    struct region region;
    if (call_id(call) == FN_clEnqueueUnmapMemObject || call_id(call) == FN_clEnqueueSVMUnmap)
        lower_unmap(lowering);
    if (cl_call_maps(call))
        lower_map(lowering);
    if (!args.source && !args.target)
        return;
    /* Some drivers accept an empty transfer, if it has its pointers. */
    if (call_arg_or(call, ARG_size, 1) == 0) {
        lower_pass(lowering, args.source ?: args.target,
                   (struct argument){.kind = ARGUMENT_OUTPUT});
        lower_pass(lowering, args.target ?: args.source,
                   (struct argument){.kind = ARGUMENT_OUTPUT});
    }
    if (!cl_model_host_region(lowering_cl_model(lowering), call, &region))
        return;
    if (args.source && call_arg(call, args.source))
        lower_pass(lowering, args.source, source_for(lowering, args, region));
    if (args.target && call_arg(call, args.target))
        lower_pass(lowering, args.target, target_for(lowering, args.target, region));
}

static void finish_map(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct cl_lowering *cl = lowering->state->cl;
    const struct cl_memory *memory = cl_call_subject(lowering_cl_model(lowering), call);
    struct host_region *host = lowering_host(lowering->state, call->number);
    struct region region;
    if (!host || cl_area_of_call(&cl->mappings, call->number))
        return;
    if (call->error || !memory ||
        !cl_model_host_region(lowering_cl_model(lowering), call, &region)) {
        lower_close_host(lowering, call->number);
        return;
    }
    if (host->place == HOST_MAPPED) {
        host->region = region;
        host->address = call->result;
        lower_memory_step(lowering, STEP_MAPPED, host, NULL, (struct range){0});
    }
    host->area.root = memory->root->object.created.number;
    host->area.addresses.range = range_at(host->address, region_extent(&host->region));
    cl_areas_add(&cl->mappings, &host->area);
    struct cl_pending *transfer = cl_pending_find(&cl->pending, call->number);
    if (transfer)
        cl_pending_place(&cl->pending, transfer, host->address, region);
}

void lower_cl_transfer_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (cl_call_maps(call) && lowering->has_own)
        finish_map(lowering);
    if (!lowering->state->cl->pending.by_call.count)
        return;
    if (call->error && call->function->flags & FUNCTION_WORK)
        end_transfer(lowering, call->number, true);
    /* After a failure nothing has waited as the program did. */
    struct cl_completions completions = cl_model_completions(lowering_cl_model(lowering));
    for (size_t i = 0; i < completions.count; i++)
        end_transfer(lowering, completions.items[i].call,
                     completions.items[i].failed || call->error);
}
