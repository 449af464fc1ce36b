/* The source lines of call sites. It reads debug information with libdw, from this machine's files
 * only, and never runs in the traced program. */
#pragma once

#include "generated/trace.pb-c.h"

struct lines;

/* `facts` must outlive the result. */
struct lines *lines_open(const Pb__Facts *facts);
void lines_close(struct lines *lines); /* accepts NULL */

/* "blur.c:88", from the trace or else from the module's file if its build id is the same; failing
 * that "libblur.so+0x11a4", or "unknown". Escaped, and lasts until lines_close(). */
const char *lines_location(struct lines *lines, uint32_t site);

/* Only `lines` is set: those that the trace lacks and this machine knows, for trace_seal(). Lasts
 * until lines_close(). */
const Pb__Facts *lines_missing_facts(struct lines *lines);
