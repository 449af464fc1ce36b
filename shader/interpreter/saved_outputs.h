/* Copies of the memory that a launch may write, so that it can run again. */
#pragma once

#include "shader/interpreter/worker.h"

struct saved_output {
    struct device_memory *memory;
    struct device_memory before;
    struct device_memory after;
};

typedef ARRAY(struct saved_output) saved_outputs;

/* Initialises `to`. False if there is no memory for it. */
bool output_duplicate(struct device_memory *to, const struct device_memory *from);

/* These two fill `before` and `after`, or return false if that takes too much memory. */
bool outputs_save(const struct run *run, saved_outputs *outputs);
bool outputs_keep_results(const saved_outputs *outputs);

/* Gives each memory its bytes from before. */
void outputs_restore(const saved_outputs *outputs);
void output_restore_result(const struct saved_output *output);
void outputs_free(saved_outputs *outputs);
