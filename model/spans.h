/* Disjoint ranges in order, each with the last call that touched it. Zero is an empty set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/range.h"
#include "model/call_mark.h"

struct span {
    struct range range;
    struct call_mark call;
};

typedef ARRAY(struct span) span_page;

enum { MAX_SPANS_IN_PAGE = 256 };

/* They are kept in pages, so that a change among many spans moves few of them. Only a lone page may
 * be empty. */
struct spans {
    size_t count;
    span_page first;
    ARRAY(span_page) further;
};

/* The span replaces whatever it overlaps. */
void spans_put(struct spans *spans, struct span span);
void spans_erase(struct spans *spans, struct range range);
/* Removes the spans of calls up to number `last`. */
void spans_forget(struct spans *spans, uint64_t last);
void spans_free(struct spans *spans);

/* The first span that overlaps the range, and the one after `span`. NULL at the end. */
const struct span *spans_first(const struct spans *spans, struct range range);
const struct span *spans_next(const struct spans *spans, struct range range,
                              const struct span *span);

/* The spans are not clipped to the range. The set must not change during the loop. */
#define SPANS_FOREACH(item, spans, range)                           \
    for (const struct span *item = spans_first(spans, range); item; \
         item = spans_next(spans, range, item))
