/* Takes user names, host names and absolute paths out of a trace. */
#pragma once

#include "proto/reader.h"
#include "viewer/redact.h"

/* Also knows the users in the trace's paths, and the directories of its included files. */
struct redactor redactor_of_trace(struct trace *trace);

/* Writes a copy that replays like the original. Code, program binaries and the contents of storage
 * stay as they are. Returns 0 or an errno. */
int redact_trace(struct redactor *redactor, struct trace *trace, const char *path);

/* Whether it is the text of a shader or kernel. */
bool payload_is_source(const struct call *call, const struct payload *payload);
