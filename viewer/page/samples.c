/* The contents in the page: what was uploaded and read back, decoded into columns. Layouts are
 * known only after the last call, so the walk takes notes and the chosen payloads are read again. */
#include <inttypes.h>

#include "proto/hash.h"
#include "viewer/json.h"
#include "viewer/page/parts.h"
#include "viewer/sheet.h"

enum {
    MAX_EARLY = 300, /* after these, only the latest of each store, and those that matter */
    MAX_IMPORTANT = 100,
    MAX_LISTED = 600,
    MAX_COLUMNS = 256,
    MAX_SHEETS = 64,
    BUFFER_WINDOW = 1 << 20, /* the most bytes that are shown of one payload */
    IMAGE_WINDOW = 32 << 20,
    LEAST_WINDOW = 1 << 10,
    SHARES = 6, /* one payload may take this part of what is left */
};

struct note {
    struct sample sample; /* its `payload` is gone, and the next member is a copy */
    struct payload payload;
    uint64_t call;
    uint64_t key;
    bool differs;
    bool is_important;
};

struct sample_list {
    struct page *page;
    ARRAY(struct note) notes;
    struct map latest; /* a position in `notes` from 1, by item */
    size_t important;
    uint64_t total;
    struct map others; /* the hash of each of the second run's payloads, by key */
    uint64_t compared, differing;
};

/* The same for a payload and its counterpart in another run. */
static uint64_t key_of(const struct call *call, const struct payload *payload)
{
    uint64_t parts[] = {call->number,    call_id(call),   payload->role,
                        payload->origin, payload->offset, payload->size};
    return hash_bytes(parts, sizeof parts, 0).low;
}

static void *hash_of(struct trace *trace, const struct call *call, struct payload *payload)
{
    const void *data = trace_load(trace, call, payload);
    return data ? word_to_pointer(hash_bytes(data, payload->size, 0).low | 1) : NULL;
}

struct sample_list *sample_list_create(struct page *page)
{
    struct sample_list *list = memory_zeroed(sizeof *list);
    list->page = page;
    struct trace *other = page->options->other;
    if (other)
        trace_seek(other, 0);
    for (const struct call *call; other && (call = trace_next(other));) {
        PAYLOAD_FOREACH (payload, call) {
            bool counts = payload->role >= PAYLOAD_UPLOAD && call->phase & CALL_RETURNS;
            void *hash = counts ? hash_of(other, call, payload) : NULL;
            if (hash)
                map_put(&list->others, key_of(call, payload), hash);
        }
    }
    return list;
}

static void keep(struct sample_list *list, const struct note *note)
{
    uint64_t item = word_from_pointer(note->sample.item);
    uint64_t latest = word_from_pointer(map_get(&list->latest, item));
    if (note->is_important || list->notes.count < MAX_EARLY) {
        ARRAY_PUSH(&list->notes, *note);
    } else if (latest) {
        list->notes.items[latest - 1] = *note;
    } else if (list->notes.count < MAX_LISTED) {
        ARRAY_PUSH(&list->notes, *note);
        map_put(&list->latest, item, word_to_pointer(list->notes.count));
    }
}

void sample_list_follow(struct sample_list *list, const struct walk *walk)
{
    const struct call *call = walk->call;
    ARRAY_FOREACH (sample, &walk->step->samples) {
        struct note note = {*sample, *sample->payload, call->number,
                            .key = key_of(call, sample->payload)};
        void *other = map_get(&list->others, note.key);
        note.differs = other && other != hash_of(walk->trace, call, sample->payload);
        list->compared += other != NULL;
        list->differing += note.differs;
        list->total++;
        note.is_important = list->important < MAX_IMPORTANT &&
                            (note.differs || page_cites(list->page, range_at(sample->origin, 1)));
        list->important += note.is_important;
        if (note.differs && list->differing == 1)
            page_cite(list->page, call->number);
        if (note.is_important || range_covers(list->page->calls, range_at(call->number, 1)))
            keep(list, &note);
    }
}

/* Lasts until the trace is read again. NULL if it has no such payload. */
static const uint8_t *load(struct trace *trace, const struct note *note)
{
    trace_seek(trace, note->call);
    bool is_open = false;
    for (const struct call *call; (call = trace_next(trace));) {
        if (call->number > note->call && !is_open)
            break;
        if (call->number != note->call)
            continue;
        is_open = !(call->phase & CALL_RETURNS);
        PAYLOAD_FOREACH (payload, call) {
            if (key_of(call, payload) == note->key)
                return trace_load(trace, call, payload);
        }
    }
    return NULL;
}

