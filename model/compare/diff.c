#include "model/compare/diff.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "model/compare/elements.h"
#include "model/payload_index.h"

/* More than this many marks would swell a trace's index; the rest count as written. */
enum { MAX_MARKS = 1 << 18 };
enum { INTERPRETER_SECONDS = 5, MAX_MAP_BYTES = 64 << 20 };

struct run {
    const char *path;
    struct trace *trace;
    struct call *call; /* the latest return; NULL after the last */
    uint64_t steps;
    uint64_t highest_call;  /* since the last seek */
    uint64_t origin;        /* of the result that is being compared */
    payload_index payloads; /* of that call; empty until it is needed */
};

struct differ {
    const struct diff_options *options;
    struct diff diff;
    struct run expected, actual, refilled;
    struct result_lookup lookup;
    const struct run *zeroed; /* see struct piece */
    struct map marks;         /* those of `zeroed`: struct range_set, by result_key() */
    ARRAY(Pb__Unwritten *) new_marks;
    struct arena arena;
    const struct run *recording; /* NULL unless the other run is `zeroed` */
    bool has_new_question;       /* for the interpreter */
    bool needs_pairing;
    uint64_t map_bytes;
};

/* What the interpreter has told of the last recording. Triage compares many runs with one, and
 * should neither wait again nor get other answers when time runs out elsewhere. */
static struct {
    struct stat file;
    struct map results; /* struct result_writes */
} examined;

__attribute__((format(printf, 2, 3))) static void give_up(struct differ *self, const char *format,
                                                          ...)
{
    va_list args;
    va_start(args, format);
    char *line = memory_vprintf(format, args);
    va_end(args);
    if (!self->diff.obstacle)
        self->diff.obstacle = arena_copy(&self->diff.results.arena, line, strlen(line));
    free(line);
}

static bool is_replayed(const struct run *run)
{
    return trace_summary(run->trace)->facts->replayed;
}

static bool are_recordings(const struct differ *self)
{
    return !is_replayed(&self->expected) && !is_replayed(&self->actual);
}

static void advance(struct run *run)
{
    run->payloads.count = 0;
    do {
        run->call = trace_next(run->trace);
        run->steps++;
    } while (run->call && (run->call->inserted || !(run->call->phase & CALL_RETURNS)));
    if (run->call && run->call->number > run->highest_call)
        run->highest_call = run->call->number;
}

static bool open_run(struct differ *self, struct run *run, const char *path)
{
    char *error = NULL;
    run->path = path;
    run->trace = trace_open(path, &error);
    if (run->trace)
        advance(run);
    else
        give_up(self, "%s: %s", path, error);
    free(error);
    return run->trace != NULL;
}

static void close_run(struct differ *self, struct run *run)
{
    ARRAY_FREE(&run->payloads);
    if (!run->trace)
        return;
    if (trace_damage(run->trace))
        give_up(self, "%s: %s", run->path, trace_damage(run->trace));
    trace_close(run->trace);
}

static bool is_same_call(const struct call *a, const struct call *b)
{
    const struct function *function = a->function;
    if (a->number != b->number ||
        (function != b->function && strcmp(function->name, b->function->name) != 0))
        return false;
    if (!call_is_numbered(a))
        return a->args[0] == b->args[0];
    for (size_t i = 0; function->flags & FUNCTION_WORK && i < function->param_count; i++) {
        if (is_plain_argument(function, i) && a->args[i] != b->args[i])
            return false;
    }
    return true;
}

static void read_marks(struct differ *self, const Pb__Facts *facts)
{
    for (size_t i = 0; i < facts->n_unwritten; i++) {
        const Pb__Unwritten *mark = facts->unwritten[i];
        uint64_t key = result_key(mark->call, mark->origin);
        if (!map_get(&self->marks, key))
            map_put(&self->marks, key, memory_zeroed(sizeof(struct range_set)));
        range_set_add(map_get(&self->marks, key), (struct range){mark->start, mark->end});
    }
}

