/* Which of OpenCL's commands wait, what its fills write, and what new objects hold. */
#include "model/cl/pending.h"
#include "model/cl/state.h"
#include "model/execution/cl/cl.h"

struct texel_format cl_texel_format(const struct image *image)
{
    cl_channel_order order = image->channels;
    return texel_format_of(image, order == CL_sRGB || order == CL_sRGBx || order == CL_sRGBA ||
                                      order == CL_sBGRA);
}

static struct range host_range(const struct cl_access *host)
{
    return host->mode ? (struct range){host->stored.skip, region_extent(&host->stored)}
                      : (struct range){0};
}

/* Whether the command hands the driver host memory that a read has yet to fill. */
static bool takes_unread_memory(const struct execution *execution)
{
    const struct cl_command *command = &execution->model.cl->command;
    struct range taken =
        command->unmapped ? command->unmapped->addresses.range : host_range(&command->host[0]);
    return !range_is_empty(taken) && cl_pending_may_fill(&execution->host_reads, taken);
}

static void note_host_read(struct execution *execution, const struct call *call)
{
    struct cl_pending_list *reads = &execution->host_reads;
    struct range target = host_range(&execution->model.cl->command.host[1]);
    if (range_is_empty(target))
        return;
    /* The trace never shows the data of a read that a later one replaces, and shows a mixture where
     * that replaces a part. */
    for (struct cl_pending *earlier = cl_pending_next(reads, true, target, NULL), *next; earlier;
         earlier = next) {
        next = cl_pending_next(reads, true, target, earlier);
        if (range_covers(target, earlier->addresses.range))
            cl_pending_remove(reads, earlier->call);
        else
            readback_distrust(execution, earlier->call);
    }
    cl_pending_place(reads, cl_pending_add(reads, call->number, true), target.start,
                     region_linear(target.end - target.start));
}

static bool effects_conflict(const struct effect *one, const struct effect *other)
{
    struct range first = {one->region.skip, region_extent(&one->region)};
    struct range second = {other->region.skip, region_extent(&other->region)};
    return one->storage.root == other->storage.root && (one->mode | other->mode) & ACCESS_WRITES &&
           !range_is_empty(range_common(first, second));
}

static bool commands_conflict(const struct open_command *one, const struct open_command *other)
{
    ARRAY_FOREACH (first, &one->effects) {
        ARRAY_FOREACH (second, &other->effects) {
            if (effects_conflict(first, second))
                return true;
        }
    }
    return false;
}

/* Two threads that are in calls on one queue at once may have entered it in either order. Holds the
 * other threads' commands that conflict with this one, and returns whether there are any. */
static bool hold_rivals(struct execution *execution, const struct call *call)
{
    struct open_command *own = &execution->commands.items[call->thread];
    for (size_t i = 0; execution->open_count > 1 && i < execution->commands.count; i++) {
        struct open_command *other = &execution->commands.items[i];
        if (other != own && other->call && other->queue == own->queue &&
            commands_conflict(own, other))
            own->has_rival = other->has_rival = other->is_held = true;
    }
    return own->has_rival;
}

bool cl_is_held(struct execution *execution, const struct call *call, bool has_returned)
{
    bool is_held = cl_order_holds_any(&execution->model.cl->order);
    if (has_returned && call->error)
        cl_pending_remove(&execution->host_reads, call->number);
    if (has_returned || !cl_call_is_enqueue(call))
        return is_held;
    execution->commands.items[call->thread].queue = call_arg(call, ARG_command_queue);
    is_held |= takes_unread_memory(execution);
    is_held |= hold_rivals(execution, call);
    note_host_read(execution, call);
    return is_held;
}

void cl_describe_effect(struct execution *execution, const struct call *call,
                        const struct access *access, struct effect *effect)
{
    const struct cl_command *command = &execution->model.cl->command;
    (void)call, (void)access;
    if (command->role == CL_ROLE_MAP && cl_map_flags_write(command->map_flags))
        effect->mode |=
            command->map_flags & CL_MAP_WRITE_INVALIDATE_REGION ? ACCESS_DISCARDS : ACCESS_WRITES;
    /* The payloads have told what the host wrote, and a migration keeps what matters. */
    if (command->role == CL_ROLE_UNMAP || command->role == CL_ROLE_MIGRATION ||
        command->role == CL_ROLE_FREE)
        effect->mode = command->unmapped && takes_unread_memory(execution) ? ACCESS_WRITES : 0;
}

static void note_creation(struct execution *execution, const struct call *call)
{
    const struct cl_memory *memory = cl_model_made_memory(execution->model.cl, call);
    if (!memory)
        return;
    struct storage storage = storage_of_cl_memory(memory);
    payload_owners_note_creation(
        &execution->owners, call,
        contents_item(&execution->contents, &storage, cl_memory_writes(memory)),
        memory->host_address);
    if (memory->parent)
        return;
    /* The trace lacks a host's write that left a byte as it happened to be. */
    bool is_open = memory->kind == CL_KIND_SVM ? cl_memory_is_direct(memory)
                                               : call_arg(call, ARG_host_ptr) != 0;
    contents_reset(contents_root(&execution->contents, storage.root), 0,
                   is_open || memory->storage->share ? CONTENTS_UNKNOWN : 0);
}

static bool fill_image(struct execution *execution, const struct call *call,
                       const struct effect *effect)
{
    struct texel_format format = cl_texel_format(&effect->storage.image);
    struct elements colour = call_elements(call, ARG_fill_color);
    uint8_t texel[MAX_TEXEL_SIZE] = {0};
    double bound = 0;
    if (!format.size || format.size > sizeof texel)
        return false;
    for (size_t i = 0; i < TEXEL_CHANNELS && (i + 1) * sizeof(uint32_t) <= colour.count; i++) {
        uint64_t word = type_load(TYPE_U32, colour.data, i);
        enum encoding encoding = format.channels[i].scalar.encoding;
        double value = encoding == ENCODING_UINT  ? (double)word
                       : encoding == ENCODING_INT ? (double)(int32_t)word
                                                  : word_to_float(word);
        bound += texel_encode(&format, (int)i, value, 0, texel);
    }
    effect_fill(execution, effect, texel, format.size);
    struct device_memory *memory = bound != 0 ? effect_memory(execution, effect) : NULL;
    REGION_RUN_FOREACH (run, &effect->region, range_at(0, memory ? memory->size : 0))
        device_memory_taint(memory, range_at(run.at, run.length), BYTE_FREE);
    return true;
}

static bool fill(struct execution *execution, const struct call *call, const struct effect *effect)
{
    struct elements pattern = cl_fill_pattern(call);
    if (!pattern.count && !call_has(call, ARG_fill_color))
        return false;
    contents_root(&execution->contents, effect->storage.root)->last_write = call->number;
    if (!pattern.count)
        return fill_image(execution, call, effect);
    effect_fill(execution, effect, pattern.data, pattern.count);
    return true;
}

bool cl_follow(struct execution *execution, const struct call *call, const effect_array *effects)
{
    kernels_follow(execution, call);
    if (execution->options.only_lists)
        return false;
    if (call->result)
        note_creation(execution, call);
    if (cl_follow_handover(execution, call, effects))
        return true;
    if (effects->count != 1)
        return false;
    bool reads_back =
        effects->items->mode & ACCESS_READS && (cl_host_args(call).target || cl_call_maps(call));
    if (reads_back && execution->commands.items[call->thread].is_held)
        readback_distrust(execution, call->number);
    else if (reads_back && execution->options.compared)
        readback_expect(execution, call, effects->items);
    return fill(execution, call, effects->items);
}
