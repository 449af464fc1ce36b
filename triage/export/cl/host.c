#include "triage/export/cl/host.h"

#include <inttypes.h>

struct range host_addresses(const struct host_array *host)
{
    return host->area.addresses.range;
}

static bool is_match(const struct host_array *host, struct range range, bool pending_only)
{
    return host && !range_is_empty(range_common(host_addresses(host), range)) &&
           (host->is_pending || !pending_only);
}

struct host_array *host_find(const struct exporter *exporter, struct range range, bool pending_only)
{
    const struct cl_areas *areas = &exporter->cl.areas;
    /* Any number of reads may be on their way to one place. */
    struct host_array *latest =
        (struct host_array *)cl_area_of_call(areas, exporter->cl.latest_area);
    if (is_match(latest, range, pending_only))
        return latest;
    latest = NULL;
    CL_AREAS_FOREACH (area, areas, range) {
        if (is_match((struct host_array *)area, range, pending_only) &&
            (!latest || area->addresses.serial > latest->area.addresses.serial))
            latest = (struct host_array *)area;
    }
    return latest;
}

void host_add(struct exporter *exporter, struct host_array *host, uint64_t address, uint64_t root)
{
    host->area.root = root;
    host->area.addresses.range = range_at(address, region_extent(&host->region));
    host->variable->last_use = SIZE_MAX;
    host->variable->areas++;
    cl_areas_add(&exporter->cl.areas, &host->area);
    exporter->cl.latest_area = host->area.origin;
}

/* How far into the area's variable the range starts. An array grows to hold it. */
static uint64_t offset_in(struct exporter *exporter, const struct host_array *enclosing,
                          struct range range)
{
    struct variable *variable = enclosing->variable;
    uint64_t base = host_addresses(enclosing).start - enclosing->start;
    if (enclosing->row_pitch || range.start < base ||
        (!variable->length && range.end > host_addresses(enclosing).end))
        export_refuse(exporter,
                      "its memory partly overlaps that of call %" PRIu64 ", which is still in use",
                      enclosing->area.origin);
    else if (variable->length && (range.end - base - 1) / variable->unit >= variable->length)
        variable->length = (range.end - base - 1) / variable->unit + 1;
    return range.start - base;
}

const char *host_pointer(struct exporter *exporter, const struct host_array *enclosing,
                         struct range range)
{
    struct pointer base = {enclosing->variable->ref, .unit = enclosing->variable->unit};
    return pointer_plus(exporter, base, offset_in(exporter, enclosing, range));
}

struct host_array *host_open(struct exporter *exporter, uint64_t address, struct region region,
                             enum type type, const char *label, const char *noun)
{
    struct range range = range_at(address, region_extent(&region));
    const struct host_array *enclosing = host_find(exporter, range, false);
    if (!enclosing)
        return host_array_open(exporter,
                               data_array(exporter, range.end - range.start, type, label, noun),
                               region, type);
    struct variable *variable = enclosing->variable;
    uint64_t start = offset_in(exporter, enclosing, range);
    struct host_array *host = host_array_open(exporter, variable, region, type);
    host->start = start;
    return host;
}

const char *host_svm_pointer(struct exporter *exporter, uint64_t address)
{
    const struct cl_memory *svm = cl_model_svm(exporter->model.cl, address);
    const struct host_array *host =
        svm ? map_get(&exporter->host_arrays, svm->object.created.number) : NULL;
    if (host)
        return host_pointer(exporter, host, range_at(address, 1));
    if (address)
        export_refuse(exporter,
                      "it uses memory that clSVMAlloc did not give, which cannot be recorded");
    return "NULL";
}

void host_remove(struct exporter *exporter, struct cl_area *area)
{
    struct variable *variable = ((struct host_array *)area)->variable;
    cl_areas_remove(&exporter->cl.areas, area);
    if (--variable->areas == 0 && !variable->is_placed)
        variable->last_use = exporter->script.statements.count - 1;
}

void export_cl_finished(struct exporter *exporter)
{
    struct cl_areas *areas = &exporter->cl.areas;
    struct cl_completions completions = cl_model_completions(exporter->model.cl);
    for (size_t i = 0; i < completions.count; i++) {
        struct cl_area *area = cl_area_of_call(areas, completions.items[i].call);
        if (area)
            ((struct host_array *)area)->is_pending = false;
        if (area && !area->root)
            host_remove(exporter, area);
    }
    struct cl_ended ended = cl_model_ended(exporter->model.cl);
    for (size_t i = 0; i < ended.count; i++) {
        for (struct cl_area *area; (area = cl_area_on_root(areas, ended.items[i]));)
            host_remove(exporter, area);
    }
}
