/* A module opened with RTLD_DEEPBIND prefers its own dependencies to a preloaded library. */
#pragma once

/* Before a dlsym on a handle, which is how a program enters a module that it has opened: points
 * the imports of those that this thread has just opened at our functions. */
void deepbind_redirect(void);
