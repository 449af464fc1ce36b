#include "cli/output/verdict.h"

#include <inttypes.h>
#include <sys/param.h>

enum { LINE_WIDTH = 100, MAX_KERNELS_NAMED = 6 };

/* Breaks lines between words, and indents the later ones as far as the heading reaches. */
static void print_paragraph(const char *heading, const char *text)
{
    int indent = (int)strlen(heading);
    for (; text && *text; heading = "") {
        int length = (int)strlen(text);
        const char *space =
            length + indent > LINE_WIDTH ? memrchr(text, ' ', LINE_WIDTH - indent) : NULL;
        length = space ? (int)(space - text) : length;
        printf("%-*s%.*s\n", indent, heading, length, text);
        text += length + (space != NULL);
    }
}

static void print_table(const struct triage *triage)
{
    int driver_width = (int)strlen("driver");
    int experiment_width = (int)strlen("experiment");
    ARRAY_FOREACH (row, &triage->evidence) {
        driver_width = MAX(driver_width, row->driver ? (int)strlen(row->driver) : 0);
        experiment_width = MAX(experiment_width, (int)strlen(row->experiment));
    }
    printf("%-*s  %-*s  runs  result\n", driver_width, "driver", experiment_width, "experiment");
    ARRAY_FOREACH (row, &triage->evidence)
        printf("%-*s  %-*s  %4u  %s\n", driver_width, row->driver ? row->driver : "-",
               experiment_width, row->experiment, row->runs, row->result);
}

static void print_conclusion(const char *heading, const struct conclusion *conclusion)
{
    fputs(heading, stdout);
    if (conclusion->driver)
        printf(" (%s)", conclusion->driver);
    if (conclusion->location)
        printf(", at %s", conclusion->location);
    puts("\n");
    print_paragraph("", conclusion->message);
    if (conclusion->details)
        printf("\n%s\n", conclusion->details);
    puts("");
}

static void print_blamed(const char *heading, const struct conclusion *conclusion)
{
    printf("%s: ", heading);
    print_conclusion(verdict_name(conclusion->verdict), conclusion);
}

static void print_examined(const struct coverage *coverage)
{
    text_buffer text = {0};
    put_printf(&text, "%" PRIu64 " of %" PRIu64 " launch%s in full", coverage->launches_examined,
               coverage->launches, plural(coverage->launches, "es"));
    size_t count = coverage->kernels.count;
    for (size_t i = 0; i < MIN(count, MAX_KERNELS_NAMED); i++)
        put_printf(&text, "%s %s", i ? "," : ", of", coverage->kernels.items[i].name);
    if (count > MAX_KERNELS_NAMED)
        put_printf(&text, " and %zu more", count - MAX_KERNELS_NAMED);
    size_t unexamined = 0;
    ARRAY_FOREACH (row, &coverage->kernels) {
        if (!row->launches_examined && row->gap && unexamined++ < MAX_KERNELS_NAMED)
            put_printf(&text, "; %s %s: %s", row->groups_examined ? "only part of" : "not",
                       row->name, row->gap);
    }
    if (unexamined > MAX_KERNELS_NAMED)
        put_printf(&text, "; nor %zu more, which --json lists", unexamined - MAX_KERNELS_NAMED);
    ARRAY_PUSH(&text, '\0');
    print_paragraph("examined:   ",
                    coverage->launches ? text.items : "no compute shader or kernel is launched");
    ARRAY_FREE(&text);
}

void verdict_print(const struct triage *triage)
{
    const struct conclusion *conclusion = &triage->conclusion;
    print_blamed("verdict", conclusion);
    for (size_t i = 1; i < triage->faults.count; i++) {
        print_blamed("also at fault", &triage->faults.items[i]);
        print_paragraph("workaround: ", triage->faults.items[i].workaround);
        fputs(triage->faults.items[i].workaround ? "\n" : "", stdout);
    }
    ARRAY_FOREACH (cause, &triage->likely_causes)
        printf("likely cause: %s\n\n", cause->details);
    print_table(triage);
    puts("");
    print_examined(&triage->coverage);
    ARRAY_FOREACH (note, &triage->notes)
        print_paragraph("also:       ", *note);
    print_paragraph("workaround: ", conclusion->workaround);
    print_paragraph("next:       ", conclusion->next_step);
}
