#include "check/inventory.h"

#include <sys/param.h>

#include "check/gl/draws.h"
#include "check/gl/objects.h"
#include "check/gl/textures.h"
#include "proto/cl/pending.h"
#include "proto/hash.h"

enum { SWEEP_SLACK = 1024 };

struct storage {
    binding_array bindings;
    struct gl_storage *gl; /* a reference, which is the last once the program is done with it */
    bool has_ended;        /* for OpenCL */
    bool is_kept;
    bool is_over; /* as of the last sweep */
};

/* A mapping whose last payloads come with a call that has not returned. */
struct ending {
    uint64_t call;
    uint64_t origin;
};

struct inventory {
    struct model model;
    struct checker *checker;
    enum inventory_scope scope;
    struct step step;
    ARRAY(struct lane *) lanes;
    struct map lanes_by_id;
    uint64_t contexts;
    ARRAY(struct item *) items;
    struct map items_by_id;
    struct map storages;
    size_t swept_count;   /* of the storages */
    struct map layouts;   /* struct layout *, which may be NULL, by what they were made from */
    struct map transfers; /* struct transfer, by origin */
    ARRAY(struct ending) endings;
};

/* What a call's payloads will stand for. */
struct transfer {
    struct sample sample;
    enum { UNTIL_RETURN, UNTIL_READBACK, WHILE_SHARED } life;
};

struct inventory *inventory_create(struct checker *checker)
{
    struct inventory *inventory = memory_zeroed(sizeof *inventory);
    inventory->checker = checker;
    model_init(&inventory->model, NULL);
    return inventory;
}

static void item_destroy(void *item)
{
    free((char *)((struct item *)item)->store.label);
    free(item);
}

static void storage_destroy(void *value)
{
    struct storage *storage = value;
    if (storage->gl)
        gl_storage_release(storage->gl);
    ARRAY_FREE(&storage->bindings);
    free(storage);
}

static void cached_layout_destroy(void *slot)
{
    layout_destroy(*(struct layout **)slot);
    free(slot);
}

void inventory_destroy(struct inventory *inventory)
{
    model_free(&inventory->model);
    ARRAY_FREE(&inventory->step.accesses);
    ARRAY_FREE(&inventory->step.samples);
    ARRAY_FREE(&inventory->lanes);
    ARRAY_FREE(&inventory->items);
    ARRAY_FREE(&inventory->endings);
    map_free(&inventory->lanes_by_id, free);
    map_free(&inventory->items_by_id, item_destroy);
    map_free(&inventory->storages, storage_destroy);
    map_free(&inventory->layouts, cached_layout_destroy);
    map_free(&inventory->transfers, free);
    free(inventory);
}

void inventory_limit(struct inventory *inventory, enum inventory_scope scope)
{
    inventory->scope = scope;
}

static struct storage *storage_of(struct inventory *inventory, uint64_t id)
{
    struct storage *storage = map_get(&inventory->storages, id);
    if (!storage)
        map_put(&inventory->storages, id, storage = memory_zeroed(sizeof *storage));
    return storage;
}

void inventory_keep(struct inventory *inventory, uint64_t storage)
{
    storage_of(inventory, storage)->is_kept = true;
}

struct model *inventory_model(struct inventory *inventory)
{
    return &inventory->model;
}

const struct lane *inventory_lane(const struct inventory *inventory, size_t index)
{
    return index < inventory->lanes.count ? inventory->lanes.items[index] : NULL;
}

const struct item *inventory_item(const struct inventory *inventory, size_t index)
{
    return index < inventory->items.count ? inventory->items.items[index] : NULL;
}

const struct item *inventory_find(const struct inventory *inventory, uint64_t id)
{
    return map_get(&inventory->items_by_id, id);
}

