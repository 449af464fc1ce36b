/* The host's writes to memory that it shares with the driver, and the checks of what it read. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "replay/diff/tolerance.h"
#include "replay/export/exporter.h"

typedef ARRAY(struct range) range_list;

struct view *view_open(struct exporter *exporter, struct variable *variable, struct region region,
                       enum type type)
{
    struct view *view = memory_zeroed(sizeof *view);
    *view =
        (struct view){{.origin = exporter->call->number}, variable, .region = region, .type = type};
    view_destroy(map_put(&exporter->views, view->area.origin, view));
    return view;
}

struct view *view_map(struct exporter *exporter, struct region region, enum type type,
                      const char *label)
{
    const char *pointer = script_keep(&exporter->script, TEXT("%s *", c_types[type].name));
    struct variable *variable = export_variable(exporter, pointer, label, "mapping");
    variable->unit = type_size(type);
    exporter->script.paragraph_is_due = true;
    return view_open(exporter, variable, region, type);
}

void view_destroy(void *view)
{
    if (view)
        spans_free(&((struct view *)view)->undefined);
    free(view);
}

void view_leave_out(struct view *view, struct range part, struct range whole)
{
    part = range_common(part, whole);
    if (!range_is_empty(part))
        spans_put(&view->undefined,
                  (struct span){.range = {part.start - whole.start, part.end - whole.start}});
}

static const char *bytes_into(struct exporter *exporter, const struct view *view, uint64_t offset)
{
    struct pointer base = {view->variable->ref, .unit = view->variable->unit};
    return pointer_plus(exporter, base, view->start + offset);
}

const char *view_pointer(struct exporter *exporter, const struct view *view)
{
    return bytes_into(exporter, view, 0);
}

static bool is_contiguous(const struct view *view)
{
    return !view->row_pitch && region_is_packed(&view->region);
}

/* Where byte `offset` of the packed rows is. */
static const char *place_of(struct exporter *exporter, const struct view *view, uint64_t offset)
{
    const struct region *region = &view->region;
    if (is_contiguous(view))
        return bytes_into(exporter, view, region->skip + offset);
    uint64_t column = offset % region->row_size;
    uint64_t row = offset / region->row_size % region->rows;
    uint64_t slice = offset / region->row_size / region->rows;
    if (!view->row_pitch)
        return bytes_into(exporter, view,
                          region->skip + slice * region->slice_pitch + row * region->row_pitch +
                              column);
    const char *place = TEXT("%s + %s * (%s)", bytes_into(exporter, view, column),
                             view->row_pitch->ref, NUMBER(row));
    return region->slices > 1 ? TEXT("%s + %s * (%s)", place, view->slice_pitch->ref, NUMBER(slice))
                              : place;
}

/* Adds the range in pieces that each lie together in memory. */
static void add_rows(range_list *pieces, const struct view *view, struct range range)
{
    uint64_t row = is_contiguous(view) ? UINT64_MAX : view->region.row_size;
    while (!range_is_empty(range)) {
        struct range piece = range_common(range, range_at(range.start - range.start % row, row));
        ARRAY_PUSH(pieces, piece);
        range.start = piece.end;
    }
}

/* The widest type, up to the view's own, that no piece cuts through. */
static enum type type_of_pieces(const struct view *view, const struct payload *payload,
                                const range_list *pieces)
{
    uint64_t edges = payload->offset | payload->size;
    ARRAY_FOREACH (piece, pieces)
        edges |= piece->start | piece->end;
    return data_type(view->type, edges);
}

/* Says `format` for each piece, with its place in the view, its place in the data, and its size in
 * units of `unit` bytes. */
static void say_pieces(struct exporter *exporter, const struct view *view, const range_list *pieces,
                       uint64_t offset, struct data data, const char *format, size_t unit)
{
    if (!pieces->count)
        return;
    data.is_lasting = pieces->count > 1 || pieces->items[0].start != offset;
    struct pointer pointer = data_pointer(exporter, data);
    ARRAY_FOREACH (piece, pieces) {
        SAY(format, place_of(exporter, view, piece->start),
            pointer_plus(exporter, pointer, piece->start - offset),
            NUMBER((piece->end - piece->start) / unit));
    }
}

