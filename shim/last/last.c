#include "shim/last/last.h"

#include <errno.h>
#include <sys/param.h>

#include "check/checker.h"
#include "proto/gl/roles.h"
#include "proto/message.h"
#include "shim/last/gate.h"
#include "shim/last/snapshot.h"
#include "shim/session/output.h"
#include "shim/session/say.h"
#include "shim/session/session.h"
#include "shim/session/settings.h"

/* The calls from one snapshot to the next are a period. The trace holds between one period and two,
 * and the disk between one and three. A snapshot may come late by these fractions of a period. */
enum {
    FOR_GOOD_MOMENT = 16, /* then it makes do with any moment */
    FOR_DRIVER = 4,       /* then it does without contents */
    BETWEEN_ATTEMPTS = 32,
    BETWEEN_FAILURES = 8,
    SPARE_ROOM = 8,
};

enum { MAX_FAILURES = 3 };

struct part {
    struct writer *writer;
    struct excerpt *excerpt; /* NULL for the start of the run */
    uint64_t start_size;     /* of the file, before the first of the program's calls */
};

static struct {
    struct state_log *log;
    struct part named; /* its writer is the session's */
    struct part next;  /* zero between its renaming and the next snapshot */
    byte_array facts;  /* that hold for the whole run */
    uint64_t period;
    uint64_t due;          /* the size of the trace at which a snapshot is due... */
    uint64_t next_attempt; /* ...and tried again */
    uint64_t first_call;   /* since the last snapshot */
    uint64_t last_swap;
    unsigned failures; /* of the second file, since one last took the name */
    bool writes_out;
} last;

static uint64_t period_for(const struct part *part)
{
    /* With a large snapshot, more of them would take most of the program's time. */
    return MAX(settings.last / 8 * 5, part->start_size / 2);
}

static void prepare_writer(struct writer *writer)
{
    writer_limit_spare_room(writer, settings.last / SPARE_ROOM);
}

void last_start(void)
{
    last.log = state_log_create(&session.model);
    last.named.writer = session.writer;
    last.due = last.next_attempt = last.period = period_for(&last.named);
    prepare_writer(session.writer);
}

void last_add_facts(const Pb__Facts *facts)
{
    if (!facts->n_late_sites)
        message_append(&last.facts, &facts->base);
    if (last.next.writer)
        writer_add_facts(last.next.writer, facts);
}

void last_write_out(bool is_on)
{
    last.writes_out = is_on;
    if (last.next.writer)
        writer_write_out(last.next.writer, is_on);
}

static void drop_next(void)
{
    if (last.next.writer)
        writer_discard(last.next.writer);
    excerpt_destroy(last.next.excerpt);
    last.next = (struct part){0};
}

static void make_snapshot_due(void)
{
    last.due = last.next_attempt = writer_size(session.writer);
}

/* The program may only have closed the file's descriptor, or the disk may be full for a while. If
 * it goes on failing, the trace ends as it would under GPUSYNC_MAX_SIZE. */
static void note_failure(const char *action, int failure)
{
    drop_next();
    make_snapshot_due();
    if (last.failures++)
        last.next_attempt += last.period / BETWEEN_FAILURES;
    if (last.failures != MAX_FAILURES)
        return;
    say("cannot %s %s (%s), so the trace may lack the end of the run", action, output_path(),
        output_explain(failure));
    uint64_t limit = writer_size(session.writer) + last.period;
    writer_limit(session.writer, MIN(limit, settings.max_size ?: limit));
}

static void describe_excerpt(const struct part *part)
{
    struct arena arena = {0};
    Pb__Facts *facts =
        message_unpack(&pb__facts__descriptor, last.facts.items, last.facts.count, &arena);
    if (!facts)
        memory_exhausted();
    struct omissions omissions = checker_omissions(session.checker);
    Pb__Excerpt excerpt = PB__EXCERPT__INIT;
    excerpt.first_call = excerpt_first_call(part->excerpt);
    excerpt.is_checked = !omissions.own_failure;
    excerpt.is_strict = checker_options(session.checker)->strict;
    excerpt.n_omissions = OMISSION_COUNT;
    excerpt.omissions = omissions.counts;
    facts->excerpt = &excerpt;
    writer_add_facts(part->writer, facts);
    arena_clear(&arena);
}

