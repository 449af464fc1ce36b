#include "triage/public/masks.h"

#include "base/hash.h"
#include "model/cl/state.h"
#include "model/dependencies.h"
#include "model/execution/footprints.h"

/* In operations of the interpreter. A launch after that may read all that it has bound. */
#define FOOTPRINT_BUDGET (UINT64_C(1) << 30)

struct level_use {
    struct range_set read;     /* the host's bytes that the device may read */
    struct range_set written;  /* by the device, since the host last did */
    struct range_set supplied; /* the bytes that the public copy has right */
};

struct payload_mask {
    struct level_use *level; /* NULL for a kernel's argument */
    struct region region;    /* empty if its bytes cannot be placed in the level */
    struct range packed;     /* the part of the region that it holds */
    bool is_hosts;
    struct range_set read_before; /* since the level's last transfer */
    struct range_set kept;        /* of the level */
};

struct reader {
    struct masks *masks;
    const struct public_sources *sources;
    const struct public_options *options;
    struct inventory *inventory;
    struct footprints *footprints;
    uint64_t cost;
    ARRAY(struct payload_mask *) transfers; /* in order */
};

static struct level_use *level_of(struct masks *masks, uint64_t root, uint32_t level)
{
    struct level_use *use = map_get(&masks->levels, dependencies_key(root, level));
    if (!use)
        map_put(&masks->levels, dependencies_key(root, level), use = memory_zeroed(sizeof *use));
    return use;
}

static void note_read(struct level_use *level, struct range range)
{
    PIECE_FOREACH (piece, range) {
        if (!range_set_cut(&level->written, &piece))
            range_set_add(&level->read, piece);
    }
}

/* A write that may not happen leaves the host's bytes to be seen. */
static void note_access(struct masks *masks, const struct access *access)
{
    const struct region *region = &access->region;
    uint64_t size = region_size(region);
    bool is_sure =
        !(access->mode & ACCESS_READS) && (access->is_exact || access->mode & ACCESS_WHOLE);
    for (uint32_t levels = access->levels ?: 1; levels; levels &= levels - 1) {
        struct level_use *level = level_of(masks, access->storage.root, __builtin_ctz(levels));
        if (!size || levels != (access->levels ?: 1)) {
            note_read(level, RANGE_ALL);
            continue;
        }
        REGION_RUN_FOREACH (run, region, range_at(0, size)) {
            if (is_sure)
                range_set_add(&level->written, range_at(run.at, run.length));
            else
                note_read(level, range_at(run.at, run.length));
        }
    }
}

static void note_footprint(struct masks *masks, const struct footprint *footprint)
{
    static const enum access_kind order[] = {ACCESS_KIND_READ, ACCESS_KIND_ATOMIC,
                                             ACCESS_KIND_WRITE};
    for (size_t i = 0; i < LENGTH_OF(order); i++) {
        ARRAY_FOREACH (part, &footprint->parts) {
            struct level_use *level = level_of(masks, part->root, part->level);
            RANGE_SET_FOREACH (range, &part->bytes[order[i]]) {
                if (order[i] == ACCESS_KIND_WRITE)
                    range_set_add(&level->written, *range);
                else
                    note_read(level, *range);
            }
        }
    }
}

/* NULL unless it is a launch whose accesses are all known. */
static const struct footprint *footprint_of(struct reader *reader, const struct call *call)
{
    bool launches = call->function->flags & FUNCTION_DISPATCHES ||
                    (call->function->flags & FUNCTION_WORK && call_has(call, ARG_kernel));
    const struct footprint *footprint =
        launches && reader->footprints && reader->cost < FOOTPRINT_BUDGET
            ? footprints_get(reader->footprints, call->number, &reader->cost)
            : NULL;
    if (footprint && footprint->lacks_inputs && !footprint->is_complete &&
        footprints_run_predecessors(reader->footprints))
        footprint = footprints_get(reader->footprints, call->number, &reader->cost);
    if (footprint && footprint->is_complete)
        return footprint;
    reader->masks->keeps_all |= launches && inventory_model(reader->inventory)->cl->svm.count;
    return NULL;
}

static void note_command(struct reader *reader, const struct call *call,
                         const access_array *accesses)
{
    const struct footprint *footprint = call->error ? NULL : footprint_of(reader, call);
    unsigned modes = 0;
    ARRAY_FOREACH (access, accesses)
        modes |= access->mode;
    bool is_read_by_host = modes & ACCESS_MAPS ||
                           (call->function->flags & FUNCTION_BLOCKS && !(modes & ACCESS_WRITES));
    ARRAY_FOREACH (access, accesses) {
        bool is_upload = call_uploads(call) && !access->path;
        bool is_of_shader = access->binding >= 0;
        reader->masks->has_unfollowed_reads |= is_of_shader && !footprint;
        if (is_read_by_host ? reader->options->keeps_more && access->mode & ACCESS_READS
                            : !is_upload && !(footprint && is_of_shader) &&
                                  access->mode & (ACCESS_READS | ACCESS_WRITES))
            note_access(reader->masks, access);
    }
    if (footprint)
        note_footprint(reader->masks, footprint);
    reader->masks->keeps_all |= call_id(call) == FN_glCallList || call_id(call) == FN_glCallLists;
}

