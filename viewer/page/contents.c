/* The contents in the page: what was uploaded and read back, decoded into columns. Layouts are
 * known only after the last call, so the walk takes notes and the chosen payloads are read again.
 */
#include <inttypes.h>

#include "base/hash.h"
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
    uint64_t subject;
    bool differs;
    bool is_important;
};

struct contents_list {
    struct page *page;
    ARRAY(struct note) notes;
    struct map latest; /* a position in `notes` from 1, by item */
    size_t important;
    uint64_t total;
    struct map others; /* the second run's subjects, and its payloads' hashes by key */
    uint64_t compared, differing;
};

/* The same for the payloads that count their offsets in the same bytes, in any run. */
static uint64_t subject_of(const struct call *call, const struct payload *payload)
{
    uint64_t parts[] = {call->number, call_id(call), payload->role, payload->origin, payload->arg};
    return hash_bytes(parts, sizeof parts, 0).low;
}

static uint64_t key_of(uint64_t subject, const struct payload *payload)
{
    return hash_bytes((uint64_t[]){payload->offset, payload->size}, 2 * sizeof subject, subject)
        .low;
}

static void *hash_of(struct trace *trace, const struct call *call, struct payload *payload)
{
    const void *data = trace_load(trace, call, payload);
    return data ? word_to_pointer(hash_bytes(data, payload->size, 0).low | 1) : NULL;
}

