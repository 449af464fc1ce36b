#include "shader/interpreter/doubts/freedom.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"

enum { WORD = sizeof(uint32_t) };

/* How many of the word's bytes have the state. */
static unsigned bytes_with(const struct device_memory *memory, uint64_t at, enum byte_state state)
{
    return __builtin_popcount(word_load(memory->states + at, WORD) & state * 0x01010101U);
}

/* The whole words of the range that are free. */
#define FREE_WORD_FOREACH(at, memory, range)                                               \
    for (uint64_t at = roundup((range).start, WORD); at + WORD <= (range).end; at += WORD) \
        if (bytes_with(memory, at, BYTE_FREE))

uint64_t count_free_words(const struct device_memory *memory)
{
    uint64_t count = 0;
    FREE_WORD_FOREACH (at, memory, range_at(0, memory->size))
        count++;
    return count;
}

static struct freedom *freedom_of(struct device_memory *memory)
{
    struct freedom unlimited = {1, .writes.any_words = UNCOUNTED_WORDS};
    if (!memory->freedom)
        memory->freedom = memory_copy(&unlimited, sizeof unlimited);
    return memory->freedom;
}

void freedom_limit(struct device_memory *memory, struct uncertain_writes *writes)
{
    writes->any_words += count_free_words(memory);
    device_memory_taint(memory, RANGE_ALL, BYTE_FREE);
    freedom_of(memory)->writes = *writes;
    *writes = (struct uncertain_writes){0};
}

void freedom_share(struct device_memory *to, const struct device_memory *from)
{
    to->freedom = from->freedom;
    if (to->freedom)
        to->freedom->references++;
}

void freedom_forget(struct device_memory *memory)
{
    if (memory->freedom && !--memory->freedom->references) {
        range_set_free(&memory->freedom->writes.values);
        free(memory->freedom);
    }
    memory->freedom = NULL;
}

/* As integers, which for floats of one sign is in units in the last place. */
static uint32_t distance_between(uint32_t one, uint32_t other)
{
    return MIN(one - other, other - one);
}

/* A driver chooses the bits of a NaN, and the sign of a zero. */
static bool are_alike(uint32_t one, uint32_t other)
{
    float x = word_to_float(one);
    float y = word_to_float(other);
    return x == y || (isnan(x) && isnan(y));
}

static struct word_distances measure(const struct device_memory *memory, struct range range,
                                     const uint8_t *bytes)
{
    enum { BUCKET_BITS = 10 };
    static const uint32_t golden_ratio = 0x9e3779b1;
    int64_t surplus[1 << BUCKET_BITS];
    /* Only all of the words can be another order of the interpreter's. */
    size_t buckets = range.end - range.start < memory->freedom->variation.measured * WORD
                         ? 0
                         : LENGTH_OF(surplus);
    memset(surplus, 0, buckets * sizeof *surplus);
    struct word_distances distances = {0};
    FREE_WORD_FOREACH (at, memory, range) {
        uint32_t own = word_load(memory->data + at, WORD);
        uint32_t other = word_load(bytes + (at - range.start), WORD);
        distances.measured++;
        if (own == other || bytes_with(memory, at, BYTE_UNKNOWN) ||
            memchr(memory->states + at, 0, WORD))
            continue;
        if (buckets) {
            surplus[own * golden_ratio >> (32 - BUCKET_BITS)]++;
            surplus[other * golden_ratio >> (32 - BUCKET_BITS)]--;
        }
        if (are_alike(own, other))
            continue;
        distances.words[31 - __builtin_clz(distance_between(own, other))]++;
        distances.outlying +=
            other < memory->freedom->least_word || other > memory->freedom->largest_word;
    }
    for (size_t power = LENGTH_OF(distances.words) - 1; power-- > 0;)
        distances.words[power] += distances.words[power + 1];
    for (size_t i = 0; i < buckets; i++)
        distances.unmatched += MAX(surplus[i], 0);
    return distances;
}

void freedom_set_variation(struct device_memory *memory, const uint8_t *varied)
{
    struct freedom *freedom = freedom_of(memory);
    freedom->has_variation = true;
    freedom->least_word = UINT32_MAX;
    FREE_WORD_FOREACH (at, memory, range_at(0, memory->size)) {
        uint32_t own = word_load(memory->data + at, WORD);
        uint32_t other = word_load(varied + at, WORD);
        freedom->least_word = MIN(freedom->least_word, MIN(own, other));
        freedom->largest_word = MAX(freedom->largest_word, MAX(own, other));
    }
    freedom->variation = measure(memory, range_at(0, memory->size), varied);
}

