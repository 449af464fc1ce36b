/* The exported program's memory for host regions, and the host's writes to it. */
#include <inttypes.h>

#include "triage/export/exporter.h"

static const char *bytes_into(struct exporter *exporter, const struct host_array *array,
                              uint64_t offset)
{
    struct pointer base = {array->variable->ref, .unit = array->variable->unit};
    return pointer_plus(exporter, base, array->start + offset);
}

const char *host_array_pointer(struct exporter *exporter, const struct host_region *host,
                               uint64_t offset)
{
    const struct host_array *array = host->user;
    if (array->variable)
        return bytes_into(exporter, array, offset);
    struct data like = export_subject(exporter, ARG_unknown);
    like.is_lasting = true;
    return data_of_upload(exporter, &(struct upload){host->contents, 0, host->region}, like).code;
}

static bool is_contiguous(const struct host_region *host)
{
    return !host->has_own_pitches && region_is_packed(&host->region);
}

const char *host_array_place(struct exporter *exporter, const struct host_region *host,
                             uint64_t offset)
{
    const struct host_array *array = host->user;
    const struct region *region = &host->region;
    if (is_contiguous(host))
        return bytes_into(exporter, array, region->skip + offset);
    uint64_t column = offset % region->row_size;
    uint64_t row = offset / region->row_size;
    if (!array->row_pitch)
        return bytes_into(exporter, array, region_row(region, row) + column);
    const char *place = TEXT("%s + %s * (%s)", bytes_into(exporter, array, column),
                             array->row_pitch->ref, NUMBER(row % region->rows));
    if (region->slices == 1)
        return place;
    return TEXT("%s + %s * (%s)", place, array->slice_pitch->ref, NUMBER(row / region->rows));
}

void host_array_add_rows(const struct host_region *host, struct range range, range_list *pieces)
{
    uint64_t row = is_contiguous(host) ? UINT64_MAX : host->region.row_size;
    while (!range_is_empty(range)) {
        struct range piece = range_common(range, range_at(range.start - range.start % row, row));
        ARRAY_PUSH(pieces, piece);
        range.start = piece.end;
    }
}

enum type host_array_type_of(const struct host_region *host, struct range range,
                             const range_list *pieces)
{
    uint64_t edges = range.start | range.end;
    ARRAY_FOREACH (piece, pieces)
        edges |= piece->start | piece->end;
    return data_type(((const struct host_array *)host->user)->type, edges);
}

static void take_baseline(struct exporter *exporter, const struct host_region *host,
                          struct range range)
{
    struct host_array *array = host->user;
    if (!array->baseline) {
        array->baseline =
            data_array(exporter, region_size(&host->region), TYPE_U8, NULL, "settled");
        array->baseline->last_use = SIZE_MAX;
        exporter->result.caveats[CAVEAT_SHARED_WRITES] = true;
    }
    EMIT("memcpy(%s + %s, %s, %s);", array->baseline->ref, NUMBER(range.start),
         host_array_place(exporter, host, range.start), NUMBER(range.end - range.start));
}

static void write_range(struct exporter *exporter, const struct host_region *host,
                        struct payload *payload, struct range range)
{
    const char *bytes = exporter->is_first_pass ? NULL : export_load(exporter, payload);
    if (!bytes || range_is_empty(range))
        return;
    range_list pieces = {0};
    host_array_add_rows(host, range, &pieces);
    struct data data = {bytes + (range.start - payload->offset), range.end - range.start,
                        host_array_type_of(host, range, &pieces), .noun = "written",
                        .is_lasting = pieces.count > 1};
    struct pointer pointer = data_pointer(exporter, data);
    ARRAY_FOREACH (piece, &pieces) {
        EMIT("memcpy(%s, %s, %s);", host_array_place(exporter, host, piece->start),
             pointer_plus(exporter, pointer, piece->start - range.start),
             NUMBER(piece->end - piece->start));
    }
    ARRAY_FREE(&pieces);
    if (host->is_shared)
        take_baseline(exporter, host, range);
}

static void settle(struct exporter *exporter, const struct host_region *host,
                   struct payload *payload)
{
    const struct host_array *array = host->user;
    if (exporter->is_first_pass)
        return;
    struct data data = {export_load(exporter, payload), payload->size,
                        data_type(array->type, payload->offset | payload->size), .noun = "found"};
    EMIT("settle(%s, %s + %s, %s, %s);", host_array_place(exporter, host, payload->offset),
         array->baseline->ref, NUMBER(payload->offset), data_pointer(exporter, data).code,
         NUMBER(payload->size));
}

