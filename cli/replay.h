/* What `gpusync replay` shares with `gpusync show`. */
#pragma once

#include "model/access.h"
#include "proto/reader.h"

/* Replays the trace at `path` up to a call, and returns a trace that holds the storage's contents
 * after it. Otherwise says why and returns NULL. *driver is NULL for the
 * usual one, and becomes the name of the one that ran, which the caller frees. */
struct trace *replay_capture(const char *path, const struct trace_summary *summary,
                             const struct storage *storage, uint64_t call, char **driver);
