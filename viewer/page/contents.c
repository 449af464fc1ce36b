/* The contents in the page: what was uploaded and read back, decoded into columns. Layouts are
 * known only after the last call, so the walk takes notes and the chosen payloads are read again.
 */
#include <inttypes.h>

#include "viewer/contents/typed_data.h"
#include "viewer/json.h"
#include "viewer/page/parts.h"

enum {
    MAX_EARLY = 300, /* after these, only the latest of each object, and those that matter */
    MAX_IMPORTANT = 100,
    MAX_LISTED = 600,
    MAX_COLUMNS = 256,
    MAX_TYPED_DATA = 64,
    BUFFER_LIMIT = 1 << 20, /* the most bytes that are shown of one payload */
    IMAGE_LIMIT = 32 << 20,
    LEAST_LIMIT = 1 << 10,
    SHARES = 6, /* one payload may take this part of what is left */
};

struct note {
    struct transfer transfer; /* its `payload` goes with the call; the next member is a copy */
    struct payload payload;
    uint64_t call;
    struct payload_place partner;        /* in the other run, if there is one */
    const struct difference *difference; /* may be NULL */
    bool is_important;
};

struct contents_list {
    struct page *page;
    ARRAY(struct note) notes;
    struct map latest; /* a position in `notes` from 1, by item */
    size_t important;
    uint64_t total;
};

struct contents_list *contents_list_create(struct page *page)
{
    return memory_copy(&(struct contents_list){.page = page}, sizeof(struct contents_list));
}

static bool is_different_result(const struct note *note)
{
    return note->difference && note->difference->differing;
}

static void keep(struct contents_list *list, const struct note *note, struct inventory *inventory)
{
    uint64_t item = word_from_pointer(note->transfer.item);
    uint64_t latest = word_from_pointer(map_get(&list->latest, item));
    if (note->is_important || list->notes.count < MAX_EARLY) {
        ARRAY_PUSH(&list->notes, *note);
    } else if (latest) {
        list->notes.items[latest - 1] = *note;
    } else if (list->notes.count < MAX_LISTED) {
        ARRAY_PUSH(&list->notes, *note);
        map_put(&list->latest, item, word_to_pointer(list->notes.count));
    } else {
        return;
    }
    if (note->transfer.item)
        inventory_keep(inventory, note->transfer.item->storage.root);
}

/* Copies what a trace has there of the note's bytes, and returns how many that is. A replay leaves
 * out those that are undefined. Null `*bytes` are allocated once the trace has shown to hold any.
 */
static uint64_t load(uint8_t **bytes, struct trace *trace, struct payload_place place,
                     const struct note *note)
{
    struct range wanted = range_at(note->payload.offset, note->payload.size);
    struct payload subject = {note->payload.role, note->payload.arg, .origin = place.origin};
    uint64_t found = 0;
    bool is_open = false;
    trace_seek(trace, place.call);
    for (const struct call *call; (call = trace_next(trace));) {
        if (call->number > place.call && !is_open)
            break;
        if (call->number != place.call)
            continue;
        is_open = !(call->phase & CALL_RETURNS);
        PAYLOAD_FOREACH (payload, call) {
            struct range part = range_common(wanted, range_at(payload->offset, payload->size));
            bool counts =
                !is_open && !range_is_empty(part) && payloads_share_subject(payload, &subject);
            const uint8_t *data = counts ? trace_load(trace, call, payload) : NULL;
            if (!data)
                continue;
            *bytes = *bytes ? *bytes : memory_resize(NULL, note->payload.size, 1);
            memcpy(*bytes + (part.start - wanted.start), data + (part.start - payload->offset),
                   part.end - part.start);
            found += part.end - part.start;
        }
    }
    return found;
}

