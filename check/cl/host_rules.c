/* Rules on what the host does to memory that it shares with the driver. */
#include <CL/cl.h>

#include "check/cl/rules.h"
#include "model/cl/geometry.h"

/* How many of the ranges that overlap another are looked at. More can only find more faults. */
enum { MAX_NEIGHBOURS = 16 };

static const char *sharing_of(const struct cl_memory *root)
{
    return root->kind == CL_KIND_SVM ? cl_traits_of(root)->description : "CL_MEM_USE_HOST_PTR";
}

static void suggest_map(struct finding *finding, const struct cl_memory *root, const char *verb,
                        const char *flag)
{
    const char *function = root->kind == CL_KIND_SVM     ? "clEnqueueSVMMap"
                           : root->kind == CL_KIND_IMAGE ? "clEnqueueMapImage"
                                                         : "clEnqueueMapBuffer";
    if (cl_traits_of(root)->host_access == CL_HOST_COPIES)
        finding_fix(finding, "%s it with clEnqueueMemcpyINTEL, or make it a shared allocation",
                    verb);
    else
        finding_fix(finding, "%s it between %s with %s and the unmap", verb, function, flag);
}

static const char *manner_of(const struct cl_memory *root)
{
    return cl_traits_of(root)->host_access == CL_HOST_COPIES ? "directly" : "without mapping it";
}

/* Whether a command that is incomplete, or later than `position`, may write these host bytes. */
static bool driver_may_write(const struct cl_model *model, struct range range, uint64_t position)
{
    size_t budget = MAX_NEIGHBOURS;
    RANGE_TREE_FOREACH (reach, &cl_checker_of(model)->host_records.by_writes[1], range) {
        struct cl_stamp stamp = cl_recorded_use(reach)->stamp;
        if (stamp.position > position || !cl_stamp_is_known(stamp) || budget-- == 0)
            return true;
    }
    return range_tree_next(&model->mappings, range, NULL) ||
           range_tree_next(&model->host_pointers, range, NULL);
}

static void check_source(struct cl_model *model, struct cl_transfer *transfer,
                         struct call_mark noticed_at, const char *heading)
{
    /* The host may fill the source until it sets the user event that the write waits for. */
    if (!transfer->source_is_fixed || cl_stamp_is_held(transfer->stamp) ||
        driver_may_write(model, transfer->source, transfer->call.number))
        return;
    transfer->source_is_fixed = false;
    struct finding *finding =
        cl_report(model, CL_RULE_SOURCE_CHANGED,
                  (struct hazard){.severity = SEVERITY_WARNING, .call = transfer->call});
    if (!finding)
        return;
    finding_summary(finding,
                    "%s is non-blocking, and the host changes its source before waiting for it",
                    call_mark_name(transfer->call));
    finding_detail(finding, heading, noticed_at, "%s", "");
    finding_fix(finding,
                "make call %" PRIu64 " blocking, or wait for its event before reusing the memory",
                transfer->call.number);
}

static bool is_mapped(const struct cl_storage *storage, struct range range, bool for_writing)
{
    size_t budget = MAX_NEIGHBOURS;
    struct region region = region_linear(range.end - range.start);
    region.skip = range.start;
    RANGE_TREE_FOREACH (extent, &storage->mappings, range) {
        const struct cl_mapping *mapping = RANGE_NODE_OWNER(extent, struct cl_mapping, extent);
        if (budget-- == 0 || ((!for_writing || cl_map_flags_write(mapping->flags)) &&
                              cl_regions_overlap(&mapping->stored, &region)))
            return true;
    }
    return false;
}

/* The write is a fault only if a command then uses the object: the host may be done with it. */
static void note_unmapped_write(struct cl_storage *storage, struct range range)
{
    if (cl_memory_is_direct(storage->root) || range_is_empty(range) ||
        is_mapped(storage, range, true))
        return;
    struct cl_storage_data *data = cl_storage_data(storage);
    data->unmapped_writes =
        range_is_empty(data->unmapped_writes) ? range : range_hull(data->unmapped_writes, range);
}

void cl_check_host_write(struct cl_model *model, const struct call *call,
                         const struct payload *payload)
{
    struct cl_transfer *transfer = map_get(&model->transfers, payload->origin);
    if (transfer)
        check_source(model, transfer, call_mark(call), "noticed at");
    const struct cl_memory *root = map_get(&model->shared, payload->origin);
    if (root)
        note_unmapped_write(root->storage, range_at(payload->offset, payload->size));
}

