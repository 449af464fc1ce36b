/* Ends a replay with the reason why this driver cannot do what the recorded driver did. */
#pragma once

#include "replay/gl/state.h"

/* After a call that has failed only here. The call is made again, to get the driver's
 * explanation. */
void replay_gl_fail_call(struct context *context, struct invocation *invocation);

/* `what` is such as "the shader does not compile". */
void replay_gl_fail_build(struct context *context, const char *what, const char *log);

void replay_gl_fail_binary(struct invocation *invocation);
