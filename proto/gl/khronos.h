/* Khronos's declarations, for their constants and types. Nothing links against these functions.
 * Use this in place of <GL/glcorearb.h>, which hides the compatibility profile from later files. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
