/* A program may leave its callback by longjmp or by an exception, and so skip the rest of the call
 * that the driver was running. */
#pragma once

/* Runs `body`. If that does not return, `escaped` runs once instead, while the stack is whole. */
void escape_watch(void (*body)(void *), void (*escaped)(void *), void *argument);
