#include <inttypes.h>
#include <sys/param.h>

#include "model/cl/geometry.h"
#include "replay/cl/replay.h"

static bool is_svm_copy_side(const struct cl_replay *cl, const struct call *call, enum arg_key key)
{
    return call_id(call) == FN_clEnqueueSVMMemcpy && cl_model_svm(cl->model, call_arg(call, key));
}

/* Puts the recorded bytes in place, except those that pending reads are to bring. */
static void scatter_around_reads(const struct cl_replay *cl, uint64_t address,
                                 const struct region *region, unsigned char *base,
                                 const unsigned char *contents)
{
    for (uint64_t row = 0; row < region->rows * region->slices; row++) {
        uint64_t offset = region_row(region, row);
        for (uint64_t end = offset + region->row_size, run; offset < end; offset += run) {
            bool filled;
            run = cl_pending_run(&cl->pending, address + offset, end - offset, &filled);
            if (!filled)
                memcpy(base + offset, contents, run);
            contents += run;
        }
    }
}

static void *stage(struct cl_replay *cl, const struct call *call, struct region region,
                   const void *contents)
{
    void *staging = malloc(MAX(region_extent(&region), 1));
    if (!staging) {
        replay_fail(cl->replay,
                    "the call needs %" PRIu64 " bytes of host memory, more than there is",
                    region_extent(&region));
        return NULL;
    }
    region_scatter(&region, staging, 0, region_size(&region), contents);
    cl_pending_add(&cl->pending, call->number, false)->staging = staging;
    cl_open_host_region(cl, call, staging, region)->writable = true;
    return staging;
}

static const void *source_for(struct cl_replay *cl, struct invocation *invocation,
                              struct cl_host_args args, struct region region)
{
    const struct call *call = invocation->call;
    uint64_t address = call_arg(call, args.source);
    uint64_t extent = region_extent(&region);
    if (is_svm_copy_side(cl, call, args.source))
        return cl_svm_pointer(cl, address, extent);
    const void *contents = invocation_upload(invocation, args.source, region_size(&region));
    if (!contents)
        return NULL;
    bool reads_host = args.target && !is_svm_copy_side(cl, call, args.target);
    if (reads_host || cl_pending_may_fill(&cl->pending, range_at(address, extent))) {
        void *base = cl_host_pointer(cl, address, extent);
        if (base)
            scatter_around_reads(cl, address, &region, base, contents);
        return base;
    }
    if (cl_call_blocks(call) && extent == region_size(&region))
        return contents;
    return stage(cl, call, region, contents);
}

static void *target_for(struct cl_replay *cl, const struct call *call, enum arg_key key,
                        struct region region)
{
    uint64_t address = call_arg(call, key);
    if (is_svm_copy_side(cl, call, key))
        return cl_svm_pointer(cl, address, region_extent(&region));
    void *base = cl_host_pointer(cl, address, region_extent(&region));
    if (base) {
        cl_pending_place(&cl->pending, cl_pending_add(&cl->pending, call->number, true), address,
                         region);
        cl_open_host_region(cl, call, base, region);
    }
    return base;
}

void cl_end_mapping(struct cl_replay *cl, struct cl_area *mapping)
{
    replay_close_host_region(cl->replay, mapping->origin);
    cl_areas_remove(&cl->mappings, mapping);
    free(mapping);
}

static void end_transfer(struct cl_replay *cl, uint64_t call, bool frees_staging)
{
    struct cl_pending *transfer = cl_pending_find(&cl->pending, call);
    if (!transfer)
        return;
    if (frees_staging)
        free(transfer->staging);
    cl_pending_remove(&cl->pending, call);
    if (!cl_area_of_call(&cl->mappings, call))
        replay_close_host_region(cl->replay, call);
}