static void open_mapped(struct exporter *exporter, const struct host_region *host, struct data like)
{
    struct host_array *array = host->user;
    enum type type = host->has_own_pitches ? TYPE_U8 : array->type;
    const char *pointer = script_keep(&exporter->script, TEXT("%s *", c_types[type].name));
    array->variable = export_variable(exporter, pointer, like.label,
                                      host->allocation == ADDRESSES_USM ? "usm"
                                      : host->allocation                ? "svm"
                                                                        : "mapping");
    array->variable->unit = type_size(type);
    if (host->has_own_pitches) {
        array->row_pitch = export_variable(exporter, "size_t", NULL, "row_pitch");
        array->slice_pitch = export_variable(exporter, "size_t", NULL, "slice_pitch");
    }
    exporter->script.paragraph_is_due = true;
}

static void open_within(struct exporter *exporter, const struct host_region *host)
{
    struct host_array *array = host->user;
    const struct host_array *parent = host->parent->user;
    const struct region *rows = &host->parent->region;
    array->variable = parent->variable;
    array->start = parent->start + (host->address - host->parent->address);
    if (parent->row_pitch && rows->rows > 1)
        EMIT("REQUIRE(%s == %" PRIu64 ");", parent->row_pitch->ref, rows->row_pitch);
    if (parent->row_pitch && rows->slices > 1)
        EMIT("REQUIRE(%s == %" PRIu64 ");", parent->slice_pitch->ref, rows->slice_pitch);
}

static void open_private(struct exporter *exporter, const struct host_region *host,
                         struct data like)
{
    struct host_array *array = host->user;
    if (host->contents && !map_get(&exporter->first_pass->written_sources, host->area.origin))
        return;
    array->variable =
        data_array(exporter, region_extent(&host->region), array->type, like.label, like.noun);
    if (host->contents)
        write_range(exporter, host, host->contents, range_at(0, host->contents->size));
}

static void open_array(struct exporter *exporter, struct host_region *host)
{
    struct host_array *array = host->user = arena_alloc(&exporter->script.arena, sizeof *array);
    struct data like = export_subject(exporter, ARG_unknown);
    bool is_result =
        !host->is_storage && !host->contents && host->area.origin == exporter->call->number;
    like.type = array->type = data_type(like.type, host->region.row_size);
    like.noun = host->is_storage ? "memory" : is_result ? "result" : "data";
    if (host->place == HOST_MAPPED)
        open_mapped(exporter, host, like);
    else if (host->place == HOST_WITHIN)
        open_within(exporter, host);
    else if (host->place == HOST_PROGRAM)
        host_block_join(exporter, host, like);
    else
        open_private(exporter, host, like);
    if (array->variable) {
        array->variable->last_use = SIZE_MAX;
        array->variable->open_regions++;
    }
    if (is_result && !exporter->is_first_pass)
        (exporter->call->function->api == API_CL ? export_cl_leave_out
                                                 : export_gl_leave_out)(exporter, host);
}

/* Its variable may serve again once no other region is in it. */
static void close_array(struct exporter *exporter, const struct host_region *host)
{
    const struct host_array *array = host->user;
    struct variable *variable = array->variable;
    if (array->block)
        host_block_leave(exporter, array->block);
    if (variable && --variable->open_regions == 0 && !variable->is_placed && !host->may_be_in_use)
        variable->last_use = exporter->script.statements.count - 1;
}

static void note_allocation(struct exporter *exporter, const struct host_region *host)
{
    if (host->allocation && exporter->first_pass->relocates)
        EMIT("note_allocation(0x%" PRIx64 ", %s, %s);", host->address,
             host_array_pointer(exporter, host, 0), NUMBER(region_size(&host->region)));
}

static void translate_pointers(struct exporter *exporter, const struct lowered_step *step)
{
    struct range range = step->memory.range;
    exporter->first_pass->relocates = true;
    if (!exporter->is_first_pass)
        EMIT("%s(%s, %s);",
             step->kind == STEP_RESTORE_POINTERS ? "restore_pointers" : "relocate_pointers",
             host_array_place(exporter, step->memory.host, range.start),
             NUMBER(range.end - range.start));
}

void host_arrays_take(struct exporter *exporter, const struct lowered_step *step)
{
    struct host_region *host = step->memory.host;
    if ((step->kind == STEP_WRITE || step->kind == STEP_RELOCATE_POINTERS) && host->contents)
        map_put(&exporter->first_pass->written_sources, host->area.origin, exporter->first_pass);
    if (step->kind == STEP_OPEN)
        open_array(exporter, host);
    else if (step->kind == STEP_WRITE)
        write_range(exporter, host, step->memory.payload, step->memory.range);
    else if (step->kind == STEP_BASELINE)
        take_baseline(exporter, host, step->memory.range);
    else if (step->kind == STEP_SETTLE)
        settle(exporter, host, step->memory.payload);
    else if (step->kind == STEP_MAPPED)
        note_allocation(exporter, host);
    else if (step->kind == STEP_RESTORE_POINTERS || step->kind == STEP_RELOCATE_POINTERS)
        translate_pointers(exporter, step);
    else if (step->kind == STEP_CLOSE)
        close_array(exporter, host);
}