void contents_list_follow(struct contents_list *list, const struct walk *walk)
{
    const struct page *page = list->page;
    const struct call *call = walk->call;
    ARRAY_FOREACH (transfer, &walk->step->transfers) {
        struct note note = {*transfer, *transfer->payload, .call = call->number};
        if (page->options->other) {
            note.partner = pairing_find(page->diff.pairing, call->number, transfer->payload);
            note.difference = page_difference(page, call, transfer->payload);
        }
        list->total++;
        note.is_important =
            list->important < MAX_IMPORTANT &&
            (is_different_result(&note) || page_cites(page, range_at(transfer->origin, 1)));
        list->important += note.is_important;
        if (note.is_important || range_covers(page->calls, range_at(call->number, 1)))
            keep(list, &note, walk->inventory);
    }
}

/* One payload, and the second run's if that is unequal. */
struct pair {
    struct typed_list typed_list;
    const struct note *note;
    uint8_t *other;
    uint64_t focus; /* the first byte that matters */
};

static struct typed_list lay_out(const struct note *note, const uint8_t *data,
                                 const struct inventory *inventory)
{
    const struct transfer *transfer = &note->transfer;
    struct bytes bytes = {data, .range = range_at(note->payload.offset, note->payload.size)};
    if (transfer->image.width || !transfer->item || !region_is_packed(&transfer->region))
        return typed_list_create(bytes, &transfer->image, NULL, 0, 0);
    const struct storage *storage = &transfer->item->storage;
    bytes.range =
        range_at(range_at(transfer->region.skip, bytes.range.start).end, note->payload.size);
    bytes.origin = storage->region.skip;
    return typed_list_create(bytes, NULL, inventory, storage->root, transfer->as_of);
}

static struct typed_data other_run(const struct pair *pair, const struct typed_data *typed)
{
    struct typed_data other = *typed;
    other.bytes.data = pair->other;
    return other;
}

/* A result differs where `diff` says so, and an input wherever its bits do. */
static bool cell_differs(const struct pair *pair, const struct typed_data *typed, uint64_t row,
                         const struct field *field)
{
    const uint8_t *ours = field->name ? typed_data_cell(typed, row, field) : NULL;
    if (!ours)
        return false;
    size_t at = (size_t)(ours - typed->bytes.data);
    if (scalar_bits(field->scalar, ours) == scalar_bits(field->scalar, pair->other + at))
        return false;
    if (!is_different_result(pair->note))
        return pair->note->payload.role < PAYLOAD_READBACK;
    const uint8_t *map = pair->note->difference->map;
    for (size_t bit = at; map && bit < at + field->scalar.size; bit++) {
        if (map[bit / 8] & 1U << bit % 8)
            return true;
    }
    return !map;
}

/* Returns how many values differ. */
static uint64_t describe_differences(struct pair *pair, json_t *object)
{
    uint64_t count = 0;
    ARRAY_FOREACH (typed, &pair->typed_list.list) {
        for (uint64_t row = typed->rows.start; row < typed->rows.end; row++) {
            ARRAY_FOREACH (field, &typed->table->fields) {
                bool is_alias = !typed->origin && field != typed->table->fields.items;
                if (is_alias || !cell_differs(pair, typed, row, field) || count++)
                    continue;
                const uint8_t *ours = typed_data_cell(typed, row, field);
                size_t at = (size_t)(ours - typed->bytes.data);
                pair->focus = typed->bytes.range.start + at;
                char *name = element_name(
                    (struct element){typed->table, typed->origin ? field : NULL, .row = row});
                json_object_set_new(object, "firstDifference",
                                    json_pack("{s:o, s:[s, s]}", "element", json_escaped(name),
                                              "values", scalar_format(field->scalar, ours).text,
                                              scalar_format(field->scalar, pair->other + at).text));
                free(name);
            }
        }
    }
    json_object_set_new(object, "differing", json_unsigned(count));
    return count;
}

/* Loads the other run's bytes, and returns the outcome as types.d.ts names it. */
static const char *compare(struct page *page, struct pair *pair, const uint8_t *data,
                           json_t *object)
{
    const struct note *note = pair->note;
    uint64_t size = note->payload.size;
    uint8_t *other = memory_copy(data, size);
    uint64_t found =
        note->partner.call ? load(&other, page->options->other, note->partner, note) : 0;
    if (memcmp(data, other, size) == 0) {
        free(other);
        return !found ? "unpaired" : found < size ? "partial" : "equal";
    }
    pair->other = other;
    if (describe_differences(pair, object) || is_different_result(note))
        return "different";
    return note->difference ? "tolerated" : "undefined";
}

