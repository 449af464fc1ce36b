#include "model/inventory.h"

#include "base/hash.h"
#include "model/gl/draws.h"

enum { SWEEP_SLACK = 1024 };

struct root {
    binding_array bindings;
    struct writes *writes; /* a reference, which is the last once the program is done with it */
    bool is_kept;
    bool is_unused; /* as of the last sweep */
};

struct inventory {
    struct model model;
    struct facts_cache *cache;
    enum inventory_scope scope;
    struct step step;
    ARRAY(struct timeline *) timelines;
    struct map timelines_by_id;
    uint64_t contexts;
    ARRAY(struct item *) items;
    struct map items_by_id;
    struct map roots;
    size_t swept_count; /* of the roots */
    struct map layouts; /* struct layout *, which may be NULL, by what they were made from */
    struct payload_owners owners;
};

struct inventory *inventory_create(struct facts_cache *cache)
{
    struct inventory *inventory = memory_zeroed(sizeof *inventory);
    inventory->cache = cache;
    model_init(&inventory->model);
    model_follow_closely(&inventory->model, cache);
    inventory->owners =
        (struct payload_owners){&inventory->model, .items = &inventory->items_by_id};
    return inventory;
}

static void item_destroy(void *item)
{
    free((char *)((struct item *)item)->storage.label);
    free(item);
}

static void root_destroy(void *value)
{
    struct root *root = value;
    writes_release(root->writes);
    ARRAY_FREE(&root->bindings);
    free(root);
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
    ARRAY_FREE(&inventory->step.transfers);
    ARRAY_FREE(&inventory->timelines);
    ARRAY_FREE(&inventory->items);
    map_free(&inventory->timelines_by_id, free);
    map_free(&inventory->items_by_id, item_destroy);
    map_free(&inventory->roots, root_destroy);
    map_free(&inventory->layouts, cached_layout_destroy);
    payload_owners_free(&inventory->owners);
    free(inventory);
}

void inventory_limit(struct inventory *inventory, enum inventory_scope scope)
{
    inventory->scope = scope;
    if (scope == INVENTORY_TIMELINES)
        model_follow_closely(&inventory->model, NULL);
}

static struct root *root_of(struct inventory *inventory, uint64_t id)
{
    struct root *root = map_get(&inventory->roots, id);
    if (!root)
        map_put(&inventory->roots, id, root = memory_zeroed(sizeof *root));
    return root;
}

void inventory_keep(struct inventory *inventory, uint64_t root)
{
    root_of(inventory, root)->is_kept = true;
}

struct model *inventory_model(struct inventory *inventory)
{
    return &inventory->model;
}

const struct timeline *inventory_timeline(const struct inventory *inventory, size_t index)
{
    return index < inventory->timelines.count ? inventory->timelines.items[index] : NULL;
}

const struct item *inventory_item(const struct inventory *inventory, size_t index)
{
    return index < inventory->items.count ? inventory->items.items[index] : NULL;
}

const struct item *inventory_find(const struct inventory *inventory, uint64_t id)
{
    return map_get(&inventory->items_by_id, id);
}

const struct writes *inventory_writes(const struct inventory *inventory, uint64_t root)
{
    const struct root *known = map_get(&inventory->roots, root);
    return known ? known->writes : NULL;
}

static const struct timeline *timeline_of(struct inventory *inventory, const struct call *call)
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
    struct timeline *timeline = map_get(&inventory->timelines_by_id, id);
    if (!timeline) {
        timeline = memory_zeroed(sizeof *timeline);
        *timeline = (struct timeline){context ? "context" : "queue",
                                      context ? ++inventory->contexts : queue->object.number,
                                      inventory->timelines.count};
        ARRAY_PUSH(&inventory->timelines, timeline);
        map_put(&inventory->timelines_by_id, id, timeline);
    }
    return timeline;
}

/* Brings the storage's item up to date, and gives the storage a label that outlasts the call. */
static const struct item *note_storage(struct inventory *inventory, struct storage *storage,
                                       struct writes *writes, uint64_t call)
{
    struct item *item = map_get(&inventory->items_by_id, storage->id);
    if (!item) {
        item = memory_zeroed(sizeof *item);
        *item = (struct item){{.level = UINT32_MAX}, inventory->items.count, call};
        if (inventory->scope == INVENTORY_ALL)
            ARRAY_PUSH(&inventory->items, item);
        writes_hold(&root_of(inventory, storage->root)->writes, writes);
        map_put(&inventory->items_by_id, storage->id, item);
    }
    const char *label = item->storage.label;
    if (storage->label && (!label || strcmp(label, storage->label) != 0)) {
        free((char *)label);
        label = memory_printf("%s", storage->label);
    }
    storage->label = item->storage.label = label;
    if (storage->level <= item->storage.level)
        item->storage = *storage;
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
    if (access->cl && !access->storage.image.width)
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
        bindings_note(&root_of(inventory, access->storage.root)->bindings, layout, access->range,
                      call->number);
}