struct contents_list *contents_list_create(struct page *page)
{
    struct contents_list *list = memory_zeroed(sizeof *list);
    list->page = page;
    struct trace *other = page->options->other;
    if (other)
        trace_seek(other, 0);
    for (const struct call *call; other && (call = trace_next(other));) {
        PAYLOAD_FOREACH (payload, call) {
            bool counts = payload->role >= PAYLOAD_UPLOAD && call->phase & CALL_RETURNS;
            void *hash = counts ? hash_of(other, call, payload) : NULL;
            if (!hash)
                continue;
            map_put(&list->others, subject_of(call, payload), list);
            map_put(&list->others, key_of(subject_of(call, payload), payload), hash);
        }
    }
    return list;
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

/* The note's bytes as a trace has them, which the caller frees. A replay leaves out those that are
 * undefined, and they are taken from `otherwise`, unless that is NULL. NULL if there are none. */
static uint8_t *load(struct trace *trace, const struct note *note, const void *otherwise)
{
    struct range wanted = range_at(note->payload.offset, note->payload.size);
    uint8_t *bytes = NULL;
    bool is_open = false;
    trace_seek(trace, note->call);
    for (const struct call *call; (call = trace_next(trace));) {
        if (call->number > note->call && !is_open)
            break;
        if (call->number != note->call)
            continue;
        is_open = !(call->phase & CALL_RETURNS);
        PAYLOAD_FOREACH (payload, call) {
            struct range part = range_common(wanted, range_at(payload->offset, payload->size));
            bool counts = !range_is_empty(part) && subject_of(call, payload) == note->subject &&
                          (otherwise || range_covers(part, wanted));
            const uint8_t *data = counts ? trace_load(trace, call, payload) : NULL;
            if (!data)
                continue;
            data += part.start - payload->offset;
            bytes = bytes ? bytes : memory_copy(otherwise ? otherwise : data, note->payload.size);
            memcpy(bytes + (part.start - wanted.start), data, part.end - part.start);
        }
    }
    return bytes;
}

static bool differs(const struct contents_list *list, const struct walk *walk,
                    const struct note *note)
{
    struct payload *payload = note->transfer.payload;
    void *hash = map_get(&list->others, key_of(note->subject, payload));
    if (hash)
        return hash != hash_of(walk->trace, walk->call, payload);
    const void *ours = trace_load(walk->trace, walk->call, payload);
    uint8_t *theirs = ours ? load(list->page->options->other, note, ours) : NULL;
    bool found = theirs && memcmp(ours, theirs, payload->size) != 0;
    free(theirs);
    return found;
}

void contents_list_follow(struct contents_list *list, const struct walk *walk)
{
    const struct call *call = walk->call;
    ARRAY_FOREACH (transfer, &walk->step->transfers) {
        struct note note = {*transfer, *transfer->payload, call->number,
                            .subject = subject_of(call, transfer->payload)};
        bool is_paired = map_get(&list->others, note.subject);
        note.differs = is_paired && differs(list, walk, &note);
        list->compared += is_paired;
        list->differing += note.differs;
        list->total++;
        note.is_important = list->important < MAX_IMPORTANT &&
                            (note.differs || page_cites(list->page, range_at(transfer->origin, 1)));
        list->important += note.is_important;
        if (note.differs && list->differing == 1)
            page_cite(list->page, call->number);
        if (note.is_important || range_covers(list->page->calls, range_at(call->number, 1)))
            keep(list, &note, walk->inventory);
    }
}

/* One payload, and the second run's if that differs. */
struct pair {
    struct typed_list typed_list;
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

/* Padding does not count. */
static void compare(struct pair *pair, json_t *object)
{
    uint64_t count = 0;
    ARRAY_FOREACH (typed, &pair->typed_list.list) {
        struct typed_data other = other_run(pair, typed);
        for (uint64_t row = typed->rows.start; row < typed->rows.end; row++) {
            ARRAY_FOREACH (field, &typed->table->fields) {
                const uint8_t *ours = typed_data_cell(typed, row, field);
                const uint8_t *theirs = typed_data_cell(&other, row, field);
                bool is_alias = !typed->origin && field != typed->table->fields.items;
                if (!ours || is_alias ||
                    scalar_bits(field->scalar, ours) == scalar_bits(field->scalar, theirs) ||
                    count++)
                    continue;
                pair->focus = typed->bytes.range.start + (uint64_t)(ours - typed->bytes.data);
                text_buffer text = {0};
                char *name = element_name(
                    (struct element){typed->table, typed->origin ? field : NULL, .row = row});
                put_format(&text, "%s is %s here and %s there", name,
                           scalar_format(field->scalar, ours).text,
                           scalar_format(field->scalar, theirs).text);
                json_object_set_new(object, "firstDifference", json_take(&text));
                free(name);
            }
        }
    }
    json_object_set_new(object, "differing", json_unsigned(count));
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
    int blobs[2] = {-1, -1};
    for (uint64_t limit = table->width ? IMAGE_LIMIT : BUFFER_LIMIT;
         blobs[pair->other != NULL] < 0 && limit >= LEAST_LIMIT; limit /= 8) {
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
        if (pair->other && blobs[0] >= 0)
            blobs[1] = add_columns(page, &other, rows, budget);
    }
    bool fits = blobs[pair->other != NULL] >= 0;
    bool is_cut = !fits || !range_covers(rows, typed.rows) || columns > MAX_COLUMNS;
    page->is_cut |= is_cut;
    json_t *object = describe(&typed);
    json_object_update_new(
        object, json_pack("{s:o, s:o, s:i, s:i, s:b}", "firstRow", json_unsigned(rows.start),
                          "shownRows", json_unsigned(fits ? rows.end - rows.start : 0), "blob",
                          fits ? blobs[0] : -1, "otherBlob", blobs[1], "cut", is_cut));
    return object;
}

static void embed(struct contents_list *list, const struct note *note, json_t *object,
                  const struct inventory *inventory, size_t budget)
{
    struct page *page = list->page;
    uint8_t *data = load(page->trace, note, NULL);
    if (!data)
        return;
    struct pair pair = {lay_out(note, data, inventory),
                        .other = note->differs ? load(page->options->other, note, data) : NULL};
    if (pair.other)
        compare(&pair, object);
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

static json_t *note_json(const struct contents_list *list, const struct note *note)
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
        "{s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:i, s:o, s:b, s:b, s:[]}", "call",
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
        json_unsigned(note->payload.size), "paired", map_get(&list->others, note->subject) != NULL,
        "differs", note->differs, "typedList");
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
        json_t *object = note_json(list, &list->notes.items[i]);
        size_t left = page->spent < PAGE_BUDGET ? PAGE_BUDGET - page->spent : 0;
        if (left > LEAST_LIMIT)
            embed(list, &list->notes.items[i], object, inventory,
                  left / (count - i < SHARES ? count - i : SHARES));
        page->spent += json_dumpb(object, NULL, 0, JSON_COMPACT) * 3 / 4;
        page->is_cut |= left <= LEAST_LIMIT;
        json_array_append_new(contents, object);
    }
    page->is_cut |= count < list->total;
    json_object_update_new(page->data, json_pack("{s:o, s:o, s:o, s:o}", "contents", contents,
                                                 "unlisted", json_unsigned(list->total - count),
                                                 "compared", json_unsigned(list->compared),
                                                 "differing", json_unsigned(list->differing)));
    ARRAY_FREE(&list->notes);
    map_free(&list->latest, NULL);
    map_free(&list->others, NULL);
    free(list);
}