static const struct lane *lane_of(struct inventory *inventory, const struct call *call)
{
    const struct gl_context *context = NULL;
    const struct cl_queue *queue = NULL;
    if (call->function->api == API_CL)
        queue = cl_model_queue(inventory->model.cl, call_arg(call, ARG_command_queue));
    else
        context = gl_model_current(inventory->model.gl, call->thread);
    if (!context && !queue)
        return NULL;
    uint64_t id = context ? 2 * context->id : 2 * queue->object.number + 1;
    struct lane *lane = map_get(&inventory->lanes_by_id, id);
    if (!lane) {
        lane = memory_zeroed(sizeof *lane);
        *lane = (struct lane){context ? "context" : "queue",
                              context ? ++inventory->contexts : queue->object.number,
                              inventory->lanes.count};
        ARRAY_PUSH(&inventory->lanes, lane);
        map_put(&inventory->lanes_by_id, id, lane);
    }
    return lane;
}

/* Brings the store's item up to date, and gives the store a label that outlasts the call. */
static const struct item *note_store(struct inventory *inventory, struct store *store,
                                     uint64_t call)
{
    struct item *item = map_get(&inventory->items_by_id, store->id);
    if (!item) {
        item = memory_zeroed(sizeof *item);
        *item = (struct item){{.level = UINT32_MAX}, inventory->items.count, call};
        if (inventory->scope == INVENTORY_ALL)
            ARRAY_PUSH(&inventory->items, item);
        storage_of(inventory, store->storage);
        map_put(&inventory->items_by_id, store->id, item);
    }
    const char *label = item->store.label;
    if (store->label && (!label || strcmp(label, store->label) != 0)) {
        free((char *)label);
        label = memory_printf("%s", store->label);
    }
    store->label = item->store.label = label;
    if (store->level <= item->store.level)
        item->store = *store;
    return item;
}

static uint64_t block_key(const struct gl_resource *resource)
{
    uint64_t identity = resource->executable->identity;
    uint64_t key = hash_bytes(resource->name, strlen(resource->name), identity).low;
    /* A program from a binary has no sources to be known by. */
    for (size_t i = 0; !identity && i < resource->block->n_members; i++) {
        const Pb__GlVariable *member = resource->block->members[i];
        uint64_t seed = key ^ (uint64_t)member->type << 32 ^ (uint32_t)member->offset;
        key = hash_bytes(member->name, strlen(member->name), seed + member->array_stride).low;
    }
    return key;
}

static const struct layout *layout_of_access(struct inventory *inventory, const struct call *call,
                                             const struct access *access)
{
    const struct gl_resource *resource = access->gl ? access->gl->resource : NULL;
    const Pb__Resource *facts = NULL;
    if (access->cl && !access->store.image.width)
        facts = kernel_argument_facts(&inventory->model, inventory->checker, call,
                                      access->cl->argument);
    if (!facts && !(resource && resource->block))
        return NULL;
    uint64_t key = facts ? word_from_pointer(facts) : block_key(resource);
    struct layout **slot = map_get(&inventory->layouts, key);
    if (!slot) {
        slot = memory_zeroed(sizeof *slot);
        *slot = facts ? kernel_argument_layout(&inventory->model, call, facts)
                      : layout_of_block(resource->block);
        map_put(&inventory->layouts, key, slot);
    }
    return *slot;
}

static void note_binding(struct inventory *inventory, const struct call *call,
                         const struct access *access, const struct layout *layout)
{
    if (layout)
        bindings_note(&storage_of(inventory, access->store.storage)->bindings, layout,
                      access->range, call->number);
}

struct binding inventory_binding(const struct inventory *inventory, uint64_t storage,
                                 struct range range, uint64_t call)
{
    const struct storage *known = map_get(&inventory->storages, storage);
    return known ? bindings_nearest(&known->bindings, range, call) : (struct binding){0};
}

