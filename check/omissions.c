#include "check/omissions.h"

#include <inttypes.h>

#include "base/text.h"

static const struct {
    const char *key;
    const char *one;
    const char *several;
    const char *rest;
} kinds[OMISSION_COUNT] = {
    [OMITTED_ACCESSES] = {"accesses", "access", "accesses",
                          "that the checker's limits kept it from comparing with all others"},
    [OMITTED_FOOTPRINTS] = {"footprints", "use of a buffer or image", "uses of buffers and images",
                            "whose real bytes the interpreter did not get to"},
    [OMITTED_FAILURES] = {"failures", "failed call", "failed calls",
                          "whose consequences were not followed to the end"},
    [OMITTED_SOURCES] = {"sources", "source", "sources",
                         "that could not be compiled here, so only declarations count"},
    [OMITTED_BINDINGS] = {"bindings", "binding", "bindings",
                          "that looked wrong, after a call that may have changed it unseen"},
    [OMITTED_GAPS] = {"gaps", "gap in the trace", "gaps in the trace",
                      "where calls or their data were not recorded"},
    [OMITTED_ENDING] = {"ending", NULL, NULL, "the calls after the end of the trace"},
    [OMITTED_BEGINNING] = {"beginning", NULL, NULL, "the calls before the start of the trace"},
};

bool omissions_exist(const struct omissions *omissions)
{
    for (enum omission kind = 0; kind < OMISSION_COUNT; kind++) {
        if (omissions->counts[kind])
            return true;
    }
    return omissions->own_failure;
}

const char *omission_key(enum omission kind)
{
    return kinds[kind].key;
}

char *omission_format(const struct omissions *omissions, enum omission kind)
{
    uint64_t count = omissions->counts[kind];
    const char *error = kind == OMITTED_SOURCES ? omissions->source_error : NULL;
    if (!count)
        return NULL;
    if (!kinds[kind].one)
        return text_printf("not checked: %s", kinds[kind].rest);
    return text_printf("not checked: %" PRIu64 " %s %s%s%s", count,
                       count == 1 ? kinds[kind].one : kinds[kind].several, kinds[kind].rest,
                       error ? "; for the first, " : "", error ? error : "");
}
