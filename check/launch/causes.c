#include "check/launch/causes.h"

void launch_report_causes(struct checker *checker, const struct traced_launch *launch)
{
    (void)checker;
    (void)launch;
}