void view_write(struct exporter *exporter, const struct view *view, struct payload *payload)
{
    if (exporter->is_learning || !payload->size)
        return;
    range_list pieces = {0};
    add_rows(&pieces, view, range_at(payload->offset, payload->size));
    struct data data = {export_load(exporter, payload), payload->size,
                        type_of_pieces(view, payload, &pieces), .noun = "written"};
    say_pieces(exporter, view, &pieces, payload->offset, data, "memcpy(%s, %s, %s);", 1);
    ARRAY_FREE(&pieces);
}

/* The last two arguments of an expect_near helper, or NULL. A relative bound of half an epsilon for
 * each ULP allows no more than a replay does. */
static const char *bounds(struct exporter *exporter, enum type type)
{
    const struct tolerance *tolerance = &exporter->options->tolerance;
    if (tolerance->exact || (type != TYPE_F32 && type != TYPE_F64))
        return NULL;
    double epsilon = type == TYPE_F32 ? FLT_EPSILON : DBL_EPSILON;
    double ulps = (double)(tolerance->has_ulps ? tolerance->ulps : FLOAT_ULPS);
    return TEXT("%.3g, %.3g", fmax(tolerance->relative, ulps * epsilon / 2), tolerance->absolute);
}

static bool fits(struct exporter *exporter, const struct view *view, const struct payload *payload)
{
    if (range_at(payload->offset, payload->size).end > region_size(&view->region))
        export_refuse(exporter, "its data does not fit the memory of call %" PRIu64,
                      payload->origin);
    return !exporter->result.error;
}

/* The readback is one of `call` in `trace`. */
static void check(struct exporter *exporter, struct trace *trace, const struct call *call,
                  struct payload *readback)
{
    const struct view *view = map_get(&exporter->views, readback->origin);
    if (!view || !view->variable || !fits(exporter, view, readback))
        return;
    struct range whole = range_at(readback->offset, readback->size), rest = whole;
    range_list pieces = {0};
    SPANS_FOREACH (span, &view->undefined, whole) {
        add_rows(&pieces, view, (struct range){rest.start, span->range.start});
        rest.start = span->range.end;
    }
    add_rows(&pieces, view, rest);
    if (!pieces.count)
        return;
    enum type type = type_of_pieces(view, readback, &pieces);
    struct data data = {trace_load(trace, call, readback), readback->size, type,
                        .noun = "expected"};
    if (!data.bytes)
        export_refuse(exporter, "its results are damaged");
    const char *near = bounds(exporter, type);
    const char *format =
        near ? TEXT("expect_near_%s(__LINE__, %%s, %%s, %%s, %s);", c_types[type].word, near)
             : TEXT("expect_%s(__LINE__, %%s, %%s, %%s);", c_types[type].word);
    say_pieces(exporter, view, &pieces, readback->offset, data, format, type_size(type));
    exporter->result.checks++;
    ARRAY_FREE(&pieces);
}

/* The present call in the trace of expected results; NULL after export_refuse(). */
static const struct call *find_expected(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    for (const struct call *other; (other = trace_next(exporter->options->expected));) {
        if (other->phase & CALL_RETURNS && !other->inserted && other->number == call->number &&
            other->thread == call->thread && call_id(other) == call_id(call))
            return other;
    }
    export_refuse(exporter, "the expected results lack it; make them from this trace with "
                            "`gpusync replay --driver NAME -o FILE`");
    return NULL;
}

void views_check(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    struct trace *expected = exporter->options->expected;
    bool reads = false;
    PAYLOAD_FOREACH (payload, call)
        reads |= payload->role == PAYLOAD_READBACK;
    if (!reads || exporter->is_learning || (expected && !(call = find_expected(exporter))))
        return;
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_READBACK)
            check(exporter, expected ? expected : exporter->trace, call, payload);
    }
    exporter->script.paragraph_is_due = true;
}

void views_write(struct exporter *exporter, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct payload *payload = &exporter->call->payloads[i];
        const struct view *view = map_get(&exporter->views, payload->origin);
        /* What a wait found, on its return, is taken for the device's work. */
        if (payload->role == PAYLOAD_AMBIGUOUS_WRITE && i < exporter->call->entry_payload_count)
            export_refuse(exporter,
                          "either the host or the device changed mapped memory before it, "
                          "and a program cannot repeat that; `gpusync check` may say why");
        else if (payload->role != PAYLOAD_HOST_WRITE)
            continue;
        else if (!view || !view->variable)
            export_refuse(exporter, "the host changed memory that call %" PRIu64 " was still using",
                          payload->origin);
        else if (fits(exporter, view, payload))
            view_write(exporter, view, payload);
    }
}
