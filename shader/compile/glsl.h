#pragma once

/* glslang lacks GL_ARB_compute_variable_group_size, so gl_LocalGroupSizeARB becomes this uniform.
 */
#define GROUP_SIZE_UNIFORM "gpusync_LocalGroupSize"