/* An observation has the number of the call before it. */
static uint64_t key_of(const struct call *call, const struct payload *payload)
{
    uint64_t identity[] = {call->number, call_id(call),   payload->role,
                           payload->arg, payload->origin, payload->offset};
    return hash_bytes(identity, sizeof identity, 0).low;
}

static struct payload_mask *add_mask(struct masks *masks, const struct call *call,
                                     const struct payload *payload)
{
    struct payload_mask *mask = map_get(&masks->payloads, key_of(call, payload));
    if (!mask)
        map_put(&masks->payloads, key_of(call, payload), mask = memory_zeroed(sizeof *mask));
    return mask;
}

enum { KEEP = 1, TAKE_AWAY = 2 };

/* With the bytes of the set that the payload holds. */
static void meet_set(struct payload_mask *mask, struct range_set *set, unsigned actions)
{
    REGION_RUN_FOREACH (run, &mask->region,
                        region_size(&mask->region) ? mask->packed : (struct range){0}) {
        struct range bytes = range_at(run.at, run.length);
        RANGE_SET_FOREACH_IN (range, set, actions & KEEP ? bytes : (struct range){0})
            range_set_add(&mask->kept, range_common(*range, bytes));
        if (actions & TAKE_AWAY)
            range_set_remove(set, bytes);
    }
}

static void note_transfer(struct reader *reader, const struct call *call,
                          const struct transfer *transfer)
{
    const struct payload *payload = transfer->payload;
    struct level_use *level =
        level_of(reader->masks, transfer->item->storage.root, transfer->level);
    struct payload_mask *mask = add_mask(reader->masks, call, payload);
    if (mask->level)
        return;
    mask->level = level;
    mask->packed = range_at(payload->offset, payload->size);
    mask->is_hosts = payload->role == PAYLOAD_UPLOAD || payload->role == PAYLOAD_HOST_WRITE;
    if (range_covers(range_at(0, region_size(&transfer->region)), mask->packed)) {
        mask->region = transfer->region;
    } else if (mask->is_hosts) {
        range_set_free(&level->written);
    } else if (range_set_first(&level->written, RANGE_ALL)) {
        /* A converted result stays whole, and so must all that went into it. */
        range_set_add(&mask->kept, RANGE_ALL);
        note_read(level, RANGE_ALL);
    }
    if (!reader->options->keeps_more) {
        mask->read_before = level->read;
        level->read = (struct range_set){0};
    }
    ARRAY_PUSH(&reader->transfers, mask);
    meet_set(mask, &level->written, mask->is_hosts ? TAKE_AWAY : KEEP);
}

/* An upload keeps what is read before the next one overwrites it. A readback then keeps what the
 * uploads before it have kept. */
static void follow_transfers(const struct reader *reader)
{
    for (size_t i = reader->transfers.count; i-- > 0;) {
        struct payload_mask *mask = reader->transfers.items[i];
        struct range_set *read = &mask->level->read;
        bool overwrites = mask->is_hosts && !reader->options->keeps_more;
        meet_set(mask, read, KEEP | (overwrites ? TAKE_AWAY : 0));
        if (mask->is_hosts && !region_size(&mask->region) && range_set_first(read, RANGE_ALL))
            range_set_add(&mask->kept, RANGE_ALL);
        RANGE_SET_FOREACH (range, &mask->read_before)
            range_set_add(read, *range);
    }
    for (size_t i = 0; i < reader->transfers.count; i++) {
        struct payload_mask *mask = reader->transfers.items[i];
        struct range_set *supplied = &mask->level->supplied;
        meet_set(mask, supplied, mask->is_hosts ? TAKE_AWAY : KEEP);
        RANGE_SET_FOREACH (range, &mask->kept)
            range_set_add(supplied, *range);
    }
}

/* Each member on its path must be named somewhere, up to one that is copied as a whole. A component
 * may be reached in other ways. */
static bool is_field_used(const struct public_sources *sources, const char *argument,
                          const char *path)
{
    struct token outer = {argument, .length = strlen(argument)};
    for (const char *name = path; (name = strchr(name, '.'));) {
        struct token member = {name + 1, .length = strcspn(name + 1, ".[")};
        bool is_component = !member.text[member.length] &&
                            (member.length == 1 || (member.length == 2 && *member.text == 's'));
        if (source_roots_have(&sources->copied, outer))
            return true;
        if (!is_component && !source_roots_have(&sources->members, member))
            return false;
        outer = member;
        name++;
    }
    return true;
}