static void check_target(struct cl_model *model, const struct cl_transfer *transfer,
                         const struct call *access)
{
    struct finding *finding =
        cl_report(model, CL_RULE_TARGET_USED_EARLY,
                  (struct hazard){
                      .severity = SEVERITY_ERROR, .call = transfer->call, .variant = access->site});
    if (!finding)
        return;
    bool wrote = call_arg(access, ARG_wrote);
    finding_summary(finding, "%s is non-blocking, and the host %s its memory before waiting for it",
                    call_mark_name(transfer->call), wrote ? "writes" : "reads");
    finding_detail(finding, wrote ? "written at" : "read at", call_mark(access), ", byte %" PRIu64,
                   call_arg(access, ARG_offset));
    finding_fix(finding, "make call %" PRIu64 " blocking, or clWaitForEvents on its event first",
                transfer->call.number);
}

static void check_unmapped_read(struct cl_model *model, const struct cl_memory *root,
                                const struct call *access)
{
    const struct cl_storage *storage = root->storage;
    const struct cl_storage_data *data = cl_storage_data(storage);
    uint64_t offset = call_arg(access, ARG_offset);
    if (cl_memory_is_direct(root) || data->last_write.number <= data->fetched_at ||
        !range_is_empty(data->unmapped_writes) || is_mapped(storage, range_at(offset, 1), false))
        return;
    struct finding *finding = cl_report(model, CL_RULE_ACCESS_WITHOUT_MAP,
                                        (struct hazard){.severity = SEVERITY_ERROR,
                                                        .call = call_mark(access),
                                                        .earlier = data->last_write,
                                                        .object = root->object.number});
    if (!finding)
        return;
    finding_summary(
        finding, "the host reads byte %" PRIu64 " of %s (%s) %s", offset,
        finding_object(finding, cl_object_noun(&root->object), root->object.number, NULL, NULL),
        sharing_of(root), manner_of(root));
    finding_detail(finding, "written by", data->last_write, ", perhaps only in the device's copy");
    suggest_map(finding, root, "read", "CL_MAP_READ");
}

void cl_check_host_access(struct cl_model *model, const struct call *call)
{
    uint64_t origin = call_arg(call, ARG_origin);
    uint64_t offset = call_arg(call, ARG_offset);
    bool wrote = call_arg(call, ARG_wrote);
    struct cl_transfer *transfer = map_get(&model->transfers, origin);
    if (transfer && transfer->fills_host)
        check_target(model, transfer, call);
    else if (transfer && wrote)
        check_source(model, transfer, call_mark(call), "written at");

    const struct cl_memory *root = map_get(&model->shared, origin);
    if (!root || offset >= root->size)
        return;
    if (!wrote) {
        check_unmapped_read(model, root, call);
    } else if (!is_mapped(root->storage, range_at(offset, 1), true)) {
        note_unmapped_write(root->storage, range_at(offset, 1));
        cl_storage_data(root->storage)->unmapped_writer = call_mark(call);
    }
}

static void report_unmapped_write(struct cl_model *model, const struct cl_memory *root,
                                  const struct cl_use *use)
{
    const struct cl_storage_data *data = cl_storage_data(root->storage);
    /* Most drivers copy at the first use, though they may as early as the creation. */
    bool is_fresh = root->kind != CL_KIND_SVM && !data->last_command.number;
    bool is_sure = !is_fresh && use->role != CL_ROLE_MAP && cl_use_effect(model, use).is_certain;
    struct hazard hazard = cl_use_hazard(use, is_sure ? SEVERITY_ERROR : SEVERITY_WARNING);
    hazard.earlier = root->object.created;
    struct finding *finding = cl_report(model, CL_RULE_ACCESS_WITHOUT_MAP, hazard);
    if (!finding)
        return;
    finding_summary(finding, "%s uses %s (%s), whose memory the host wrote %s",
                    call_mark_name(use->call), cl_name_used(finding, model, use), sharing_of(root),
                    manner_of(root));
    finding_detail(finding, "created by", root->object.created, "%s", "");
    finding_detail(finding, "written", data->unmapped_writer,
                   "%swithin bytes %" PRIu64 "-%" PRIu64 "; the device may not see that",
                   data->unmapped_writer.number ? ", " : "", data->unmapped_writes.start,
                   data->unmapped_writes.end - 1);
    cl_detail_use(finding, model, "used by", use);
    suggest_map(finding, root, "write", "CL_MAP_WRITE");
}

