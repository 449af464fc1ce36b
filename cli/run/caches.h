/* A warm cache of program binaries would leave a trace without source. */
#pragma once

/* Changes this process's environment so that well-known libraries in `command` compile from source.
 * Returns NULL, or a temporary directory for temporary_directory_remove() once the program has
 * ended.  */
char *caches_turn_off(char *const *command);
