#include "replay/shared_checker.h"

#include "check/analysis.h"
#include "check/checker.h"

struct checker *shared_checker(void)
{
    static struct checker *checker;
    if (!checker)
        checker = checker_create(&(struct checker_options){.analysis = analysis_create(NULL)});
    return checker;
}
