/* How the two runs of a page compare, by the code behind `gpusync diff`. */
#include "base/hash.h"
#include "viewer/json.h"
#include "viewer/page/parts.h"

/* The call's number is not enough, since observations repeat that of the call before them. */
static uint64_t difference_key(const struct difference *difference)
{
    uint64_t parts[] = {difference->call, difference->origin, difference->payload,
                        difference->size};
    return hash_bytes(parts, sizeof parts, 0).low;
}

const struct difference *page_difference(const struct page *page, const struct call *call,
                                         const struct payload *payload)
{
    struct difference wanted = {
        .call = call->number,
        .origin = payload->role == PAYLOAD_CAPTURE ? call->number : payload->origin,
        .size = payload->size,
        .payload = (size_t)(payload - call->payloads),
    };
    return map_get(&page->differences, difference_key(&wanted));
}

static void index_differences(struct page *page, const difference_array *differences)
{
    ARRAY_FOREACH (difference, differences)
        map_put(&page->differences, difference_key(difference), difference);
}

static json_t *value_json(struct scalar scalar, uint64_t word)
{
    text_buffer text = {0};
    put_number(&text, scalar_type(scalar), word);
    return json_take(&text);
}

static json_t *first_difference_json(struct page *page)
{
    const difference_array *differences = &page->diff.results.differences;
    if (!differences->count)
        return json_null();
    const struct difference *first = differences->items;
    page_cite(page, first->call);
    return json_pack("{s:o, s:o, s:o, s:[o, o]}", "call", json_unsigned(first->call), "object",
                     json_escaped(first->object), "element", json_escaped(first->element), "values",
                     value_json(first->scalar, first->expected),
                     value_json(first->scalar, first->actual));
}

static json_t *unpaired_json(struct unpaired unpaired)
{
    return json_pack("{s:o, s:o}", "count", json_unsigned(unpaired.count), "call",
                     json_unsigned(unpaired.first_call));
}

static json_t *comparison_json(struct page *page)
{
    const struct diff *diff = &page->diff;
    const struct results *results = &diff->results;
    const struct json_field fields[] = {
        {"compared", json_unsigned(results->compared)},
        {"comparedBytes", json_unsigned(results->compared_bytes)},
        {"differing", json_unsigned(results->differences.total)},
        {"privateDiffering", json_unsigned(page->options->private_differing)},
        {"tolerated", json_unsigned(results->tolerated.total)},
        {"undefinedBytes", json_unsigned(results->undefined_bytes - results->doubtful_bytes)},
        {"doubtfulBytes", json_unsigned(results->doubtful_bytes)},
        {"aligned", json_boolean(diff->pairing)},
        {"unpaired",
         json_pack("[o, o]", unpaired_json(diff->unpaired[0]), unpaired_json(diff->unpaired[1]))},
        {"otherInput", json_unsigned(diff->other_input)},
        /* Its words may quote a path. */
        {"isUnfinished", json_boolean(diff->obstacle)},
        {"first", first_difference_json(page)},
    };
    return json_add_fields(json_object(), fields, LENGTH_OF(fields));
}

void page_compare(struct page *page)
{
    const struct page_options *options = page->options;
    if (!options->other) {
        json_object_set_new(page->data, "comparison", json_null());
        return;
    }
    page->diff = diff_run(&(struct diff_options){
        trace_summary(page->trace)->path ?: options->name,
        trace_summary(options->other)->path ?: options->other_name, options->tolerance,
        .aligns = true, .maps_differences = true, .lists_all = true});
    index_differences(page, &page->diff.results.differences);
    index_differences(page, &page->diff.results.tolerated);
    page_cite(page, page->diff.other_input);
    page_cite(page, page->diff.unpaired[0].first_call);
    json_object_set_new(page->data, "comparison", comparison_json(page));
}
