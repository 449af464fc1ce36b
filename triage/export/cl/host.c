#include "triage/export/cl/host.h"

#include <inttypes.h>

struct range host_addresses(const struct view *view)
{
    return (struct range){view->area.addresses.begin, view->area.addresses.end};
}

static bool is_match(const struct view *view, struct range range, bool pending_only)
{
    return view && !range_is_empty(range_common(host_addresses(view), range)) &&
           (view->is_pending || !pending_only);
}

struct view *host_find(const struct exporter *exporter, struct range range, bool pending_only)
{
    const struct cl_areas *areas = &exporter->cl.areas;
    /* Any number of reads may be on their way to one place. */
    struct view *latest = (struct view *)cl_area_of_call(areas, exporter->cl.latest_area);
    if (is_match(latest, range, pending_only))
        return latest;
    latest = NULL;
    CL_AREAS_FOREACH (area, areas, range.start, range.end) {
        if (is_match((struct view *)area, range, pending_only) &&
            (!latest || area->addresses.serial > latest->area.addresses.serial))
            latest = (struct view *)area;
    }
    return latest;
}

void host_add(struct exporter *exporter, struct view *view, uint64_t address, uint64_t root)
{
    view->area.root = root;
    view->area.addresses.begin = address;
    view->area.addresses.end = interval_end(address, region_extent(&view->region));
    view->variable->last_use = SIZE_MAX;
    view->variable->areas++;
    cl_areas_add(&exporter->cl.areas, &view->area);
    exporter->cl.latest_area = view->area.origin;
}

/* How far into the area's variable the range starts. An array grows to hold it. */
static uint64_t offset_in(struct exporter *exporter, const struct view *area, struct range range)
{
    struct variable *variable = area->variable;
    uint64_t base = host_addresses(area).start - area->start;
    if (area->row_pitch || range.start < base ||
        (!variable->length && range.end > host_addresses(area).end))
        export_refuse(exporter,
                      "its memory partly overlaps that of call %" PRIu64 ", which is still in use",
                      area->area.origin);
    else if (variable->length && (range.end - base - 1) / variable->unit >= variable->length)
        variable->length = (range.end - base - 1) / variable->unit + 1;
    return range.start - base;
}

const char *host_pointer(struct exporter *exporter, const struct view *area, struct range range)
{
    struct pointer base = {area->variable->ref, .unit = area->variable->unit};
    return pointer_plus(exporter, base, offset_in(exporter, area, range));
}

struct view *host_open(struct exporter *exporter, uint64_t address, struct region region,
                       enum type type, const char *label, const char *noun)
{
    struct range range = range_at(address, region_extent(&region));
    const struct view *area = host_find(exporter, range, false);
    if (!area)
        return view_open(exporter, data_array(exporter, range.end - range.start, type, label, noun),
                         region, type);
    struct variable *variable = area->variable;
    uint64_t start = offset_in(exporter, area, range);
    struct view *view = view_open(exporter, variable, region, type);
    view->start = start;
    return view;
}

const char *host_svm_pointer(struct exporter *exporter, uint64_t address)
{
    const struct cl_memory *svm = cl_model_svm(exporter->model.cl, address);
    const struct view *view = svm ? map_get(&exporter->views, svm->object.created.number) : NULL;
    if (view)
        return host_pointer(exporter, view, range_at(address, 1));
    if (address)
        export_refuse(exporter,
                      "it uses memory that clSVMAlloc did not give, which cannot be recorded");
    return "NULL";
}

void host_remove(struct exporter *exporter, struct cl_area *area)
{
    struct variable *variable = ((struct view *)area)->variable;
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
            ((struct view *)area)->is_pending = false;
        if (area && !area->root)
            host_remove(exporter, area);
    }
    struct cl_ended ended = cl_model_ended(exporter->model.cl);
    for (size_t i = 0; i < ended.count; i++) {
        for (struct cl_area *area; (area = cl_area_on_root(areas, ended.items[i]));)
            host_remove(exporter, area);
    }
}
