#include "triage/reduce/validity.h"

#include "check/stored_findings.h"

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

const struct finding *most_severe_finding(struct checker *checker)
{
    const struct finding *most_severe = NULL;
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(checker, i)); i++) {
        if (!finding_is_stored(finding) &&
            finding->hazard.severity > (most_severe ? most_severe->hazard.severity : SEVERITY_NOTE))
            most_severe = finding;
    }
    return most_severe;
}

bool is_as_valid(const struct dependency_graph *candidate, const struct dependency_graph *original,
                 const bool *kept)
{
    size_t next = 0;
    for (size_t i = 0; i < original->nodes.count && next < candidate->nodes.count; i++) {
        if (!kept[i])
            continue;
        const struct node *before = &original->nodes.items[i];
        const struct node *after = &candidate->nodes.items[next++];
        if (after->access_hash != before->access_hash || after->unwritten > before->unwritten)
            return false;
    }
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(candidate->checker, i)); i++) {
        /* Which of many failed calls get a note depends on how many are left. */
        bool is_unused_failure =
            finding->hazard.severity == SEVERITY_NOTE && finding->hazard.rule->is_about_failure;
        if (!is_unused_failure && !find_like(original->checker, &finding->hazard))
            return false;
    }
    return true;
}
