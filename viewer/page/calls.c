/* The page's list of calls, its timeline and its sources. */
#include <inttypes.h>

#include "base/hash.h"
#include "model/gl/frames.h"
#include "viewer/contents/sources.h"
#include "viewer/contents/values.h"
#include "viewer/json.h"
#include "viewer/marks.h"
#include "viewer/page/parts.h"
#include "viewer/text/call_text.h"

enum {
    BLOCK_CALLS = 2048,
    MAX_BLOCKS = 1024,
    CITED_BUDGET = 400000, /* for blocks past those limits that the page leads to */
    MAX_ROW_SIZE = 16 << 10,
    MARKS_AT_ONCE = 1 << 14,
    MAX_MARKS = 1 << 20,
    MAX_TRACKS = 24, /* the last holds the rest too */
    MAX_LABELS = 4096,
    MAX_CODES = 4096,
    MAX_CALLERS = 1 << 16, /* in all stacks together */
};

/* Escaped text has none of these. */
#define ROW_END "\x1e"
#define FIELD "\t"
#define ACCESS_END "\x1f"
#define PART "\x1d"

/* Things that the page lists once and refers to by position. */
struct catalogue {
    json_t *list;
    struct map positions; /* from 1 */
};

struct mark {
    uint32_t advance; /* from the previous mark's call */
    uint8_t kind;     /* MARK_NONE for a call that is only cited */
    uint8_t track;
    uint16_t label;
    uint32_t awaited; /* how many calls back. The mark is repeated for each further awaited call */
};

struct call_list {
    struct page *page;
    struct marker marker;
    struct values values;
    source_array sources; /* scratch */
    struct catalogue sites, locations, labels, codes;
    size_t callers;
    ARRAY(uint64_t) swaps;
    size_t calls_budget, cited_budget, marks_budget, sources_budget;

    json_t *blocks;
    text_buffer rows; /* of the present block */
    size_t row_count;
    struct range block;   /* its calls */
    size_t *block_budget; /* NULL if it is left out */
    uint64_t last_row;

    json_t *mark_blobs;
    text_buffer marks;
    size_t mark_count;
    uint64_t last_mark;
    uint64_t marks_end; /* the first call whose mark did not fit, or 0 */
};

static uint64_t catalogue_find(const struct catalogue *catalogue, uint64_t key)
{
    return word_from_pointer(map_get(&catalogue->positions, key));
}

static uint64_t catalogue_add(struct catalogue *catalogue, uint64_t key, json_t *value)
{
    json_array_append_new(catalogue->list, value);
    map_put(&catalogue->positions, key, word_to_pointer(json_array_size(catalogue->list)));
    return json_array_size(catalogue->list);
}

static json_t *add_list(struct page *page, const char *key)
{
    json_t *list = json_array();
    json_object_set_new(page->data, key, list);
    return list;
}

struct call_list *call_list_create(struct page *page)
{
    struct call_list list = {
        page,
        .sites.list = add_list(page, "sites"),
        .locations.list = add_list(page, "locations"),
        .labels.list = add_list(page, "labels"),
        .codes.list = add_list(page, "codes"),
        .blocks = add_list(page, "blocks"),
        .mark_blobs = add_list(page, "marks"),
        .calls_budget = CALLS_BUDGET,
        .cited_budget = CITED_BUDGET,
        .marks_budget = MARKS_BUDGET,
        .sources_budget = SOURCES_BUDGET,
    };
    return memory_copy(&list, sizeof list);
}

static json_t *code_json(struct call_list *list, const struct named *code,
                         const source_array *sources)
{
    json_t *files = json_array();
    text_buffer text = {0};
    ARRAY_FOREACH (source, sources) {
        text.count = 0;
        put_source_text(&text, source, false);
        int blob = page_add_blob(list->page, &text, &list->sources_budget);
        list->page->is_cut |= blob < 0;
        json_array_append_new(
            files, json_pack("{s:o, s:i}", "title", json_escaped(source->title), "blob", blob));
    }
    text.count = 0;
    put_name(&text, code->noun, code->number, code->label);
    return json_pack("{s:o, s:o, s:o}", "name", json_take(&text), "files", files, "entry",
                     json_escaped(code->kind == OBJECT_cl_kernel ? code->label : "main"));
}

/* The position of the call's code from 1, or 0. Text is known by its address until the next build.
 */
