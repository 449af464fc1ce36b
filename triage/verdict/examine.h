/* Looks into one failure, and gathers the clues that the rules need. */
#pragma once

#include "triage/verdict/inquiry.h"

/* `run` is one of the source's, and crashed, hung, or is unlike another source's or its own. */
struct conclusion examine(struct inquiry *inquiry, struct source *source, const struct run *run);

/* Whether the source's first run hung, and examine() will blame no driver for that since a warning
 * about order bears on it. Its run with a finish after all work may change the answer. */
bool hang_has_order_warning(const struct inquiry *inquiry, const struct source *source);

/* Blames the program for it. */
struct conclusion conclusion_of_finding(struct inquiry *inquiry, const struct finding *finding);

/* One line. */
const char *finding_describe(struct inquiry *inquiry, const struct finding *finding);
