/* Turns traces into the messages of script.proto, and back. */
#pragma once

#include "generated/script.pb-c.h"
#include "proto/reader.h"
#include "tests/fuzz/fuzz.h"

/* In the arena. An empty script if the bytes are none. */
Pb__Script *script_unpack(struct arena *arena, const uint8_t *data, size_t size);

/* Leaves out most repeats of a call, and most of each large upload or readback. */
Pb__Script *script_of_trace(struct arena *arena, struct trace *trace);

/* Compiles the sources that the trace launches. */
void script_add_modules(struct arena *arena, Pb__Script *script, struct trace *trace);

/* Replaces the file. With a `skew`, one byte of each result is off by that much. */
void script_write(const Pb__Script *script, const char *path, uint8_t skew);

/* Writes TRACE from a packed script, and returns its choice. */
uint64_t script_play(const uint8_t *data, size_t size);

/* Numbers the calls in order, and keeps each payload's origin on the same call. */
void script_renumber(Pb__Script *script);
