#include "model/compare/pairing.h"

#include "base/hash.h"
#include "model/compare/alignment.h"
#include "model/inventory.h"

#define HASH_OF(...) hash_bytes((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), 0).low

struct listed_call {
    uint64_t number;
    uint64_t key;
    bool is_work;
    bool is_lined_up;
    /* The same in both runs: */
    uint64_t match; /* its position among the matches, from 1, or 0 */
    uint64_t epoch; /* the matched calls that have done work, up to itself */
};

/* The payloads of one role and origin that came with one call. */
struct delivery {
    struct payload_place place;
    enum payload_role role;
    uint64_t subject; /* tells apart the captures of one call */
    size_t asker;     /* positions among the calls */
    size_t bringer;
    uint64_t series; /* equal for all that matching calls asked for; 0 if the asker has no match */
    uint64_t turn;   /* equal for the two of a series that came after the same work */
    uint64_t size;
    bool is_paired; /* all of it */
};

struct listing {
    ARRAY(struct listed_call) calls;
    ARRAY(struct delivery) deliveries;
    struct map counts; /* of deliveries, by series and by series and epoch */
    bool is_replayed;
};

struct pairing {
    struct map partners; /* a place in `places`, by place_key() in the first run */
    struct arena places;
};

static uint64_t place_key(struct payload_place place, enum payload_role role)
{
    return HASH_OF(place.call, place.origin, role);
}

static uint64_t storage_key(const struct storage *storage)
{
    return hash_bytes(storage->noun, strlen(storage->noun), storage->number).low;
}

static bool says_how_to_wait(const struct function *function, size_t arg)
{
    static const enum arg_key keys[] = {ARG_blocking_copy, ARG_blocking_map, ARG_blocking_read,
                                        ARG_blocking_write, ARG_num_events_in_wait_list};
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        if (function_param_index(function, keys[i]) == (int)arg)
            return true;
    }
    return false;
}

static void list_call(struct listing *listing, const struct call *call, const struct step *step)
{
    const struct function *function = call->function;
    uint64_t key = hash_bytes(function->name, strlen(function->name), 0).low;
    for (size_t i = 0; i < function->param_count; i++) {
        if (is_plain_argument(function, i) && !says_how_to_wait(function, i))
            key = HASH_OF(key, call->args[i]);
    }
    key = HASH_OF(key, call_arg(call, ARG_pname));
    ARRAY_FOREACH (access, &step->accesses)
        key = HASH_OF(key, storage_key(&access->storage), access->region.skip);
    bool is_work = function->flags & FUNCTION_WORK;
    ARRAY_PUSH(&listing->calls,
               (struct listed_call){call->number, key, is_work, .is_lined_up = is_work});
}

