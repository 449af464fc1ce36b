/* The arguments that kernels get by value. The model keeps only those that are objects. */
#pragma once

#include "viewer/walk.h"

/* Zero is empty. */
struct values {
    struct map kernels; /* by handle */
};

/* After each step of a walk that has a facts cache. */
void values_follow(struct values *values, const struct walk *walk);
void values_free(struct values *values);

/* "count = 1024, scale = 0.5", between the two strings, if the walk's call is a launch with any. */
void put_values(text_buffer *text, const struct values *values, const struct walk *walk,
                const char *before, const char *after);
