/* Collects the findings of the rules in check/gl and check/cl.
 * One thread at a time may use a checker. A rule reads:
 *
 *     struct finding *finding = checker_report(checker, &(struct hazard){
 *         &gl_rules[GL_RULE_MISSING_BARRIER], SEVERITY_ERROR, call_mark(call), write->call, bit});
 *     if (!finding)
 *         return;
 *     const char *object = finding_object(finding, "buffer", name, label, block);
 *     finding_summary(finding, "%s reads %s before ...", call->function->name, object);
 *     finding_detail(finding, "written by", write->call, ", block %s", block);
 *     finding_fix(finding, "glMemoryBarrier(%s) before call %" PRIu64, bit_name, call->number);
 */
#pragma once

#include "check/finding.h"
#include "check/omissions.h"
#include "check/proof.h"
#include "model/analysis/facts_cache.h"

struct checker;
struct suppressions;

struct checker_options {
    bool advice; /* report the rules that are on request */
    bool strict; /* report what the references leave to a strict mode */
    bool lists_repeats;
    /* Both may be NULL, and must outlive the checker. */
    struct suppressions *suppressions;
    struct facts_cache *facts; /* without one, only the declarations of shaders are known */
    struct locator locator;    /* needed with suppressions */
    /* Live only: asks for cl_check_stalls() every few seconds from now on. */
    void (*start_ticks)(void);
};

struct checker *checker_create(const struct checker_options *options);
void checker_destroy(struct checker *checker); /* accepts NULL */

const struct checker_options *checker_options(const struct checker *checker);

/* For the model of a new pass over the calls, so that findings get their frames and debug groups.
 */
struct annotations *checker_start_annotations(struct checker *checker);

/* Lasts as long as the checker. */
struct prover *checker_prover(const struct checker *checker);

static inline enum severity severity_if(enum likelihood fault)
{
    return fault == SURELY_HAPPENS ? SEVERITY_ERROR : SEVERITY_WARNING;
}

/* Returns a new finding, which the rule must describe before it reports another, or NULL for a
 * repeat or for a finding that is suppressed or not asked for. A repeat costs one lookup, and no
 * allocation unless repeats are listed. */
struct finding *checker_report(struct checker *checker, const struct hazard *hazard);

/* The findings so far, in order of discovery, and NULL past the last. They last as long as the
 * checker, and their counts go on rising. */
const struct finding *checker_finding(struct checker *checker, size_t index);

struct checker_totals {
    size_t findings[SEVERITY_COUNT];
    size_t suppressed;
};

struct checker_totals checker_totals(struct checker *checker);

/* "2 errors, 1 warning, 3 suppressed", which the caller frees. */
char *checker_totals_format(const struct checker_totals *totals);

void checker_omit(struct checker *checker, enum omission kind, uint64_t count);
/* Its texts last as long as the options' facts. */
struct omissions checker_omissions(const struct checker *checker);
