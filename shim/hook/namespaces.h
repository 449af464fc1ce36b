/* dlmopen() gives a module its own copies of the API's libraries, with a state of their own. A
 * wrapper stands for one copy, so calls to the others can only be marked as missing. */
#pragma once

#include <stdbool.h>

/* Whether a handle from dlopen() or dlmopen() is of another namespace than the program's. */
bool namespace_is_foreign(void *handle);

/* Marks a gap in the trace if another namespace has such a copy. Not under the recorder's lock. */
void namespaces_report(void);
