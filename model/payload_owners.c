#include "model/payload_owners.h"

#include <sys/param.h>

#include "model/cl/pending.h"
#include "model/gl/objects/textures.h"

/* What a call's payloads will stand for. */
struct transfer {
    struct sample sample;
    enum { UNTIL_RETURN, UNTIL_READBACK, WHILE_SHARED } life;
};

void sampler_free(struct sampler *sampler)
{
    map_free(&sampler->transfers, free);
    ARRAY_FREE(&sampler->endings);
}

static void expect(struct sampler *sampler, const struct call *call, struct transfer transfer)
{
    transfer.sample.origin = call->number;
    free(map_put(&sampler->transfers, call->number, memory_copy(&transfer, sizeof transfer)));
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

static void expect_gl(struct sampler *sampler, const struct call *call,
                      const access_array *accesses)
{
    const struct gl_context *context = gl_model_current(sampler->model->gl, call->thread);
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
    transfer.sample.item = access ? map_get(sampler->items, access->store.id) : NULL;
    expect(sampler, call, transfer);
}

static void expect_cl(struct sampler *sampler, const struct call *call,
                      const access_array *accesses)
{
    struct cl_host_args host = cl_host_args(call);
    if (!accesses->count || !(host.source || host.target || cl_call_maps(call)))
        return;
    const struct access *access = &accesses->items[call_uploads(call) ? accesses->count - 1 : 0];
    struct transfer transfer = {
        {.item = map_get(sampler->items, access->store.id),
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
    expect(sampler, call, transfer);
}

static void note_endings(struct sampler *sampler, const struct call *call)
{
    if (call->function->api != API_CL) {
        ARRAY_FOREACH (mapping, gl_model_ending_mappings(sampler->model->gl, call))
            ARRAY_PUSH(&sampler->endings, (struct ending){call->number, (*mapping)->call});
    } else if (call_id(call) == FN_clEnqueueUnmapMemObject ||
               call_id(call) == FN_clEnqueueSVMUnmap) {
        const struct cl_mapping *mapping = cl_model_unmapped(sampler->model->cl, call);
        if (mapping)
            ARRAY_PUSH(&sampler->endings, (struct ending){call->number, mapping->call.number});
    }
}

void sampler_enter(struct sampler *sampler, const struct call *call, const access_array *accesses)
{
    if (sampler->transfers.count)
        note_endings(sampler, call);
    if (call->function->api == API_CL)
        expect_cl(sampler, call, accesses);
    else
        expect_gl(sampler, call, accesses);
}

void sampler_note_creation(struct sampler *sampler, const struct call *call,
                           const struct item *item, bool is_shared)
{
    struct sample sample = {.item = item, .region = item->store.region, .image = item->store.image};
    expect(sampler, call, (struct transfer){sample, is_shared ? WHILE_SHARED : UNTIL_RETURN});
}

static void forget(struct sampler *sampler, uint64_t origin, unsigned life)
{
    const struct transfer *transfer = map_get(&sampler->transfers, origin);
    if (transfer && transfer->life == life)
        free(map_remove(&sampler->transfers, origin));
}

/* The item knows its lowest level. The size of another tells its layers from its slices. */
static void collect_capture(struct sampler *sampler, const struct call *call,
                            struct payload *payload, sample_array *samples)
{
    const struct item *item = map_get(sampler->items, payload->origin);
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
    ARRAY_PUSH(samples, sample);
}

void sampler_return(struct sampler *sampler, const struct call *call, sample_array *samples)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_CAPTURE) {
            collect_capture(sampler, call, payload, samples);
            continue;
        }
        bool is_upload = payload->role == PAYLOAD_UPLOAD;
        const struct transfer *transfer =
            map_get(&sampler->transfers, is_upload ? call->number : payload->origin);
        if (payload->role < PAYLOAD_UPLOAD || !transfer || (is_upload && call->error))
            continue;
        struct sample sample = transfer->sample;
        sample.payload = payload;
        if (payload->role == PAYLOAD_READBACK)
            sample.as_of = call->function->api == API_CL ? sample.origin : call->number;
        else
            sample.as_of = call->number - !is_upload;
        ARRAY_PUSH(samples, sample);
    }
    ARRAY_FOREACH (sample, samples) {
        if (sample->payload->role != PAYLOAD_CAPTURE)
            forget(sampler, sample->origin, UNTIL_READBACK);
    }
    if (!call_is_numbered(call))
        return;
    forget(sampler, call->number, UNTIL_RETURN);
    for (size_t i = sampler->endings.count; i-- > 0;) {
        if (sampler->endings.items[i].call != call->number)
            continue;
        if (!call->error)
            forget(sampler, sampler->endings.items[i].origin, WHILE_SHARED);
        ARRAY_REMOVE(&sampler->endings, i);
    }
}

void sampler_visit_awaited(const struct sampler *sampler,
                           void (*visit)(void *user, const struct item *item), void *user)
{
    MAP_FOREACH (entry, &sampler->transfers) {
        const struct transfer *transfer = entry->value;
        if (transfer->sample.item && transfer->life != WHILE_SHARED)
            visit(user, transfer->sample.item);
    }
}

struct item_test {
    bool (*test)(void *user, const void *item);
    void *user;
};

static bool passes_item_test(void *user, const void *transfer)
{
    const struct item_test *test = user;
    const struct item *item = ((const struct transfer *)transfer)->sample.item;
    return item && test->test(test->user, item);
}

void sampler_forget_if(struct sampler *sampler, bool (*test)(void *user, const void *item),
                       void *user)
{
    map_remove_if(&sampler->transfers, passes_item_test, &(struct item_test){test, user}, free);
}