void cl_note_shared_addresses(struct cl_model *model, struct cl_memory *root)
{
    const struct range_node *own = &root->storage->addresses;
    size_t budget = MAX_NEIGHBOURS;
    RANGE_TREE_FOREACH (addresses, &model->host_pointers, own->range) {
        if (budget-- == 0)
            return;
        cl_storage_data(cl_memory_at(addresses)->storage)->shares_addresses = true;
        cl_storage_data(root->storage)->shares_addresses = true;
    }
}

/* A program may reuse the memory of an object that it no longer uses and has not released. So the
 * fault shows only when commands use both objects. */
static void check_shared_addresses(struct cl_model *model, const struct cl_memory *root,
                                   const struct cl_use *use)
{
    const struct cl_storage *own = root->storage;
    size_t budget = MAX_NEIGHBOURS;
    RANGE_TREE_FOREACH (addresses, &model->host_pointers, own->addresses.range) {
        const struct cl_memory *other = cl_memory_at(addresses);
        if (budget-- == 0)
            return;
        if (other == root ||
            cl_storage_data(other->storage)->last_command.number <= root->object.created.number)
            continue;
        bool is_written =
            cl_storage_data(own)->last_write.number > other->object.created.number ||
            cl_storage_data(other->storage)->last_write.number > root->object.created.number;
        struct hazard hazard = cl_use_hazard(use, is_written ? SEVERITY_ERROR : SEVERITY_WARNING);
        hazard.earlier = other->object.created;
        struct finding *finding = cl_report(model, CL_RULE_SHARED_HOST_POINTER, hazard);
        if (!finding)
            continue;
        finding_summary(finding,
                        "%s uses %s, whose CL_MEM_USE_HOST_PTR memory overlaps that of %s %" PRIu64
                        "%s",
                        call_mark_name(use->call), cl_name_used(finding, model, use),
                        cl_object_noun(&other->object), other->object.number,
                        is_written ? ", and one of them is written" : "");
        finding_detail(finding, "created by", root->object.created, "%s", "");
        finding_detail(finding, "overlaps", other->object.created, "%s", "");
        finding_fix(finding, "use one buffer, with sub-buffers for its parts");
    }
}

static void check_shared_access(struct cl_model *model, const struct cl_access *access,
                                struct cl_stamp stamp)
{
    const struct cl_memory *root = access->memory->root;
    const struct cl_storage *storage = root->storage;
    struct cl_storage_data *data = cl_storage_data(storage);
    struct cl_use use = cl_command_use(model, access, stamp);
    struct cl_effect effect = cl_use_effect(model, &use);
    if (use.role == CL_ROLE_UNMAP || !effect.mode)
        return;

    /* A read or write with the object's own memory is the other way to bring a copy up to date. */
    uint64_t pointer = model->command.host_pointer;
    bool is_own_memory = range_contains(storage->addresses.range, pointer);
    bool overlaps_write = range_overlaps(data->unmapped_writes, region_range(&use.stored));
    if (overlaps_write && !is_own_memory && (access->mode & effect.mode & CL_ACCESS_READS))
        report_unmapped_write(model, root, &use);
    if (overlaps_write) {
        data->unmapped_writes = (struct range){0, 0};
        data->unmapped_writer = (struct call_mark){0};
    }

    if (use.role == CL_ROLE_MAP || is_own_memory)
        data->fetched_at = use.call.number;
    else if (effect.is_certain && (effect.mode & CL_ACCESS_WRITES))
        data->last_write = use.call;
    data->last_command = use.call;
    if (data->shares_addresses)
        check_shared_addresses(model, root, &use);
}

static void describe_transfer(const struct cl_model *model, struct cl_transfer *transfer)
{
    const struct cl_command *command = &model->command;
    const struct cl_access *source = &command->host[0];
    bool is_direct =
        command->accesses.count && cl_memory_is_direct(command->accesses.items[0].memory);
    transfer->fills_host =
        (command->role == CL_ROLE_MAP && !is_direct) || (command->host[1].mode && !source->mode);
    if (!source->mode)
        return;
    transfer->source = region_range(&source->stored);
    transfer->source_is_fixed = !driver_may_write(model, transfer->source, UINT64_MAX);
}

void cl_check_host_memory(struct cl_model *model, struct cl_thread *thread)
{
    ARRAY_FOREACH (access, &model->command.accesses) {
        const struct cl_memory *root = access->memory->root;
        if (root->host_address && !cl_memory_is_direct(root) && !access->is_unnamed)
            check_shared_access(model, access, thread->stamp);
    }
    if (model->command.has_host_memory && !model->command.blocks)
        describe_transfer(model, &thread->transfer);
}
