/* Names a value that is not allowed by the layout that a shader gave its storage. */
#include "triage/verdict/state.h"

static struct named_value name_number(const struct wrong_number *number, char *element)
{
    bool is_single = number->size < sizeof(double);
    return (struct named_value){element, real_format(number->expected, is_single),
                                real_format(number->actual, is_single)};
}

static struct named_value name_texel(const struct mismatch *mismatch)
{
    const struct storage *storage = &mismatch->storage;
    const struct wrong_number *number = &mismatch->result.bytes.first;
    uint64_t offset = number->offset - storage->region.skip;
    bool is_packed = mismatch->result.level == storage->level && region_is_packed(&storage->region);
    struct layout *layout = is_packed ? layout_of_image(&storage->image) : NULL;
    struct named_value value =
        name_number(number, element_name(layout ? layout_element_at(layout, offset)
                                                : (struct element){.offset = offset}));
    layout_destroy(layout);
    return value;
}

static struct named_value name_element(const struct mismatch *mismatch, struct binding binding)
{
    const struct compared_result *result = &mismatch->result;
    const struct wrong_number *number = &result->bytes.first;
    uint64_t word = number->offset - number->offset % sizeof result->expected;
    struct element element = {0};
    if (binding.layout && range_contains(binding.range, number->offset))
        element = layout_element_at(binding.layout, number->offset - binding.range.start);
    uint64_t at = binding.range.start + element.offset;
    struct scalar scalar = element.field ? element.field->scalar : (struct scalar){0};
    if (!element.field ||
        !range_covers(range_at(word, sizeof result->expected), range_at(at, scalar.size))) {
        scalar = scalar_plain(ENCODING_UINT, sizeof(uint32_t));
        at = number->offset - number->offset % scalar.size;
        element = (struct element){.offset = at - mismatch->storage.region.skip};
    }
    /* The interpreter knows a float, even where the shader keeps it in an integer. */
    if (number->size > 1)
        return name_number(number, element_name(element));
    return (struct named_value){element_name(element),
                                scalar_format(scalar, result->expected + (at - word)),
                                scalar_format(scalar, result->actual + (at - word))};
}

struct named_value mismatch_name(const struct mismatch *mismatch, struct trace *trace,
                                 struct facts_cache *facts)
{
    if (mismatch->storage.image.width)
        return name_texel(mismatch);
    uint64_t last = mismatch->result.call.number;
    struct inventory *inventory = inventory_create(facts);
    inventory_limit(inventory, INVENTORY_LIVING);
    inventory_keep(inventory, mismatch->storage.root);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace)) && call->number <= last;)
        inventory_step(inventory, call);
    struct named_value value = name_element(
        mismatch, inventory_binding(inventory, mismatch->storage.root,
                                    range_at(mismatch->result.bytes.first.offset, 1), last));
    inventory_destroy(inventory);
    return value;
}

struct verdict_value mismatch_value(const struct mismatch *mismatch,
                                    const struct named_value *named)
{
    const struct compared_result *result = &mismatch->result;
    return (struct verdict_value){
        {mismatch->storage.root, result->level, range_at(result->bytes.first.offset, 1)},
        result->kind == RESULT_OUTPUT ? result->call.number : result->last_write,
        named->expected,
        named->actual,
        result->bytes.first.bound,
    };
}

const char *mismatch_describe(struct triage_state *state, const struct mismatch *mismatch)
{
    const struct comparison *bytes = &mismatch->result.bytes;
    struct named_value value =
        mismatch_name(mismatch, state->options->trace, state->options->report->facts);
    char *object = storage_name(&mismatch->storage);
    const char *bound = bytes->first.bound > BOUND_NEGLIGIBLE
                            ? triage_text(state, " within %.2g", bytes->first.bound)
                            : "";
    const char *text =
        bytes->first.is_one_of_too_many
            ? triage_text(state,
                          "%s in %s is %s where the interpreter has %s%s (%" PRIu64
                          " bytes differ so, which no other rounding or order can explain)",
                          value.element, object, value.actual.text, value.expected.text, bound,
                          bytes->wrong)
            : triage_text(state,
                          "%s in %s is %s, not %s%s (%" PRIu64 " of %" PRIu64
                          " bytes are not allowed)",
                          value.element, object, value.actual.text, value.expected.text, bound,
                          bytes->wrong, bytes->compared);
    free(object);
    free(value.element);
    return text;
}
