#include "shim/memory/descriptor.h"

#include <sys/stat.h>
#include <unistd.h>

#include "proto/file/output.h"

struct descriptor descriptor_adopt(int number)
{
    struct stat status;
    if (number < 0 || fstat(number, &status) != 0)
        return (struct descriptor){0};
    return (struct descriptor){true, descriptor_move_up(number), status.st_dev, status.st_ino};
}

int descriptor_number(const struct descriptor *descriptor)
{
    struct stat status;
    bool is_ours = descriptor->is_open && fstat(descriptor->number, &status) == 0 &&
                   status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
    return is_ours ? descriptor->number : -1;
}

void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_number(descriptor) >= 0)
        close(descriptor->number);
    descriptor->is_open = false;
}
