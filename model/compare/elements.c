#include "model/compare/elements.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* Its offset counts in the packed result. */
static struct element element_at(struct element_comparer *self, uint64_t offset)
{
    const struct transfer *transfer = &self->transfer;
    if (transfer->image.width && !self->pixels)
        self->pixels = layout_of_image(&transfer->image);
    if (self->pixels)
        return layout_element_at(self->pixels, offset);
    struct range byte = range_at(transfer_stored_at(transfer, offset), 1);
    if (transfer->item && !range_covers(self->binding.range, byte))
        self->binding = inventory_binding(self->lookup->inventory, transfer->item->storage.root,
                                          byte, transfer->as_of);
    if (!self->binding.layout)
        return (struct element){.offset = offset};
    uint64_t in_layout = byte.start - self->binding.range.start;
    struct element element = layout_element_at(self->binding.layout, in_layout);
    element.offset += offset - in_layout;
    return element;
}

static uint64_t offset_in_object(const struct transfer *transfer, uint64_t offset)
{
    bool has_base = transfer->item && transfer->region.row_size &&
                    transfer->item->storage.level == transfer->level;
    return transfer_stored_at(transfer, offset) -
           (has_base ? transfer->item->storage.region.skip : 0);
}

/* A pixel goes by its place in the image, and not in the box that was read. */
static char *name_of(const struct transfer *transfer, struct element element)
{
    const struct region *region = &transfer->region;
    uint64_t offset = offset_in_object(transfer, element.offset);
    if (!element.table)
        return element_name((struct element){.offset = offset});
    struct table table = *element.table;
    if (table.width && transfer->item && region->row_pitch >= table.stride) {
        uint64_t slice_pitch = region->slice_pitch ? region->slice_pitch : UINT32_MAX;
        table.width = region->row_pitch / table.stride;
        table.height = MAX(slice_pitch / region->row_pitch, 1);
        table.rows = table.width * table.height * transfer->item->storage.image.depth;
        element.row =
            offset / region->row_pitch * table.width + offset % region->row_pitch / table.stride;
    }
    element.table = &table;
    return element_name(element);
}

/* The bits of the scalar, within the bytes of its word that differ. */
static uint64_t differing_bytes(struct scalar scalar, const void *expected, const void *actual)
{
    uint64_t change = (scalar_bits(scalar, expected) ^ scalar_bits(scalar, actual)) << scalar.shift;
    uint64_t mask = 0;
    for (uint64_t byte = UINT8_MAX; byte; byte <<= 8)
        mask |= change & byte ? byte : 0;
    return mask >> scalar.shift;
}

/* OpenGL converts a texture's fill to its format, so any change shows that a texel took it. */
static bool took_fill(const struct element_comparer *self, const struct piece *piece,
                      struct scalar scalar, size_t at, uint64_t mask)
{
    unsigned char fill[sizeof(uint64_t)];
    memset(fill, piece->fill, sizeof fill);
    uint64_t filled = scalar_bits(scalar, piece->filled + at);
    if (self->transfer.image.width && self->transfer.image.api != API_CL)
        return filled && !scalar_bits(scalar, piece->zeroed + at);
    return !((filled ^ scalar_bits(scalar, fill)) & mask);
}

/* What the interpreter tells of the scalar's differing bytes in the recording. */
static enum write_evidence evidence_of(const struct result_writes *writes, struct scalar scalar,
                                       uint64_t start, uint64_t mask)
{
    enum write_evidence evidence = EVIDENCE_UNWRITTEN;
    for (uint64_t bits = mask << scalar.shift, at = start; bits; bits >>= 8, at++) {
        if (bits & UINT8_MAX && range_set_first(&writes->written, range_at(at, 1)))
            return EVIDENCE_WRITTEN;
        if (bits & UINT8_MAX && !range_set_first(&writes->unwritten, range_at(at, 1)))
            evidence = EVIDENCE_NONE;
    }
    return evidence;
}

static bool is_unwritten(struct element_comparer *self, const struct piece *piece,
                         struct scalar scalar, size_t at)
{
    struct range range = range_at(piece->range.start + at, scalar.size);
    if (piece->are_recorded)
        return self->transfer.unwritten && !range_set_missing(self->transfer.unwritten, range);
    uint64_t mask = differing_bytes(scalar, piece->expected + at, piece->actual + at);
    if (!piece->zeroed || !mask || scalar_bits(scalar, piece->zeroed + at) & mask)
        return false;
    enum write_evidence evidence =
        piece->writes ? evidence_of(piece->writes, scalar, range.start, mask) : EVIDENCE_NONE;
    bool holds_fill = piece->filled ? took_fill(self, piece, scalar, at, mask)
                                    : piece->marks && range_set_first(piece->marks, range);
    /* A zero that outlasts a fill is the driver's own store, whatever the interpreter wrote. */
    if (evidence == EVIDENCE_WRITTEN || ((!evidence || piece->filled) && !holds_fill)) {
        self->has_suspect_zero |= !evidence;
        self->unwritten_from = range.end;
        return false;
    }
    range_set_add(&self->unwritten,
                  (struct range){MIN(range.start, self->unwritten_from), range.end});
    self->doubtful_bytes += piece->writes && !evidence ? (scalar.bits + 7) / 8 : 0;
    return true;
}

