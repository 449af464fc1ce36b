/* One fault, with all its repeats. */
#pragma once

#include "base/array.h"
#include "model/call_mark.h"
#include "model/location/annotations.h"
#include "model/location/location.h"

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR };
enum { SEVERITY_COUNT = SEVERITY_ERROR + 1 };

/* What can be added between two calls to repair a fault. */
enum rule_repair {
    RULE_REPAIR_NONE, /* the fault is not one of order */
    RULE_REPAIR_BARRIER,
    RULE_REPAIR_FINISH,
};

struct rule {
    const char *name; /* stable, such as "gl-missing-barrier"; has a section in the manual */
    enum rule_repair repair;
    bool advice;            /* about speed, not results: reported only on request */
    bool about_layout;      /* the host and the shader disagree on the size or format of the data */
    bool affects_all_calls; /* a finding bears on every call, not only on those that it names */
    bool is_about_failure;  /* of a call */
    bool is_likely_cause;   /* valid, but often a mistake: its notes blame nobody */
    bool excuses_driver;    /* a likely cause under which a driver may give other results */
};

/* Each API's table is indexed by its own enum, and ends with a rule without a name. */
extern const struct rule gl_rules[];
extern const struct rule cl_rules[];
extern const struct rule launch_rules[];

/* Hazards are repeats if they differ only in their call numbers. After the first few objects, a
 * different `object` is a repeat too. */
struct hazard {
    const struct rule *rule;
    enum severity severity;
    struct call_mark call;
    struct call_mark earlier; /* may be zero */
    /* What else tells two faults at these sites apart, such as the missing bit and the shader: a
     * loop makes all its calls from one site. It must not grow with the run. */
    uint64_t variant;
    uint64_t object; /* any number that stands for the object, or 0 */
};

bool hazard_has_two_calls(const struct hazard *hazard);

struct finding_detail {
    const char *heading;
    struct call_mark call;
    char *text;
};

/* The finding owns its strings, which hold no control characters. */
struct finding {
    struct hazard hazard;    /* the first */
    uint64_t count;          /* of the calls that had the fault */
    ARRAY(uint64_t) repeats; /* the first of those calls after the hazard's, on request */
    char *summary;
    char *object;      /* such as: buffer 3 "particles". This and the next three may be NULL */
    char *label;       /* particles */
    char *shader_name; /* Particles */
    char *fix;
    ARRAY(struct finding_detail) details;
    struct annotation annotation, earlier_annotation; /* of the hazard's two calls */
    bool is_in_launch;                                /* only then do the rest count */
    uint32_t shader_line;                             /* or 0 */
    uint64_t invocation[3];
    char *kernel;                   /* such as: kernel blur, or: program 3 "blur" */
    ARRAY(char *) shader_locations; /* each line that it quotes: 14, or common.h:14 */
};

/* A rule describes a new finding through these, which copy what they get. Together they print
 *
 *   blur.c:88: error: SUMMARY [gl-missing-barrier]
 *     written by  call 412 glDispatchCompute (blur.c:81), block Particles, bytes 0-65535
 *     fix         FIX
 */

/* Names the object, for suppressions and JSON, and returns `buffer 3 "particles"` for use in the
 * summary. `label` is the program's own and `shader_name` the block, uniform or kernel argument;
 * either may be NULL. */
const char *finding_object(struct finding *finding, const char *kind, uint64_t number,
                           const char *label, const char *shader_name);

/* Required. One clause that starts with the call's function and has no full stop. */
void finding_summary(struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A line under a literal heading of at most 11 characters: "written by", "barrier at". Unless
 * `call` is zero, "call 412 glDispatchCompute (blur.c:81)" comes first and the text follows it
 * directly, so start the text with ", " or " ". */
void finding_detail(struct finding *finding, const char *heading, struct call_mark call,
                    const char *format, ...) __attribute__((format(printf, 4, 5)));

void finding_fix(struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* "error", "warning" or "note". */
const char *severity_name(enum severity severity);

struct locator {
    struct locations *locations;
};

/* The user's own "blur.c:88" in the site's stack. It lasts as long as the locations. */
static inline const char *locator_locate(struct locator locator, uint32_t site)
{
    return locations_own(locator.locations, site)->text;
}

/* The caller frees each of these texts. */

/* The lines above, without the count. Before the fix come each call's stack, debug groups and
 * frame. */
char *finding_format(const struct finding *finding, struct locator locator);
/* The same without those three, which tell much of the program and are not for a ticket. */
char *finding_format_briefly(const struct finding *finding, struct locator locator);
/* The brief form from SUMMARY on, without the rule, on one line. */
char *finding_message(const struct finding *finding, struct locator locator);
/* The same with the debug groups and frames. */
char *finding_annotated_message(const struct finding *finding, struct locator locator);

/* Frees the strings and details, not the finding itself. */
void finding_release(struct finding *finding);
