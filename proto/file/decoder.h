/* Turns a trace's batches back into calls. */
#pragma once

#include "proto/call.h"
#include "proto/file/input.h"

struct decoder;

/* `by_id` gives the function for each of the trace's own ids, and NULL for unused ones. That array
 * and the input must outlive the decoder. */
struct decoder *decoder_create(struct trace_input *input, const struct function *const *by_id,
                               size_t id_count);
void decoder_destroy(struct decoder *decoder);

/* See trace_next(), trace_seek() and trace_load(). */
struct call *decoder_next(struct decoder *decoder);
void decoder_seek(struct decoder *decoder, uint64_t number);
const void *decoder_load(struct decoder *decoder, const struct call *call, struct payload *payload);
