/* Starts a process that the calling program cannot notice: it is no child for wait(), sends no
 * SIGCHLD, runs no fork handlers, is in no process group or debugger of the program's, and holds
 * none of its descriptors. */
#pragma once

struct detached;

/* `socket` becomes its standard input, and its output goes nowhere. It starts with every signal
 * blocked. If it cannot be run, the socket's peer just sees the end. The two lists must last until
 * detached_release(). NULL if no process can be made. */
struct detached *detach(char *const *argv, char *const *environment, int socket);

/* May wait for the process, so first give it reason to end. Accepts NULL. */
void detached_release(struct detached *detached);