/* A staging buffer takes the layout of what is copied to it. */
static void note_copy(struct inventory *inventory, const struct call *call,
                      const struct access *from, const struct access *to)
{
    if (from->mode != (ACCESS_READS | ACCESS_WHOLE) || to->mode != (ACCESS_WRITES | ACCESS_WHOLE) ||
        from->store.image.width || to->store.image.width)
        return;
    struct binding source =
        inventory_binding(inventory, from->store.storage, from->range, call->number);
    if (source.range.start == from->range.start)
        note_binding(inventory, call, to, source.layout);
}

static void expect(struct inventory *inventory, const struct call *call, struct transfer transfer)
{
    transfer.sample.origin = call->number;
    free(map_put(&inventory->transfers, call->number, memory_copy(&transfer, sizeof transfer)));
}

bool call_uploads(const struct call *call)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_UPLOAD)
            return true;
    }
    return false;
}

/* `access` is NULL for a window. */
static struct sample sample_of_pixels(const struct gl_context *context, const struct call *call,
                                      const struct access *access)
{
    bool reads_framebuffer = call_has(call, ARG_x);
    struct gl_box box = gl_call_box(call, gl_call_texture(context, call));
    struct sample sample = {.image = {API_GL, call_arg(call, ARG_format), call_arg(call, ARG_type),
                                      box.width, box.height, box.depth}};
    if (!access)
        return sample;
    const struct store *store = &access->store;
    const struct region *level = &store->region;
    sample.level = store->level;
    if (reads_framebuffer) {
        box.x = call_arg(call, ARG_x);
        box.y = call_arg(call, ARG_y);
        box.z = access->range.start;
    }
    uint64_t pixel = image_pixel_size(&sample.image);
    if (sample.image.channels == store->image.channels && sample.image.type == store->image.type &&
        (uint64_t)box.x + box.width <= store->image.width &&
        (uint64_t)box.y + box.height <= store->image.height &&
        (uint64_t)box.z + box.depth <= store->image.depth)
        sample.region = (struct region){
            level->skip + box.z * level->slice_pitch + box.y * level->row_pitch + box.x * pixel,
            box.width * pixel,
            box.height,
            box.depth,
            level->row_pitch,
            level->slice_pitch,
        };
    return sample;
}

static void expect_gl(struct inventory *inventory, const struct call *call)
{
    const struct gl_context *context = gl_model_current(inventory->model.gl, call->thread);
    const access_array *accesses = &inventory->step.accesses;
    const struct access *access = accesses->count ? &accesses->items[accesses->count - 1] : NULL;
    struct transfer transfer = {.life = UNTIL_RETURN};
    struct gl_transfer pixels;
    if (gl_call_transfer(context, call, &pixels)) {
        if (pixels.buffer || !context)
            return;
        transfer.sample = sample_of_pixels(context, call, access);
    } else if (access && !access->levels && !access->path) {
        transfer.sample.region = region_linear(access->range.end - access->range.start);
        transfer.sample.region.skip = access->range.start;
        transfer.life = access->mode & ACCESS_MAPS ? WHILE_SHARED : UNTIL_RETURN;
    } else {
        return;
    }
    transfer.sample.item = access ? inventory_find(inventory, access->store.id) : NULL;
    expect(inventory, call, transfer);
}

static void expect_cl(struct inventory *inventory, const struct call *call)
{
    const access_array *accesses = &inventory->step.accesses;
    struct cl_host_args host = cl_host_args(call);
    if (!accesses->count || !(host.source || host.target || cl_call_maps(call)))
        return;
    const struct access *access = &accesses->items[call_uploads(call) ? accesses->count - 1 : 0];
    struct transfer transfer = {
        {.item = inventory_find(inventory, access->store.id),
         .region = access->cl->stored,
         .image = access->store.image},
        cl_call_maps(call)   ? WHILE_SHARED
        : call_uploads(call) ? UNTIL_RETURN
                             : UNTIL_READBACK,
    };
    if (transfer.sample.image.width) {
        struct elements extent = call_elements(call, ARG_region);
        transfer.sample.image.width = elements_at(extent, 0);
        transfer.sample.image.height = elements_at(extent, 1);
        transfer.sample.image.depth = elements_at(extent, 2);
    }
    expect(inventory, call, transfer);
}

