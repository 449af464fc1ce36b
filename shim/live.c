#include "shim/live.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/thread.h"
#include "check/observe.h"
#include "check/options.h"
#include "check/stored_findings.h"
#include "model/analysis/analysis.h"
#include "shim/additions.h"
#include "shim/session/output.h"
#include "shim/session/say.h"
#include "shim/session/session.h"
#include "shim/session/settings.h"
#include "shim/stack/places.h"

enum { TICK_SECONDS = 2 };

/* Protected by the recorder's lock. */
static struct {
    struct checker *checker;
    struct analysis *analysis;
    struct locations locations;
    struct additions additions;
    size_t printed;
    size_t stored;
    bool can_prove;
    bool ticking;
    bool found_stall;
    bool found_fatal;
    bool analysis_missed; /* and the user has been told, as for the next */
    bool trace_missed;
} live;

static char command_path[PATH_MAX]; /* empty if the analyser is in none of its places */

/* Early, since a relative LD_PRELOAD means nothing after a chdir and dladdr() takes the loader's
 * lock. Another library's constructor may still come first. */
__attribute__((constructor)) static void find_command(void)
{
    static const char *const places[] = {ANALYSIS_PROGRAM, "../bin/" ANALYSIS_PROGRAM};
    static bool searched;
    if (searched)
        return;
    searched = true;
    int program_errno = errno;
    Dl_info self;
    char shim[PATH_MAX];
    bool located = dladdr(&live, &self) && realpath(self.dli_fname, shim);
    for (size_t i = 0; i < LENGTH_OF(places) && located && !*command_path; i++) {
        snprintf(command_path, sizeof command_path, "%.*s%s", (int)(basename(shim) - shim), shim,
                 places[i]);
        if (access(command_path, X_OK) != 0)
            *command_path = '\0';
    }
    errno = program_errno;
}

static Pb__Facts *find_lines(void *unused, const Pb__Module *module, uint64_t address)
{
    (void)unused;
    return live.analysis ? analysis_lines(live.analysis, module, address) : NULL;
}

static const struct locator locator = {&live.locations};

static void tick(void *unused)
{
    (void)unused;
    cl_check_stalls(session.model.cl);
    live.found_stall |= checker_finding(live.checker, live.printed) != NULL;
    live_report();
}

static void *keep_ticking(void *unused)
{
    for (sleep(TICK_SECONDS); session.state == SESSION_ACTIVE; sleep(TICK_SECONDS)) {
        lock_take();
        if (session.state == SESSION_ACTIVE && !memory_recovery_call(tick, NULL))
            session_abandon();
        else
            lock_release();
    }
    return unused;
}

static void start_ticks(void)
{
    if (live.ticking || settings.check == CHECK_OFF)
        return;
    live.ticking = true;
    thread_start(keep_ticking, NULL, "gpusync-stalls");
}

/* The child of a fork keeps its parent's options. */
static struct checker_options load_options(void)
{
    static struct checker_options options = {.start_ticks = start_ticks};
    static bool loaded;
    char *error = loaded ? NULL : checker_options_load(&options, NULL);
    loaded = true;
    if (error)
        say("%s (going on without it)", error);
    free(error);
    return options;
}

struct checker *live_start(void)
{
    /* After a fork, the parent may have been in the middle of changing the rest. */
    analysis_destroy(live.analysis);
    memset(&live, 0, sizeof live);
    if (settings.check == CHECK_OFF && settings.sync.mode != SYNC_FIX && !settings.last)
        return NULL;
    find_command();
    live.analysis = *command_path ? analysis_create(command_path) : NULL;
    live.locations = (struct locations){places_facts(), .find_lines = find_lines};
    struct checker_options options = load_options();
    options.facts = facts_cache_create(live.analysis);
    options.locator = locator;
    live.checker = checker_create(&options);
    char *trace = session.writer && (settings.check != CHECK_OFF || settings.last)
                      ? output_path_for_reading(session.writer)
                      : NULL;
    prover_set_trace(checker_prover(live.checker), trace);
    live.can_prove = trace;
    free(trace);
    return live.checker;
}

void live_lose_trace(void)
{
    prover_set_trace(checker_prover(live.checker), NULL);
}

static void say_if_analysis_is_missing(void)
{
    if (live.analysis_missed || (live.analysis && !analysis_failed(live.analysis)))
        return;
    live.analysis_missed = true;
    say("cannot run " ANALYSIS_PROGRAM " for source lines and shader analysis; keep it beside "
        "libgpusync.so or in ../bin");
}

