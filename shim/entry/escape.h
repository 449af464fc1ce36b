/* A program may leave a call without its returning: by longjmp from a callback or a signal handler,
 * by an exception, or by cancelling the thread. Such a call is ended in the trace, and the thread's
 * recording goes on. */
#pragma once

#include <stdbool.h>

/* Ends the calls that the thread must have left, to be running where it is. This catches what was
 * not seen as it happened, such as setcontext(). If `forsakes_handler`, so is a call that a signal
 * handler has interrupted. */
void escape_notice(bool forsakes_handler);

/* Ends all of this thread's calls. */
void escape_all(void);
