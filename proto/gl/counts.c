/* Element counts that depend on the value of another argument. */
#include "proto/call.h"

uint64_t call_count_by_rule(const struct call *call, enum count_rule rule)
{
    (void)call;
    (void)rule;
    return 0;
}
