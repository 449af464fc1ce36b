/* The host's writes to memory that it shares with the driver. */
#include <inttypes.h>

#include "triage/export/exporter.h"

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

const char *view_place(struct exporter *exporter, const struct view *view, uint64_t offset)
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

void view_add_rows(const struct view *view, struct range range, range_list *pieces)
{
    uint64_t row = is_contiguous(view) ? UINT64_MAX : view->region.row_size;
    while (!range_is_empty(range)) {
        struct range piece = range_common(range, range_at(range.start - range.start % row, row));
        ARRAY_PUSH(pieces, piece);
        range.start = piece.end;
    }
}

enum type view_type_of(const struct view *view, const struct payload *payload,
                       const range_list *pieces)
{
    uint64_t edges = payload->offset | payload->size;
    ARRAY_FOREACH (piece, pieces)
        edges |= piece->start | piece->end;
    return data_type(view->type, edges);
}

static void note_settled(struct exporter *exporter, const struct view *view, struct range range)
{
    SAY("memcpy(%s + %s, %s, %s);", view->settled->ref, NUMBER(range.start),
        view_place(exporter, view, range.start), NUMBER(range.end - range.start));
}

void view_write(struct exporter *exporter, const struct view *view, struct payload *payload)
{
    if (exporter->is_learning || !payload->size)
        return;
    range_list pieces = {0};
    view_add_rows(view, payload_range(payload), &pieces);
    struct data data = {export_load(exporter, payload), payload->size,
                        view_type_of(view, payload, &pieces), .noun = "written",
                        .is_lasting = pieces.count > 1};
    struct pointer pointer = data_pointer(exporter, data);
    ARRAY_FOREACH (piece, &pieces) {
        SAY("memcpy(%s, %s, %s);", view_place(exporter, view, piece->start),
            pointer_plus(exporter, pointer, piece->start - payload->offset),
            NUMBER(piece->end - piece->start));
    }
    ARRAY_FREE(&pieces);
    if (view->settled)
        note_settled(exporter, view, payload_range(payload));
}

void view_lend(struct exporter *exporter, struct view *view)
{
    if (view->settled || !view->variable)
        return;
    view->settled = data_array(exporter, region_size(&view->region), TYPE_U8, NULL, "settled");
    view->settled->last_use = SIZE_MAX;
    exporter->result.caveats[CAVEAT_SHARED_WRITES] = true;
    note_settled(exporter, view, range_at(0, region_size(&view->region)));
}

void view_settle(struct exporter *exporter, const struct view *view, struct range range)
{
    if (!view->settled || exporter->is_learning || range.end > region_size(&view->region))
        return;
    if (!exporter->payloads.count)
        payload_index_fill(&exporter->payloads, exporter->call);
    struct payload_search search =
        payload_search_begin(&exporter->payloads, view->area.origin, range);
    for (struct payload *payload; (payload = payload_search_next(&search));) {
        if (!payload_is_sample_of(payload, range))
            continue;
        struct data data = {export_load(exporter, payload), payload->size,
                            data_type(view->type, payload->offset | payload->size),
                            .noun = "found"};
        SAY("settle(%s, %s + %s, %s, %s);", view_place(exporter, view, payload->offset),
            view->settled->ref, NUMBER(payload->offset), data_pointer(exporter, data).code,
            NUMBER(payload->size));
    }
    note_settled(exporter, view, range);
}

bool view_holds(struct exporter *exporter, const struct view *view, const struct payload *payload)
{
    if (range_at(payload->offset, payload->size).end > region_size(&view->region))
        export_refuse(exporter, "its data does not fit the memory of call %" PRIu64,
                      payload->origin);
    return !exporter->result.error;
}

void views_write(struct exporter *exporter, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct payload *payload = &exporter->call->payloads[i];
        const struct view *view = map_get(&exporter->views, payload->origin);
        /* What came with the return was found by a wait, which has settled it. */
        if (payload->role == PAYLOAD_AMBIGUOUS_WRITE && i < exporter->call->entry_payload_count)
            export_refuse(exporter,
                          "either the host or the device changed mapped memory before it, "
                          "and a program cannot repeat that; `gpusync check` may say why");
        else if (payload->role != PAYLOAD_HOST_WRITE)
            continue;
        else if (!view || !view->variable)
            export_refuse(exporter, "the host changed memory that call %" PRIu64 " was still using",
                          payload->origin);
        else if (view_holds(exporter, view, payload))
            view_write(exporter, view, payload);
    }
}
