/* Finds how an element got its value, or how invocations came to a fault. It runs only the launches
 * that the answer depends on. */
#pragma once

#include "model/execution/execution.h"
#include "shader/interpreter/journal/journal.h"

/* Bytes of one level of a root. */
struct root_bytes {
    uint64_t root;
    uint32_t level;
    struct range range;
};

/* What the launch had bound to one resource. */
struct explained_binding {
    uint32_t variable;
    struct storage storage; /* without its label; zero for a value */
    uint64_t size;
    uint64_t last_write; /* the number of a call, or 0 */
};

/* The caller sets the question, and the rest starts as zero. */
struct explanation {
    /* Either a fault in launch `call`, or an element as it was after `call`. */
    uint64_t call;
    const struct fault *fault;
    struct root_bytes element;
    struct range context; /* covers the element, and starts at a multiple of eight */
    bool is_texel;

    struct writer writer;         /* of the element */
    struct device_memory allowed; /* in the context; without bytes if nothing is known */
    struct device_memory actual;  /* the same bytes, defined where a driver's result shows them */
    uint64_t actual_call;         /* that brought the element's, or 0 */
    const struct kernel *kernel;  /* NULL unless it is about a launch */
    char *obstacle;               /* NULL, or a clause that says why the launch has no journal */
    char *doubt;                  /* NULL, or as in struct traced_launch */
    bool has_other_writer;        /* another line or invocation wrote a part of the element */
    bool is_faulty;               /* the launch, or one that it depends on */
    bool has_gap;                 /* one of those went ways that the interpreter could not follow */
    bool is_late;                 /* the time ran out, so some values may be unknown */
    struct journal journals[2];   /* the second is the other party of a race or a barrier */
    size_t journal_count;
    ARRAY(struct explained_binding) bindings;

    uint64_t likely_writer; /* the launch that gets journals in this pass */
};

/* A call that has written something. */
struct writing_call {
    struct call_mark call;
    const struct kernel *kernel; /* NULL unless it is a launch */
    uint64_t global_size[3];
    uint64_t global_offset[3];
};

/* The caller sets the first four. At most one in the list may be about an element. The caches must
 * outlive it. */
struct explanations {
    struct code_cache *code;
    struct facts_cache *facts;
    double seconds; /* for the launches that lead up to those in question */
    ARRAY(struct explanation) list;
    struct map calls; /* struct writing_call, by number */
};

void explanations_find(struct explanations *explanations, struct trace *trace);
void explanations_free(struct explanations *explanations);

/* The global id of a writer that has a line. */
void writer_invocation(const struct explanations *explanations, struct writer writer,
                       uint64_t invocation[3]);
