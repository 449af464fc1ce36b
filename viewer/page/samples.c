/* The contents in the page: what was uploaded and read back, decoded into columns. Layouts are
 * known only after the last call, so the walk takes notes and the chosen payloads are read again.
 */
#include <inttypes.h>

#include "base/hash.h"
#include "viewer/contents/sheet.h"
#include "viewer/json.h"
#include "viewer/page/parts.h"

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
    struct sample sample; /* its `payload` goes with the call; the next member is a copy */
    struct payload payload;
    uint64_t call;
    uint64_t subject;
    bool differs;
    bool is_important;
};

struct sample_list {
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
            if (!hash)
                continue;
            map_put(&list->others, subject_of(call, payload), list);
            map_put(&list->others, key_of(subject_of(call, payload), payload), hash);
        }
    }
    return list;
}

static void keep(struct sample_list *list, const struct note *note, struct inventory *inventory)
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
    } else {
        return;
    }
    if (note->sample.item)
        inventory_keep(inventory, note->sample.item->store.storage);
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

static bool differs(const struct sample_list *list, const struct walk *walk,
                    const struct note *note)
{
    struct payload *payload = note->sample.payload;
    void *hash = map_get(&list->others, key_of(note->subject, payload));
    if (hash)
        return hash != hash_of(walk->trace, walk->call, payload);
    const void *ours = trace_load(walk->trace, walk->call, payload);
    uint8_t *theirs = ours ? load(list->page->options->other, note, ours) : NULL;
    bool found = theirs && memcmp(ours, theirs, payload->size) != 0;
    free(theirs);
    return found;
}

void sample_list_follow(struct sample_list *list, const struct walk *walk)
{
    const struct call *call = walk->call;
    ARRAY_FOREACH (sample, &walk->step->samples) {
        struct note note = {*sample, *sample->payload, call->number,
                            .subject = subject_of(call, sample->payload)};
        bool is_paired = map_get(&list->others, note.subject);
        note.differs = is_paired && differs(list, walk, &note);
        list->compared += is_paired;
        list->differing += note.differs;
        list->total++;
        note.is_important = list->important < MAX_IMPORTANT &&
                            (note.differs || page_cites(list->page, range_at(sample->origin, 1)));
        list->important += note.is_important;
        if (note.differs && list->differing == 1)
            page_cite(list->page, call->number);
        if (note.is_important || range_covers(list->page->calls, range_at(call->number, 1)))
            keep(list, &note, walk->inventory);
    }
}

/* One payload, and the second run's if that differs. */
struct pair {
    struct sheets sheets;
    uint8_t *other;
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
    bytes.range =
        range_at(range_at(sample->region.skip, bytes.range.start).end, note->payload.size);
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
                    scalar_bits(field->scalar, ours) == scalar_bits(field->scalar, theirs) ||
                    count++)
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
        json_t *item =
            json_array_get(json_object_get(object, "columns"), column - sheet->columns.items);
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
    uint8_t *data = load(page->trace, note, NULL);
    if (!data)
        return;
    struct pair pair = {lay_out(note, data, inventory),
                        .other = note->differs ? load(page->options->other, note, data) : NULL};
    if (pair.other)
        compare(&pair, object);
    json_t *sheets = json_object_get(object, "sheets");
    for (size_t i = 0; i < pair.sheets.list.count && i < MAX_SHEETS; i++) {
        const struct bytes *bytes = &pair.sheets.list.items[i].bytes;
        json_array_append_new(sheets, embed_sheet(page, &pair, pair.sheets.list.items[i], &budget));
        json_object_set_new(object, "start", json_unsigned(bytes->range.start - bytes->origin));
    }
    sheets_free(&pair.sheets);
    free(pair.other);
    free(data);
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
        : role == PAYLOAD_CAPTURE ? "replayed"
                                  : "read back",
        "name", json_take(&name), "selector",
        item ? json_sprintf("'%s %" PRIu64 "'", item->store.noun, item->store.number) : json_null(),
        "storage", json_unsigned(item ? page_storage(&item->store) : 0), "start", 0, "size",
        json_unsigned(note->payload.size), "paired", map_get(&list->others, note->subject) != NULL,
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
    json_object_update_new(page->data, json_pack("{s:o, s:o, s:o, s:o}", "samples", samples,
                                                 "unlisted", json_unsigned(list->total - count),
                                                 "compared", json_unsigned(list->compared),
                                                 "differing", json_unsigned(list->differing)));
    ARRAY_FREE(&list->notes);
    map_free(&list->latest, NULL);
    map_free(&list->others, NULL);
    free(list);
}