static void note_endings(struct inventory *inventory, const struct call *call)
{
    if (call->function->api != API_CL) {
        ARRAY_FOREACH (mapping, gl_model_ending_mappings(inventory->model.gl, call))
            ARRAY_PUSH(&inventory->endings, (struct ending){call->number, (*mapping)->call});
    } else if (call_id(call) == FN_clEnqueueUnmapMemObject ||
               call_id(call) == FN_clEnqueueSVMUnmap) {
        const struct cl_mapping *mapping = cl_model_unmapped(inventory->model.cl, call);
        if (mapping)
            ARRAY_PUSH(&inventory->endings, (struct ending){call->number, mapping->call.number});
    }
}

static void hold_gl_storage(struct inventory *inventory, struct gl_storage *gl)
{
    struct storage *storage = storage_of(inventory, gl->id);
    gl->references += !storage->gl;
    storage->gl = gl;
}

static void enter(struct inventory *inventory, const struct call *call)
{
    access_array *accesses = &inventory->step.accesses;
    accesses_collect(accesses, &inventory->model, inventory->checker, call);
    ARRAY_FOREACH (access, accesses) {
        note_store(inventory, &access->store, call->number);
        note_binding(inventory, call, access, layout_of_access(inventory, call, access));
        if (access->gl && inventory->scope == INVENTORY_LIVING)
            hold_gl_storage(inventory, access->gl->storage);
    }
    if (inventory->transfers.count)
        note_endings(inventory, call);
    if (accesses->count == 2)
        note_copy(inventory, call, &accesses->items[0], &accesses->items[1]);
    if (call->function->api == API_CL)
        expect_cl(inventory, call);
    else
        expect_gl(inventory, call);
    ARRAY_FOREACH (access, accesses) {
        access->gl = NULL;
        access->cl = NULL;
    }
}

/* The memory that an OpenCL call has made may come with contents, or stay open to the host. */
static void note_creation(struct inventory *inventory, const struct call *call)
{
    const struct cl_model *model = inventory->model.cl;
    const struct cl_memory *memory = call_id(call) == FN_clSVMAlloc
                                         ? cl_model_svm(model, call->result)
                                         : cl_model_memory(model, call->result);
    if (!memory || memory->object.created.number != call->number)
        return;
    struct store store = store_of_cl_memory(memory);
    inventory->step.made = note_store(inventory, &store, call->number);
    struct sample sample = {
        .item = inventory->step.made, .region = store.region, .image = store.image};
    expect(inventory, call,
           (struct transfer){sample, memory->host_address ? WHILE_SHARED : UNTIL_RETURN});
}

static void forget(struct inventory *inventory, uint64_t origin, unsigned life)
{
    const struct transfer *transfer = map_get(&inventory->transfers, origin);
    if (transfer && transfer->life == life)
        free(map_remove(&inventory->transfers, origin));
}

/* The item knows its lowest level. The size of another tells its layers from its slices. */
static void collect_capture(struct inventory *inventory, const struct call *call,
                            struct payload *payload)
{
    const struct item *item = inventory_find(inventory, payload->origin);
    if (!item)
        return;
    const struct store *store = &item->store;
    struct sample sample = {payload,       item,         call->number, call->number,
                            store->region, payload->arg, store->image};
    struct image *image = &sample.image;
    uint32_t halvings = sample.level - store->level;
    if (halvings && halvings < 32 && image_pixel_size(image)) {
        image->width = MAX(image->width >> halvings, 1);
        uint64_t row = image->width * image_pixel_size(image);
        image->height = MAX(image->depth > 1 ? image->height >> halvings : payload->size / row, 1);
        image->depth = payload->size / row / image->height;
        sample.region =
            (struct region){0, row, image->height, image->depth, row, row * image->height};
    }
    ARRAY_PUSH(&inventory->step.samples, sample);
}

