/* Makes buffers and images smaller, and gives them contents that a formula can make. */
#include <CL/cl.h>
#include <sys/param.h>

#include "model/cl/pending.h"
#include "model/execution/footprints.h"
#include "model/inventory.h"
#include "proto/gl/roles.h"
#include "shader/bytecode/floats.h"
#include "triage/isolate/state.h"

enum { SIZE_STEP = 16, SMALLEST_SIDE = 4, LARGEST_SIDE = 256 };

/* A call that gives a buffer or an image its contents. */
struct upload {
    uint64_t call;
    uint8_t arg;
    struct storage storage;
    struct image image; /* zero for a buffer */
    struct scalar scalar;
    uint64_t size;
    uint64_t used; /* up to the last byte that the launch touches */
};

typedef ARRAY(struct upload) upload_list;

static struct scalar scalar_of(const struct inventory *inventory, const struct upload *upload)
{
    struct layout *pixels = upload->image.width ? layout_of_image(&upload->image) : NULL;
    const struct layout *layout =
        pixels ?: inventory_binding(inventory, upload->storage.root, RANGE_ALL, UINT64_MAX).layout;
    struct scalar scalar = layout ? layout->tables.items[0].fields.items[0].scalar
                                  : scalar_plain(ENCODING_UINT, sizeof(uint32_t));
    layout_destroy(pixels);
    return scalar;
}

static uint64_t extent_in(const struct footprint *footprint, uint64_t root)
{
    uint64_t extent = footprint && footprint->parts.count ? 0 : UINT64_MAX;
    for (size_t i = 0; extent != UINT64_MAX && i < footprint->parts.count; i++) {
        const struct footprint_part *part = &footprint->parts.items[i];
        for (size_t kind = 0; part->root == root && kind < ACCESS_KIND_COUNT; kind++) {
            RANGE_SET_FOREACH (range, &part->bytes[kind])
                extent = MAX(extent, range->end);
        }
    }
    return extent;
}

static upload_list find_uploads(struct isolator *isolator)
{
    const struct failing_trace *best = isolator_best(isolator);
    struct facts_cache *facts = isolator->options->reduce->report->facts;
    struct inventory *inventory = inventory_create(facts);
    struct trace *trace = isolator_open(isolator);
    upload_list uploads = {0};
    for (const struct call *call; trace && (call = trace_next(trace));) {
        const struct step *step = inventory_step(inventory, call);
        ARRAY_FOREACH (transfer, &step->transfers) {
            if (transfer->item && transfer->payload->role == PAYLOAD_UPLOAD)
                ARRAY_PUSH(&uploads, (struct upload){call->number, transfer->payload->arg,
                                                     transfer->item->storage, transfer->image,
                                                     .size = transfer->payload->size});
        }
    }
    uint64_t cost = 0;
    struct footprints *footprints = footprints_create(best->path, &isolator->code, facts);
    const struct footprint *footprint =
        footprints_get(footprints, best->examination.last_launch, &cost);
    ARRAY_FOREACH (upload, &uploads) {
        upload->scalar = scalar_of(inventory, upload);
        upload->used = extent_in(footprint, upload->storage.root);
    }
    footprints_destroy(footprints);
    inventory_destroy(inventory);
    trace_close(trace);
    return uploads;
}

static struct payload *payload_of(const struct call_list *list, const struct upload *upload)
{
    const struct call *call = call_list_find(list, upload->call);
    return call ? call_payload(call, PAYLOAD_UPLOAD, upload->arg) : NULL;
}

static uint64_t room_after(uint64_t offset, uint64_t wanted, uint64_t size)
{
    return offset < size ? MIN(wanted, size - offset) : wanted;
}

/* With the ranges of it that are bound, and its sub-buffers. */
static bool shorten_buffer(struct call_list *list, const struct upload *upload)
{
    struct call *creation = call_list_find(list, upload->call);
    struct payload *payload = payload_of(list, upload);
    uint64_t size = roundup(MAX(MIN(upload->used, upload->size), 1), SIZE_STEP);
    if (!payload || upload->image.width || size >= payload->size || call_has(creation, ARG_src_ptr))
        return false;
    payload->size = size;
    call_set(creation, ARG_size, size);
    ARRAY_FOREACH (call, &list->calls) {
        struct elements region = call_elements(call, ARG_buffer_create_info);
        cl_buffer_region *part = (cl_buffer_region *)region.data;
        if (region.count == sizeof *part && call_arg(call, ARG_buffer) == creation->result)
            part->size = room_after(part->origin, part->size, size);
        if (call_id(call) == FN_glBindBufferRange &&
            call_arg(call, ARG_buffer) == upload->storage.number)
            call_set(call, ARG_size,
                     room_after(call_arg(call, ARG_offset), call_arg(call, ARG_size), size));
    }
    return true;
}

static bool shorten_buffers(struct isolator *isolator, const struct upload *uploads, size_t count)
{
    struct call_list list = isolator_read(isolator);
    bool is_changed = false;
    for (size_t i = 0; i < count; i++)
        is_changed |= shorten_buffer(&list, &uploads[i]);
    return isolator_try_if(isolator, &list, is_changed);
}

static void limit_argument(struct call *call, enum arg_key key, uint64_t limit)
{
    call_set(call, key, MIN(call_arg(call, key), limit));
}

