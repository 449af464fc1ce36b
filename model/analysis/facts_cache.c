#include "model/analysis/facts_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "model/analysis/analysis.h"
#include "proto/message.h"
#include "shader/declarations.h"

/* The drivers of one API. */
struct drivers {
    Pb__Target *target; /* NULL until there is one */
    uint64_t hash;      /* of that; zero if they differ */
};

struct facts_cache {
    struct analysis *analysis;
    struct map facts;          /* by the source's hash */
    struct drivers drivers[2]; /* by whether they are OpenCL's */
    size_t uncompiled;
    const char *first_error; /* both are in the facts */
    const char *own_failure;
};

struct facts_cache *facts_cache_create(struct analysis *analysis)
{
    struct facts_cache *cache = memory_zeroed(sizeof *cache);
    cache->analysis = analysis;
    return cache;
}

static void destroy_facts(void *facts)
{
    facts_destroy(facts);
}

void facts_cache_destroy(struct facts_cache *cache)
{
    if (!cache)
        return;
    map_free(&cache->facts, destroy_facts);
    for (size_t i = 0; i < LENGTH_OF(cache->drivers); i++)
        pb__target__free_unpacked(cache->drivers[i].target, NULL);
    free(cache);
}

void facts_cache_add_driver(struct facts_cache *cache, const Pb__Driver *driver)
{
    struct drivers *drivers = &cache->drivers[strcmp(driver->api, "OpenCL") == 0];
    Pb__Target target = analysis_target(driver);
    byte_array packed = {0};
    message_append(&packed, &target.base);
    uint64_t hash = hash_bytes(packed.items, packed.count, 0).low;
    drivers->hash = !drivers->target || drivers->hash == hash ? hash : 0;
    if (!drivers->target)
        drivers->target = pb__target__unpack(NULL, packed.count, packed.items);
    ARRAY_FREE(&packed);
}

struct facts_cache *facts_cache_of_process(void)
{
    static struct facts_cache *cache;
    if (!cache)
        cache = facts_cache_create(analysis_create(NULL));
    return cache;
}

struct analysis *facts_cache_analysis(const struct facts_cache *cache)
{
    return cache->analysis;
}

static uint64_t hash_string(const char *text, uint64_t seed)
{
    return text && *text ? hash_bytes(text, strlen(text), seed).low : seed;
}

static uint64_t hash_source(const Pb__Source *source)
{
    uint64_t hash = hash_string(source->options, (uint64_t)source->language << 32 | source->stage);
    hash = hash_string(source->directory, hash);
    for (size_t i = 0; i < source->n_settings; i++) {
        const Pb__Setting *setting = source->settings[i];
        uint64_t value = (uint64_t)setting->value << 1 | setting->is_initial;
        hash = hash_bytes(&value, sizeof value, hash_string(setting->name, hash)).low;
    }
    for (size_t i = 0; i < source->n_files; i++) {
        const Pb__SourceFile *file = source->files[i];
        hash =
            hash_bytes(file->contents.data, file->contents.len, hash_string(file->path, hash)).low;
    }
    return hash;
}

/* Takes over `failed`, which may be NULL. */
static Pb__SourceFacts *fall_back(struct facts_cache *cache, const Pb__Source *source,
                                  Pb__SourceFacts *failed)
{
    Pb__SourceFacts *facts = declarations_read(source);
    if (failed) {
        facts->failure = failed->failure;
        failed->failure = NULL;
    }
    facts_destroy(failed);
    cache->uncompiled++;
    if (facts->failure && !cache->first_error)
        cache->first_error = facts->failure->error;
    if (facts->failure && facts->failure->is_own_failure)
        cache->own_failure = facts->failure->error;
    return facts;
}

const Pb__SourceFacts *facts_cache_get(struct facts_cache *cache, const Pb__Source *source)
{
    const struct drivers *drivers = &cache->drivers[source->language == LANGUAGE_OPENCL_C];
    uint64_t hash = hash_source(source) ^ drivers->hash;
    Pb__SourceFacts *facts = map_get(&cache->facts, hash);
    if (facts)
        return facts;
    Pb__Source targeted = *source;
    targeted.target = drivers->hash ? drivers->target : NULL;
    if (cache->analysis)
        facts = analysis_facts(cache->analysis, &targeted);
    if (!facts || !facts->compiled)
        facts = fall_back(cache, source, facts);
    map_put(&cache->facts, hash, facts);
    return facts;
}

size_t facts_cache_uncompiled(const struct facts_cache *cache)
{
    return cache->uncompiled;
}

const char *facts_cache_first_error(const struct facts_cache *cache)
{
    return cache->first_error;
}

const char *facts_cache_own_failure(const struct facts_cache *cache)
{
    return cache->analysis && analysis_failed(cache->analysis) ? ANALYSIS_PROGRAM " does not start"
                                                               : cache->own_failure;
}
