#include "model/inventory.h"

#include "base/hash.h"
#include "model/gl/draws.h"
#include "model/gl/objects/objects.h"

enum { SWEEP_SLACK = 1024 };

struct storage {
    binding_array bindings;
    struct gl_storage *gl; /* a reference, which is the last once the program is done with it */
    bool has_ended;        /* for OpenCL */
    bool is_kept;
    bool is_over; /* as of the last sweep */
};

struct inventory {
    struct model model;
    struct facts_cache *cache;
    enum inventory_scope scope;
    struct step step;
    ARRAY(struct lane *) lanes;
    struct map lanes_by_id;
    uint64_t contexts;
    ARRAY(struct item *) items;
    struct map items_by_id;
    struct map storages;
    size_t swept_count; /* of the storages */
    struct map layouts; /* struct layout *, which may be NULL, by what they were made from */
    struct sampler sampler;
};

struct inventory *inventory_create(struct facts_cache *cache)
{
    struct inventory *inventory = memory_zeroed(sizeof *inventory);
    inventory->cache = cache;
    model_init(&inventory->model);
    inventory->sampler = (struct sampler){&inventory->model, .items = &inventory->items_by_id};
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
    map_free(&inventory->lanes_by_id, free);
    map_free(&inventory->items_by_id, item_destroy);
    map_free(&inventory->storages, storage_destroy);
    map_free(&inventory->layouts, cached_layout_destroy);
    sampler_free(&inventory->sampler);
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
        facts =
            kernel_argument_facts(&inventory->model, inventory->cache, call, access->cl->argument);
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

static void hold_gl_storage(struct inventory *inventory, struct gl_storage *gl)
{
    struct storage *storage = storage_of(inventory, gl->id);
    gl->references += !storage->gl;
    storage->gl = gl;
}

static void enter(struct inventory *inventory, const struct call *call)
{
    access_array *accesses = &inventory->step.accesses;
    accesses_collect(accesses, &inventory->model, inventory->cache, call);
    ARRAY_FOREACH (access, accesses) {
        note_store(inventory, &access->store, call->number);
        note_binding(inventory, call, access, layout_of_access(inventory, call, access));
        if (access->gl && inventory->scope == INVENTORY_LIVING)
            hold_gl_storage(inventory, access->gl->storage);
    }
    if (accesses->count == 2)
        note_copy(inventory, call, &accesses->items[0], &accesses->items[1]);
    sampler_enter(&inventory->sampler, call, accesses);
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
    sampler_note_creation(&inventory->sampler, call, inventory->step.made, memory->host_address);
}

static bool storage_is_over(void *inventory, const void *storage)
{
    (void)inventory;
    return ((const struct storage *)storage)->is_over;
}

static bool item_is_over(void *inventory, const void *item)
{
    return storage_of(inventory, ((const struct item *)item)->store.storage)->is_over;
}

static void spare_item(void *inventory, const struct item *item)
{
    storage_of(inventory, item->store.storage)->is_over = false;
}

static void sweep(struct inventory *inventory)
{
    MAP_FOREACH (entry, &inventory->storages) {
        struct storage *storage = entry->value;
        storage->is_over =
            !storage->is_kept && (storage->gl ? storage->gl->references == 1 : storage->has_ended);
    }
    sampler_visit_awaited(&inventory->sampler, spare_item, inventory);
    sampler_forget_if(&inventory->sampler, item_is_over, inventory);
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
        sampler_return(&inventory->sampler, call, &step->samples);
    }
    return step;
}
