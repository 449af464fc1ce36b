#include "check/checker.h"

#include "base/hash.h"
#include "base/map.h"
#include "check/suppressions.h"

enum {
    /* From this many on, findings fold by their sites alone, which bounds their number. */
    DISTINCT_FINDINGS = 1000,
    /* Two calls of one helper differ only in their objects, but so do the iterations of a loop that
     * makes a new object each time. */
    DISTINCT_OBJECTS = 4,
    SUPPRESSED_OBJECT_SLOTS = 1024,
};

struct entry {
    struct finding finding;
    uint64_t key;
    uint64_t last_call;
    struct entry *first; /* the first entry with this key, on another object; NULL in that entry */
    size_t objects;      /* in the first entry: how many objects have a visible finding */
};

struct checker {
    struct checker_options options;
    struct map entries;            /* by key, suppressed ones too; owns them */
    ARRAY(struct entry *) visible; /* in order */
    struct entry *newest;          /* still being described, and in neither of the above */
    struct facts_cache *own_facts; /* if the options had none */
    struct annotations *annotations;
    struct prover *prover;
    struct checker_totals totals;
    struct omissions omissions;
    /* Suppressing one object must not hide the next at the same sites, so such hazards stay out of
     * `entries`. This cache avoids describing them each time. */
    uint64_t suppressed_objects[SUPPRESSED_OBJECT_SLOTS];
};

struct checker *checker_create(const struct checker_options *options)
{
    struct checker *checker = memory_zeroed(sizeof *checker);
    checker->options = *options;
    checker->annotations = annotations_create();
    if (!options->facts)
        checker->options.facts = checker->own_facts = facts_cache_create(NULL);
    checker->prover = prover_create(facts_cache_analysis(checker->options.facts));
    return checker;
}

static void destroy_entry(void *value)
{
    struct entry *entry = value;
    finding_release(&entry->finding);
    free(entry);
}

void checker_destroy(struct checker *checker)
{
    if (!checker)
        return;
    if (checker->newest)
        destroy_entry(checker->newest);
    map_free(&checker->entries, destroy_entry);
    prover_destroy(checker->prover);
    facts_cache_destroy(checker->own_facts);
    annotations_destroy(checker->annotations);
    ARRAY_FREE(&checker->visible);
    free(checker);
}

const struct checker_options *checker_options(const struct checker *checker)
{
    return &checker->options;
}

struct annotations *checker_start_annotations(struct checker *checker)
{
    annotations_reset(checker->annotations);
    return checker->annotations;
}

struct prover *checker_prover(const struct checker *checker)
{
    return checker->prover;
}

void checker_omit(struct checker *checker, enum omission kind, uint64_t count)
{
    checker->omissions.counts[kind] += count;
}

struct omissions checker_omissions(const struct checker *checker)
{
    const struct facts_cache *facts = checker->options.facts;
    struct omissions omissions = checker->omissions;
    omissions.counts[OMITTED_FOOTPRINTS] += prover_omissions(checker->prover);
    omissions.counts[OMITTED_SOURCES] += facts_cache_uncompiled(facts);
    omissions.source_error = facts_cache_first_error(facts);
    omissions.own_failure = facts_cache_own_failure(facts);
    return omissions;
}

static uint64_t hazard_key(const struct hazard *hazard, uint64_t variant)
{
    uint64_t words[] = {
        word_from_pointer(hazard->rule),
        (uint64_t)hazard->call.site << 32 | hazard->earlier.site,
        (uint64_t)hazard->severity << 32 | (uint64_t)hazard->call.function << 16 |
            hazard->earlier.function,
        variant,
    };
    return hash_bytes(words, sizeof words, 0).low;
}

static uint64_t mix(uint64_t key, uint64_t word)
{
    return hash_bytes(&word, sizeof word, key).low;
}

