/* EGL, through libepoxy, which loads it at the first use. Only EGL's device platform is used, which
 * needs no display server.
 *
 * A trace's own calls do not go through libepoxy's dispatch, but to what egl_find() gives. The
 * dispatch would substitute an alias for the function that the program called, keep the choice that
 * suited the first context, and need libGL or libGLESv2 besides libEGL. */
#pragma once

#include <stdbool.h>

enum { MAX_EGL_DEVICES = 64 };

/* Must succeed before any other use of EGL, or libepoxy aborts. From then on, an EGL function that
 * the driver lacks returns EGL_FALSE or NULL. */
bool egl_load(void);

/* The EGL or OpenGL function of that name, or NULL. */
void *egl_find(const char *name);

/* Initialises the device at `index` of all that EGL has, and returns its EGLDisplay. Otherwise
 * returns NULL, and `error` gets a line that the caller frees. Loads EGL if need be. */
void *egl_open_display(unsigned index, char **error);
