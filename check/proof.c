#include "check/proof.h"

#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "model/snapshot/excerpt.h"

/* In operations of one invocation. Each pair of sites has a share, so that a correct loop cannot
 * use up what a later fault needs. */
#define TOTAL_BUDGET (UINT64_C(1) << 33)
#define BUDGET_OF_SITES (UINT64_C(1) << 31)
enum { QUESTION_COST = 1 << 17, COST_OF_READING_A_CALL = 1 << 4 };

enum {
    REMEMBERED_LAUNCHES = 1 << 13,
    /* Beyond these, the checker counts further objects as repeats anyway. */
    PROVEN_OBJECTS = 8,
    /* A milder finding is asked about again, since a later round of its loop may be worse. */
    QUESTIONS_AFTER_WARNING = 16,
    QUESTIONS_AFTER_UNKNOWN = 1,
};

struct noted_launch {
    uint64_t series;
    struct call_mark call;
};

/* An object that has a finding, of which the rest are repeats. */
struct settled_object {
    uint64_t root;
    struct proof proof;
    unsigned questions_left;
};

/* The questions about one pair of sites. */
struct site_pair {
    uint64_t spent;
    struct proof last;
    size_t settled_count;
    struct settled_object settled[PROVEN_OBJECTS];
};

struct prover {
    struct analysis *analysis;
    char *path;
    const struct excerpt *excerpt; /* may be NULL */
    uint64_t reading;
    bool has_given_up;
    uint64_t spent;
    uint64_t omissions;
    struct map site_pairs;
    uint64_t launch_count;
    uint64_t last_forgotten;
    struct noted_launch launches[REMEMBERED_LAUNCHES]; /* a ring */
};

struct prover *prover_create(struct analysis *analysis)
{
    struct prover *prover = memory_zeroed(sizeof *prover);
    prover->analysis = analysis;
    return prover;
}

void prover_destroy(struct prover *prover)
{
    map_free(&prover->site_pairs, free);
    free(prover->path);
    free(prover);
}

void prover_set_trace(struct prover *prover, const char *path)
{
    free(prover->path);
    prover->path = path && prover->analysis ? memory_printf("%s", path) : NULL;
    prover->reading = prover->path ? analysis_begin_reading(prover->analysis) : 0;
}

void prover_set_excerpt(struct prover *prover, const struct excerpt *excerpt)
{
    prover->excerpt = excerpt;
    if (prover->path) {
        prover->reading = analysis_begin_reading(prover->analysis);
        analysis_end_readings(prover->analysis);
    }
}

void prover_note_launch(struct prover *prover, uint64_t series, struct call_mark call)
{
    struct noted_launch *noted = &prover->launches[prover->launch_count++ % REMEMBERED_LAUNCHES];
    prover->last_forgotten = noted->call.number;
    *noted = (struct noted_launch){series, call};
}

uint64_t prover_omissions(const struct prover *prover)
{
    return prover->omissions;
}

/* An accessor's launches, in order. */
struct launch_list {
    ARRAY(uint64_t) numbers;
    ARRAY(struct call_mark) calls;
    bool lacks_any; /* from before the start of an excerpt */
};

static void list_launch(struct launch_list *list, struct call_mark call)
{
    ARRAY_PUSH(&list->numbers, call.number);
    ARRAY_PUSH(&list->calls, call);
}

static struct launch_list launches_of(const struct prover *prover, const struct accessor *accessor)
{
    struct launch_list list = {0};
    for (size_t i = 0; accessor->is_launch && accessor->series && i < REMEMBERED_LAUNCHES; i++) {
        const struct noted_launch *noted =
            &prover->launches[(prover->launch_count + i) % REMEMBERED_LAUNCHES];
        if (noted->series != accessor->series || noted->call.number < accessor->since ||
            noted->call.number >= accessor->call.number)
            continue;
        if (prover->excerpt && noted->call.number < excerpt_first_call(prover->excerpt))
            list.lacks_any = true;
        else
            list_launch(&list, noted->call);
    }
    if (accessor->is_launch)
        list_launch(&list, accessor->call);
    return list;
}

static Pb__Accessor accessor_message(const struct accessor *accessor, uint64_t *launches,
                                     size_t count)
{
    Pb__Accessor message = PB__ACCESSOR__INIT;
    message.launches = launches;
    message.n_launches = count;
    message.slot = accessor->slot;
    message.uses = accessor->uses;
    message.extent = accessor->is_launch ? EXTENT_ALL : accessor->extent;
    return message;
}

static Pb__Overlap *ask(struct prover *prover, const struct proof_request *request,
                        const struct launch_list *earlier_launches)
{
    uint64_t later_launch = request->later.call.number;
    Pb__Accessor earlier = accessor_message(&request->earlier, earlier_launches->numbers.items,
                                            earlier_launches->numbers.count);
    Pb__Accessor later = accessor_message(&request->later, &later_launch, request->later.is_launch);
    Pb__Area areas[MAX_AREAS];
    Pb__Area *listed[MAX_AREAS];
    for (size_t i = 0; i < request->area_count; i++) {
        const struct region *bytes = &request->areas[i].bytes;
        areas[i] = (Pb__Area){PROTOBUF_C_MESSAGE_INIT(&pb__area__descriptor),
                              request->areas[i].level,
                              bytes->skip,
                              bytes->row_size,
                              bytes->rows,
                              bytes->slices,
                              bytes->row_pitch,
                              bytes->slice_pitch};
        listed[i] = &areas[i];
    }
    Pb__OverlapQuestion question = PB__OVERLAP_QUESTION__INIT;
    question.trace = prover->path;
    question.reading = prover->reading;
    question.root = prover->excerpt ? excerpt_root(prover->excerpt, request->root) : request->root;
    question.areas = listed;
    question.n_areas = request->area_count;
    question.earlier = &earlier;
    question.later = &later;
    question.sought_uses = request->faulty_uses;
    return analysis_overlap(prover->analysis, &question);
}

