/* Runs a job in a worker process, under a watchdog. A driver's crash or hang is a result. */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "model/compare/results.h"
#include "replay/runner/drivers/cache.h"
#include "replay/runner/job.h"

struct remark {
    uint64_t call;
    const char *message;
};

/* Its strings are in `arena`, and may hold any byte. */
struct outcome {
    enum outcome_kind kind;
    /* Unless the job finished: where and why not. Before the first call, 0 and NULL. */
    uint64_t call;
    const char *function;
    const char *message;

    ARRAY(struct found_device) devices; /* the replay began only if each request found one */
    const char *absence;                /* why a driver has no device at all, or NULL */
    ARRAY(struct remark) remarks;
    ARRAY(struct probe_fault) faults;
    bool has_filled; /* otherwise a run with another fill would be the same run */
    bool has_unguarded;
    double seconds; /* that the worker took */
    bool differs;   /* in some bit; child_run() gives only this and the counts of the results */
    struct results results;
    const char *damage; /* what could not be read of the trace, or NULL */
    int output_error;   /* an errno */
    struct arena arena;
};

/* In seconds without progress; 0 for a default that suits each call. */
struct time_limits {
    unsigned all;
    unsigned work; /* for what is neither a build nor the driver's start, unless `all` is set */
    unsigned cpu;  /* of processor time for the whole run, whatever its progress; 0 for no limit */
    /* May be NULL. Once it is set, a worker on this machine is ended as if it had hung. */
    const volatile sig_atomic_t *is_cancelled;
};

struct child_options {
    const struct driver *drivers[FAMILY_COUNT]; /* NULL for a family that is not used */
    struct time_limits limits;
    const char *log_path; /* unless NULL, gets what a driver on this machine prints */
    bool silent;          /* drops what the driver prints, which otherwise goes to stderr */
};

struct outcome child_run(const struct job *job, const struct child_options *options);

/* The same in two halves, so that several jobs can be under way. A worker on this machine runs in
 * between, without a watchdog. Either of the last two frees the pending job. */
struct pending_job *child_begin(const struct job *job, const struct child_options *options);
struct outcome child_end(struct pending_job *pending, struct time_limits limits);
void child_cancel(struct pending_job *pending);
bool child_is_running(const struct pending_job *pending);

/* The changes, as struct process_options takes them, for a process that is to use these drivers.
 * Either may be NULL. The caller closes the cache once the process has ended. */
string_list variables_for_drivers(const struct driver *const drivers[FAMILY_COUNT],
                                  struct shader_cache *cache);

/* The part of child_run() that needs the driver's machine. Fills in the rest of the job. */
void child_work(struct job *job, const struct child_options *options, FILE *journal);

/* A job whose outcome has all of the driver's devices. */
struct pending_job *child_begin_listing(const struct driver *driver);
struct outcome child_end_listing(struct pending_job *listing);

void job_end(struct job *job, enum outcome_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* NULL if the worker found no device of that family. */
const struct found_device *outcome_device(const struct outcome *outcome, enum family family);

/* For a job that found no device: why the driver does not start. NULL if it starts, and only lacks
 * the device that was asked for. */
const char *outcome_start_failure(const struct outcome *outcome);

/* Adds a remark about no call in particular. */
void outcome_remark(struct outcome *outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void outcome_free(struct outcome *outcome);