struct binding inventory_binding(const struct inventory *inventory, uint64_t root,
                                 struct range range, uint64_t call)
{
    const struct root *known = map_get(&inventory->roots, root);
    return known ? bindings_nearest(&known->bindings, range, call) : (struct binding){0};
}

/* A staging buffer takes the layout of what is copied to it. */
static void note_copy(struct inventory *inventory, const struct call *call,
                      const struct access *from, const struct access *to)
{
    if (from->mode != (ACCESS_READS | ACCESS_WHOLE) || to->mode != (ACCESS_WRITES | ACCESS_WHOLE) ||
        from->storage.image.width || to->storage.image.width)
        return;
    struct binding source =
        inventory_binding(inventory, from->storage.root, from->range, call->number);
    if (source.range.start == from->range.start)
        note_binding(inventory, call, to, source.layout);
}

static void enter(struct inventory *inventory, const struct call *call)
{
    access_array *accesses = &inventory->step.accesses;
    accesses_collect(accesses, &inventory->model, inventory->cache, call);
    ARRAY_FOREACH (access, accesses) {
        note_storage(inventory, &access->storage, access->writes, call->number);
        note_binding(inventory, call, access, layout_of_access(inventory, call, access));
    }
    for (size_t i = 1; i < accesses->count; i += 2)
        note_copy(inventory, call, &accesses->items[i - 1], &accesses->items[i]);
    payload_owners_enter(&inventory->owners, call, accesses);
    ARRAY_FOREACH (access, accesses) {
        access->gl = NULL;
        access->cl = NULL;
    }
}

/* The memory that an OpenCL call has made may come with contents, or stay open to the host. */
static void note_creation(struct inventory *inventory, const struct call *call)
{
    const struct cl_memory *memory = cl_model_made_memory(inventory->model.cl, call);
    if (!memory)
        return;
    struct storage storage = storage_of_cl_memory(memory);
    inventory->step.made =
        note_storage(inventory, &storage, cl_memory_writes(memory), call->number);
    payload_owners_note_creation(&inventory->owners, call, inventory->step.made,
                                 memory->host_address);
}

static bool root_is_unused(void *inventory, const void *root)
{
    (void)inventory;
    return ((const struct root *)root)->is_unused;
}

static bool item_is_unused(void *inventory, const void *item)
{
    return root_of(inventory, ((const struct item *)item)->storage.root)->is_unused;
}

static void keep_item(void *inventory, const struct item *item)
{
    root_of(inventory, item->storage.root)->is_unused = false;
}

static void sweep(struct inventory *inventory)
{
    MAP_FOREACH (entry, &inventory->roots) {
        struct root *root = entry->value;
        root->is_unused = !root->is_kept && writes_are_only_held(root->writes);
    }
    payload_owners_visit_awaited(&inventory->owners, keep_item, inventory);
    payload_owners_forget_if(&inventory->owners, item_is_unused, inventory);
    map_remove_if(&inventory->items_by_id, item_is_unused, inventory, item_destroy);
    map_remove_if(&inventory->roots, root_is_unused, inventory, root_destroy);
    inventory->swept_count = inventory->roots.count;
}

const struct step *inventory_step(struct inventory *inventory, const struct call *call)
{
    struct step *step = &inventory->step;
    step->timeline = timeline_of(inventory, call);
    if (inventory->scope == INVENTORY_TIMELINES) {
        model_apply(&inventory->model, call);
        return step;
    }
    step->accesses.count = step->transfers.count = 0;
    step->made = NULL;
    if (inventory->scope == INVENTORY_LIVING &&
        inventory->roots.count > 2 * inventory->swept_count + SWEEP_SLACK)
        sweep(inventory);
    if (call->phase & CALL_ENTERS && call_is_numbered(call))
        enter(inventory, call);
    model_apply(&inventory->model, call);
    if (call->phase & CALL_RETURNS && !call->inserted) {
        if (call->function->api == API_CL && call->result)
            note_creation(inventory, call);
        payload_owners_return(&inventory->owners, call, &step->transfers);
    }
    return step;
}
