/* Tells the user, once, when looking for the host's writes takes most of the run's time. Protected
 * by the recorder's lock. */
#pragma once

#include <stdint.h>

/* Nanoseconds since the program started. */
uint64_t cost_clock(void);

/* Memory was being copied or compared between these two times. */
void cost_add(uint64_t start, uint64_t end);