/* One payload, and the second run's if that differs. */
struct pair {
    struct sheets sheets;
    const uint8_t *other;
    uint64_t focus; /* the first byte that matters */
};

static struct sheets lay_out(const struct note *note, const uint8_t *data,
                             const struct inventory *inventory)
{
    const struct sample *sample = &note->sample;
    struct bytes bytes = {data, .range = range_at(note->payload.offset, note->payload.size)};
    if (sample->image.width || !sample->item || !region_is_packed(&sample->region))
        return sheets_create(bytes, &sample->image, NULL, 0, 0);
    const struct store *store = &sample->item->store;
    bytes.range = range_at(range_at(sample->region.skip, bytes.range.start).end, note->payload.size);
    bytes.origin = store->region.skip;
    return sheets_create(bytes, NULL, inventory, store->storage, sample->as_of);
}

static struct sheet other_sheet(const struct pair *pair, const struct sheet *sheet)
{
    struct sheet other = *sheet;
    other.bytes.data = pair->other;
    return other;
}

/* Padding does not count. */
static void compare(struct pair *pair, json_t *object)
{
    uint64_t count = 0;
    ARRAY_FOREACH (sheet, &pair->sheets.list) {
        struct sheet other = other_sheet(pair, sheet);
        for (uint64_t row = sheet->rows.start; row < sheet->rows.end; row++) {
            ARRAY_FOREACH (field, &sheet->table->fields) {
                const uint8_t *ours = sheet_cell(sheet, row, field);
                const uint8_t *theirs = sheet_cell(&other, row, field);
                bool is_alias = !sheet->origin && field != sheet->table->fields.items;
                if (!ours || is_alias ||
                    scalar_bits(field->scalar, ours) == scalar_bits(field->scalar, theirs) || count++)
                    continue;
                pair->focus = sheet->bytes.range.start + (uint64_t)(ours - sheet->bytes.data);
                text_buffer text = {0};
                char *name = element_name(
                    (struct element){sheet->table, sheet->origin ? field : NULL, .row = row});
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
static int add_columns(struct page *page, const struct sheet *sheet, struct range rows,
                       size_t *budget)
{
    text_buffer bytes = {0};
    ARRAY_FOREACH (column, &sheet->columns) {
        for (uint64_t row = rows.start; row < rows.end; row++)
            put_cell_bytes(&bytes, sheet, row, column);
        while (bytes.count % sizeof(double))
            ARRAY_PUSH(&bytes, 0);
    }
    int blob = page_add_blob(page, &bytes, budget);
    ARRAY_FREE(&bytes);
    return blob;
}

static json_t *describe(const struct sheet *sheet)
{
    json_t *object = sheet_json(sheet);
    size_t field = 0;
    ARRAY_FOREACH (column, &sheet->columns) {
        json_t *item = json_array_get(json_object_get(object, "columns"), column - sheet->columns.items);
        json_object_update_new(
            item, json_pack("{s:s, s:o, s:I}", "code", type_code(scalar_type(column->scalar)),
                            "scale", json_unsigned(scalar_full_scale(column->scalar)), "channel",
                            column->name ? (json_int_t)sheet_channel(sheet, field++) : -1));
    }
    return object;
}

/* Takes as many rows around the focus as fit. */
static json_t *embed_sheet(struct page *page, const struct pair *pair, struct sheet sheet,
                           size_t *budget)
{
    const struct table *table = sheet.table;
    size_t columns = sheet.columns.count;
    sheet.columns.count = columns < MAX_COLUMNS ? columns : MAX_COLUMNS;
    struct sheet other = other_sheet(pair, &sheet);
    uint64_t focus = pair->focus > sheet.start ? (pair->focus - sheet.start) / table->stride : 0;
    struct range rows = {0};
    int blobs[2] = {-1, -1};
    for (uint64_t window = table->width ? IMAGE_WINDOW : BUFFER_WINDOW;
         blobs[pair->other != NULL] < 0 && window >= LEAST_WINDOW; window /= 8) {
        uint64_t count = window / table->stride + 1;
        bool is_far = focus < sheet.rows.end && focus > sheet.rows.start + count / 2 &&
                      count < sheet.rows.end - sheet.rows.start;
        struct range tried = range_common(
            sheet.rows, range_at(is_far ? focus - count / 2 : sheet.rows.start, count));
        if (range_covers(tried, rows) && !range_is_empty(rows))
            continue;
        rows = tried;
        size_t half = *budget / (pair->other ? 2 : 1);
        *budget -= half;
        blobs[0] = add_columns(page, &sheet, rows, &half);
        *budget += half;
        if (pair->other && blobs[0] >= 0)
            blobs[1] = add_columns(page, &other, rows, budget);
    }
    bool fits = blobs[pair->other != NULL] >= 0;
    bool is_cut = !fits || !range_covers(rows, sheet.rows) || columns > MAX_COLUMNS;
    page->is_cut |= is_cut;
    json_t *object = describe(&sheet);
    json_object_update_new(
        object, json_pack("{s:o, s:o, s:i, s:i, s:b}", "firstRow", json_unsigned(rows.start),
                          "shownRows", json_unsigned(fits ? rows.end - rows.start : 0), "blob",
                          fits ? blobs[0] : -1, "otherBlob", blobs[1], "cut", is_cut));
    return object;
}

static void embed(struct sample_list *list, const struct note *note, json_t *object,
                  const struct inventory *inventory, size_t budget)
{
    struct page *page = list->page;
    const uint8_t *data = load(page->trace, note);
    if (!data)
        return;
    struct pair pair = {lay_out(note, data, inventory),
                        .other = note->differs ? load(page->options->other, note) : NULL};
    if (pair.other)
        compare(&pair, object);
    json_t *sheets = json_object_get(object, "sheets");
    for (size_t i = 0; i < pair.sheets.list.count && i < MAX_SHEETS; i++) {
        const struct bytes *bytes = &pair.sheets.list.items[i].bytes;
        json_array_append_new(sheets, embed_sheet(page, &pair, pair.sheets.list.items[i], &budget));
        json_object_set_new(object, "start", json_unsigned(bytes->range.start - bytes->origin));
    }
    sheets_free(&pair.sheets);
}

static json_t *note_json(const struct sample_list *list, const struct note *note)
{
    const struct item *item = note->sample.item;
    enum payload_role role = note->payload.role;
    text_buffer name = {0};
    if (item)
        put_store(&name, &item->store);
    else
        put(&name, "the window");
    if (note->sample.level)
        put_format(&name, ", level %" PRIu32, note->sample.level);
    return json_pack(
        "{s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:i, s:o, s:b, s:b, s:[]}", "call",
        json_unsigned(note->call), "origin", json_unsigned(note->sample.origin), "asOf",
        json_unsigned(note->sample.as_of), "role",
        role == PAYLOAD_UPLOAD    ? "uploaded"
        : role < PAYLOAD_READBACK ? "written by the host"
                                  : "read back",
        "name", json_take(&name), "selector",
        item ? json_sprintf("'%s %" PRIu64 "'", item->store.noun, item->store.number) : json_null(),
        "storage", json_unsigned(item ? page_storage(&item->store) : 0), "start", 0, "size",
        json_unsigned(note->payload.size), "paired", map_get(&list->others, note->key) != NULL,
        "differs", note->differs, "sheets");
}

static int compare_notes(const void *left_item, const void *right_item)
{
    const struct note *left = left_item;
    const struct note *right = right_item;
    int rank = right->is_important - left->is_important;
    return rank ? rank : (left->call > right->call) - (left->call < right->call);
}

void sample_list_finish(struct sample_list *list, const struct inventory *inventory)
{
    struct page *page = list->page;
    size_t count = list->notes.count;
    if (count)
        qsort(list->notes.items, count, sizeof(struct note), compare_notes);
    json_t *samples = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *object = note_json(list, &list->notes.items[i]);
        size_t left = page->spent < PAGE_BUDGET ? PAGE_BUDGET - page->spent : 0;
        if (left > LEAST_WINDOW)
            embed(list, &list->notes.items[i], object, inventory,
                  left / (count - i < SHARES ? count - i : SHARES));
        page->spent += json_dumpb(object, NULL, 0, JSON_COMPACT) * 3 / 4;
        page->is_cut |= left <= LEAST_WINDOW;
        json_array_append_new(samples, object);
    }
    page->is_cut |= count < list->total;
    json_object_update_new(page->data,
                           json_pack("{s:o, s:o, s:o, s:o}", "samples", samples, "unlisted",
                                     json_unsigned(list->total - count), "compared",
                                     json_unsigned(list->compared), "differing",
                                     json_unsigned(list->differing)));
    ARRAY_FREE(&list->notes);
    map_free(&list->latest, NULL);
    map_free(&list->others, NULL);
    free(list);
}
