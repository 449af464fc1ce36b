/* Khronos's declarations, for their constants and types. Nothing links against these functions.
 * Use this in place of <GL/glcorearb.h>, which hides the compatibility profile from later files. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

#define EGL_EGLEXT_PROTOTYPES
#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
