/* A descriptor of ours inside the program, which may close it and give its number to a file of its
 * own. Zero is closed. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct descriptor {
    bool is_open;
    int number;
    dev_t device;
    ino_t inode;
};

/* `number` may be -1, for a failure to open. */
struct descriptor descriptor_adopt(int number);

/* The number, or -1 unless it is still ours. */
int descriptor_number(const struct descriptor *descriptor);

void descriptor_close(struct descriptor *descriptor);
