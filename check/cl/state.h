/* What the OpenCL rules keep beside the model. */
#pragma once

#include "check/cl/records.h"
#include "check/cl/repair.h"
#include "check/failures.h"

struct cl_launch_note {
    uint64_t call;
    uint64_t kernel; /* a hash of its name */
    uint64_t work_items;
};

/* Of the wait that a thread is in. */
struct cl_wait_state {
    bool flush_is_checked;
    uint32_t ticks;
};

/* The context of the observer. */
struct cl_checker {
    struct checker *checker;
    struct facts_cache *facts;
    struct prover *prover;
    uint64_t false_orders;          /* of the model's, those that have been counted as omissions */
    struct cl_history host_history; /* of host memory */
    struct cl_records host_records; /* by address */
    ARRAY(struct cl_conflict) undecided;
    ARRAY(struct cl_repair) repairs;
    struct failures failures;
    struct cl_launch_note last_launch;
    struct cl_wait_state waits[MAX_THREADS];
};

static inline struct cl_checker *cl_checker_of(const struct cl_model *model)
{
    return model->observer.context;
}

/* A limit keeps these from being compared. */
static inline void cl_omit_accesses(const struct cl_model *model, uint64_t count)
{
    checker_omit(cl_checker_of(model)->checker, OMITTED_ACCESSES, count);
}

struct cl_storage_data {
    struct observer_data base;
    struct cl_model *model;
    struct cl_records records;

    /* For the rules on host pointers. */
    struct call_mark last_command;
    struct call_mark last_write;
    uint64_t fetched_at; /* the last command that brought the host's copy up to date */
    bool shares_addresses;
    struct range unmapped_writes; /* what the host wrote without a map, since the last command */
    struct call_mark unmapped_writer; /* if deep checking saw the write */
};

static inline struct cl_storage_data *cl_storage_data(const struct cl_storage *storage)
{
    return (struct cl_storage_data *)storage->observed;
}
