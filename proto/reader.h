/* Reads a trace, which is untrusted: every string in it may hold any byte, and every argument any
 * value of its type. One thread at a time may use a trace. */
#pragma once

#include "generated/trace.pb-c.h"
#include "proto/call.h"

struct trace;

enum trace_ending {
    TRACE_COMPLETE,  /* the program ended by itself */
    TRACE_KILLED,    /* it was killed or crashed; every call that it made is here */
    TRACE_STOPPED,   /* the recording stopped before the program, as on a full disk */
    TRACE_RECORDING, /* the program is still running */
};

struct function_calls {
    const struct function *function;
    uint64_t calls;
};

struct trace_summary {
    const Pb__Facts *facts; /* `process` may be NULL */
    const char *path;       /* absolute; NULL if the file has none */
    enum trace_ending ending;
    uint64_t run;
    uint64_t file_size;
    uint64_t calls;
    uint64_t last_call;                     /* its number, which in an excerpt is higher */
    const struct function_calls *functions; /* those that were called, by name */
    size_t function_count;
};

/* On failure returns NULL and sets *error, which the caller frees, to one line that says what is
 * wrong and what to do, without the path. A damaged trace opens if any of its calls survive. */
struct trace *trace_open(const char *path, char **error);
/* The same, where the reason does not matter. */
struct trace *trace_try_open(const char *path);
void trace_close(struct trace *trace);

/* Valid until the trace is closed. Costs nothing more for a longer trace that is complete. */
const struct trace_summary *trace_summary(const struct trace *trace);

/* How the program of a TRACE_KILLED trace ended, to follow its subject: "was ended by SIGTERM". */
const char *trace_describe_kill(const struct trace_summary *summary);

/* The next entry or return (see enum call_phase); NULL at the end or at damage. A call and its
 * payloads last until the trace_next() after the call's return was given. */
struct call *trace_next(struct trace *trace);

/* Goes to somewhere not far before call `number`; 0 rewinds. Ends the calls given so far. */
void trace_seek(struct trace *trace, uint64_t number);

/* The payload's bytes, aligned to 8, which also become payload->data and last as long as the call.
 * Needed only for the roles from PAYLOAD_UPLOAD on. NULL at damage. */
const void *trace_load(struct trace *trace, const struct call *call, struct payload *payload);

/* One line on what could not be read so far and what to do, or NULL. Ask after the last read. */
const char *trace_damage(const struct trace *trace);

/* Whether the trace holds every call that the program made. Ask after the last read. */
bool trace_is_whole(const struct trace *trace);

/* Rewrites the end of the trace's file so that it holds `facts` too (which may be NULL) and, after
 * a kill, no longer holds the ring. Returns 0 or an errno. Close the trace afterwards. */
int trace_seal(struct trace *trace, const char *path, const Pb__Facts *facts);

/* The run that wrote a file, or 0 if it is not a trace. Reads only the header. */
uint64_t trace_run_of(const char *path);

/* Whether another process is recording into the file. */
bool trace_is_being_written(const char *path);