/* A kernel copies a structure as a whole, so only its source tells which members it reads. */
static void note_argument(struct reader *reader, const struct call *call)
{
    struct model *model = inventory_model(reader->inventory);
    const struct payload *payload =
        call_payload(call, PAYLOAD_ARGUMENT, function_param_index(call->function, ARG_arg_value));
    if (!payload || payload->size <= sizeof(uint16_t) || cl_model_argument_object(model->cl, call))
        return;
    const Pb__Resource *facts =
        kernel_argument_facts(model, reader->options->facts, call, call_arg(call, ARG_arg_index));
    struct layout *layout =
        facts && facts->kind == RESOURCE_VALUE ? kernel_argument_layout(model, call, facts) : NULL;
    const struct table *table = layout ? layout->tables.items : NULL;
    if (table && table->stride == payload->size && table->fields.count < MAX_FIELDS) {
        struct payload_mask *mask = add_mask(reader->masks, call, payload);
        mask->region = region_linear(payload->size);
        ARRAY_FOREACH (field, &table->fields) {
            if (reader->options->keeps_more ||
                is_field_used(reader->sources, facts->name, field->name))
                range_set_add(&mask->kept, range_at(field->offset, field->scalar.size));
        }
    } else if (payload->size > sizeof(uint64_t)) {
        reader->masks->has_unfollowed_reads = true;
    }
    layout_destroy(layout);
}

void masks_read(struct masks *masks, struct trace *trace, const struct public_sources *sources,
                const struct public_options *options)
{
    const char *path = trace_summary(trace)->path;
    struct reader reader = {
        masks, sources, options, inventory_create(options->facts),
        .footprints =
            path && options->code ? footprints_create(path, options->code, options->facts) : NULL};
    masks->filler = options->filler;
    inventory_limit(reader.inventory, INVENTORY_LIVING);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        if (call->inserted)
            continue;
        const struct step *step = inventory_step(reader.inventory, call);
        ARRAY_FOREACH (transfer, &step->transfers) {
            if (transfer->item && transfer->payload->role < PAYLOAD_AMBIGUOUS_WRITE)
                note_transfer(&reader, call, transfer);
        }
        if (call->phase & CALL_ENTERS)
            note_command(&reader, call, &step->accesses);
        if (call->phase & CALL_ENTERS && call_id(call) == FN_clSetKernelArg)
            note_argument(&reader, call);
        ARRAY_FOREACH (transfer, &step->transfers) {
            if (transfer->item && transfer->payload->role >= PAYLOAD_AMBIGUOUS_WRITE)
                note_transfer(&reader, call, transfer);
        }
    }
    follow_transfers(&reader);
    ARRAY_FREE(&reader.transfers);
    footprints_destroy(reader.footprints);
    inventory_destroy(reader.inventory);
}

static void level_destroy(void *value)
{
    struct level_use *level = value;
    range_set_free(&level->read);
    range_set_free(&level->supplied);
    range_set_free(&level->written);
    free(level);
}

static void mask_destroy(void *value)
{
    struct payload_mask *mask = value;
    range_set_free(&mask->read_before);
    range_set_free(&mask->kept);
    free(mask);
}

void masks_free(struct masks *masks)
{
    map_free(&masks->levels, level_destroy);
    map_free(&masks->payloads, mask_destroy);
}

static void copy_kept(const struct payload_mask *mask, const struct payload *payload, uint8_t *copy)
{
    const struct range_set *kept = &mask->kept;
    const uint8_t *bytes = payload->data;
    if (!region_size(&mask->region)) {
        if (range_set_first(kept, RANGE_ALL))
            memcpy(copy, bytes, payload->size);
        return;
    }
    struct range packed = range_common(range_at(payload->offset, payload->size),
                                       range_at(0, region_size(&mask->region)));
    REGION_RUN_FOREACH (run, &mask->region, packed) {
        RANGE_SET_FOREACH_IN (range, kept, range_at(run.at, run.length)) {
            struct range part = range_within(range_at(run.at, run.length), *range);
            uint64_t at = run.packed - payload->offset + part.start;
            memcpy(copy + at, bytes + at, part.end - part.start);
        }
    }
}

void masks_apply(const struct masks *masks, struct trace *trace, struct call *call,
                 struct arena *arena)
{
    PAYLOAD_FOREACH (payload, call) {
        const struct payload_mask *mask = map_get(&masks->payloads, key_of(call, payload));
        if (!mask || (mask->level && masks->keeps_all) ||
            !(payload->data || trace_load(trace, call, payload)))
            continue;
        uint8_t *copy = arena_alloc(arena, payload->size);
        if (mask->level && masks->filler)
            memset(copy, masks->filler, payload->size);
        copy_kept(mask, payload, copy);
        payload->data = copy;
        /* Zeros that are converted need not come back as zeros. */
        if (payload->role == PAYLOAD_READBACK && !region_size(&mask->region) &&
            !range_set_first(&mask->kept, RANGE_ALL))
            payload->role = PAYLOAD_REMOVED;
    }
}
