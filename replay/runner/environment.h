/* Keeps the recorder out of the processes that gpusync starts for itself. */
#pragma once

#include "base/text.h"

#define SHIM_NAME "libgpusync.so"

/* The libraries of LD_PRELOAD other than the shim, each after a space. The caller frees it. */
char *preload_without_shim(void);

/* The changes, as struct process_options takes them, that remove the settings that were meant for a
 * recorded program. The caller may add more, and must add the closing NULL. */
string_list variables_without_recorder(void);