static void limit_sides(struct call *call, const uint64_t sides[2])
{
    struct elements given = call_elements(call, ARG_image_desc);
    cl_image_desc *description = (cl_image_desc *)given.data;
    if (given.count * type_size(given.type) == sizeof *description) {
        description->image_width = MIN(description->image_width, sides[0]);
        description->image_height = MIN(description->image_height, sides[1]);
        description->image_row_pitch = description->image_slice_pitch = 0;
    }
    limit_argument(call, ARG_image_width, sides[0]);
    limit_argument(call, ARG_image_height, sides[1]);
    call_set(call, ARG_image_row_pitch, 0);
    call_set(call, ARG_image_slice_pitch, 0);
    if (call->function->bound == BOUND_TEXTURE || gl_call_role(call) == GL_ROLE_TRANSFER) {
        limit_argument(call, ARG_width, sides[0]);
        limit_argument(call, ARG_height, sides[1]);
    }
}

static bool crop_image(struct call_list *list, const struct upload *upload, const uint64_t sides[2])
{
    const struct image *image = &upload->image;
    struct payload *payload = payload_of(list, upload);
    uint64_t pixel = image_pixel_size(image);
    struct region corner = {0,
                            pixel * MIN(image->width, sides[0]),
                            MIN(image->height, sides[1]),
                            image->depth,
                            pixel * image->width,
                            pixel * image->width * image->height};
    if (!payload || (image->width <= sides[0] && image->height <= sides[1]) ||
        region_extent(&corner) > payload->size)
        return false;
    void *cropped = arena_alloc(&list->arena, region_size(&corner));
    region_gather(&corner, payload->data, 0, region_size(&corner), cropped);
    payload->data = cropped;
    payload->size = region_size(&corner);
    return true;
}

static bool crop_images(struct isolator *isolator, const upload_list *uploads)
{
    for (uint64_t side = SMALLEST_SIDE; side <= LARGEST_SIDE; side *= 2) {
        struct call_list list = isolator_read(isolator);
        bool is_changed = false;
        ARRAY_FOREACH (upload, uploads)
            is_changed |= crop_image(&list, upload, (uint64_t[]){side, side});
        ARRAY_FOREACH (call, &list.calls)
            limit_sides(call, (uint64_t[]){side, side});
        if (isolator_try_if(isolator, &list, is_changed) || !is_changed)
            return is_changed;
    }
    return false;
}

/* A piglit test can check an OpenCL image only if the launch writes all of it. */
bool fit_wrong_image(struct isolator *isolator)
{
    struct examination best = isolator_best(isolator)->examination;
    uint64_t sides[] = {best.grid.global_size[0], best.grid.global_size[1]};
    upload_list uploads = find_uploads(isolator);
    struct call_list list = isolator_read(isolator);
    bool is_changed = false;
    ARRAY_FOREACH (upload, &uploads) {
        struct call *creation = call_list_find(&list, upload->call);
        if (upload->image.width && upload->storage.id == best.wrong.mismatch.storage.id &&
            creation && cl_call_takes_host_memory(creation) && crop_image(&list, upload, sides)) {
            limit_sides(creation, sides);
            is_changed = true;
        }
    }
    ARRAY_FREE(&uploads);
    return isolator_try_if(isolator, &list, is_changed);
}

bool shrink_storage(struct isolator *isolator)
{
    upload_list uploads = find_uploads(isolator);
    bool has_all = shorten_buffers(isolator, uploads.items, uploads.count);
    bool progressed = has_all;
    for (size_t i = 0; !has_all && uploads.count > 1 && i < uploads.count; i++)
        progressed |= shorten_buffers(isolator, &uploads.items[i], 1);
    progressed |= crop_images(isolator, &uploads);
    ARRAY_FREE(&uploads);
    return progressed;
}

/* The periods of the patterns, from the simplest. The last is a ramp. */
static const uint64_t periods[] = {0, 1, 4, 7, UINT64_MAX};

static uint64_t word_of(struct scalar scalar, uint64_t value)
{
    enum { NORMALISED_STEPS = 8 };
    if (scalar.encoding == ENCODING_FLOAT && scalar.size >= sizeof(uint16_t))
        return float_encode((double)value, scalar.size);
    return value * MAX(scalar_full_scale(scalar) / NORMALISED_STEPS, 1);
}

static bool simplify(struct isolator *isolator, const struct upload *upload)
{
    size_t size = upload->scalar.size;
    for (size_t i = 0; i < LENGTH_OF(periods); i++) {
        struct call_list list = isolator_read(isolator);
        struct payload *payload = payload_of(&list, upload);
        uint8_t *bytes = arena_alloc(&list.arena, upload->size);
        for (uint64_t k = 0; periods[i] && k < upload->size / size; k++)
            memcpy(bytes + k * size, &(uint64_t){word_of(upload->scalar, 1 + k % periods[i])},
                   size);
        if (!payload || payload->size != upload->size ||
            memcmp(bytes, payload->data, upload->size) == 0) {
            call_list_free(&list);
            return false;
        }
        payload->data = bytes;
        if (isolator_try(isolator, &list))
            return true;
    }
    return false;
}

bool simplify_contents(struct isolator *isolator)
{
    upload_list uploads = find_uploads(isolator);
    bool progressed = false;
    ARRAY_FOREACH (upload, &uploads)
        progressed |= simplify(isolator, upload);
    ARRAY_FREE(&uploads);
    return progressed;
}
