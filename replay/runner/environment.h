/* The variables of the processes that gpusync starts for itself, which the recorder is kept out of.
 */
#pragma once

#include "base/text.h"

#define SHIM_NAME "libgpusync.so"

/* The libraries of LD_PRELOAD other than the shim, each after a space. The caller frees it. */
char *preload_without_shim(void);

/* The changes, as struct process_options takes them, that remove the settings that were meant for a
 * recorded program. The caller may add more, and must add the closing NULL. */
string_list variables_without_recorder(void);

/* Whether `change` sets or removes the variable. */
bool variable_is_changed_by(const char *name, const char *change);

/* The variable's value once the changes, which may be NULL, are made. NULL if it is empty. */
const char *variable_after(const string_list *changes, const char *name);

/* The entries of a list with colons, which may be NULL. */
string_list path_list_split(const char *list);