/* A byte for each cell, column after column. */
static int add_difference_marks(struct page *page, const struct pair *pair,
                                const struct typed_data *typed, struct range rows, size_t *budget)
{
    text_buffer bytes = {0};
    ARRAY_FOREACH (column, &typed->columns) {
        for (uint64_t row = rows.start; row < rows.end; row++)
            ARRAY_PUSH(&bytes, cell_differs(pair, typed, row, column));
    }
    int blob = page_add_blob(page, &bytes, budget);
    ARRAY_FREE(&bytes);
    return blob;
}

/* Column after column, each aligned for any type. */
static int add_columns(struct page *page, const struct typed_data *typed, struct range rows,
                       size_t *budget)
{
    text_buffer bytes = {0};
    ARRAY_FOREACH (column, &typed->columns) {
        for (uint64_t row = rows.start; row < rows.end; row++)
            put_cell_bytes(&bytes, typed, row, column);
        while (bytes.count % sizeof(double))
            ARRAY_PUSH(&bytes, 0);
    }
    int blob = page_add_blob(page, &bytes, budget);
    ARRAY_FREE(&bytes);
    return blob;
}

static json_t *describe(const struct typed_data *typed)
{
    json_t *object = typed_data_json(typed);
    size_t field = 0;
    ARRAY_FOREACH (column, &typed->columns) {
        json_t *item =
            json_array_get(json_object_get(object, "columns"), column - typed->columns.items);
        json_object_update_new(
            item, json_pack("{s:s, s:o, s:I}", "code", type_code(scalar_type(column->scalar)),
                            "scale", json_unsigned(scalar_full_scale(column->scalar)), "channel",
                            column->name ? (json_int_t)typed_data_channel(typed, field++) : -1));
    }
    return object;
}

/* Takes as many rows around the focus as fit. */
static json_t *embed_typed_data(struct page *page, const struct pair *pair, struct typed_data typed,
                                size_t *budget)
{
    const struct table *table = typed.table;
    size_t columns = typed.columns.count;
    typed.columns.count = columns < MAX_COLUMNS ? columns : MAX_COLUMNS;
    struct typed_data other = other_run(pair, &typed);
    uint64_t focus = pair->focus > typed.start ? (pair->focus - typed.start) / table->stride : 0;
    struct range rows = {0};
    int blobs[3] = {-1, -1, -1};
    const int *last = &blobs[pair->other ? 2 : 0];
    for (uint64_t limit = table->width ? IMAGE_LIMIT : BUFFER_LIMIT;
         *last < 0 && limit >= LEAST_LIMIT; limit /= 8) {
        uint64_t count = limit / table->stride + 1;
        bool is_far = focus < typed.rows.end && focus > typed.rows.start + count / 2 &&
                      count < typed.rows.end - typed.rows.start;
        struct range tried = range_common(
            typed.rows, range_at(is_far ? focus - count / 2 : typed.rows.start, count));
        if (range_covers(tried, rows) && !range_is_empty(rows))
            continue;
        rows = tried;
        size_t half = *budget / (pair->other ? 2 : 1);
        *budget -= half;
        blobs[0] = add_columns(page, &typed, rows, &half);
        *budget += half;
        blobs[1] = pair->other && blobs[0] >= 0 ? add_columns(page, &other, rows, budget) : -1;
        if (blobs[1] >= 0)
            blobs[2] = add_difference_marks(page, pair, &typed, rows, budget);
    }
    bool fits = *last >= 0;
    bool is_cut = !fits || !range_covers(rows, typed.rows) || columns > MAX_COLUMNS;
    page->is_cut |= is_cut;
    json_t *object = describe(&typed);
    json_object_update_new(object, json_pack("{s:o, s:o, s:i, s:i, s:i, s:b}", "firstRow",
                                             json_unsigned(rows.start), "shownRows",
                                             json_unsigned(fits ? rows.end - rows.start : 0),
                                             "blob", fits ? blobs[0] : -1, "otherBlob", blobs[1],
                                             "marksBlob", blobs[2], "cut", is_cut));
    return object;
}

