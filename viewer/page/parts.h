/* How the files that write the page share the work. types.d.ts describes what they produce. */
#pragma once

#include "model/compare/diff.h"
#include "viewer/explain/findings.h"
#include "viewer/page.h"
#include "viewer/walk.h"

/* Compressed bytes. Base64 adds a third, which keeps a page under 10 MB. Contents get what the
 * others leave. */
enum {
    PAGE_BUDGET = 6500000,
    CALLS_BUDGET = 3500000,
    MARKS_BUDGET = 600000,
    SOURCES_BUDGET = 500000,
    REPEATS_BUDGET = 200000,
    FRAMES_BUDGET = 200000,
};

struct page {
    struct trace *trace;
    const struct report *report;
    const struct page_options *options;
    struct range calls; /* that the options ask for */
    json_t *data;
    bool is_cut;
    struct explained_findings explained;
    ARRAY(uint64_t) cited; /* the calls that the top of the page leads to, in order */

    struct diff diff;       /* with the other run */
    struct map differences; /* those of `diff`, tolerated ones too */

    struct libdeflate_compressor *compressor; /* NULL until the first blob */
    json_t *blobs;
    struct map blobs_by_hash;
    size_t spent;
};

void page_cite(struct page *page, uint64_t call);
bool page_cites(const struct page *page, struct range calls);

/* Equal for the objects that share storage, and small enough for a script. */
static inline uint64_t page_storage(const struct storage *storage)
{
    return (uint32_t)storage->root * UINT64_C(2) + (storage_api(storage) == API_CL);
}

/* blobs.c */

/* Compresses the bytes into the page and returns their position, taking their size from *budget.
 * -1 if they do not fit. */
int page_add_blob(struct page *page, const text_buffer *bytes, size_t *budget);

/* The same for call numbers. */
int page_add_calls(struct page *page, const uint64_t *calls, size_t count, size_t *budget);

/* comparison.c */

/* Compares the runs, if there are two, and adds the outcome to the page. */
void page_compare(struct page *page);
/* NULL unless a result of that call is unequal in the other run. */
const struct difference *page_difference(const struct page *page, const struct call *call,
                                         const struct payload *payload);

/* explanations.c */

/* Before the findings, since it adds those inside launches. */
void page_add_explanations(struct page *page);

/* calls.c */

struct call_list *call_list_create(struct page *page);
void call_list_follow(struct call_list *list, struct walk *walk);
/* Adds the list to the page, and frees the list. */
void call_list_finish(struct call_list *list, const struct inventory *inventory);

/* contents.c */

struct contents_list *contents_list_create(struct page *page);
void contents_list_follow(struct contents_list *list, const struct walk *walk);
/* As call_list_finish(). Reads the traces again. */
void contents_list_finish(struct contents_list *list, const struct inventory *inventory);