static void keep_marks(struct differ *self, uint64_t origin, const struct range_set *ranges)
{
    RANGE_SET_FOREACH (range, ranges) {
        if (self->new_marks.count >= MAX_MARKS)
            return;
        Pb__Unwritten mark = PB__UNWRITTEN__INIT;
        mark.call = self->expected.call->number;
        mark.origin = origin;
        mark.start = range->start;
        mark.end = range->end;
        ARRAY_PUSH(&self->new_marks, arena_copy(&self->arena, &mark, sizeof mark));
    }
}

static void write_marks(struct differ *self)
{
    Pb__Facts facts = PB__FACTS__INIT;
    facts.n_unwritten = self->new_marks.count;
    facts.unwritten = self->new_marks.items;
    int error = trace_seal(self->actual.trace, self->actual.path, &facts);
    if (error)
        give_up(self, "cannot write %s: %s", self->actual.path, strerror(error));
}

/* NULL at damage. */
static const unsigned char *bytes_from(const struct run *run, struct payload *payload,
                                       uint64_t offset)
{
    const unsigned char *data = trace_load(run->trace, run->call, payload);
    return data ? data + (offset - payload->offset) : NULL;
}

static struct payload_search search_run(struct run *run, uint64_t origin, struct range range)
{
    if (!run->payloads.count)
        payload_index_fill(&run->payloads, run->call);
    return payload_search_begin(&run->payloads, origin, range);
}

static uint64_t present_result(const struct run *run)
{
    return result_key(run->call->number, run->origin);
}

static void explain_fill(struct differ *self, const struct payload *result, struct piece *piece)
{
    piece->are_recorded = are_recordings(self);
    if (!self->zeroed)
        return;
    piece->zeroed = self->zeroed == &self->actual ? piece->actual : piece->expected;
    piece->marks = map_get(&self->marks, present_result(self->zeroed));
    if (self->recording && result->role == PAYLOAD_READBACK) {
        static const struct result_writes unexamined;
        piece->writes = map_get(&examined.results, present_result(self->recording));
        piece->writes = piece->writes ? piece->writes : &unexamined;
    }
    piece->fill = self->options->fill ? self->options->fill : SECOND_FILL;
    if (self->options->fill)
        piece->filled = piece->actual;
    if (!self->refilled.call || !is_same_call(self->expected.call, self->refilled.call))
        return;
    struct payload_search search = search_run(&self->refilled, result->origin, piece->range);
    for (struct payload *payload; (payload = payload_search_next(&search));) {
        if (payloads_share_subject(payload, result) &&
            range_covers(payload_range(payload), piece->range))
            piece->filled = bytes_from(&self->refilled, payload, piece->range.start);
    }
}

static struct element_comparer start_comparer(struct differ *self, const struct payload *result)
{
    const struct call *call = self->expected.call;
    bool captured = result->role == PAYLOAD_CAPTURE;
    bool maps = self->options->maps_differences && self->map_bytes < MAX_MAP_BYTES;
    return (struct element_comparer){
        .tolerance = &self->options->tolerance,
        .lookup = &self->lookup,
        .lists_all = self->options->lists_all,
        .transfer = result_lookup_transfer(&self->lookup, self->expected.steps, result),
        .difference = {call->number, call->function->name, call->site,
                       captured ? call->number : result->origin, captured, .size = result->size,
                       .payload = (size_t)(result - call->payloads)},
        .map = maps ? memory_zeroed(difference_map_size(payload_range(result))) : NULL,
        .mapped = payload_range(result),
    };
}

static const char *name_outside_storage(const struct call *call)
{
    if (call->function->api == API_CL)
        return "host memory";
    return call_has(call, ARG_pname) ? "a query" : "the framebuffer";
}

static void ask_interpreter(struct differ *self)
{
    const struct run *run = self->recording;
    struct result_writes question = {run->call->number, .origin = run->origin};
    uint64_t key = present_result(run);
    if (map_get(&examined.results, key))
        return;
    map_put(&examined.results, key, memory_copy(&question, sizeof question));
    self->has_new_question = true;
}