static void compare_field(struct element_comparer *self, const struct piece *piece,
                          struct element element)
{
    struct scalar scalar = element.field->scalar;
    size_t at = element.offset - piece->range.start;
    const void *expected = piece->expected + at;
    const void *actual = piece->actual + at;
    if (scalar_word(scalar, expected) == scalar_word(scalar, actual))
        return;
    if (is_unwritten(self, piece, scalar, at)) {
        self->undefined_bytes += (scalar.bits + 7) / 8;
        return;
    }
    struct distance distance = tolerance_measure(self->tolerance, scalar, expected, actual);
    struct difference *sum = distance.tolerated ? &self->within : &self->beyond;
    for (uint64_t i = 0; self->map && !distance.tolerated && i < scalar.size; i++) {
        uint64_t bit = element.offset + i - self->mapped.start;
        self->map[bit / 8] |= 1U << bit % 8;
    }
    if (!sum->differing++) {
        *sum = self->difference;
        sum->differing = 1;
        sum->element = name_of(&self->transfer, element);
        sum->offset = offset_in_object(&self->transfer, element.offset);
        sum->scalar = scalar;
        sum->expected = scalar_word(scalar, expected);
        sum->actual = scalar_word(scalar, actual);
        sum->only_floats = true;
        self->row_size = element.table ? element.table->stride : scalar.size;
        self->row_fields = element.table ? element.table->fields.count : 1;
    }
    sum->only_floats &= distance.is_float;
    sum->largest_error = fmax(sum->largest_error, distance.error);
    sum->largest_magnitude = fmax(sum->largest_magnitude, distance.magnitude);
    sum->largest_ulps = MAX(sum->largest_ulps, distance.ulps);
}

/* Compares what holds a differing byte, and returns the offset after it. */
static uint64_t compare_element(struct element_comparer *self, const struct piece *piece,
                                uint64_t offset)
{
    static const struct field word = {"", 0, {ENCODING_UINT, 4, 0, 32}};
    static const struct field byte = {"", 0, {ENCODING_UINT, 1, 0, 8}};
    struct element element = element_at(self, offset);
    if (!element.field && element.table && element.table->fields.count < MAX_FIELDS) {
        self->undefined_bytes++;
        return offset + 1;
    }
    if (!element.field)
        element = (struct element){.field = &word, .offset = offset - offset % word.scalar.size};
    if (!range_covers(piece->range, range_at(element.offset, element.field->scalar.size)))
        element = (struct element){.field = &byte, .offset = offset};

    const struct field *first = element.field;
    const struct field *end =
        element.table ? element.table->fields.items + element.table->fields.count : first + 1;
    for (; element.field < end && element.field->offset == first->offset &&
           element.field->scalar.size == first->scalar.size;
         element.field++)
        compare_field(self, piece, element);
    return element.offset + first->scalar.size;
}

void element_comparer_add(struct element_comparer *comparer, const struct piece *piece)
{
    enum { STRETCH = 256 };
    uint64_t start = piece->range.start;
    for (uint64_t at = 0, size = piece->range.end - start; at < size;) {
        uint64_t end = MIN(at + STRETCH, size);
        if (memcmp(piece->expected + at, piece->actual + at, end - at) == 0)
            at = end;
        while (at < end) {
            if (piece->expected[at] == piece->actual[at])
                at++;
            else
                at = compare_element(comparer, piece, start + at) - start;
        }
    }
}

static char *object_name(const struct transfer *transfer, const char *unnamed)
{
    if (transfer->frame)
        return memory_printf("frame %" PRIu64, transfer->frame);
    if (!transfer->item)
        return memory_printf("%s", unnamed);
    char *name = storage_name(&transfer->item->storage);
    if (!transfer->level)
        return name;
    char *level = memory_printf("level %" PRIu32 " of %s", transfer->level, name);
    free(name);
    return level;
}

void element_comparer_finish(struct element_comparer *comparer, uint64_t size, const char *unnamed,
                             struct results *results)
{
    struct difference sum = comparer->beyond.differing ? comparer->beyond : comparer->within;
    difference_array *list =
        comparer->beyond.differing ? &results->differences : &results->tolerated;
    list->total += sum.differing > 0;
    results->differing_elements += comparer->beyond.differing;
    if (sum.differing && (comparer->lists_all || list->count < MAX_LISTED_DIFFERENCES)) {
        const struct item *item = comparer->transfer.item;
        char *object = object_name(&comparer->transfer, unnamed);
        sum.function = arena_copy(&results->arena, sum.function, strlen(sum.function));
        sum.object = arena_copy(&results->arena, object, strlen(object));
        sum.element = arena_copy(&results->arena, sum.element, strlen(sum.element));
        free(object);
        if (comparer->map && comparer->beyond.differing)
            sum.map =
                arena_copy(&results->arena, comparer->map, difference_map_size(comparer->mapped));
        sum.storage = item ? item->storage.id : 0;
        sum.inexact = item ? result_lookup_is_inexact(comparer->lookup, item)
                           : comparer->transfer.image.width != 0;
        sum.differing = comparer->beyond.differing;
        sum.tolerated = comparer->within.differing;
        sum.elements =
            MAX(size * comparer->row_fields / comparer->row_size, sum.differing + sum.tolerated);
        ARRAY_PUSH(list, sum);
    }
    results->undefined_bytes += comparer->undefined_bytes;
    results->doubtful_bytes += comparer->doubtful_bytes;
    free((char *)comparer->beyond.element);
    free((char *)comparer->within.element);
    free(comparer->map);
    range_set_free(&comparer->unwritten);
    layout_destroy(comparer->pixels);
}

void results_free(struct results *results)
{
    ARRAY_FREE(&results->differences);
    ARRAY_FREE(&results->tolerated);
    arena_clear(&results->arena);
}
