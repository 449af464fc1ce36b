/* Corrects what the loader has bound a module's imports to, where preloading gets it wrong:
 * - A module opened with RTLD_DEEPBIND prefers its own dependencies to our functions.
 * - A library's pointer variable with a function's name would be our code, which it cannot set.
 * - A weak import would find our function although the program has no library with it.
 * - An OpenCL driver would get our function for one that only it defines, and hand that to its
 * loader. A module is corrected before its constructors run. The functions below are for one that
 * was linked without the usual start-up code, and for a program built with -pg. */
#pragma once

/* For the modules that the program started with. */
void imports_correct_all(void);

/* For the modules that this thread has just opened. Call it before a dlsym on a handle, which is
 * how a program enters a module. */
void imports_correct_opened(void);
