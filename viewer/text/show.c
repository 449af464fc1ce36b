#include "viewer/text/show.h"

#include <inttypes.h>

#include "viewer/json.h"

#define HEADING "%-8s "

enum { MAX_CALLS_NAMED = 3 };

static void put_recorded(text_buffer *text, const char *heading, const struct spans *known,
                         uint64_t size)
{
    uint64_t named[MAX_CALLS_NAMED];
    size_t count = 0;
    put_format(text, HEADING, heading);
    put_count(text, size, "byte");
    SPANS_FOREACH (span, known, RANGE_ALL) {
        bool is_new = span->call.number;
        for (size_t i = 0; i < count; i++)
            is_new &= named[i] != span->call.number;
        if (is_new && count == MAX_CALLS_NAMED) {
            put(text, " and others");
            break;
        }
        if (!is_new)
            continue;
        put_format(text, ", %scall %" PRIu64 " %s", count ? "" : "at ", span->call.number,
                   call_mark_name(span->call));
        named[count++] = span->call.number;
    }
    put(text, "\n");
}

struct shares {
    uint64_t recorded, replayed, missing, unwritten;
};

static struct shares shares_of(const struct contents *contents)
{
    struct shares shares = {.missing = spans_size(&contents->missing)};
    SPANS_FOREACH (span, &contents->known, RANGE_ALL)
        *(span->call.number ? &shares.recorded : &shares.replayed) +=
            span->range.end - span->range.start;
    shares.unwritten = contents->range.end - contents->range.start - shares.recorded -
                       shares.replayed - shares.missing;
    return shares;
}

void put_provenance(text_buffer *text, const struct showing *showing)
{
    const struct found *object = showing->object;
    put_bytes(text, object->name.items, object->name.count);
    if (object->storage.level)
        put_format(text, ", level %" PRIu32, object->storage.level);
    put_format(text, " after call %" PRIu64 ": ", showing->call);
    put_storage_shape(text, &object->storage);
    put(text, "\n");
    struct shares shares = shares_of(showing->contents);
    if (shares.recorded)
        put_recorded(text, showing->is_replay ? "replayed" : "recorded", &showing->contents->known,
                     shares.recorded);
    if (shares.replayed)
        put_line(text, HEADING "%" PRIu64 " bytes come from a replay on %s, not from the recording",
                 "replayed", shares.replayed, showing->driver);
    if (shares.missing)
        put_line(text, HEADING "%" PRIu64 " bytes that the device wrote are not in the trace",
                 "unknown", shares.missing);
    if (shares.unwritten)
        put_line(text, HEADING "%" PRIu64 " bytes had not been written", "unknown",
                 shares.unwritten);
}

static void put_findings(text_buffer *text, const struct showing *showing)
{
    const text_buffer *name = &showing->object->name;
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(showing->report->checker, i)); i++) {
        const char *object = finding->object;
        /* A finding may add the name that a shader uses. */
        if (object && strncmp(object, name->items, name->count) == 0 &&
            (!object[name->count] || object[name->count] == ' '))
            put_line(text, HEADING "call %" PRIu64 ": %s [%s]",
                     severity_name(finding->hazard.severity), finding->hazard.call.number,
                     finding->summary, finding->hazard.rule->name);
    }
}

static struct range shown_rows(const struct showing *showing, const struct typed_data *typed)
{
    enum { USUAL_ROWS = 16 };
    if (range_is_empty(showing->rows))
        return range_common(typed->rows, range_at(typed->rows.start, USUAL_ROWS));
    return typed->table->is_array ? range_common(typed->rows, showing->rows) : typed->rows;
}

void show_print(const struct showing *showing)
{
    enum { ROWS_AT_ONCE = 1 << 16 };
    text_buffer text = {0};
    put_provenance(&text, showing);
    put_findings(&text, showing);
    ARRAY_FOREACH (typed, &showing->typed_list->list) {
        put(&text, "\n");
        put_typed_data_shape(&text, typed);
        if (typed->origin)
            put_line(&text, " (by %s)", typed->origin);
        else
            put_line(&text, " (no shader gives a layout; --as TYPE does)");
        struct range rows = shown_rows(showing, typed);
        for (uint64_t row = rows.start; row < rows.end && put_out(&text); row += ROWS_AT_ONCE)
            put_typed_data(&text, typed, range_common(rows, range_at(row, ROWS_AT_ONCE)));
        if (range_is_empty(rows))
            put_line(&text, "none of its %" PRIu64 " rows is among --rows", typed->rows.end);
        else if (range_is_empty(showing->rows) && rows.end < typed->rows.end)
            put_line(&text, "and %" PRIu64 " more; --rows 0- shows all",
                     typed->rows.end - rows.end);
    }
    put_out(&text);
    ARRAY_FREE(&text);
}

static json_t *values_json(const struct typed_data *typed, struct range rows)
{
    json_t *list = json_array();
    for (uint64_t row = rows.start; row < rows.end; row++) {
        json_t *cells = json_array();
        ARRAY_FOREACH (column, &typed->columns) {
            const void *cell = typed_data_cell(typed, row, column);
            json_array_append_new(cells, cell ? json_word(scalar_type(column->scalar),
                                                          scalar_word(column->scalar, cell))
                                              : json_null());
        }
        json_array_append_new(list, cells);
    }
    return list;
}

void show_print_json(const struct showing *showing)
{
    json_t *tables = json_array();
    ARRAY_FOREACH (typed, &showing->typed_list->list) {
        struct range rows = shown_rows(showing, typed);
        json_t *table = typed_data_json(typed);
        json_object_set_new(table, "first_row", json_unsigned(rows.start));
        json_object_set_new(table, "values", values_json(typed, rows));
        json_array_append_new(tables, table);
    }
    const text_buffer *name = &showing->object->name;
    struct shares shares = shares_of(showing->contents);
    json_print(json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "object", json_sized_text(name->items, name->count),
        "call", json_unsigned(showing->call), "recorded_bytes", json_unsigned(shares.recorded),
        "replayed_bytes", json_unsigned(shares.replayed), "unknown_bytes",
        json_unsigned(shares.missing + shares.unwritten), "driver", json_text(showing->driver),
        "tables", tables));
}
