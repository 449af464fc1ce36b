/* The text of a ticket, which is report.md in the bundle. */
#pragma once

#include "triage/reduce/reduce.h"
#include "triage/ticket/redacted_copy.h"
#include "triage/verdict/triage.h"
#include "viewer/text/put.h"

#define TICKET_FILE "report.md"
#define TRACE_FILE "trace.gpusync"
#define ACTUAL_FILE "actual.gpusync"
#define PROGRAM_FILE "repro.c"
#define DATA_FILE "repro.bin"
#define PAGE_FILE "view.html"

struct ticket {
    const struct trace_summary *recording;
    struct trace *trace; /* the one in the bundle, or NULL */
    struct triage triage;
    bool is_about_recording; /* the triage's call numbers are not those of the bundle's trace */
    struct reduction reduction;
    struct trial actual; /* of the bundle's trace on the suspect; zero if there was none */
    char *program;       /* its text, or NULL */
    bool expects_right;  /* it checks for a reference's results, not the recorded ones */
    bool compares;       /* it checks any result */
    bool has_page;
    string_list shortfalls;    /* a sentence for each step that could not be done */
    struct redactor *redactor; /* NULL to leave names and paths in */
};

void put_ticket(text_buffer *text, const struct ticket *ticket);

/* What the bundle tells about the program and the machine. The caller frees the list. */
string_list ticket_disclosures(const struct ticket *ticket);