/* Files the newest finding, now that its rule has described it. */
static void file_newest(struct checker *checker)
{
    struct entry *entry = checker->newest;
    if (!entry)
        return;
    checker->newest = NULL;
    const struct finding *finding = &entry->finding;
    uint64_t slot = entry->first ? mix(entry->key, finding->hazard.object) : entry->key;
    switch (suppressions_match(checker->options.suppressions, finding, checker->options.locator)) {
    case SUPPRESSED_NOT:
        ARRAY_PUSH(&checker->visible, entry);
        checker->totals.findings[finding->hazard.severity]++;
        (entry->first ? entry->first : entry)->objects++;
        break;
    case SUPPRESSED_ALWAYS:
        checker->totals.suppressed++;
        break;
    case SUPPRESSED_FOR_OBJECT: {
        uint64_t key = mix(entry->key, finding->hazard.object);
        checker->suppressed_objects[key % SUPPRESSED_OBJECT_SLOTS] = key;
        /* Under a key that no hazard has, so that it counts once. */
        slot = ~entry->key;
        checker->totals.suppressed += !map_get(&checker->entries, slot);
        break;
    }
    }
    struct entry *replaced = map_put(&checker->entries, slot, entry);
    if (replaced)
        destroy_entry(replaced);
}

static bool is_suppressed_object(const struct checker *checker, uint64_t key, uint64_t object)
{
    if (!checker->totals.suppressed || !object)
        return false;
    key = mix(key, object);
    return checker->suppressed_objects[key % SUPPRESSED_OBJECT_SLOTS] == key;
}

/* Suppressed findings do not count, or one of them could come to stand for any other. */
static bool folds_by_site(const struct checker *checker)
{
    return checker->visible.count >= DISTINCT_FINDINGS;
}

static void count_repeat(const struct checker *checker, struct entry *entry, uint64_t call)
{
    enum { MAX_LISTED_REPEATS = 1 << 16 };
    if (entry->last_call == call)
        return;
    entry->last_call = call;
    entry->finding.count++;
    if (checker->options.lists_repeats && entry->finding.repeats.count < MAX_LISTED_REPEATS)
        ARRAY_PUSH(&entry->finding.repeats, call);
}

struct finding *checker_report(struct checker *checker, const struct hazard *hazard)
{
    if (hazard->rule->advice && !checker->options.advice)
        return NULL;
    file_newest(checker);
    uint64_t key = hazard_key(hazard, hazard->variant);
    struct entry *entry = map_get(&checker->entries, key);
    if (!entry && folds_by_site(checker)) {
        key = hazard_key(hazard, 0);
        entry = map_get(&checker->entries, key);
    }
    if (is_suppressed_object(checker, key, hazard->object))
        return NULL;
    struct entry *first = entry;
    if (first && first->objects && first->finding.hazard.object != hazard->object) {
        entry = map_get(&checker->entries, mix(key, hazard->object));
        if (!entry && (first->objects == DISTINCT_OBJECTS || folds_by_site(checker)))
            entry = first;
    }
    if (entry) {
        count_repeat(checker, entry, hazard->call.number);
        return NULL;
    }
    entry = memory_zeroed(sizeof *entry);
    *entry = (struct entry){{.hazard = *hazard, .count = 1}, key, hazard->call.number, first, 0};
    checker->newest = entry;
    entry->finding.annotation = annotations_find(checker->annotations, hazard->call);
    entry->finding.earlier_annotation = annotations_find(checker->annotations, hazard->earlier);
    return &entry->finding;
}

const struct finding *checker_finding(struct checker *checker, size_t index)
{
    file_newest(checker);
    return index < checker->visible.count ? &checker->visible.items[index]->finding : NULL;
}

struct checker_totals checker_totals(struct checker *checker)
{
    file_newest(checker);
    return checker->totals;
}

static char *append_count(char *text, size_t count, const char *noun, const char *plural_ending)
{
    if (!count)
        return text;
    char *longer = memory_printf("%s, %zu %s%s", text, count, noun, count > 1 ? plural_ending : "");
    free(text);
    return longer;
}

char *checker_totals_format(const struct checker_totals *totals)
{
    size_t errors = totals->findings[SEVERITY_ERROR];
    char *text = errors ? memory_printf("%zu error%s", errors, errors > 1 ? "s" : "")
                        : memory_printf("no errors");
    text = append_count(text, totals->findings[SEVERITY_WARNING], "warning", "s");
    text = append_count(text, totals->findings[SEVERITY_NOTE], "note", "s");
    return append_count(text, totals->suppressed, "suppressed", "");
}
