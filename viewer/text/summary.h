/* Describes a whole trace. Reads the calls only if the trace is not complete. */
#pragma once

#include <jansson.h>

#include "proto/reader.h"
#include "viewer/text/put.h"

void summary_put(text_buffer *text, struct trace *trace);
json_t *summary_json(struct trace *trace);

/* "12.3 MB". */
void put_file_size(text_buffer *text, uint64_t size);
