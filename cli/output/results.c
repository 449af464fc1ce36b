#include "cli/output/results.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_DIFFERENCES_SHOWN = 10, MAX_TOLERATED_SHOWN = 3 };

static void put_value(text_buffer *text, const char *side, struct scalar scalar, uint64_t word)
{
    put_format(text, "%s ", side);
    put_number(text, scalar_type(scalar), word);
}

static void put_amount(text_buffer *text, const struct difference *difference)
{
    uint64_t count = difference->differing ? difference->differing : difference->tolerated;
    put_format(text, "  %" PRIu64 " of %" PRIu64 " elements %s", count, difference->elements,
               count == 1 ? "differs" : "differ");
    if (isinf(difference->largest_error))
        put(text, ", with an infinity or a NaN on one side");
    else if (difference->largest_error > 0)
        put_format(text, difference->only_floats ? " by up to %.3g" : " by up to %.0f",
                   difference->largest_error);
    if (difference->largest_ulps && difference->only_floats)
        put_format(text, " (%" PRIu64 " ULP)", difference->largest_ulps);
    if (difference->differing && difference->tolerated)
        put_format(text, ", and %" PRIu64 " more within the tolerance", difference->tolerated);
    if (difference->only_floats)
        put(text, difference->inexact ? "; inexact operations lead to it"
                                      : "; only exact operations lead to it");
    put(text, "\n");
}

static void put_difference(text_buffer *text, const struct difference *difference,
                           struct lines *lines, const char *const sides[2])
{
    put_format(text, "%s: %scall %" PRIu64 " %s: %s %s at %s",
               lines_location(lines, difference->site), difference->captured ? "after " : "",
               difference->call, difference->function, difference->object,
               difference->differing ? "differs" : "is equal only within the tolerance",
               difference->element);
    if (strncmp(difference->element, "byte ", strlen("byte ")) != 0)
        put_format(text, " (byte %" PRIu64 ")", difference->offset);
    if (difference->origin != difference->call)
        put_format(text, ", as read by call %" PRIu64, difference->origin);
    put(text, "\n  ");
    put_value(text, sides[0], difference->scalar, difference->expected);
    put(text, ", ");
    put_value(text, sides[1], difference->scalar, difference->actual);
    put_line(text, " (%s)", scalar_name(difference->scalar).text);
    put_amount(text, difference);
}

static void put_list(text_buffer *text, const difference_array *list, size_t most,
                     struct lines *lines, const char *const sides[2])
{
    for (size_t i = 0; i < list->count && i < most; i++)
        put_difference(text, &list->items[i], lines, sides);
    if (list->count > most)
        put_line(text, "... and %" PRIu64 " more; --json lists the first %d", list->total - most,
                 MAX_LISTED_DIFFERENCES);
}

void put_differences(text_buffer *text, const struct results *results, struct lines *lines,
                     const char *const sides[2])
{
    put_list(text, &results->differences, MAX_DIFFERENCES_SHOWN, lines, sides);
    put_list(text, &results->tolerated, MAX_TOLERATED_SHOWN, lines, sides);
}

void put_totals(text_buffer *text, const struct results *results, bool is_whole)
{
    if (!results->compared) {
        put(text, is_whole
                      ? "nothing was compared: the trace holds nothing that the program read back"
                      : "nothing was compared");
    } else {
        put_count(text, results->compared, "result");
        put(text, " compared (");
        put_count(text, results->compared_bytes, "byte");
        put(text, is_whole ? "): " : ") before the replay stopped: ");
        if (results->differences.count)
            put_format(text, "%" PRIu64 " different", results->differences.total);
        else if (results->doubtful_bytes)
            put(text, "no difference, but some bytes were not compared");
        else
            put(text, results->compared_bytes ? "all equal" : "none of it is defined");
        if (results->tolerated.count)
            put_format(text, ", %" PRIu64 " %sonly within the tolerance", results->tolerated.total,
                       results->differences.count ? "equal " : "of them ");
    }
    put(text, "\n");
    if (results->undefined_bytes > results->doubtful_bytes) {
        put_count(text, results->undefined_bytes - results->doubtful_bytes, "byte");
        put(text, " left out as never written or undefined\n");
    }
    if (results->doubtful_bytes) {
        put_count(text, results->doubtful_bytes, "byte");
        put(text, " not compared: the replay left them unwritten, and the interpreter cannot tell "
                  "whether the recording wrote them\n");
    }
}

static json_t *difference_json(const struct difference *difference, struct lines *lines)
{
    enum type type = scalar_type(difference->scalar);
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"call", json_unsigned(difference->call)},
        {"function", json_text(difference->function)},
        {"location", json_text(lines_location(lines, difference->site))},
        {"origin", json_unsigned(difference->origin)},
        {"captured", json_boolean(difference->captured)},
        {"object", json_text(difference->object)},
        {"element", json_text(difference->element)},
        {"offset", json_unsigned(difference->offset)},
        {"type", json_string(scalar_name(difference->scalar).text)},
        {"expected", json_word(type, difference->expected)},
        {"actual", json_word(type, difference->actual)},
        {"differing", json_unsigned(difference->differing)},
        {"tolerated", json_unsigned(difference->tolerated)},
        {"elements", json_unsigned(difference->elements)},
        {"largest_error", json_word(TYPE_F64, word_from_double(difference->largest_error))},
        {"largest_ulps", json_unsigned(difference->largest_ulps)},
        {"inexact", json_boolean(difference->inexact)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < LENGTH_OF(fields); i++)
        json_object_set_new(object, fields[i].key, fields[i].value);
    return object;
}

static json_t *list_json(const difference_array *differences, struct lines *lines)
{
    json_t *list = json_array();
    ARRAY_FOREACH (difference, differences)
        json_array_append_new(list, difference_json(difference, lines));
    return list;
}

void results_add_json(json_t *object, const struct results *results, struct lines *lines)
{
    json_object_set_new(object, "compared", json_unsigned(results->compared));
    json_object_set_new(object, "compared_bytes", json_unsigned(results->compared_bytes));
    json_object_set_new(object, "undefined_bytes", json_unsigned(results->undefined_bytes));
    json_object_set_new(object, "doubtful_bytes", json_unsigned(results->doubtful_bytes));
    json_object_set_new(object, "different", json_unsigned(results->differences.total));
    json_object_set_new(object, "differences", list_json(&results->differences, lines));
    json_object_set_new(object, "tolerated", list_json(&results->tolerated, lines));
}
