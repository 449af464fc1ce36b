#pragma once

#include "replay/backend.h"

/* To end the message of a replay that stops at one of the device's limits. Empty if the program was
 * told of modest limits and went beyond them. */
const char *replay_limit_advice(const struct replay *replay);
