#include "replay/compare/shared_checker.h"

#include "check/checker.h"
#include "model/analysis/analysis.h"

struct checker *shared_checker(void)
{
    static struct checker *checker;
    if (!checker)
        checker = checker_create(&(struct checker_options){.analysis = analysis_create(NULL)});
    return checker;
}
