#include "model/analysis/facts_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "model/analysis/analysis.h"
#include "shader/declarations.h"

struct facts_cache {
    struct analysis *analysis;
    struct map facts; /* by the source's hash */
    size_t uncompiled;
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
    if (cache)
        map_free(&cache->facts, destroy_facts);
    free(cache);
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

const Pb__SourceFacts *facts_cache_get(struct facts_cache *cache, const Pb__Source *source)
{
    uint64_t hash = hash_source(source);
    Pb__SourceFacts *facts = map_get(&cache->facts, hash);
    if (facts)
        return facts;
    if (cache->analysis)
        facts = analysis_facts(cache->analysis, source);
    if (!facts) {
        facts = declarations_read(source);
        cache->uncompiled++;
    }
    map_put(&cache->facts, hash, facts);
    return facts;
}

size_t facts_cache_uncompiled(const struct facts_cache *cache)
{
    return cache->uncompiled;
}
