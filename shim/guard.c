#include "shim/guard.h"

void guard_add(const struct guard_options *options)
{
    (void)options;
}

void guard_remove(uint64_t origin, uint64_t offset, uint64_t size)
{
    (void)origin, (void)offset, (void)size;
}

bool guard_is_wanted;

void guard_pause(void)
{
}

void guard_resume(void)
{
}
