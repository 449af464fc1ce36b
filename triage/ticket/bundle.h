/* Makes the zip for a ticket: triages a trace, reduces it, makes it public, exports and checks it,
 * and writes the text and the page. Only gpusync itself may call this, since it is its own worker.
 */
#pragma once

#include "triage/reduce/setup.h"
#include "triage/ticket/ticket.h"
#include "triage/ticket/zip.h"

enum bundle_member {
    BUNDLE_TICKET,
    BUNDLE_TRACE,
    BUNDLE_ACTUAL,
    BUNDLE_PROGRAM,
    BUNDLE_DATA,
    BUNDLE_CL_TEST,
    BUNDLE_GL_TEST,
    BUNDLE_PAGE,
    BUNDLE_MEMBER_COUNT
};

enum { DEFAULT_REPORT_SECONDS = 270 };

/* Set the fields up to the gap, and leave the rest zero. It must not move after bundle_write(). */
struct bundle {
    struct reduce_setup *setup; /* gets a suspect, references, a deadline and an output path */
    const char *path;           /* of the zip, which is replaced only by a whole one */
    bool keeps_paths;           /* the trace need not be public */
    unsigned seconds;           /* for triage and reduction */
    void (*progress)(const struct isolation *isolation, const char *stage);

    struct triage triage; /* of the recording */
    struct ticket ticket;
    struct zip_member members[BUNDLE_MEMBER_COUNT]; /* the zip has those whose files exist */
    struct report report;                           /* of the ticket's trace */
    struct arena arena;
};

/* A step that fails adds to the ticket's shortfalls. Returns NULL if there is a zip, or else one
 * line that the caller frees. Call bundle_free() in either case. */
char *bundle_write(struct bundle *bundle);
void bundle_free(struct bundle *bundle);