static void embed(struct contents_list *list, const struct note *note, json_t *object,
                  const struct inventory *inventory, size_t budget)
{
    struct page *page = list->page;
    uint8_t *data = NULL;
    struct payload_place place = {note->call, note->payload.origin};
    if (load(&data, page->trace, place, note) < note->payload.size || !data) {
        free(data);
        return;
    }
    struct pair pair = {lay_out(note, data, inventory), .note = note};
    if (page->options->other)
        json_object_set_new(object, "outcome", json_string(compare(page, &pair, data, object)));
    json_t *typed_list = json_object_get(object, "typedList");
    for (size_t i = 0; i < pair.typed_list.list.count && i < MAX_TYPED_DATA; i++) {
        const struct bytes *bytes = &pair.typed_list.list.items[i].bytes;
        json_array_append_new(
            typed_list, embed_typed_data(page, &pair, pair.typed_list.list.items[i], &budget));
        json_object_set_new(object, "start", json_unsigned(bytes->range.start - bytes->origin));
    }
    typed_list_free(&pair.typed_list);
    free(pair.other);
    free(data);
}

static json_t *note_json(const struct note *note)
{
    const struct item *item = note->transfer.item;
    enum payload_role role = note->payload.role;
    text_buffer name = {0};
    if (item)
        put_storage(&name, &item->storage);
    else if (note->transfer.frame)
        put_name(&name, "frame", note->transfer.frame, NULL);
    else
        put(&name, "the window");
    if (note->transfer.level)
        put_format(&name, ", level %" PRIu32, note->transfer.level);
    return json_pack(
        "{s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:i, s:o, s:o, s:s?, s:o, s:[]}", "call",
        json_unsigned(note->call), "origin", json_unsigned(note->transfer.origin), "asOf",
        json_unsigned(note->transfer.as_of), "role",
        role == PAYLOAD_UPLOAD    ? "uploaded"
        : role < PAYLOAD_READBACK ? "written by the host"
        : role == PAYLOAD_CAPTURE ? "replayed"
                                  : "read back",
        "name", json_take(&name), "selector",
        item ? json_sprintf("'%s %" PRIu64 "'", item->storage.noun, item->storage.number)
             : json_null(),
        "storage", json_unsigned(item ? page_storage(&item->storage) : 0), "start", 0, "size",
        json_unsigned(note->payload.size), "partner", json_unsigned(note->partner.call), "outcome",
        is_different_result(note) ? "different" : NULL, "frame",
        json_unsigned(note->transfer.frame), "typedList");
}

static int compare_notes(const void *left_item, const void *right_item)
{
    const struct note *left = left_item;
    const struct note *right = right_item;
    int rank = right->is_important - left->is_important;
    return rank ? rank : (left->call > right->call) - (left->call < right->call);
}

void contents_list_finish(struct contents_list *list, const struct inventory *inventory)
{
    struct page *page = list->page;
    size_t count = list->notes.count;
    if (count)
        qsort(list->notes.items, count, sizeof(struct note), compare_notes);
    json_t *contents = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *object = note_json(&list->notes.items[i]);
        size_t left = page->spent < PAGE_BUDGET ? PAGE_BUDGET - page->spent : 0;
        if (left > LEAST_LIMIT)
            embed(list, &list->notes.items[i], object, inventory,
                  left / (count - i < SHARES ? count - i : SHARES));
        page->spent += json_dumpb(object, NULL, 0, JSON_COMPACT) * 3 / 4;
        page->is_cut |= left <= LEAST_LIMIT;
        json_array_append_new(contents, object);
    }
    page->is_cut |= count < list->total;
    json_object_set_new(page->data, "contents", contents);
    json_object_set_new(page->data, "unlisted", json_unsigned(list->total - count));
    ARRAY_FREE(&list->notes);
    map_free(&list->latest, NULL);
    free(list);
}
