/* What each call of a trace depends on, without its payloads. */
#pragma once

#include "base/map.h"
#include "check/checker.h"
#include "model/dependencies.h"
#include "model/snapshot/purpose.h"

#define NO_NODE SIZE_MAX

/* An object that a call names or reaches, or an earlier call that it continues. */
struct use {
    size_t creator;  /* a node, or NO_NODE */
    size_t object;   /* from 1; 0 for an earlier call */
    uint64_t handle; /* as the call has it */
    bool optional;   /* one of a list, which can do without it */
};

/* A call or an observation. */
struct node {
    struct call_mark call;
    enum purpose purpose;
    bool numbered;
    bool retains;
    bool brings_results;
    size_t subject;     /* the object whose state it changes, or that it binds; or 0 */
    uint64_t slot;      /* the piece of state that it replaces, or 0 */
    uint64_t signature; /* a hash that is the same in each iteration of a loop */
    /* A call is valid in a candidate only with the same hash of what it reaches, and with no more
     * bytes among those it reads that nothing has written. */
    uint64_t access_hash;
    uint64_t unwritten;
    ARRAY(struct use) uses;
    const struct command *command; /* or NULL */
};

/* A payload that holds the contents of a buffer or image. */
struct data_payload {
    size_t node;
    size_t payload; /* its position in the call */
    bool read_back;
    struct range range; /* the bytes of the storage, if they are packed there */
};

struct dependency_graph {
    ARRAY(struct node) nodes; /* in order of entry */
    ARRAY(struct data_payload) data_payloads;
    struct dependencies data;
    size_t object_count;
    struct checker *checker; /* has the trace's findings, in strict mode */
};

/* `checker` gives its options, with its facts cache, and must outlive the graph. */
struct dependency_graph graph_read(struct trace *trace, const struct checker *checker);
void graph_free(struct dependency_graph *graph);

/* The node of a numbered call, or NO_NODE. */
size_t graph_find(const struct dependency_graph *graph, uint64_t number);