static bool have_same_drivers(const struct differ *self)
{
    const Pb__Facts *one = trace_summary(self->expected.trace)->facts;
    const Pb__Facts *other = trace_summary(self->actual.trace)->facts;
    bool are_same = one->n_drivers == other->n_drivers;
    for (size_t i = 0; are_same && i < one->n_drivers; i++)
        are_same = strcmp(one->drivers[i]->device, other->drivers[i]->device) == 0 &&
                   strcmp(one->drivers[i]->version, other->drivers[i]->version) == 0;
    return are_same;
}

static void note_doubtful_result(struct differ *self)
{
    const struct result_writes *writes =
        map_get(&examined.results, present_result(self->recording));
    self->diff.results.may_lack_launch_writes |=
        writes && writes->follows_launch && !have_same_drivers(self);
}

/* A replay leaves undefined bytes out of its output, so one result may meet several pieces. */
static void compare_result(struct differ *self, struct payload *result, uint64_t actual_origin)
{
    self->expected.origin = result->origin;
    self->actual.origin = actual_origin;
    struct payload subject = {result->role, result->arg, .origin = actual_origin};
    struct results *results = &self->diff.results;
    struct element_comparer comparer = {0};
    uint64_t shared = 0;
    struct payload_search search = search_run(&self->actual, actual_origin, payload_range(result));
    for (struct payload *payload; (payload = payload_search_next(&search));) {
        struct piece piece = {.range = range_common(payload_range(result), payload_range(payload))};
        if (!payloads_share_subject(&subject, payload) ||
            is_input_capture(self->expected.call, result) !=
                is_input_capture(self->actual.call, payload))
            continue;
        piece.expected = bytes_from(&self->expected, result, piece.range.start);
        piece.actual = bytes_from(&self->actual, payload, piece.range.start);
        if (!piece.expected || !piece.actual)
            break;
        uint64_t size = piece.range.end - piece.range.start;
        shared += size;
        if (memcmp(piece.expected, piece.actual, size) == 0)
            continue;
        if (!comparer.lookup)
            comparer = start_comparer(self, result);
        explain_fill(self, result, &piece);
        element_comparer_add(&comparer, &piece);
    }
    if (!shared && result->role == PAYLOAD_READBACK && self->options->aligns &&
        are_recordings(self)) {
        if (self->diff.pairing)
            unpaired_add(&self->diff.unpaired[0], self->expected.call->number);
        self->needs_pairing |= !self->diff.pairing;
        return;
    }
    if (comparer.map && comparer.beyond.differing)
        self->map_bytes += difference_map_size(comparer.mapped);
    results->compared += shared || result->role == PAYLOAD_READBACK;
    results->compared_bytes += shared - comparer.undefined_bytes;
    if (result->role == PAYLOAD_READBACK && !self->options->sparse && shared < result->size)
        results->undefined_bytes += result->size - shared;
    self->diff.needs_refilled_run |= comparer.has_suspect_zero;
    bool saves_replay = comparer.has_suspect_zero && self->options->is_slow_to_replay &&
                        self->recording && result->role == PAYLOAD_READBACK;
    if (comparer.doubtful_bytes || saves_replay)
        ask_interpreter(self);
    if (comparer.doubtful_bytes)
        note_doubtful_result(self);
    if (self->options->marks_actual)
        keep_marks(self, result->origin, &comparer.unwritten);
    element_comparer_finish(&comparer, shared, name_outside_storage(self->expected.call), results);
}

static void compare_inputs(struct differ *self)
{
    const struct call *a = self->expected.call;
    const struct call *b = self->actual.call;
    for (size_t i = 0; i < a->payload_count && i < b->payload_count; i++) {
        struct payload *first = &a->payloads[i];
        struct payload *second = &b->payloads[i];
        if (is_plain_input(a, first) && is_plain_input(b, second) &&
            trace_load(self->expected.trace, a, first) &&
            trace_load(self->actual.trace, b, second) &&
            (first->size != second->size || memcmp(first->data, second->data, first->size) != 0))
            self->diff.other_input = a->number;
    }
}

