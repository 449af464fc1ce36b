#include "model/execution/overlaps.h"

#include "base/region.h"
#include "model/analysis/overlap.h"

enum { MAX_QUESTION_COST = 1 << 28, RANGE_COST = 16, MAX_AREA_ROWS = 1 << 22 };

/* By the kinds of the earlier access and of the later. */
static const uint8_t conflicts[ACCESS_KIND_COUNT][ACCESS_KIND_COUNT] = {
    [ACCESS_KIND_READ] = {0, CONFLICT_WRITE_AFTER_READ, CONFLICT_WRITE_AFTER_READ},
    [ACCESS_KIND_WRITE] = {CONFLICT_READ_AFTER_WRITE, CONFLICT_WRITE_AFTER_WRITE,
                           CONFLICT_READ_AFTER_WRITE},
    [ACCESS_KIND_ATOMIC] = {CONFLICT_READ_AFTER_WRITE, CONFLICT_WRITE_AFTER_WRITE,
                            CONFLICT_ATOMICS},
};

/* One of the question's areas. */
struct area {
    uint32_t level;
    struct range_set bytes;
    struct range_set later[ACCESS_KIND_COUNT]; /* what the later command accesses of them */
    struct range_set contested;                /* where an earlier write meets that */
};

struct search {
    struct footprints *footprints;
    const Pb__OverlapQuestion *question;
    Pb__Overlap *answer;
    ARRAY(struct area) areas;
    bool is_cut_short;
    bool lacks_inputs;
};

static void add_area(struct search *search, const Pb__Area *given)
{
    struct region region = {given->skip,   given->row_size,  given->rows,
                            given->slices, given->row_pitch, given->slice_pitch};
    struct area area = {.level = given->level};
    if (multiply_add(region.rows, region.slices, 0) > MAX_AREA_ROWS || !region_size(&region) ||
        region_extent(&region) == UINT64_MAX) {
        search->answer->is_complete = false;
        return;
    }
    REGION_RUN_FOREACH (run, &region, range_at(0, region_size(&region)))
        range_set_add(&area.bytes, range_at(run.at, run.length));
    search->answer->cost += area.bytes.list.count * RANGE_COST;
    ARRAY_PUSH(&search->areas, area);
}

static void add_common(struct search *search, struct range_set *common, const struct range_set *a,
                       const struct range_set *b)
{
    const struct range_set *fewer = a->list.count < b->list.count ? a : b;
    const struct range_set *more = fewer == a ? b : a;
    search->answer->cost += RANGE_COST * fewer->list.count;
    RANGE_SET_FOREACH (outer, fewer) {
        RANGE_SET_FOREACH_IN (inner, more, *outer) {
            range_set_add(common, range_common(*inner, *outer));
            search->answer->cost += RANGE_COST;
        }
    }
}

static bool is_part_of(const struct search *search, const struct footprint_part *part,
                       const Pb__Accessor *accessor)
{
    return accessor->slot ? part->slot == accessor->slot : part->root == search->question->root;
}

/* Adds what the accessor does in the area. `footprint` is NULL unless it is a launch. */
static void add_accesses(struct search *search, struct range_set *accessed, const struct area *area,
                         const Pb__Accessor *accessor, const struct footprint *footprint)
{
    for (size_t kind = 0; kind < ACCESS_KIND_COUNT; kind++) {
        if (!footprint) {
            if (accessor->uses >> kind & 1)
                add_common(search, &accessed[kind], &area->bytes, &area->bytes);
            continue;
        }
        ARRAY_FOREACH (part, &footprint->parts) {
            if (is_part_of(search, part, accessor) && part->level == area->level)
                add_common(search, &accessed[kind], &part->bytes[kind], &area->bytes);
        }
    }
}

/* Returns false if the launch cannot be read. Otherwise adds to `*uses`. */
static bool take_footprint(struct search *search, const Pb__Accessor *accessor, size_t index,
                           const struct footprint **taken, uint32_t *uses)
{
    *taken = NULL;
    if (!accessor->n_launches) {
        *uses |= accessor->uses;
        return true;
    }
    const struct footprint *footprint = *taken =
        footprints_get(search->footprints, accessor->launches[index], &search->answer->cost);
    if (!footprint)
        return false;
    search->answer->is_complete &= footprint->is_complete;
    search->is_cut_short |= footprint->is_cut_short;
    search->lacks_inputs |= footprint->lacks_inputs;
    ARRAY_FOREACH (part, &footprint->parts)
        *uses |= is_part_of(search, part, accessor) ? part->uses : 0;
    return true;
}

