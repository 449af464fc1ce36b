/* The checks of what the program read. They use the types and the tolerance of a replay. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/hash.h"
#include "model/compare/tolerance.h"
#include "triage/export/exporter.h"

/* Bytes of a result that one statement checks. */
struct segment {
    struct range range;
    enum type type;            /* of the numbers, unless it needs `table` */
    struct scalar scalar;      /* the same, if they may be rounded; else zero */
    const struct table *table; /* for rows with padding, halves, packed bits or mixed numbers */
    bool accepts_zeros;        /* nothing need have written it */
    uint64_t skipped;          /* bytes of the first row that come before the range */
};

typedef ARRAY(struct segment) segment_list;

struct result {
    const struct host_region *host;
    enum type type; /* that of the host array, as far as it divides the result */
    struct transfer transfer;
    struct layout *pixels;
    segment_list segments;
};

static bool may_round(const struct exporter *exporter, struct scalar scalar)
{
    return !exporter->options->tolerance.exact &&
           (scalar_full_scale(scalar) || scalar.encoding >= ENCODING_FLOAT);
}

static bool are_alike(struct scalar a, struct scalar b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* Keeps the segment's table only if an array of one of C's types cannot stand for it. */
static void simplify(const struct exporter *exporter, struct segment *segment)
{
    const struct table *table = segment->table;
    struct scalar first = table->fields.items[0].scalar;
    uint64_t bits = 0;
    bool rounds = false;
    bool is_uniform = true;
    ARRAY_FOREACH (field, &table->fields) {
        bits += field->scalar.encoding == ENCODING_SHARED_EXPONENT ? 32 : field->scalar.bits;
        rounds |= may_round(exporter, field->scalar);
        is_uniform &= are_alike(field->scalar, first);
    }
    if (bits / 8 < table->stride && table->fields.count < MAX_FIELDS)
        return;
    uint64_t edges = segment->skipped | (segment->range.end - segment->range.start);
    if (!rounds) {
        segment->type = data_type(segment->type < TYPE_F32 ? segment->type : TYPE_VOID, edges);
    } else if (is_uniform && type_size(scalar_type(first)) * 8 == first.bits &&
               edges % first.size == 0) {
        segment->type = scalar_type(first);
        segment->scalar = first;
    } else {
        return;
    }
    segment->table = NULL;
}

/* The table of a buffer that holds this byte of its storage, and how far that stays so. */
static struct segment find_table(const struct exporter *exporter, const struct transfer *transfer,
                                 uint64_t stored)
{
    struct range range = {stored, UINT64_MAX};
    struct binding binding = {.range = range};
    do {
        range.end = binding.layout ? binding.range.start : range.end;
        binding = inventory_binding(exporter->lookup.inventory, transfer->item->storage.root, range,
                                    transfer->as_of);
    } while (binding.layout && binding.range.start > stored);
    if (!binding.layout)
        return (struct segment){.range = range};

    uint64_t offset = stored - binding.range.start;
    const struct table *table = layout_element_at(binding.layout, offset).table;
    uint64_t end = binding.range.end - binding.range.start;
    if (table && table->rows < table_rows_within(table, end) + 1)
        end = MIN(end, range_at(table->offset, table->rows * table->stride).end);
    ARRAY_FOREACH (other, &binding.layout->tables)
        end = other->offset > offset ? MIN(end, other->offset) : end;
    return (struct segment){range_at(stored, MAX(end, offset + 1) - offset), .table = table,
                            .skipped = table ? (offset - table->offset) % table->stride : 0};
}

/* The longest segment that starts where the range does. */
static struct segment first_segment(const struct exporter *exporter, const struct result *result,
                                    struct range range)
{
    const struct transfer *transfer = &result->transfer;
    struct segment segment = {0};
    uint64_t size = range.end - range.start;
    if (result->pixels) {
        segment.table = result->pixels->tables.items;
        segment.skipped = range.start % segment.table->stride;
    } else if (transfer->item && !exporter->options->result_type) {
        segment = find_table(exporter, transfer, transfer_stored_at(transfer, range.start));
        size = MIN(size, segment.range.end - segment.range.start);
        uint64_t row = transfer->region.row_size;
        if (row && !region_is_packed(&transfer->region))
            size = MIN(size, row - range.start % row);
    }
    segment.range = range_at(range.start, MAX(size, 1));
    segment.type = data_type(result->type, segment.range.start | segment.range.end);
    if (segment.table)
        simplify(exporter, &segment);
    else if (segment.type >= TYPE_F32 && !exporter->options->tolerance.exact)
        segment.scalar = scalar_plain(ENCODING_FLOAT, type_size(segment.type));
    return segment;
}

/* The range lies together in the program's memory. */
static void add_segments(const struct exporter *exporter, struct result *result, struct range range,
                         bool accepts_zeros)
{
    segment_list *list = &result->segments;
    for (size_t first = list->count; !range_is_empty(range);) {
        struct segment segment = first_segment(exporter, result, range);
        struct segment *last = list->count > first ? &list->items[list->count - 1] : NULL;
        range.start = segment.range.end;
        segment.accepts_zeros = accepts_zeros;
        if (last && !last->table && !segment.table && last->type == segment.type &&
            are_alike(last->scalar, segment.scalar))
            last->range.end = segment.range.end;
        else
            ARRAY_PUSH(list, segment);
    }
}

static void add_written(const struct exporter *exporter, struct result *result,
                        const struct call *call, const struct payload *readback, struct range range)
{
    PIECE_FOREACH (piece, range) {
        enum write_evidence evidence = leftovers_cut(exporter, call, readback, &piece);
        if (evidence != EVIDENCE_UNWRITTEN)
            add_segments(exporter, result, piece, evidence == EVIDENCE_NONE);
    }
}

/* As expect_fields() in helpers.c.in knows it. */
static char kind_of(const struct exporter *exporter, struct scalar scalar)
{
    if (!may_round(exporter, scalar))
        return 'i';
    if (scalar.encoding == ENCODING_SHARED_EXPONENT)
        return 'e';
    return scalar.encoding == ENCODING_FLOAT ? 'f' : scalar.encoding == ENCODING_SNORM ? 's' : 'u';
}

/* A constant that lists a row's fields, with like neighbours as one. */
static const char *describe_row(struct exporter *exporter, const struct table *table)
{
    text_buffer text = {0};
    const struct field *end = table->fields.items + table->fields.count;
    for (const struct field *field = table->fields.items, *next; field < end; field = next) {
        struct scalar scalar = field->scalar;
        for (next = field + 1; next < end && are_alike(next->scalar, scalar) &&
                               next->offset == next[-1].offset + scalar.size;)
            next++;
        char kind = kind_of(exporter, scalar);
        put_printf(&text, "\n    {%" PRIu32 ", %td, %d, %d, %d, '%c', %" PRIu64 "},", field->offset,
                   next - field, scalar.size, scalar.shift, scalar.bits, kind,
                   kind == 'i' ? 0 : tolerance_ulps(&exporter->options->tolerance, scalar));
    }
    const char *value = TEXT(" {%s\n    {0},\n}", script_take(&exporter->script, &text));
    uint64_t key = hash_bytes(value, strlen(value), 0).low;
    struct variable *variable = map_get(&exporter->reusable, key);
    if (!variable) {
        map_put(&exporter->reusable, key,
                variable = export_variable(exporter, "struct field", table->name, "fields"));
        variable->length = 1;
        variable->value = script_keep(&exporter->script, value);
    }
    return variable->ref;
}

static void emit_check(struct exporter *exporter, const struct segment *segment, const char *actual,
                       const char *expected)
{
    const struct tolerance *tolerance = &exporter->options->tolerance;
    uint64_t size = segment->range.end - segment->range.start;
    const char *word = c_types[segment->type].word;
    const char *count = NUMBER(size / type_size(segment->type));
    uint64_t full_scale = segment->scalar.size ? scalar_full_scale(segment->scalar) : 0;
    const char *bounds = TEXT("%g, %g", tolerance->relative,
                              tolerance->absolute * (double)(full_scale ? full_scale : 1));
    exporter->result.caveats[CAVEAT_ZEROS] |= segment->accepts_zeros;
    if (segment->accepts_zeros)
        actual = TEXT("except_zeros(%s, %s, %s, %zu)", actual, expected, NUMBER(size),
                      segment->table ? segment->table->fields.items[0].scalar.size
                                     : type_size(segment->type));
    if (segment->table)
        EMIT("expect_fields(__LINE__, %s, %s, %s, %s, %" PRIu64 ", %s, %s);", actual, expected,
             NUMBER(size), describe_row(exporter, segment->table), segment->table->stride,
             NUMBER(segment->skipped), bounds);
    else if (segment->scalar.size)
        EMIT("expect_near_%s(__LINE__, %s, %s, %s, %" PRIu64 ", %s);", word, actual, expected,
             count, tolerance_ulps(tolerance, segment->scalar), bounds);
    else
        EMIT("expect_%s(__LINE__, %s, %s, %s);", word, actual, expected, count);
}

static void emit_checks(struct exporter *exporter, const struct result *result,
                        const struct payload *readback)
{
    const segment_list *segments = &result->segments;
    if (!segments->count)
        return;
    uint64_t edges = readback->offset | readback->size;
    ARRAY_FOREACH (segment, segments)
        edges |= segment->range.start | segment->range.end;
    struct data data = {readback->data, readback->size, data_type(segments->items[0].type, edges),
                        .noun = "expected",
                        .is_lasting = segments->count > 1 ||
                                      segments->items[0].range.start != readback->offset};
    struct pointer expected = data_pointer(exporter, data);
    ARRAY_FOREACH (segment, segments)
        emit_check(exporter, segment,
                   host_array_place(exporter, result->host, segment->range.start),
                   pointer_plus(exporter, expected, segment->range.start - readback->offset));
    exporter->result.checks++;
}

/* The readback is one of `call` in `trace`. */
static void check(struct call_lowering *lowering, struct trace *trace, const struct call *call,
                  struct payload *readback)
{
    struct exporter *exporter = lowering->user;
    const struct host_region *host = lowering_host_for(lowering, readback);
    if (!host || exporter->result.error || !((struct host_array *)host->user)->variable)
        return;
    struct range whole = payload_range(readback), rest = whole;
    range_list pieces = {0};
    RANGE_SET_FOREACH_IN (gap, &host->undefined, whole) {
        host_array_add_rows(host, (struct range){rest.start, gap->start}, &pieces);
        rest.start = gap->end;
    }
    host_array_add_rows(host, rest, &pieces);
    exporter->result.caveats[CAVEAT_DEPARTS] |= pieces.count && exporter->has_departed;
    if (!pieces.count || exporter->has_departed) {
        ARRAY_FREE(&pieces);
        return;
    }
    struct result result = {
        host, exporter->options->result_type ?: host_array_type_of(host, whole, &pieces),
        .transfer = result_lookup_transfer(&exporter->lookup, exporter->steps, readback)};
    result.pixels = result.transfer.image.width ? layout_of_image(&result.transfer.image) : NULL;
    if (trace_load(trace, call, readback)) {
        ARRAY_FOREACH (piece, &pieces)
            add_written(exporter, &result, call, readback, *piece);
        emit_checks(exporter, &result, readback);
    } else {
        export_refuse(exporter, "its results are damaged");
    }
    layout_destroy(result.pixels);
    ARRAY_FREE(&result.segments);
    ARRAY_FREE(&pieces);
}

/* The call in the trace of expected results; NULL after export_refuse(). */
static const struct call *find_expected(struct exporter *exporter, const struct call *call)
{
    for (const struct call *other; (other = trace_next(exporter->options->expected));) {
        if (other->phase & CALL_RETURNS && !other->inserted && other->number == call->number &&
            other->thread == call->thread && call_id(other) == call_id(call))
            return other;
    }
    export_refuse(exporter, "the expected results lack it; make them from this trace with "
                            "`gpusync replay --driver NAME -o FILE`");
    return NULL;
}

void export_checks(struct call_lowering *lowering, const struct call *recorded)
{
    struct exporter *exporter = lowering->user;
    const struct call *call = recorded;
    struct trace *expected = exporter->options->expected;
    bool reads = false;
    PAYLOAD_FOREACH (payload, call) {
        reads |= payload->role == PAYLOAD_READBACK;
        if (payload->role == PAYLOAD_READBACK && exporter->is_first_pass)
            leftovers_ask(exporter, call, payload);
    }
    if (!reads || exporter->is_first_pass || (expected && !(call = find_expected(exporter, call))))
        return;
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_READBACK)
            check(lowering, expected ? expected : exporter->trace, call, payload);
    }
    exporter->script.paragraph_is_due = true;
}