static bool are_one_run(const struct differ *self)
{
    return trace_summary(self->expected.trace)->run == trace_summary(self->actual.trace)->run;
}

static bool is_result(const struct payload *payload)
{
    return payload->role == PAYLOAD_READBACK || payload->role == PAYLOAD_CAPTURE;
}

static uint64_t readback_size(const struct call *call)
{
    uint64_t size = 0;
    PAYLOAD_FOREACH (payload, call)
        size += payload->role == PAYLOAD_READBACK ? payload->size : 0;
    return size;
}

static void compare_call(struct differ *self)
{
    if (are_recordings(self))
        self->needs_pairing |=
            readback_size(self->expected.call) != readback_size(self->actual.call);
    if (!self->diff.other_input && !are_one_run(self))
        compare_inputs(self);
    PAYLOAD_FOREACH (payload, self->expected.call) {
        if (is_result(payload))
            compare_result(self, payload, payload->origin);
    }
}

static bool is_at(struct run *run, struct payload_place place, enum payload_role role)
{
    if (!run->call || run->call->number != place.call)
        return false;
    if (role < PAYLOAD_READBACK)
        return call_is_numbered(run->call);
    struct payload_search search = search_run(run, place.origin, range_at(0, UINT64_MAX));
    for (const struct payload *payload; (payload = payload_search_next(&search));) {
        if (payload->role == role)
            return true;
    }
    return false;
}

/* Returns false at damage. */
static bool go_to(struct run *run, struct payload_place place, enum payload_role role)
{
    if (!is_at(run, place, role) && run->highest_call >= place.call) {
        trace_seek(run->trace, place.call);
        run->highest_call = 0;
        advance(run);
    }
    while (run->call && !is_at(run, place, role))
        advance(run);
    return run->call != NULL;
}

static void compare_partners(struct differ *self)
{
    const struct call *call = self->expected.call;
    bool wants_inputs = !self->diff.other_input;
    PAYLOAD_FOREACH (payload, call) {
        if (!is_result(payload) && !(wants_inputs && is_plain_input(call, payload)))
            continue;
        struct payload_place partner = pairing_find(self->diff.pairing, call->number, payload);
        if (!partner.call || !go_to(&self->actual, partner, payload->role))
            continue;
        if (is_result(payload)) {
            compare_result(self, payload, partner.origin);
        } else {
            compare_inputs(self);
            wants_inputs = false;
        }
    }
}

static void rewind_run(struct run *run)
{
    trace_seek(run->trace, 0);
    run->steps = run->highest_call = 0;
    advance(run);
}

static void compare_aligned_runs(struct differ *self)
{
    struct diff *diff = &self->diff;
    diff->pairing = pairing_create(self->expected.trace, self->actual.trace, diff->unpaired);
    rewind_run(&self->actual);
    for (rewind_run(&self->expected); self->expected.call; advance(&self->expected))
        compare_partners(self);
    if (!diff->results.compared)
        give_up(self, "these are not runs of the same calls, and no result of one has a partner in "
                      "the other; compare a trace with an output of `gpusync replay -o`");
}

static void refuse_calls(struct differ *self)
{
    const struct call *a = self->expected.call;
    const struct call *b = self->actual.call;
    self->needs_pairing = true;
    bool is_alike = a->number == b->number && a->function == b->function;
    give_up(self,
            "these are not runs of the same calls: where one has call %" PRIu64 " %s, the other "
            "has call %" PRIu64 " %s%s; compare a trace with an output of `gpusync replay -o`",
            a->number, a->function->name, b->number, b->function->name,
            is_alike ? " with other arguments" : "");
}

static void count_as_unpaired(struct differ *self, const struct run *run)
{
    PAYLOAD_FOREACH (payload, run->call) {
        if (payload->role == PAYLOAD_READBACK && self->options->aligns)
            unpaired_add(&self->diff.unpaired[run == &self->actual], run->call->number);
    }
}

