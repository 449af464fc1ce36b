#include "model/payload_owners.h"

#include <sys/param.h>

#include "model/cl/pending.h"
#include "model/gl/frames.h"
#include "model/gl/objects/textures.h"

/* What a call's payloads will stand for. */
struct expected {
    struct transfer transfer;
    enum { UNTIL_RETURN, UNTIL_READBACK, WHILE_SHARED } life;
    bool is_creation;
};

static void expected_destroy(void *value)
{
    struct expected *expected = value;
    if (expected && expected->transfer.unwritten)
        range_set_destroy(expected->transfer.unwritten);
    free(expected);
}

static void destroy_ended(struct payload_owners *owners)
{
    ARRAY_FOREACH (expected, &owners->ended)
        expected_destroy(*expected);
    owners->ended.count = 0;
}

void payload_owners_free(struct payload_owners *owners)
{
    map_free(&owners->expected, expected_destroy);
    destroy_ended(owners);
    ARRAY_FREE(&owners->ended);
    ARRAY_FREE(&owners->endings);
}

/* `access` may be NULL. */
static void expect(struct payload_owners *owners, const struct call *call,
                   const struct access *access, struct expected expected)
{
    struct transfer *transfer = &expected.transfer;
    transfer->origin = call->number;
    if (access && access->unwritten && !access->levels) {
        transfer->unwritten = memory_zeroed(sizeof *transfer->unwritten);
        writes_find_unwritten(access->writes, &access->region, transfer->unwritten);
    }
    expected_destroy(
        map_put(&owners->expected, call->number, memory_copy(&expected, sizeof expected)));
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
static struct transfer transfer_of_pixels(const struct gl_context *context, const struct call *call,
                                          const struct access *access)
{
    struct gl_box box = gl_call_box(call, gl_call_texture(context, call));
    struct transfer transfer = {.image = {API_GL, call_arg(call, ARG_format),
                                          call_arg(call, ARG_type), box.width, box.height,
                                          box.depth}};
    if (!access)
        return transfer;
    const struct storage *storage = &access->storage;
    transfer.level = storage->level;
    if (access->is_exact)
        transfer.texels = access->region;
    if (transfer.image.channels == storage->image.channels &&
        transfer.image.type == storage->image.type)
        transfer.region = transfer.texels;
    return transfer;
}

static void expect_gl(struct payload_owners *owners, const struct call *call,
                      const access_array *accesses)
{
    const struct gl_context *context = gl_model_current(owners->model->gl, call->thread);
    const struct access *access = accesses->count ? &accesses->items[accesses->count - 1] : NULL;
    struct expected expected = {.life = UNTIL_RETURN};
    struct gl_transfer pixels;
    if (gl_call_transfer(context, call, &pixels)) {
        if (pixels.buffer || !context)
            return;
        expected.transfer = transfer_of_pixels(context, call, access);
    } else if (access && !access->levels && !access->path) {
        expected.transfer.region = access->region;
        expected.life = access->mode & ACCESS_MAPS ? WHILE_SHARED : UNTIL_RETURN;
    } else {
        return;
    }
    expected.transfer.item = access ? map_get(owners->items, access->storage.id) : NULL;
    expect(owners, call, access, expected);
}

static void expect_cl(struct payload_owners *owners, const struct call *call,
                      const access_array *accesses)
{
    struct cl_host_args host = cl_host_args(call);
    if (!accesses->count || !(host.source || host.target || cl_call_maps(call)))
        return;
    const struct access *access = &accesses->items[call_uploads(call) ? accesses->count - 1 : 0];
    struct expected expected = {
        {.item = map_get(owners->items, access->storage.id),
         .region = access->region,
         .image = access->storage.image},
        .life = cl_call_maps(call)   ? WHILE_SHARED
                : call_uploads(call) ? UNTIL_RETURN
                                     : UNTIL_READBACK,
    };
    if (expected.transfer.image.width) {
        struct elements extent = call_elements(call, ARG_region);
        expected.transfer.image.width = elements_at(extent, 0);
        expected.transfer.image.height = elements_at(extent, 1);
        expected.transfer.image.depth = elements_at(extent, 2);
    }
    expect(owners, call, access, expected);
}

static void note_endings(struct payload_owners *owners, const struct call *call)
{
    if (call->function->api != API_CL) {
        ARRAY_FOREACH (mapping, gl_model_ending_mappings(owners->model->gl, call))
            ARRAY_PUSH(&owners->endings, (struct ending){call->number, (*mapping)->call});
    } else if (call_id(call) == FN_clEnqueueUnmapMemObject ||
               call_id(call) == FN_clEnqueueSVMUnmap) {
        const struct cl_mapping *mapping = cl_model_unmapped(owners->model->cl, call);
        if (mapping)
            ARRAY_PUSH(&owners->endings, (struct ending){call->number, mapping->call.number});
    }
}

void payload_owners_enter(struct payload_owners *owners, const struct call *call,
                          const access_array *accesses)
{
    if (owners->expected.count)
        note_endings(owners, call);
    if (call->function->api == API_CL)
        expect_cl(owners, call, accesses);
    else
        expect_gl(owners, call, accesses);
}

void payload_owners_note_creation(struct payload_owners *owners, const struct call *call,
                                  const struct item *item, bool is_shared)
{
    struct transfer transfer = {
        .item = item, .region = item->storage.region, .image = item->storage.image};
    expect(owners, call, NULL,
           (struct expected){transfer, is_shared ? WHILE_SHARED : UNTIL_RETURN, true});
}

static void forget(struct payload_owners *owners, uint64_t origin, unsigned life)
{
    const struct expected *expected = map_get(&owners->expected, origin);
    if (expected && expected->life == life)
        ARRAY_PUSH(&owners->ended, map_remove(&owners->expected, origin));
}

/* The item knows its lowest level. The size of another tells its layers from its slices. */
static void collect_capture(struct payload_owners *owners, const struct call *call,
                            struct payload *payload, transfer_array *transfers)
{
    const struct item *item = map_get(owners->items, payload->origin);
    if (frame_image(payload).width)
        ARRAY_PUSH(transfers,
                   (struct transfer){payload, NULL, call->number, call->number,
                                     .image = frame_image(payload), .frame = owners->frames});
    if (!item)
        return;
    const struct storage *storage = &item->storage;
    struct transfer transfer = {payload,         item,         call->number,           call->number,
                                storage->region, payload->arg, .image = storage->image};
    struct image *image = &transfer.image;
    uint32_t halvings = transfer.level - storage->level;
    if (halvings && halvings < 32 && image_pixel_size(image)) {
        image->width = MAX(image->width >> halvings, 1);
        uint64_t row = image->width * image_pixel_size(image);
        image->height = MAX(image->depth > 1 ? image->height >> halvings : payload->size / row, 1);
        image->depth = payload->size / row / image->height;
        transfer.region =
            (struct region){0, row, image->height, image->depth, row, row * image->height};
    }
    ARRAY_PUSH(transfers, transfer);
}

void payload_owners_return(struct payload_owners *owners, const struct call *call,
                           transfer_array *transfers)
{
    destroy_ended(owners);
    owners->frames += call_ends_frame(call);
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_CAPTURE) {
            collect_capture(owners, call, payload, transfers);
            continue;
        }
        bool is_upload = payload->role == PAYLOAD_UPLOAD;
        const struct expected *expected =
            map_get(&owners->expected, is_upload ? call->number : payload->origin);
        if (payload->role < PAYLOAD_UPLOAD || !expected || (is_upload && call->error))
            continue;
        struct transfer transfer = expected->transfer;
        transfer.payload = payload;
        bool is_enqueued = call->function->api == API_CL && !expected->is_creation;
        if (payload->role == PAYLOAD_READBACK)
            transfer.as_of = is_enqueued ? transfer.origin : call->number;
        else
            transfer.as_of = call->number - !is_upload;
        ARRAY_PUSH(transfers, transfer);
    }
    ARRAY_FOREACH (transfer, transfers) {
        if (transfer->payload->role != PAYLOAD_CAPTURE)
            forget(owners, transfer->origin, UNTIL_READBACK);
    }
    if (!call_is_numbered(call))
        return;
    forget(owners, call->number, UNTIL_RETURN);
    for (size_t i = owners->endings.count; i-- > 0;) {
        if (owners->endings.items[i].call != call->number)
            continue;
        if (!call->error)
            forget(owners, owners->endings.items[i].origin, WHILE_SHARED);
        ARRAY_REMOVE(&owners->endings, i);
    }
}

void payload_owners_visit_awaited(const struct payload_owners *owners,
                                  void (*visit)(void *user, const struct item *item), void *user)
{
    MAP_FOREACH (entry, &owners->expected) {
        const struct expected *expected = entry->value;
        if (expected->transfer.item && expected->life != WHILE_SHARED)
            visit(user, expected->transfer.item);
    }
}

struct item_test {
    bool (*test)(void *user, const void *item);
    void *user;
};

static bool passes_item_test(void *user, const void *expected)
{
    const struct item_test *test = user;
    const struct item *item = ((const struct expected *)expected)->transfer.item;
    return item && test->test(test->user, item);
}

void payload_owners_forget_if(struct payload_owners *owners,
                              bool (*test)(void *user, const void *item), void *user)
{
    map_remove_if(&owners->expected, passes_item_test, &(struct item_test){test, user},
                  expected_destroy);
}