/* Of the last call up to that number, or 0. */
static size_t position_of(const struct listing *listing, uint64_t number)
{
    size_t low = 0;
    for (size_t high = listing->calls.count; low + 1 < high;) {
        size_t middle = (low + high) / 2;
        if (listing->calls.items[middle].number <= number)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void list_deliveries(struct listing *listing, const struct call *call,
                            const struct inventory *inventory)
{
    struct map listed = {0}; /* positions among the deliveries, from 1 */
    PAYLOAD_FOREACH (payload, call) {
        struct payload_place place = {call->number, payload->origin};
        bool is_input = is_plain_input(call, payload);
        if (!is_input && payload->role < PAYLOAD_UPLOAD)
            continue;
        uint64_t key = place_key(place, payload->role);
        size_t index = word_from_pointer(map_get(&listed, key)) - 1;
        if (index < listing->deliveries.count) {
            listing->deliveries.items[index].size += payload->size;
            continue;
        }
        struct delivery delivery = {place, payload->role, .size = payload->size,
                                    .bringer = position_of(listing, call->number)};
        delivery.asker = delivery.bringer;
        if (payload->role == PAYLOAD_CAPTURE) {
            const struct item *item = inventory_find(inventory, payload->origin);
            delivery.subject = item ? storage_key(&item->storage) : payload->origin;
        } else if (!is_input) {
            delivery.asker = position_of(listing, payload->origin);
        }
        listing->calls.items[delivery.asker].is_lined_up = true;
        ARRAY_PUSH(&listing->deliveries, delivery);
        map_put(&listed, key, word_to_pointer(listing->deliveries.count));
    }
    map_free(&listed, NULL);
}

static struct listing list_run(struct trace *trace)
{
    struct listing listing = {.is_replayed = trace_summary(trace)->facts->replayed};
    struct inventory *inventory = inventory_create(NULL);
    inventory_limit(inventory, INVENTORY_LIVING);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        const struct step *step = inventory_step(inventory, call);
        if (call_is_numbered(call) && call->phase & CALL_ENTERS)
            list_call(&listing, call, step);
        if (!call->inserted && call->phase & CALL_RETURNS && listing.calls.count)
            list_deliveries(&listing, call, inventory);
    }
    inventory_destroy(inventory);
    return listing;
}

static void match_calls(struct listing runs[2])
{
    key_array keys[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        ARRAY_FOREACH (call, &runs[side].calls) {
            if (call->is_lined_up)
                ARRAY_PUSH(&keys[side], call->key);
        }
    }
    match_array matches = align_keys(&keys[0], &keys[1]);
    for (size_t side = 0; side < 2; side++) {
        size_t position = 0;
        size_t next = 0;
        uint64_t epoch = 0;
        ARRAY_FOREACH (call, &runs[side].calls) {
            if (call->is_lined_up && next < matches.count &&
                position++ == (side ? matches.items[next].second : matches.items[next].first))
                call->match = ++next;
            call->epoch = epoch += call->match && call->is_work;
        }
        ARRAY_FREE(&keys[side]);
    }
    ARRAY_FREE(&matches);
}

static uint64_t count_of(const struct listing *listing, uint64_t key)
{
    return word_from_pointer(map_get(&listing->counts, key));
}

static uint64_t count_one_more(struct listing *listing, uint64_t key)
{
    uint64_t count = count_of(listing, key) + 1;
    map_put(&listing->counts, key, word_to_pointer(count));
    return count;
}

static void name_deliveries(struct listing *listing)
{
    ARRAY_FOREACH (delivery, &listing->deliveries) {
        uint64_t match = listing->calls.items[delivery->asker].match;
        if (!match)
            continue;
        delivery->series = HASH_OF(match, delivery->role, delivery->subject);
        count_one_more(listing, delivery->series);
        uint64_t moment = HASH_OF(delivery->series, listing->calls.items[delivery->bringer].epoch);
        delivery->turn = HASH_OF(moment, count_one_more(listing, moment));
    }
}

/* A read has one result, whenever it comes. Memory that stays mapped has one after each wait. */
static uint64_t pairing_key(const struct listing runs[2], const struct delivery *delivery)
{
    uint64_t series = delivery->series;
    bool is_single = count_of(&runs[0], series) == 1 && count_of(&runs[1], series) == 1;
    return is_single ? series : delivery->turn;
}

static void pair_deliveries(struct pairing *pairing, struct listing runs[2])
{
    struct map seconds = {0};
    ARRAY_FOREACH (delivery, &runs[1].deliveries) {
        if (delivery->series)
            map_put(&seconds, pairing_key(runs, delivery), delivery);
    }
    ARRAY_FOREACH (delivery, &runs[0].deliveries) {
        struct delivery *partner = map_get(&seconds, pairing_key(runs, delivery));
        if (!partner)
            continue;
        /* A replay leaves undefined bytes out. */
        delivery->is_paired = delivery->size <= partner->size || runs[1].is_replayed;
        partner->is_paired = partner->size <= delivery->size || runs[0].is_replayed;
        map_put(&pairing->partners, place_key(delivery->place, delivery->role),
                arena_copy(&pairing->places, &partner->place, sizeof partner->place));
    }
    map_free(&seconds, NULL);
}

struct pairing *pairing_create(struct trace *first, struct trace *second,
                               struct unpaired unpaired[2])
{
    struct pairing *pairing = memory_zeroed(sizeof *pairing);
    struct listing runs[2] = {list_run(first), list_run(second)};
    match_calls(runs);
    name_deliveries(&runs[0]);
    name_deliveries(&runs[1]);
    pair_deliveries(pairing, runs);
    for (size_t side = 0; side < 2; side++) {
        ARRAY_FOREACH (delivery, &runs[side].deliveries) {
            if (delivery->role == PAYLOAD_READBACK && !delivery->is_paired)
                unpaired_add(&unpaired[side], delivery->place.call);
        }
        ARRAY_FREE(&runs[side].calls);
        ARRAY_FREE(&runs[side].deliveries);
        map_free(&runs[side].counts, NULL);
    }
    return pairing;
}

void pairing_destroy(struct pairing *pairing)
{
    if (!pairing)
        return;
    map_free(&pairing->partners, NULL);
    arena_clear(&pairing->places);
    free(pairing);
}

struct payload_place pairing_find(const struct pairing *pairing, uint64_t call,
                                  const struct payload *payload)
{
    struct payload_place own = {call, payload->origin};
    const struct payload_place *partner =
        pairing ? map_get(&pairing->partners, place_key(own, payload->role)) : &own;
    return partner ? *partner : (struct payload_place){0};
}