static void begin_next(struct part part, const struct snapshot *snapshot)
{
    uint64_t first_call = excerpt_begin_calls(part.excerpt, &session.model, session.calls);
    if (first_call > session.calls + 1)
        writer_allow_skips(session.writer);
    session.calls = first_call - 1;
    describe_excerpt(&part);
    ARRAY_FOREACH (subject, &snapshot->missing)
        excerpt_gap(part.excerpt, first_call, *subject,
                    "is missing from the snapshot at the start of the trace");
    writer_write_out(part.writer, last.writes_out);
    part.start_size = writer_size(part.writer);
    last.next = part;
    last.period = period_for(&part);
    last.first_call = first_call;
}

static void try_snapshot(struct snapshot *snapshot)
{
    struct part part = {.writer = writer_create_successor(session.writer)};
    if (!part.writer) {
        note_failure("make a file beside", errno);
        return;
    }
    writer_limit(part.writer, settings.max_size);
    prepare_writer(part.writer);
    part.excerpt = snapshot_take(snapshot, part.writer);
    if (part.excerpt && session.writer) {
        begin_next(part, snapshot);
        return;
    }
    excerpt_destroy(part.excerpt);
    int failure = writer_discard(part.writer);
    if (failure && session.writer)
        note_failure("write a snapshot beside", failure);
}

/* The first frame of the trace is then a whole one. */
static bool is_between_frames(void)
{
    return last.last_swap <= last.first_call || last.last_swap == session.calls;
}

static void consider_snapshot(uint64_t size)
{
    struct snapshot snapshot = {last.log,
                                .recent_call = session.calls -
                                               (session.calls - last.first_call) / FOR_GOOD_MOMENT};
    uint64_t delay = size - last.due;
    if (gl_snapshot_must_wait() || (delay < last.period / FOR_GOOD_MOMENT &&
                                    !(is_between_frames() && snapshot_would_be_whole(&snapshot))))
        return;
    last.next_attempt = size + last.period / BETWEEN_ATTEMPTS;
    try_snapshot(&snapshot);
    ARRAY_FREE(&snapshot.missing);
    if (!last.next.writer && session.writer && !last.failures && delay >= last.period / FOR_DRIVER)
        try_snapshot(&(struct snapshot){last.log, .is_blind = true});
}

static bool rename_next(void)
{
    int failure = writer_succeed(last.next.writer, session.writer);
    if (failure) {
        note_failure("replace", failure);
        return false;
    }
    struct part old = last.named;
    last.named = last.next;
    last.next = (struct part){0};
    session.writer = last.named.writer;
    writer_close(old.writer, true);
    prover_set_excerpt(checker_prover(session.checker), last.named.excerpt);
    excerpt_destroy(old.excerpt);
    last.failures = 0;
    make_snapshot_due();
    return true;
}

void last_begin_call(const struct frame *frame)
{
    lock_take();
    if (session.writer && gate_can_shut(frame)) {
        state_log_tidy(last.log);
        if (last.next.writer && writer_size(last.next.writer) >= last.next.start_size + last.period)
            rename_next();
        if (!last.next.writer && writer_size(session.writer) >= last.next_attempt)
            consider_snapshot(writer_size(session.writer));
    }
    gate_enter(frame);
    lock_release();
}

static void enter(const struct part *part, const struct call *call)
{
    if (part->excerpt)
        excerpt_enter(part->excerpt, &session.model, last.log, call);
    else if (part->writer)
        writer_enter(part->writer, call);
}

void last_enter(const struct call *call)
{
    enter(&last.named, call);
    enter(&last.next, call);
    state_log_enter(last.log, call);
}

/* False if the part's writer has failed. */
static bool leave(const struct part *part, const struct call *call, bool is_logged)
{
    if (!part->excerpt)
        return !part->writer || writer_return(part->writer, call);
    if (is_logged && call_is_numbered(call) && call->number < excerpt_first_call(part->excerpt))
        excerpt_gap(part->excerpt, excerpt_first_call(part->excerpt), call->function->name,
                    "was under way at the start of the trace, which lacks its effect");
    return excerpt_return(part->excerpt, last.log, call);
}

bool last_return(const struct call *call)
{
    bool is_logged = state_log_return(last.log, call);
    if (gl_call_role(call) == GL_ROLE_SWAP)
        last.last_swap = session.calls;
    bool has_named = leave(&last.named, call, is_logged);
    if (!leave(&last.next, call, is_logged)) {
        int failure = writer_discard(last.next.writer);
        last.next.writer = NULL;
        note_failure("write the file beside", failure);
    }
    /* Where the disk is too small for both, the later file is worth more. */
    return has_named || (last.next.writer && rename_next());
}

void last_stop(void)
{
    drop_next();
}

void last_forget(void)
{
    if (last.next.writer)
        writer_disown(last.next.writer);
    memset(&last, 0, sizeof last);
    gate_forget();
}