static bool hides_launches(const struct prover *prover, const struct accessor *accessor)
{
    return accessor->stands_for_more || (accessor->series && prover->last_forgotten &&
                                         prover->last_forgotten >= accessor->since);
}

static struct proof prove(struct prover *prover, struct site_pair *pair,
                          const struct proof_request *request)
{
    struct launch_list launches = launches_of(prover, &request->earlier);
    Pb__Overlap *answer = ask(prover, request, &launches);
    struct proof proof = {.earlier = request->earlier.call};
    if (answer) {
        proof = (struct proof){
            answer->conflicts,
            answer->conflicts && answer->launch < launches.calls.count
                ? launches.calls.items[answer->launch]
                : request->earlier.call,
            answer->is_complete && !launches.lacks_any &&
                !hides_launches(prover, &request->earlier),
            answer->earlier_uses,
            answer->later_uses,
        };
        /* A trace that is still growing is read anew for each question. */
        uint64_t cost =
            answer->cost + QUESTION_COST + request->later.call.number * COST_OF_READING_A_CALL;
        pair->spent += cost;
        prover->spent += cost;
    }
    /* The next question would take as long to fail. */
    prover->has_given_up = !answer;
    prover->omissions += !answer;
    pb__overlap__free_unpacked(answer, NULL);
    ARRAY_FREE(&launches.numbers);
    ARRAY_FREE(&launches.calls);
    return proof;
}

static uint64_t key_of(const struct proof_request *request)
{
    struct call_mark earlier = request->earlier.call;
    struct call_mark later = request->later.call;
    uint64_t words[] = {(uint64_t)later.site << 32 | earlier.site,
                        (uint64_t)later.function << 16 | earlier.function, request->variant};
    return hash_bytes(words, sizeof words, 0).low;
}

static struct proof repeated(struct proof proof, const struct proof_request *request)
{
    proof.earlier = request->earlier.call;
    return proof;
}

/* NULL if it is not. Once the list is full, its last stands for all other objects. */
static struct settled_object *find_settled(struct site_pair *pair, uint64_t root)
{
    for (size_t i = 0; i < pair->settled_count; i++) {
        if (pair->settled[i].root == root || i == PROVEN_OBJECTS - 1)
            return &pair->settled[i];
    }
    return NULL;
}

static bool trace_holds(const struct prover *prover, const struct proof_request *request)
{
    const struct excerpt *excerpt = prover->excerpt;
    const struct accessor *earlier = &request->earlier;
    return prover->path && (!excerpt || ((!request->root || excerpt_root(excerpt, request->root)) &&
                                         (!earlier->is_launch ||
                                          earlier->call.number >= excerpt_first_call(excerpt))));
}

struct proof prover_compare(struct prover *prover, const struct proof_request *request)
{
    bool can_ask =
        trace_holds(prover, request) && !prover->has_given_up && prover->spent < TOTAL_BUDGET;
    uint64_t key = key_of(request);
    struct site_pair *pair = map_get(&prover->site_pairs, key);
    if (!pair && !can_ask)
        return repeated((struct proof){0}, request);
    if (!pair)
        map_put(&prover->site_pairs, key, pair = memory_zeroed(sizeof *pair));
    struct settled_object *settled = find_settled(pair, request->root);
    can_ask &= pair->spent <= BUDGET_OF_SITES;
    if (settled && !(can_ask && settled->questions_left))
        return repeated(settled->proof, request);
    if (!can_ask) {
        /* What has always been harmless gets no finding, and counts as not checked. */
        bool was_harmless = pair->last.is_complete && pair->last.conflicts <= CONFLICT_ATOMICS &&
                            !(pair->last.later_uses & request->faulty_uses);
        prover->omissions += was_harmless;
        return repeated(was_harmless ? pair->last : (struct proof){0}, request);
    }
    struct proof proof = pair->last = prove(prover, pair, request);
    bool is_worst =
        proof.conflicts & CONFLICT_READ_AFTER_WRITE || proof.later_uses & request->faulty_uses;
    bool is_finding = is_worst || !proof.is_complete || proof.conflicts > CONFLICT_ATOMICS;
    if (settled)
        settled->questions_left--;
    if (!is_finding || proof.earlier.number != request->earlier.call.number)
        return proof;
    if (!settled) {
        settled = &pair->settled[pair->settled_count++];
        *settled = (struct settled_object){request->root, proof,
                                           proof.is_complete ? QUESTIONS_AFTER_WARNING
                                                             : QUESTIONS_AFTER_UNKNOWN};
    }
    if (is_worst)
        *settled = (struct settled_object){settled->root, .proof = proof};
    return proof;
}

enum likelihood prover_find_use(struct prover *prover, struct call_mark launch, uint64_t variant,
                                uint64_t root, uint32_t slot, uint32_t uses)
{
    struct proof_request request = {variant + uses, root, .later = {launch, true, .slot = slot},
                                    .faulty_uses = uses};
    struct proof proof = prover_compare(prover, &request);
    return proof.later_uses & uses ? SURELY_HAPPENS
           : proof.is_complete     ? NEVER_HAPPENS
                                   : MAY_HAPPEN;
}
