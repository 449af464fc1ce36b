/* The text of a ticket, which is report.md in the bundle. All that it takes from here is public,
 * unless `keeps_paths`. */
#pragma once

#include "triage/isolate/isolate.h"
#include "triage/ticket/repro.h"
#include "triage/verdict/triage.h"
#include "viewer/text/put.h"

#define TICKET_FILE "report.md"
#define TRACE_FILE "trace.gpusync"
#define ACTUAL_FILE "actual.gpusync"
#define PROGRAM_FILE "repro.c"
#define DATA_FILE "repro.bin"
#define PAGE_FILE "view.html"
#define CL_TEST_FILE "repro.cl"
#define GL_TEST_FILE "repro.shader_test"

/* What its trace is. */
enum ticket_kind {
    TICKET_WHOLE,
    TICKET_CALLS,    /* those that `reduction` has left */
    TICKET_READBACK, /* the calls that `wrong` depends on */
    TICKET_LAUNCH,
};

struct ticket {
    const struct trace_summary *recording;
    const Pb__Process *process; /* may be NULL */
    struct trace *trace;        /* the one in the bundle, or NULL */
    enum ticket_kind kind;
    bool keeps_paths;

    /* On the recording. Its words may quote what is private, so only a few fields are used. */
    struct conclusion verdict;
    /* On the bundle's trace, if that holds calls and bears out the verdict. Otherwise zero. */
    struct triage triage;

    struct reduction reduction;
    struct isolation isolation;
    const struct wrong_value *wrong; /* NULL unless the interpreter's values are expected */
    struct named_value value;        /* the same */
    struct tolerance tolerance;
    struct trial actual; /* of the bundle's trace on the suspect; zero if there was none */

    char *program;      /* its text, or NULL */
    bool has_data;      /* the program needs DATA_FILE */
    bool expects_right; /* it checks for right results, not the recorded ones */
    bool compares;      /* it checks any result */
    struct repro_run on_suspect;
    ARRAY(struct repro_run) on_others;
    const char *test_file;     /* NULL if there is no piglit test */
    const char *test_obstacle; /* then why, for a launch */
    bool has_page;
    bool has_unfollowed_reads; /* as in struct public_result */
    bool keeps_more;           /* as in struct public_options */
    string_list shortfalls;    /* a sentence for each step that could not be done */
};

/* How the attached calls end on the failing driver. */
enum outcome_kind ticket_ending(const struct ticket *ticket);
/* Such as "kernel blur gives a wrong value". The caller frees it. */
char *ticket_symptom(const struct ticket *ticket);

void put_ticket(text_buffer *text, const struct ticket *ticket);

/* What the bundle tells about the program and the machine. The caller frees the list. */
string_list ticket_disclosures(const struct ticket *ticket);
