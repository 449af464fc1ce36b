/* The runs that every triage makes, in an order that keeps a harmful trace away from hardware. */
#pragma once

#include "triage/verdict/inquiry.h"

/* Fills in the sources' runs. Concludes, and stops, if an instrument shows a fault in the program.
 */
void survey(struct inquiry *inquiry);
