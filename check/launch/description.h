/* The words that the findings inside a launch share. */
#pragma once

#include "check/launch/faults.h"

enum { MAX_QUOTED_LINE = 160 };

/* A fault that is being described. The strings are not escaped. */
struct description {
    struct finding *finding;
    const struct traced_launch *launch;
    const struct fault *fault;
    const struct variable *variable; /* NULL if the fault has none */
    bool is_opencl;
    const char *kernel;  /* "kernel blur" */
    const char *name;    /* of the variable: "tile" */
    const char *element; /* "tile[3][4]", or "texel (3, 4) of source" */
    const char *object;  /* `buffer 3`, or NULL for the code's own memory */
};

/* A line that says which invocation did it, and quotes the code. */
void describe_event(const struct description *description, const char *heading,
                    const struct fault_event *event, const char *remark);

/* "tile". The caller frees it. */
char *variable_name(const struct variable *variable);

/* "tile[3][4]", for the fault's offset or coordinates. The caller frees it. */
char *element_of(const struct variable *variable, const char *name, const struct fault *fault);

/* Gives a finding what all have, around what `describe` adds. */
void describe_in_launch(struct finding *finding, const struct traced_launch *launch,
                        const struct fault *fault, void (*describe)(const struct description *));

/* Each sets the summary, the details and the fix. */
void describe_race(const struct description *description);
void describe_bounds(const struct description *description);
void describe_divergence(const struct description *description);
void describe_undefined(const struct description *description);