static void collect_samples(struct inventory *inventory, const struct call *call)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_CAPTURE) {
            collect_capture(inventory, call, payload);
            continue;
        }
        bool is_upload = payload->role == PAYLOAD_UPLOAD;
        const struct transfer *transfer =
            map_get(&inventory->transfers, is_upload ? call->number : payload->origin);
        if (payload->role < PAYLOAD_UPLOAD || !transfer || (is_upload && call->error))
            continue;
        struct sample sample = transfer->sample;
        sample.payload = payload;
        if (payload->role == PAYLOAD_READBACK)
            sample.as_of = call->function->api == API_CL ? sample.origin : call->number;
        else
            sample.as_of = call->number - !is_upload;
        ARRAY_PUSH(&inventory->step.samples, sample);
    }
    ARRAY_FOREACH (sample, &inventory->step.samples) {
        if (sample->payload->role != PAYLOAD_CAPTURE)
            forget(inventory, sample->origin, UNTIL_READBACK);
    }
    if (!call_is_numbered(call))
        return;
    forget(inventory, call->number, UNTIL_RETURN);
    for (size_t i = inventory->endings.count; i-- > 0;) {
        if (inventory->endings.items[i].call != call->number)
            continue;
        if (!call->error)
            forget(inventory, inventory->endings.items[i].origin, WHILE_SHARED);
        ARRAY_REMOVE(&inventory->endings, i);
    }
}

static bool storage_is_over(void *inventory, const void *storage)
{
    (void)inventory;
    return ((const struct storage *)storage)->is_over;
}

static bool item_is_over(void *inventory, const void *item)
{
    return item && storage_of(inventory, ((const struct item *)item)->store.storage)->is_over;
}

static bool transfer_is_over(void *inventory, const void *transfer)
{
    return item_is_over(inventory, ((const struct transfer *)transfer)->sample.item);
}

static void sweep(struct inventory *inventory)
{
    MAP_FOREACH (entry, &inventory->storages) {
        struct storage *storage = entry->value;
        storage->is_over =
            !storage->is_kept && (storage->gl ? storage->gl->references == 1 : storage->has_ended);
    }
    MAP_FOREACH (entry, &inventory->transfers) {
        const struct transfer *transfer = entry->value;
        if (transfer->sample.item && transfer->life != WHILE_SHARED)
            storage_of(inventory, transfer->sample.item->store.storage)->is_over = false;
    }
    map_remove_if(&inventory->transfers, transfer_is_over, inventory, free);
    map_remove_if(&inventory->items_by_id, item_is_over, inventory, item_destroy);
    map_remove_if(&inventory->storages, storage_is_over, inventory, storage_destroy);
    inventory->swept_count = inventory->storages.count;
}

const struct step *inventory_step(struct inventory *inventory, const struct call *call)
{
    struct step *step = &inventory->step;
    step->lane = lane_of(inventory, call);
    if (inventory->scope == INVENTORY_LANES) {
        model_apply(&inventory->model, call);
        return step;
    }
    step->accesses.count = step->samples.count = 0;
    step->made = NULL;
    if (inventory->scope == INVENTORY_LIVING &&
        inventory->storages.count > 2 * inventory->swept_count + SWEEP_SLACK)
        sweep(inventory);
    if (call->phase & CALL_ENTERS && call_is_numbered(call))
        enter(inventory, call);
    model_apply(&inventory->model, call);
    struct cl_ended ended = cl_model_ended(inventory->model.cl);
    for (size_t i = 0; i < ended.count; i++)
        storage_of(inventory, ended.items[i] | CL_IDENTITY)->has_ended = true;
    if (call->phase & CALL_RETURNS && !call->inserted) {
        if (call->function->api == API_CL && call->result)
            note_creation(inventory, call);
        collect_samples(inventory, call);
    }
    return step;
}