static uint32_t find_conflicts(struct search *search, struct area *area,
                               const struct footprint *footprint)
{
    struct range_set earlier[ACCESS_KIND_COUNT] = {0};
    uint32_t found = 0;
    add_accesses(search, earlier, area, search->question->earlier, footprint);
    for (size_t first = 0; first < ACCESS_KIND_COUNT; first++) {
        for (size_t second = 0; second < ACCESS_KIND_COUNT; second++) {
            struct range_set common = {0};
            if (conflicts[first][second])
                add_common(search, &common, &earlier[first], &area->later[second]);
            found |= common.list.count ? conflicts[first][second] : 0;
            if (first != ACCESS_KIND_READ)
                add_common(search, &area->contested, &common, &area->bytes);
            range_set_free(&common);
        }
        range_set_free(&earlier[first]);
    }
    return found;
}

static struct range hull_of(const struct range_set *set)
{
    struct range hull = {UINT64_MAX, 0};
    RANGE_SET_FOREACH (range, set)
        hull = range_hull(hull, *range);
    return hull;
}

static bool is_all_contested(const struct area *area, bool ends_suffice)
{
    if (ends_suffice)
        return range_covers(hull_of(&area->contested), hull_of(&area->bytes));
    RANGE_SET_FOREACH (range, &area->bytes) {
        if (range_set_missing(&area->contested, *range))
            return false;
    }
    return true;
}

/* A draw's bytes are not known, so it surely meets only a launch that reaches all of an area. The
 * corners of a grid run first, so a launch that was cut short has shown both of its ends. */
static bool is_sure(const struct search *search)
{
    uint32_t extent = search->question->earlier->extent | search->question->later->extent;
    bool is_contested = extent == EXTENT_ALL;
    ARRAY_FOREACH (area, &search->areas)
        is_contested =
            is_contested || is_all_contested(area, extent == EXTENT_ENDS || search->is_cut_short);
    return is_contested;
}

static bool is_settled(const struct search *search)
{
    return search->answer->conflicts & CONFLICT_READ_AFTER_WRITE && is_sure(search);
}

/* Keeps the launch with the gravest conflict, and of those the latest. */
static bool compare_earlier(struct search *search, size_t index)
{
    const Pb__Accessor *earlier = search->question->earlier;
    Pb__Overlap *answer = search->answer;
    const struct footprint *footprint;
    if (!take_footprint(search, earlier, index, &footprint, &answer->earlier_uses))
        return false;
    uint32_t found = 0;
    ARRAY_FOREACH (area, &search->areas)
        found |= find_conflicts(search, area, footprint);
    if (found > answer->conflicts || (found == answer->conflicts && index > answer->launch)) {
        answer->conflicts = found;
        answer->launch = index;
    }
    return true;
}

static bool compare(struct search *search)
{
    const Pb__OverlapQuestion *question = search->question;
    Pb__Overlap *answer = search->answer;
    size_t count = question->earlier->n_launches;
    const struct footprint *footprint;
    /* An execution only goes forwards, and the latest of the earlier launches usually decides. */
    if (count &&
        !footprints_get(search->footprints, question->earlier->launches[count - 1], &answer->cost))
        return false;
    if (!take_footprint(search, question->later, 0, &footprint, &answer->later_uses))
        return false;
    ARRAY_FOREACH (area, &search->areas)
        add_accesses(search, area->later, area, question->later, footprint);
    bool is_readable = compare_earlier(search, count ? count - 1 : 0);
    for (size_t i = 0; is_readable && i + 1 < count && !is_settled(search); i++) {
        if (answer->cost > MAX_QUESTION_COST)
            answer->is_complete = false;
        else
            is_readable = compare_earlier(search, i);
    }
    if (answer->conflicts && !is_sure(search)) {
        answer->conflicts = 0;
        answer->is_complete = false;
    }
    return is_readable;
}

/* Returns false if the trace cannot be read. */
static bool search_once(struct search *search)
{
    uint64_t cost = search->answer->cost;
    pb__overlap__init(search->answer);
    search->answer->cost = cost;
    search->answer->is_complete = true;
    search->is_cut_short = false;
    for (size_t i = 0; i < search->question->n_areas; i++)
        add_area(search, search->question->areas[i]);
    bool is_readable = compare(search);
    ARRAY_FOREACH (area, &search->areas) {
        range_set_free(&area->bytes);
        range_set_free(&area->contested);
        for (size_t kind = 0; kind < ACCESS_KIND_COUNT; kind++)
            range_set_free(&area->later[kind]);
    }
    ARRAY_FREE(&search->areas);
    return is_readable;
}

Pb__Overlap *overlap_find(struct footprints *footprints, const Pb__OverlapQuestion *question)
{
    struct search search = {footprints, question, .answer = memory_zeroed(sizeof(Pb__Overlap))};
    bool is_readable = question->earlier && question->later && search_once(&search);
    if (is_readable && !search.answer->conflicts &&
        !(search.answer->later_uses & question->sought_uses) && search.lacks_inputs &&
        footprints_run_predecessors(footprints))
        is_readable = search_once(&search);
    if (is_readable)
        return search.answer;
    free(search.answer);
    return NULL;
}
