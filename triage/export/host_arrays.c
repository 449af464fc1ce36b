/* The host's writes to memory that it shares with the driver. */
#include <inttypes.h>

#include "triage/export/exporter.h"

struct host_array *host_array_open(struct exporter *exporter, struct variable *variable,
                                   struct region region, enum type type)
{
    struct host_array *host = memory_zeroed(sizeof *host);
    *host = (struct host_array){
        {.origin = exporter->call->number}, variable, .region = region, .type = type};
    host_array_destroy(map_put(&exporter->host_arrays, host->area.origin, host));
    return host;
}

struct host_array *host_array_map(struct exporter *exporter, struct region region, enum type type,
                                  const char *label)
{
    const char *pointer = script_keep(&exporter->script, TEXT("%s *", c_types[type].name));
    struct variable *variable = export_variable(exporter, pointer, label, "mapping");
    variable->unit = type_size(type);
    exporter->script.paragraph_is_due = true;
    return host_array_open(exporter, variable, region, type);
}

void host_array_destroy(void *host)
{
    if (host)
        range_set_free(&((struct host_array *)host)->undefined);
    free(host);
}

static const char *bytes_into(struct exporter *exporter, const struct host_array *host,
                              uint64_t offset)
{
    struct pointer base = {host->variable->ref, .unit = host->variable->unit};
    return pointer_plus(exporter, base, host->start + offset);
}

const char *host_array_pointer(struct exporter *exporter, const struct host_array *host)
{
    return bytes_into(exporter, host, 0);
}

static bool is_contiguous(const struct host_array *host)
{
    return !host->row_pitch && region_is_packed(&host->region);
}

const char *host_array_place(struct exporter *exporter, const struct host_array *host,
                             uint64_t offset)
{
    const struct region *region = &host->region;
    if (is_contiguous(host))
        return bytes_into(exporter, host, region->skip + offset);
    uint64_t column = offset % region->row_size;
    uint64_t row = offset / region->row_size % region->rows;
    uint64_t slice = offset / region->row_size / region->rows;
    if (!host->row_pitch)
        return bytes_into(exporter, host,
                          region->skip + slice * region->slice_pitch + row * region->row_pitch +
                              column);
    const char *place = TEXT("%s + %s * (%s)", bytes_into(exporter, host, column),
                             host->row_pitch->ref, NUMBER(row));
    return region->slices > 1 ? TEXT("%s + %s * (%s)", place, host->slice_pitch->ref, NUMBER(slice))
                              : place;
}

void host_array_add_rows(const struct host_array *host, struct range range, range_list *pieces)
{
    uint64_t row = is_contiguous(host) ? UINT64_MAX : host->region.row_size;
    while (!range_is_empty(range)) {
        struct range piece = range_common(range, range_at(range.start - range.start % row, row));
        ARRAY_PUSH(pieces, piece);
        range.start = piece.end;
    }
}

enum type host_array_type_of(const struct host_array *host, const struct payload *payload,
                             const range_list *pieces)
{
    uint64_t edges = payload->offset | payload->size;
    ARRAY_FOREACH (piece, pieces)
        edges |= piece->start | piece->end;
    return data_type(host->type, edges);
}

static void note_reconciled(struct exporter *exporter, const struct host_array *host,
                            struct range range)
{
    EMIT("memcpy(%s + %s, %s, %s);", host->reconciled->ref, NUMBER(range.start),
         host_array_place(exporter, host, range.start), NUMBER(range.end - range.start));
}

void host_array_write(struct exporter *exporter, const struct host_array *host,
                      struct payload *payload)
{
    if (exporter->is_first_pass || !payload->size)
        return;
    range_list pieces = {0};
    host_array_add_rows(host, payload_range(payload), &pieces);
    struct data data = {export_load(exporter, payload), payload->size,
                        host_array_type_of(host, payload, &pieces), .noun = "written",
                        .is_lasting = pieces.count > 1};
    struct pointer pointer = data_pointer(exporter, data);
    ARRAY_FOREACH (piece, &pieces) {
        EMIT("memcpy(%s, %s, %s);", host_array_place(exporter, host, piece->start),
             pointer_plus(exporter, pointer, piece->start - payload->offset),
             NUMBER(piece->end - piece->start));
    }
    ARRAY_FREE(&pieces);
    if (host->reconciled)
        note_reconciled(exporter, host, payload_range(payload));
}

void host_array_share(struct exporter *exporter, struct host_array *host)
{
    if (host->reconciled || !host->variable)
        return;
    host->reconciled = data_array(exporter, region_size(&host->region), TYPE_U8, NULL, "settled");
    host->reconciled->last_use = SIZE_MAX;
    exporter->result.caveats[CAVEAT_SHARED_WRITES] = true;
    note_reconciled(exporter, host, range_at(0, region_size(&host->region)));
}

void host_array_reconcile(struct exporter *exporter, const struct host_array *host,
                          struct range range)
{
    if (!host->reconciled || exporter->is_first_pass || range.end > region_size(&host->region))
        return;
    if (!exporter->payloads.count)
        payload_index_fill(&exporter->payloads, exporter->call);
    struct payload_search search =
        payload_search_begin(&exporter->payloads, host->area.origin, range);
    for (struct payload *payload; (payload = payload_search_next(&search));) {
        if (!payload_shows_shared_range(payload, range))
            continue;
        struct data data = {export_load(exporter, payload), payload->size,
                            data_type(host->type, payload->offset | payload->size),
                            .noun = "found"};
        EMIT("settle(%s, %s + %s, %s, %s);", host_array_place(exporter, host, payload->offset),
             host->reconciled->ref, NUMBER(payload->offset), data_pointer(exporter, data).code,
             NUMBER(payload->size));
    }
    note_reconciled(exporter, host, range);
}

bool host_array_holds(struct exporter *exporter, const struct host_array *host,
                      const struct payload *payload)
{
    if (range_at(payload->offset, payload->size).end > region_size(&host->region))
        export_refuse(exporter, "its data does not fit the memory of call %" PRIu64,
                      payload->origin);
    return !exporter->result.error;
}

void host_arrays_write(struct exporter *exporter, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct payload *payload = &exporter->call->payloads[i];
        const struct host_array *host = map_get(&exporter->host_arrays, payload->origin);
        /* What came with the return was found by a wait, which has reconciled it. */
        if (payload->role == PAYLOAD_AMBIGUOUS_WRITE && i < exporter->call->entry_payload_count)
            export_refuse(exporter,
                          "either the host or the device changed mapped memory before it, "
                          "and a program cannot repeat that; `gpusync check` may say why");
        else if (payload->role != PAYLOAD_HOST_WRITE)
            continue;
        else if (!host || !host->variable)
            export_refuse(exporter, "the host changed memory that call %" PRIu64 " was still using",
                          payload->origin);
        else if (host_array_holds(exporter, host, payload))
            host_array_write(exporter, host, payload);
    }
}