static void say_if_trace_is_missing(const struct finding *finding)
{
    if (live.trace_missed || (live.can_prove && session.writer) ||
        finding->hazard.severity != SEVERITY_WARNING)
        return;
    live.trace_missed = true;
    say("no trace holds these calls, so the bytes that a shader or kernel accesses are not known, "
        "and what would be an error may be only a warning");
}

static void print_new_findings(void)
{
    enum severity fatal = checker_options(live.checker)->strict ? SEVERITY_WARNING : SEVERITY_ERROR;
    for (const struct finding *finding; (finding = checker_finding(live.checker, live.printed));
         live.printed++) {
        char *text = finding_format(finding, locator);
        say_verbatim(text, strlen(text));
        free(text);
        say_if_analysis_is_missing();
        say_if_trace_is_missing(finding);
        live.found_fatal |= finding->hazard.severity >= fatal;
    }
}

void live_stop_if_asked(void)
{
    if (live.found_fatal && settings.check == CHECK_ABORT) {
        live.found_fatal = false;
        say("stopping here, as GPUSYNC_CHECK=abort asks");
        abort();
    }
}

/* A trace that keeps only the end of the run may come to lack their calls. */
static void store_new_findings(void)
{
    for (const struct finding *finding;
         settings.last && (finding = checker_finding(live.checker, live.stored)); live.stored++) {
        struct arena arena = {0};
        Pb__Facts facts = PB__FACTS__INIT;
        facts.n_findings = 1;
        facts.findings = (Pb__Finding *[]){stored_finding_make(finding, &arena)};
        session_add_facts(&facts);
        arena_clear(&arena);
    }
}

void live_report(void)
{
    store_new_findings();
    if (settings.check == CHECK_OFF)
        return;
    print_new_findings();
    live_stop_if_asked();
}

void live_note_driver(const Pb__Driver *driver)
{
    if (live.checker)
        facts_cache_add_driver(checker_options(live.checker)->facts, driver);
}

void live_added(const struct call *before, enum function_id inserted, uint64_t mask)
{
    additions_add(&live.additions, call_mark(before), inserted, mask, locator);
}

static void print_counts(void)
{
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(live.checker, i)); i++) {
        const struct hazard *hazard = &finding->hazard;
        if (finding->count > 1)
            say("%s [%s] at call %" PRIu64 " was seen %" PRIu64 " times",
                locator_locate(locator, hazard->call.site), hazard->rule->name, hazard->call.number,
                finding->count);
    }
    struct checker_totals totals = checker_totals(live.checker);
    if (!live.printed && !totals.suppressed)
        return;
    char *counts = checker_totals_format(&totals);
    say("%s", counts);
    free(counts);
}

static void print_omissions(void)
{
    struct omissions omissions = checker_omissions(live.checker);
    for (enum omission kind = 0; kind < OMISSION_COUNT; kind++) {
        char *text = omission_format(&omissions, kind);
        if (text)
            say("%s", text);
        free(text);
    }
}

static bool has_faults(void)
{
    struct checker_totals totals = checker_totals(live.checker);
    return totals.findings[SEVERITY_ERROR] || totals.findings[SEVERITY_WARNING];
}

/* Spares `gpusync run` a check of its own, which would also miss what follows a full disk. */
static void record_tally(void)
{
    struct checker_totals totals = checker_totals(live.checker);
    if (!session.writer && has_faults())
        output_note_late_totals((struct late_totals){totals.findings[SEVERITY_ERROR],
                                                     totals.findings[SEVERITY_WARNING]});
    struct omissions omissions = checker_omissions(live.checker);
    if (!session.writer || live.found_stall || !live.analysis || !live.can_prove ||
        omissions.own_failure)
        return;
    Pb__Tally tally = PB__TALLY__INIT;
    tally.errors = totals.findings[SEVERITY_ERROR];
    tally.warnings = totals.findings[SEVERITY_WARNING];
    tally.n_omissions = omissions_exist(&omissions) ? OMISSION_COUNT : 0;
    tally.omissions = omissions.counts;
    Pb__Facts facts = PB__FACTS__INIT;
    facts.tally = &tally;
    writer_add_facts(session.writer, &facts);
}

void live_finish(void)
{
    store_new_findings();
    record_tally();
    if (settings.check != CHECK_OFF) {
        print_new_findings();
        print_omissions();
        print_counts();
    }
    if (settings.sync.mode != SYNC_FIX)
        return;
    additions_summarise(&live.additions, locator);
    if (!live.additions.in_order.count && settings.check == CHECK_OFF && has_faults())
        say("the program has faults that no added call can fix; GPUSYNC_CHECK=1 shows them");
}
