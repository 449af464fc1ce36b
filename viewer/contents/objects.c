#include "viewer/contents/objects.h"

#include <inttypes.h>

#include "model/gl/frames.h"
#include "viewer/contents/sources.h"

static void take_name(struct found *found, const struct walk *walk, const char *noun,
                      uint64_t number, const char *label)
{
    found->name.count = 0;
    put_name(&found->name, noun, number, label);
    found->call = walk->call->number;
}

static void take_storage(struct found *found, const struct walk *walk,
                         const struct storage *storage, uint32_t level)
{
    bool is_higher = found->storage.id == storage->id && storage->level > found->storage.level;
    if (level == UINT32_MAX ? is_higher : storage->level != level)
        return;
    take_name(found, walk, storage->noun, storage->number, storage->label);
    found->storage = *storage;
    found->storage.label = NULL;
}

static void take_sources(struct found *found, struct walk *walk, const struct named *object)
{
    source_array sources = {0};
    sources_of_object(&sources, walk, object);
    if (sources.count) {
        take_name(found, walk, object->noun, object->number, object->label);
        found->storage = (struct storage){0};
        found->sources.count = 0;
        put_sources(&found->sources, &sources);
    }
    ARRAY_FREE(&sources);
}

struct found object_choose(struct walk *walk, const struct selector *selector, uint64_t call,
                           uint32_t level)
{
    struct found found = {0};
    while (walk_next(walk) && (walk->call->number <= call || !found.name.count)) {
        const struct item *made = walk->step->made;
        if (made && selector_matches(selector, made->storage.noun, made->storage.number, NULL))
            take_storage(&found, walk, &made->storage, level);
        ARRAY_FOREACH (access, &walk->step->accesses) {
            if (selector_matches_access(selector, access))
                take_storage(&found, walk, &access->storage, level);
            if (access->storage.root == found.storage.root)
                found.call = walk->call->number;
        }
        /* The most frequent calls on programs and kernels leave their sources as they are. */
        const struct call *now = walk->call;
        if (call_id(now) == FN_glUseProgram || call_id(now) == FN_clSetKernelArg ||
            now->function->flags & (FUNCTION_WORK | FUNCTION_QUERY))
            continue;
        ARRAY_FOREACH (object, &walk->names) {
            if (selector_matches(selector, object->noun, object->number, object->label))
                take_sources(&found, walk, object);
        }
    }
    return found;
}

found_array buffers_of_call(struct walk *walk, uint64_t call)
{
    found_array buffers = {0};
    while (walk_next(walk) && walk->call->number <= call) {
        ARRAY_FOREACH (access, &walk->step->accesses) {
            bool is_wanted =
                walk->call->number == call && access->binding >= 0 && !access->storage.image.width;
            ARRAY_FOREACH (earlier, &buffers)
                is_wanted &= earlier->storage.id != access->storage.id;
            if (!is_wanted)
                continue;
            ARRAY_PUSH(&buffers, (struct found){0});
            take_storage(&buffers.items[buffers.count - 1], walk, &access->storage, UINT32_MAX);
        }
    }
    return buffers;
}

void found_free(struct found *found)
{
    ARRAY_FREE(&found->name);
    ARRAY_FREE(&found->sources);
}

void put_storage_shape(text_buffer *text, const struct storage *storage)
{
    const struct image *image = &storage->image;
    if (!image->width) {
        put_count(text, region_size(&storage->region), "byte");
        return;
    }
    put_format(text, "%" PRIu64 " x %" PRIu64, image->width, image->height);
    if (image->depth > 1)
        put_format(text, " x %" PRIu64, image->depth);
    put(text, " pixels");
}

static void put_frames(text_buffer *text, struct trace *trace)
{
    struct frames frames = frames_read(trace);
    const struct shown_frame *list = frames.list.items;
    for (size_t first = 0, end = 0; first < frames.list.count; first = end) {
        while (end < frames.list.count && list[end].width == list[first].width &&
               list[end].height == list[first].height)
            end++;
        put_format(text, "frame %zu", first + 1);
        if (end > first + 1)
            put_format(text, " to %zu", end);
        put_line(text, ", from call %" PRIu64 ": %" PRIu32 " x %" PRIu32 " pixels",
                 list[first].swap, list[first].width, list[first].height);
    }
    frames_free(&frames);
}

void put_objects(text_buffer *text, struct walk *walk)
{
    while (walk_next(walk)) {
        ARRAY_FOREACH (object, &walk->names) {
            bool is_code = object->kind == OBJECT_gl_program || object->kind == OBJECT_cl_program ||
                           object->kind == OBJECT_cl_kernel;
            if (!is_code || !(walk->call->function->flags & FUNCTION_CREATES) ||
                (object->word != walk->call->result && object->created != walk->call->number))
                continue;
            put_name(text, object->noun, object->number, object->label);
            put_line(text, ", from call %" PRIu64, walk->call->number);
        }
    }
    const struct item *item;
    for (size_t i = 0; (item = inventory_item(walk->inventory, i)); i++) {
        put_storage(text, &item->storage);
        put_format(text, ", from call %" PRIu64 ": ", item->first_call);
        put_storage_shape(text, &item->storage);
        struct range all = {item->storage.region.skip, region_extent(&item->storage.region)};
        struct binding binding = inventory_binding(walk->inventory, item->storage.root, all, 0);
        if (binding.layout)
            put_format(text, ", %s", binding.layout->origin);
        put(text, "\n");
    }
    put_frames(text, walk->trace);
}