static uint64_t code_of(struct call_list *list, struct walk *walk)
{
    source_array *sources = &list->sources;
    sources->count = 0;
    struct named code = sources_of_call(sources, walk);
    if (!code.noun)
        return 0;
    uint64_t key =
        hash_bytes(sources->items, sources->count * sizeof *sources->items, code.number).low;
    uint64_t position = catalogue_find(&list->codes, key);
    if (!position && json_array_size(list->codes.list) < MAX_CODES)
        position = catalogue_add(&list->codes, key, code_json(list, &code, sources));
    return position;
}

static json_t *location_json(struct call_list *list, const struct location *location)
{
    uint64_t key = hash_bytes(location->text, strlen(location->text), 0).low;
    uint64_t position = catalogue_find(&list->locations, key);
    if (!position)
        position = catalogue_add(&list->locations, key, json_text(location->text));
    return json_unsigned(position);
}

static json_t *site_json(struct call_list *list, uint32_t site)
{
    struct stack stack;
    locations_stack(list->page->report->locator.locations, site, &stack);
    json_t *frames = json_array();
    for (size_t i = 0; stack.count > 1 && list->callers < MAX_CALLERS && i < stack.count; i++)
        json_array_append_new(frames, location_json(list, stack.frames[i]));
    list->callers += json_array_size(frames);
    return json_pack("{s:o, s:o}", "own", location_json(list, stack.frames[stack.own]), "stack",
                     frames);
}

static uint64_t site_of(struct call_list *list, uint32_t site)
{
    uint64_t position = catalogue_find(&list->sites, site);
    if (site && !position)
        position = catalogue_add(&list->sites, site, site_json(list, site));
    return position;
}

static size_t track_of(const struct walk *walk)
{
    const struct timeline *timeline = walk->step->timeline;
    return !timeline ? 0 : timeline->index < MAX_TRACKS ? timeline->index + 1 : MAX_TRACKS;
}

static void put_field(text_buffer *text, int64_t number)
{
    if (number)
        put_number(text, TYPE_I64, (uint64_t)number);
    put(text, FIELD);
}

static void put_row(struct call_list *list, struct walk *walk)
{
    text_buffer *text = &list->rows;
    const struct call *call = walk->call;
    put_field(text, (int64_t)(call->number - list->last_row));
    bool is_query =
        call->function->flags & FUNCTION_QUERY && call_is_numbered(call) && !call->error;
    put_field(text, is_query && !list->marker.kind ? -1 : (int)list->marker.kind);
    put_field(text, (int64_t)track_of(walk));
    put_field(text, (int64_t)site_of(list, call->site));
    put_field(text, (int64_t)code_of(list, walk));
    put_values(text, &list->values, walk, "", "");
    put(text, FIELD);
    ARRAY_FOREACH (access, &walk->step->accesses) {
        put_decimal(text, page_storage(&access->storage));
        put(text, PART);
        put(text, access_verb(access));
        put(text, PART);
        put_storage(text, &access->storage);
        put(text, PART);
        put_access_place(text, access);
        put(text, ACCESS_END);
    }
    put(text, FIELD);

    /* A number in each row would be most of what does not compress. */
    size_t start = text->count;
    call_put(text, call, &walk->names, NULL, false);
    size_t digits = call_is_numbered(call) ? strcspn(text->items + start, " ") + 1 : 0;
    text->count -= digits;
    memmove(text->items + start, text->items + start + digits, text->count - start);
    if (text->count - start > MAX_ROW_SIZE) {
        text->count = start + MAX_ROW_SIZE;
        put(text, "\n");
        put_format(text, "    the rest is left out: gpusync dump %s --calls %" PRIu64,
                   list->page->options->name, call->number);
    }
    put(text, ROW_END);
    list->last_row = call->number;
    list->row_count++;
}

static void end_block(struct call_list *list)
{
    struct page *page = list->page;
    if (!list->row_count)
        return;
    int blob = page_add_blob(page, &list->rows, list->block_budget);
    if (blob < 0 || json_array_size(list->blocks) >= MAX_BLOCKS) {
        *list->block_budget = 0;
        page->is_cut = true;
    }
    if (blob < 0 && page_cites(page, list->block))
        blob = page_add_blob(page, &list->rows, &list->cited_budget);
    if (blob >= 0)
        json_array_append_new(list->blocks, json_pack("{s:o, s:o, s:I, s:i}", "start",
                                                      json_unsigned(list->block.start), "end",
                                                      json_unsigned(list->block.end), "rows",
                                                      (json_int_t)list->row_count, "blob", blob));
    list->rows.count = list->row_count = 0;
}

static void begin_block(struct call_list *list, uint64_t call)
{
    list->block = range_at(call - call % BLOCK_CALLS, BLOCK_CALLS);
    list->last_row = list->block.start;
    bool is_wanted =
        list->calls_budget && !range_is_empty(range_common(list->block, list->page->calls));
    list->block_budget = is_wanted ? &list->calls_budget : NULL;
}

