#include "cli/output/coverage.h"

#include <inttypes.h>

#include "base/text.h"
#include "shader/layout/scalar.h"

enum { MAX_KERNELS_SHOWN = 20 };

static void print_row(const struct kernel_coverage *row, FILE *stream)
{
    if (row->gap && !row->groups)
        fprintf(stream, "not examined: %s: %s\n", row->name, row->gap);
    else if (row->gap)
        fprintf(stream,
                "partly examined: %s, %" PRIu64 " of %" PRIu64 " launch%s in full and %" PRIu64
                " work-group%s in all: %s\n",
                row->name, row->launches_examined, row->launches, plural(row->launches, "es"),
                row->groups_examined, plural(row->groups_examined, "s"), row->gap);
    if (row->doubt)
        fprintf(stream, "in doubt: %s: %s\n", row->name, row->doubt);
}

void coverage_print(const struct coverage *coverage, const struct report *report, const char *path,
                    FILE *stream)
{
    size_t rows = 0;
    bool is_out_of_time = false;
    ARRAY_FOREACH (row, &coverage->kernels) {
        if ((row->gap || row->doubt) && rows++ < MAX_KERNELS_SHOWN)
            print_row(row, stream);
        is_out_of_time |= row->is_out_of_time;
    }
    if (rows > MAX_KERNELS_SHOWN)
        fprintf(stream, "and %zu more; --json lists them\n", rows - MAX_KERNELS_SHOWN);
    if (is_out_of_time) {
        char *name = text_printf("%s", path);
        fprintf(stream, "`gpusync sanitize --all %s` has no limit on its time\n", name);
        free(name);
    }
    if (coverage->lacks_earlier_calls)
        fputs("not examined: the launches before the start of the trace\n", stream);
    struct checker_totals totals = checker_totals(report->checker);
    char *counts = checker_totals_format(&totals);
    size_t kernels = coverage->kernels.count;
    if (!coverage->launches)
        fputs("nothing to examine: no compute shader or kernel is launched\n", stream);
    else if (coverage->launches_examined == coverage->launches)
        fprintf(stream, "%s in %" PRIu64 " launch%s of %zu kernel%s, all examined\n", counts,
                coverage->launches, plural(coverage->launches, "es"), kernels,
                plural(kernels, "s"));
    else
        fprintf(stream,
                "%s so far: %" PRIu64 " of %" PRIu64 " launch%s of %zu kernel%s examined in full\n",
                counts, coverage->launches_examined, coverage->launches,
                plural(coverage->launches, "es"), kernels, plural(kernels, "s"));
    free(counts);
}

static char *difference_text(const struct readback_comparison *readbacks)
{
    const struct wrong_number *first = &readbacks->first;
    return memory_printf("call %" PRIu64 " %s read %s at byte %" PRIu64
                         " of %s, where %s is expected, within %.3g%s",
                         readbacks->call.number, call_mark_name(readbacks->call),
                         real_format(first->actual, false).text, first->offset, readbacks->object,
                         real_format(first->expected, false).text, first->bound,
                         first->is_one_of_too_many
                             ? "; no other rounding or order can explain so many differences"
                             : "");
}

void readbacks_print(const struct readback_comparison *readbacks, FILE *stream)
{
    if (!readbacks->wrong) {
        fprintf(stream,
                "%" PRIu64
                " bytes that the program read back can be compared, and all are allowed\n",
                readbacks->compared);
        return;
    }
    char *first = difference_text(readbacks);
    fprintf(stream,
            "%" PRIu64 " of %" PRIu64 " bytes that the program read back %s allowed; first: %s\n",
            readbacks->wrong, readbacks->compared, readbacks->doubt ? "may not be" : "are not",
            first);
    if (readbacks->doubt)
        fprintf(stream, "  in doubt, for an earlier launch: %s\n", readbacks->doubt);
    free(first);
}

json_t *readbacks_json(const struct readback_comparison *readbacks)
{
    char *first = readbacks->wrong ? difference_text(readbacks) : NULL;
    json_t *json = json_pack("{s:o, s:o, s:o, s:o}", "compared", json_unsigned(readbacks->compared),
                             "not_allowed", json_unsigned(readbacks->wrong), "first",
                             json_text(first), "doubt", json_text(readbacks->doubt));
    free(first);
    return json;
}
