#include "triage/reduce/validity.h"

static bool is_same_place(struct call_mark a, struct call_mark b)
{
    return a.site == b.site && a.function == b.function;
}

const struct finding *find_like(struct checker *checker, const struct hazard *hazard)
{
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(checker, i)); i++) {
        const struct hazard *other = &finding->hazard;
        if (other->rule == hazard->rule && other->severity >= hazard->severity &&
            other->variant == hazard->variant && is_same_place(other->call, hazard->call) &&
            is_same_place(other->earlier, hazard->earlier))
            break;
    }
    return finding;
}

const struct finding *gravest_finding(struct checker *checker)
{
    const struct finding *gravest = NULL;
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(checker, i)); i++) {
        if (finding->hazard.severity > (gravest ? gravest->hazard.severity : SEVERITY_NOTE))
            gravest = finding;
    }
    return gravest;
}

bool is_as_valid(const struct outline *draft, const struct outline *source, const bool *kept)
{
    size_t next = 0;
    for (size_t i = 0; i < source->nodes.count && next < draft->nodes.count; i++) {
        if (!kept[i])
            continue;
        const struct node *before = &source->nodes.items[i];
        const struct node *after = &draft->nodes.items[next++];
        if (after->reach != before->reach || after->unwritten > before->unwritten)
            return false;
    }
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(draft->checker, i)); i++) {
        if (!find_like(source->checker, &finding->hazard))
            return false;
    }
    return true;
}
