/* GPUSYNC_PORTABLE: the program is told of limits that the drivers of all vendors reach. */
#pragma once

#include "proto/call.h"

/* After any call. Changes only the answer of a glGet*v or glGet*i_v. */
void limits_lower(const struct call *call);
