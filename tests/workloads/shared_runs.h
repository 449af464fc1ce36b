/* The workloads that differ between the APIs only in these two loops, which the includer defines.
 */
#pragma once

#include <stdbool.h>

#include "workload.h"

static void stream_block(uint32_t *block, uint32_t scale);
static void read_back(bool changes_all, uint32_t scale);

static void run_upload(uint32_t scale)
{
    stream_block(make_float_block(1), scale);
}

static void run_upload_random(uint32_t scale)
{
    stream_block(make_random_block(1), scale);
}

static void run_readback(uint32_t scale)
{
    read_back(false, scale);
}

static void run_readback_fresh(uint32_t scale)
{
    read_back(true, scale);
}
