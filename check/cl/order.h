/* Happens-before between commands, user events and the host. */
#pragma once

#include "check/finding.h"
#include "proto/array.h"

struct cl_stamp {
    struct cl_lane *lane;
    struct cl_lane *queue;
    uint64_t position;
};

struct cl_timeline {
    bool out_of_order;
};
