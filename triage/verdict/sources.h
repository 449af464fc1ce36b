/* Who has a say about a trace: devices, results from elsewhere, and the recording. */
#pragma once

#include "triage/verdict/inquiry.h"

/* Fills in inquiry->sources, with the recorded driver first and the recording last. On bad input
 * it sets the result's error. */
void sources_find(struct inquiry *inquiry);
