/* What each shader and kernel does, kept by source so that each is compiled once. One thread at a
 * time may use a cache. */
#pragma once

#include "generated/trace.pb-c.h"
#include "shader/facts.h"

struct analysis;
struct facts_cache;

/* `analysis` may be NULL, and must outlive the cache. */
struct facts_cache *facts_cache_create(struct analysis *analysis);
void facts_cache_destroy(struct facts_cache *cache); /* accepts NULL */

/* A cache that lasts as long as the process, and asks the analysis program beside this program. */
struct facts_cache *facts_cache_of_process(void);

/* Sources get the macros of their API's driver, unless there are several that differ in those. */
void facts_cache_add_driver(struct facts_cache *cache, const Pb__Driver *driver);

/* What it was made with. */
struct analysis *facts_cache_analysis(const struct facts_cache *cache);

/* Never NULL, and lasts as long as the cache: without a front end, or where that fails, these are
 * the declarations. Each call hashes the source, so keep the result. The first call for a source
 * waits for a compiler: ask only when something depends on the answer. */
const Pb__SourceFacts *facts_cache_get(struct facts_cache *cache, const Pb__Source *source);

/* The number of sources whose facts are only declarations. */
size_t facts_cache_uncompiled(const struct facts_cache *cache);
/* Why the first of those was not compiled, or NULL. */
const char *facts_cache_first_error(const struct facts_cache *cache);
/* NULL, or what kept any source from being compiled that is no matter of the source. */
const char *facts_cache_own_failure(const struct facts_cache *cache);
