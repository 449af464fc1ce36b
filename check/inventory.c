#include "check/inventory.h"

#include <sys/param.h>

#include "check/gl/draws.h"
#include "check/gl/textures.h"
#include "proto/cl/pending.h"
#include "proto/hash.h"

/* Of one storage. A ring buffer may have any number, of which the latest are kept. */
enum { MAX_BINDINGS = 32 };

typedef ARRAY(struct binding) binding_array;

struct inventory {
    struct model model;
    struct checker *checker;
    struct step step;
    ARRAY(struct lane *) lanes;
    struct map lanes_by_id;
    uint64_t contexts;
    ARRAY(struct item *) items;
    struct map items_by_id;
    struct map bindings;  /* binding_array, by storage */
    struct map layouts;   /* struct layout *, which may be NULL, by what they were made from */
    struct map transfers; /* struct transfer, by origin */
};

/* What a call's payloads will stand for. */
struct transfer {
    struct sample sample;
    enum { UNTIL_RETURN, UNTIL_READBACK, FOREVER } life;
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

static void bindings_destroy(void *bindings)
{
    free(((binding_array *)bindings)->items);
    free(bindings);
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
    map_free(&inventory->lanes_by_id, free);
    map_free(&inventory->items_by_id, item_destroy);
    map_free(&inventory->bindings, bindings_destroy);
    map_free(&inventory->layouts, cached_layout_destroy);
    map_free(&inventory->transfers, free);
    free(inventory);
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
        ARRAY_PUSH(&inventory->items, item);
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
    if (!layout)
        return;
    binding_array *bindings = map_get(&inventory->bindings, access->store.storage);
    if (!bindings) {
        bindings = memory_zeroed(sizeof *bindings);
        map_put(&inventory->bindings, access->store.storage, bindings);
    }
    size_t oldest = 0;
    ARRAY_FOREACH (binding, bindings) {
        if (binding->layout == layout && binding->range.start == access->range.start &&
            binding->range.end == access->range.end) {
            binding->last_call = call->number;
            return;
        }
        if (binding->last_call < bindings->items[oldest].last_call)
            oldest = binding - bindings->items;
    }
    if (bindings->count == MAX_BINDINGS)
        ARRAY_REMOVE(bindings, oldest);
    ARRAY_PUSH(bindings, (struct binding){layout, access->range, call->number, call->number});
}

struct binding inventory_binding(const struct inventory *inventory, uint64_t storage,
                                 struct range range, uint64_t call)
{
    const binding_array *bindings = map_get(&inventory->bindings, storage);
    struct binding best = {0};
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; bindings && i < bindings->count; i++) {
        const struct binding *binding = &bindings->items[i];
        uint64_t distance = call < binding->first_call  ? INT64_MAX + (binding->first_call - call)
                            : call > binding->last_call ? call - binding->last_call
                                                        : 0;
        if (distance < least && !range_is_empty(range_common(range, binding->range))) {
            least = distance;
            best = *binding;
        }
    }
    return best;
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
        transfer.life = access->mode & ACCESS_MAPS ? FOREVER : UNTIL_RETURN;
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
        cl_call_maps(call)   ? FOREVER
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

static void enter(struct inventory *inventory, const struct call *call)
{
    access_array *accesses = &inventory->step.accesses;
    accesses_collect(accesses, &inventory->model, inventory->checker, call);
    ARRAY_FOREACH (access, accesses) {
        note_store(inventory, &access->store, call->number);
        note_binding(inventory, call, access, layout_of_access(inventory, call, access));
    }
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
    struct sample sample = {.item = note_store(inventory, &store, call->number),
                            .region = store.region,
                            .image = store.image};
    expect(inventory, call,
           (struct transfer){sample, memory->host_address ? FOREVER : UNTIL_RETURN});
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
    if (call_is_numbered(call))
        forget(inventory, call->number, UNTIL_RETURN);
}

const struct step *inventory_step(struct inventory *inventory, const struct call *call)
{
    struct step *step = &inventory->step;
    step->lane = lane_of(inventory, call);
    step->accesses.count = step->samples.count = 0;
    if (call->phase & CALL_ENTERS && call_is_numbered(call))
        enter(inventory, call);
    model_apply(&inventory->model, call);
    if (call->phase & CALL_RETURNS && !call->inserted) {
        if (call->function->api == API_CL && call->result)
            note_creation(inventory, call);
        collect_samples(inventory, call);
    }
    return step;
}