static void check_end(struct differ *self, const struct run *ended, struct run *other)
{
    for (; other->call && !call_is_numbered(other->call); advance(other))
        count_as_unpaired(self, other);
    if (other->call && trace_summary(ended->trace)->ending == TRACE_COMPLETE &&
        other->call->number > trace_summary(ended->trace)->last_call &&
        !trace_damage(ended->trace)) {
        self->needs_pairing = true;
        give_up(self,
                "these are not runs of the same calls: %s ends before call %" PRIu64 "; compare a "
                "trace with an output of `gpusync replay -o`",
                ended->path, other->call->number);
    }
    for (; self->options->aligns && other->call; advance(other))
        count_as_unpaired(self, other);
}

/* Observations need not come at the same moment in two recordings, and may bring results. */
static void compare_runs(struct differ *self)
{
    struct run *expected = &self->expected;
    struct run *actual = &self->actual;
    while (expected->call && actual->call) {
        if (is_same_call(expected->call, actual->call)) {
            compare_call(self);
            advance(actual);
        } else if (!self->options->sparse && call_is_numbered(expected->call)) {
            if (call_is_numbered(actual->call)) {
                refuse_calls(self);
                return;
            }
            self->needs_pairing |= readback_size(actual->call) != 0;
            advance(actual);
            continue;
        } else {
            self->needs_pairing |= readback_size(expected->call) != 0;
        }
        if (self->refilled.call && is_same_call(expected->call, self->refilled.call))
            advance(&self->refilled);
        advance(expected);
    }
    if (!self->options->sparse)
        check_end(self, expected->call ? actual : expected, expected->call ? expected : actual);
}

static void find_zeroed_run(struct differ *self)
{
    bool first = is_replayed(&self->expected);
    if (first == is_replayed(&self->actual) && !self->options->fill)
        return;
    self->zeroed = first ? &self->expected : &self->actual;
    read_marks(self, trace_summary(self->zeroed->trace)->facts);
    const struct run *other = first ? &self->actual : &self->expected;
    struct stat file;
    if (is_replayed(other) || stat(other->path, &file) != 0)
        return;
    self->recording = other;
    if (file.st_dev != examined.file.st_dev || file.st_ino != examined.file.st_ino ||
        memcmp(&file.st_mtim, &examined.file.st_mtim, sizeof file.st_mtim) != 0)
        map_free(&examined.results, result_writes_destroy);
    examined.file = file;
}

/* What a pass over the files tells about the next. */
struct passes {
    bool pairs;
    bool has_asked; /* the interpreter */
    bool is_done;
};

static struct diff compare_files(const struct diff_options *options, struct passes *passes)
{
    struct differ self = {options, .lookup.path = options->expected_path};
    if (open_run(&self, &self.expected, options->expected_path) &&
        open_run(&self, &self.actual, options->actual_path) &&
        (!options->refilled_path || open_run(&self, &self.refilled, options->refilled_path))) {
        find_zeroed_run(&self);
        (passes->pairs ? compare_aligned_runs : compare_runs)(&self);
    }
    bool will_pair = self.needs_pairing && options->aligns && !passes->pairs;
    passes->is_done = !will_pair && (!self.has_new_question || passes->has_asked);
    passes->has_asked |= self.has_new_question && !will_pair;
    passes->pairs |= will_pair;
    if (self.has_new_question)
        result_writes_examine(self.recording->trace, &examined.results, INTERPRETER_SECONDS);
    else if (self.new_marks.count)
        write_marks(&self);
    close_run(&self, &self.expected);
    close_run(&self, &self.actual);
    close_run(&self, &self.refilled);
    result_lookup_free(&self.lookup);
    map_free(&self.marks, range_set_destroy);
    ARRAY_FREE(&self.new_marks);
    arena_clear(&self.arena);
    return self.diff;
}

struct diff diff_run(const struct diff_options *options)
{
    for (struct passes passes = {0};;) {
        struct diff diff = compare_files(options, &passes);
        if (passes.is_done)
            return diff;
        diff_free(&diff);
    }
}

void diff_free(struct diff *diff)
{
    results_free(&diff->results);
    pairing_destroy(diff->pairing);
}