static void flush_marks(struct call_list *list)
{
    size_t room = SIZE_MAX;
    if (list->marks.count)
        json_array_append_new(list->mark_blobs,
                              json_integer(page_add_blob(list->page, &list->marks, &room)));
    size_t spent = SIZE_MAX - room;
    list->marks_budget -= spent < list->marks_budget ? spent : list->marks_budget;
    list->marks.count = 0;
}

static uint16_t label_of(struct call_list *list, const struct call *call)
{
    text_buffer *label = &list->marker.label;
    if (!label->count)
        put_escaped(label, call->function->name, strlen(call->function->name));
    uint64_t key = hash_bytes(label->items, label->count, 0).low;
    uint64_t position = catalogue_find(&list->labels, key);
    if (!position && json_array_size(list->labels.list) < MAX_LABELS)
        position = catalogue_add(&list->labels, key, json_sized_text(label->items, label->count));
    return position;
}

static void add_mark(struct call_list *list, const struct walk *walk)
{
    const struct marker *marker = &list->marker;
    uint64_t call = walk->call->number;
    bool is_wanted = marker->kind && range_covers(list->page->calls, range_at(call, 1));
    if (is_wanted && !list->marks_end && (!list->marks_budget || list->mark_count >= MAX_MARKS))
        list->marks_end = call;
    if (call <= list->last_mark ||
        !((is_wanted && !list->marks_end) || page_cites(list->page, range_at(call, 1))))
        return;
    struct mark mark = {call - list->last_mark, marker->kind, track_of(walk),
                        .label = label_of(list, walk->call)};
    for (size_t i = 0; i < marker->awaited.count || i == 0; i++, mark.advance = 0) {
        mark.awaited = marker->awaited.count ? call - marker->awaited.items[i] : 0;
        put_bytes(&list->marks, (const char *)&mark, sizeof mark);
        if (++list->mark_count % MARKS_AT_ONCE == 0)
            flush_marks(list);
    }
    list->last_mark = call;
}

void call_list_follow(struct call_list *list, struct walk *walk)
{
    const struct call *call = walk->call;
    enum function_id id = call_id(call);
    if (id == FN_glLinkProgram || id == FN_glCreateShaderProgramv || id == FN_clBuildProgram)
        map_free(&list->codes.positions, NULL);
    marker_follow(&list->marker, walk);
    values_follow(&list->values, walk);
    if (call_ends_frame(call))
        ARRAY_PUSH(&list->swaps, call->number);
    if (call->number >= list->block.end) {
        end_block(list);
        begin_block(list, call->number);
    }
    if (!list->block_budget && list->cited_budget && page_cites(list->page, list->block)) {
        list->block_budget = &list->cited_budget;
        list->block.start = list->last_row = call->number;
    }
    if (list->block_budget)
        put_row(list, walk);
    if (call_is_numbered(call))
        add_mark(list, walk);
}

void call_list_finish(struct call_list *list, const struct inventory *inventory)
{
    struct page *page = list->page;
    end_block(list);
    flush_marks(list);
    json_object_set_new(page->data, "marksEnd", json_unsigned(list->marks_end));
    page->is_cut |= list->marks_end != 0;
    json_object_set_new(page->data, "swaps",
                        json_integer(page_add_calls(page, list->swaps.items, list->swaps.count,
                                                    &(size_t){FRAMES_BUDGET})));
    page->spent += json_dumpb(list->sites.list, NULL, 0, JSON_COMPACT) * 3 / 4;
    json_t *tracks = add_list(page, "tracks");
    json_array_append_new(tracks, json_string("host"));
    const struct timeline *timeline;
    for (size_t i = 0; i < MAX_TRACKS && (timeline = inventory_timeline(inventory, i)); i++) {
        bool has_rest = i == MAX_TRACKS - 1 && inventory_timeline(inventory, MAX_TRACKS);
        json_array_append_new(
            tracks, has_rest ? json_string("the others")
                             : json_sprintf("%s %" PRIu64, timeline->noun, timeline->number));
    }
    marker_free(&list->marker);
    values_free(&list->values);
    ARRAY_FREE(&list->swaps);
    map_free(&list->sites.positions, NULL);
    map_free(&list->locations.positions, NULL);
    map_free(&list->labels.positions, NULL);
    map_free(&list->codes.positions, NULL);
    ARRAY_FREE(&list->sources);
    ARRAY_FREE(&list->rows);
    ARRAY_FREE(&list->marks);
    free(list);
}
