/* The source lines of call sites. It reads debug information with libdw, from this machine's files
 * only, and never runs in the traced program. */
#pragma once

#include "model/location/location.h"

struct lines;

/* `facts` must outlive the result. */
struct lines *lines_open(const Pb__Facts *facts);
void lines_close(struct lines *lines); /* accepts NULL */

/* Lines come from the trace, or else from the module's file if its build id is the same. Both
 * results last until lines_close(). The second is the text of the user's own frame. */
struct locations *lines_locations(struct lines *lines);
const char *lines_location(struct lines *lines, uint32_t site);

/* Only `lines` is set: those that the trace lacks and this machine knows, for trace_seal(). Lasts
 * until lines_close(). */
const Pb__Facts *lines_missing_facts(struct lines *lines);