/* Two runs of the interpreter only suggest how far a driver's may lie, so each test is generous. */
static bool is_unlikely(const struct word_distances *own, const struct word_distances *actual)
{
    enum { TIMES_AS_MANY = 8, BY_CHANCE = 16, POWERS_FURTHER = 5 };
    bool is_whole = actual->measured == own->measured;
    if (actual->words[0] > TIMES_AS_MANY * own->words[0] + BY_CHANCE ||
        actual->outlying > own->words[0] / 2 + BY_CHANCE ||
        (is_whole && actual->unmatched > TIMES_AS_MANY * own->unmatched + BY_CHANCE))
        return true;
    uint64_t by_chance = MIN(BY_CHANCE, own->measured / 2);
    for (size_t power = 0; power + POWERS_FURTHER < LENGTH_OF(own->words); power++) {
        if (actual->words[power + POWERS_FURTHER] > TIMES_AS_MANY * own->words[power] + by_chance)
            return true;
    }
    return false;
}

/* Words that would be wrong if they were not free. */
struct unlike_words {
    uint64_t count;
    struct wrong_number first;
};

static void unlike_add(struct unlike_words *words, const struct wrong_number *number)
{
    if (!words->count++)
        words->first = *number;
}

static void convict(struct comparison *comparison, const struct unlike_words *words)
{
    if (comparison->wrong)
        return;
    comparison->wrong = words->count * WORD;
    comparison->compared = MAX(comparison->compared, comparison->wrong);
    comparison->first = words->first;
    comparison->first.is_one_of_too_many = true;
}

static void judge_by_writes(const struct device_memory *memory, struct range range,
                            const uint8_t *actual, struct comparison *comparison)
{
    enum { FEW = 32 }; /* one part in so many */
    const struct uncertain_writes *writes = &memory->freedom->writes;
    struct unlike_words unlike = {0};
    struct unlike_words unlisted = {0};
    struct comparison word = {.margin = comparison->margin};
    uint64_t total = 0;
    FREE_WORD_FOREACH (at, memory, range) {
        /* The host has since written a part of it. */
        if (bytes_with(memory, at, BYTE_FREE) < WORD)
            continue;
        word.wrong = 0;
        for (uint64_t i = at - range.start, end = i + WORD, width; i < end; i += MAX(width, 1))
            width = compare_number(memory, range.start + i, &actual[i], i,
                                   range.end - range.start - i, &word);
        if (!word.wrong)
            continue;
        uint32_t bits = word_load(actual + (at - range.start), WORD);
        unlike_add(&unlike, &word.first);
        if (word.first.size <= WORD && !range_set_first(&writes->values, range_at(bits, 1)))
            unlike_add(&unlisted, &word.first);
        total += distance_between(word_load(memory->data + at, WORD), bits);
    }
    uint64_t of_any_value = writes->any_words + writes->added_words;
    bool only_adds = !writes->any_words && !writes->listed_words;
    /* Where only a few words may differ, the others have been judged. */
    if (of_any_value + writes->listed_words <= word.compared / WORD / FEW) {
        comparison->open -= MIN(word.compared, comparison->open);
        comparison->compared += word.compared;
        comparison->loose += word.loose;
        comparison->wide += word.wide;
    }
    if (unlisted.count > of_any_value)
        convict(comparison, &unlisted);
    else if (unlike.count > of_any_value + writes->listed_words ||
             (only_adds && total > writes->added_total))
        convict(comparison, &unlike);
}

void freedom_compare_variation(const struct device_memory *memory, struct range range,
                               const uint8_t *actual, struct comparison *comparison)
{
    if (!memory->freedom || !memory->freedom->has_variation)
        return;
    struct word_distances distances = measure(memory, range, actual);
    comparison->is_unlikely |= is_unlikely(&memory->freedom->variation, &distances);
}

void freedom_judge(const struct device_memory *memory, struct range range, const uint8_t *actual,
                   struct comparison *comparison)
{
    if (memory->freedom->writes.any_words < (range.end - range.start) / WORD)
        judge_by_writes(memory, range, actual, comparison);
    freedom_compare_variation(memory, range, actual, comparison);
}
