/* Reads a kernel's parameters off its source, to name and type the results in a replay's report.
 * Asking the driver would take another build option, and so another build than the program's. */
#pragma once

#include "proto/array.h"
#include "proto/function.h"

struct cl_parameter {
    enum type type; /* TYPE_VOID unless it is spelt out as a scalar or vector type */
    bool is_triple; /* a vector of three, which takes the room of four */
    char name[32];
};

struct cl_parameters {
    struct cl_parameter *items;
    size_t count;
    size_t capacity;
};

/* Empty if the source declares no such function plainly. Release it with ARRAY_FREE. */
struct cl_parameters cl_parameters_find(const char *source, const char *kernel);
