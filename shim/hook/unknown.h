/* Stands in front of functions that have no wrapper, so that the trace marks their calls. */
#pragma once

/* Code that marks a gap in the trace and goes on to `address`. Thread-safe. */
void *unknown_stub(const char *name, void *address);
