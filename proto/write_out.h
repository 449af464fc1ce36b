/* Has the kernel put a trace on the disk while it is being written, since a GPU hang can take the
 * machine down. A thread of its own does all the waiting. */
#pragma once

#include <stdbool.h>

struct ring;
struct write_out;

struct write_out *write_out_create(struct ring *ring);

/* While it is not wanted, the thread makes one more pass and ends. */
void write_out_want(struct write_out *write_out, bool is_wanted);

/* Before the ring is closed. Does not wait for the disk. Accepts NULL. */
void write_out_destroy(struct write_out *write_out);