static void prepare_unmap(struct cl_replay *cl, struct invocation *invocation)
{
    const struct cl_mapping *recorded = cl_model_unmapped(cl->model, invocation->call);
    struct cl_area *mapping =
        recorded ? cl_area_of_call(&cl->mappings, recorded->call.number) : NULL;
    if (!mapping)
        return;
    if (call_has(invocation->call, ARG_mapped_ptr))
        cl_pass(invocation, ARG_mapped_ptr, ((struct cl_host_memory *)mapping)->base);
    end_transfer(cl, mapping->origin, false);
    cl_end_mapping(cl, mapping);
}

void cl_transfers_prepare(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    struct cl_host_args args = cl_host_args(call);
    struct region region;
    if (call_id(call) == FN_clEnqueueUnmapMemObject || call_id(call) == FN_clEnqueueSVMUnmap)
        prepare_unmap(cl, invocation);
    if (cl_call_maps(call))
        cl_pending_add(&cl->pending, call->number, true);
    if (!args.source && !args.target)
        return;
    /* Some drivers accept an empty transfer, if it has its pointers. */
    if (call_arg_or(call, ARG_size, 1) == 0) {
        cl_pass(invocation, args.source ? args.source : args.target,
                invocation_alloc(invocation, 0));
        cl_pass(invocation, args.target ? args.target : args.source,
                invocation_alloc(invocation, 0));
    }
    if (!cl_model_host_region(cl->model, call, &region))
        return;
    if (args.source && call_arg(call, args.source))
        cl_pass(invocation, args.source, source_for(cl, invocation, args, region));
    if (args.target && call_arg(call, args.target))
        cl_pass(invocation, args.target, target_for(cl, call, args.target, region));
}

static struct region with_own_pitches(struct invocation *invocation, const struct cl_memory *image,
                                      struct region region)
{
    const size_t *row_pitch = cl_actual(invocation, ARG_image_row_pitch);
    const size_t *slice_pitch = cl_actual(invocation, ARG_image_slice_pitch);
    if (image->image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY && region.rows > 1)
        row_pitch = slice_pitch;
    region.row_pitch = row_pitch ? *row_pitch : region.row_size;
    region.slice_pitch =
        slice_pitch && *slice_pitch ? *slice_pitch : region.row_pitch * region.rows;
    return region;
}

static void finish_map(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct cl_memory *memory = cl_call_subject(cl->model, call);
    struct region recorded;
    if (!memory || !cl_model_host_region(cl->model, call, &recorded))
        return;
    struct region region = recorded;
    if (call_id(call) == FN_clEnqueueMapImage)
        region = with_own_pitches(invocation, memory, recorded);
    uint64_t address = call_arg_or(call, ARG_svm_ptr, call->result);
    uint64_t size = memcmp(&region, &recorded, sizeof region) == 0 ? region_extent(&region) : 0;
    struct cl_host_memory *mapping = memory_zeroed(sizeof *mapping);
    mapping->area = (struct cl_area){call->number, memory->root->object.created.number,
                                     .addresses.range = range_at(address, size)};
    mapping->base = call_has(call, ARG_svm_ptr) ? cl_actual(invocation, ARG_svm_ptr)
                                                : word_to_pointer(invocation->result);
    cl_areas_add(&cl->mappings, &mapping->area);
    cl_open_host_region(cl, call, mapping->base, region)->writable =
        cl_map_flags_of(call) != CL_MAP_READ;
    struct cl_pending *transfer = cl_pending_find(&cl->pending, call->number);
    if (transfer && size)
        cl_pending_place(&cl->pending, transfer, address, region);
}

void cl_transfers_finish(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (cl_call_maps(call) && cl_succeeded(invocation))
        finish_map(cl, invocation);
    if (!cl->pending.by_call.count)
        return;
    if (call->error && call->function->flags & FUNCTION_WORK)
        end_transfer(cl, call->number, invocation->error != CL_SUCCESS);
    /* After a failure the replay has not waited as the program did, so a source may be in use. */
    struct cl_completions completions = cl_model_completions(cl->model);
    for (size_t i = 0; i < completions.count; i++)
        end_transfer(cl, completions.items[i].call, !completions.items[i].failed && !call->error);
}
