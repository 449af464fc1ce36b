/* Myers' greedy algorithm, in rounds. A round that runs out of edits keeps its furthest path. */
#include "model/compare/alignment.h"

#include <stdbool.h>

enum { MAX_EDITS = 512 };

/* The furthest path with some number of edits, of which some number skip a key of the first. */
struct path {
    struct match end;
    size_t matches; /* since its last edit */
    bool skipped_first;
    bool exists;
};

struct aligner {
    const key_array *first, *second;
    struct path *paths;
    match_array matches;
};

static struct path *path_at(const struct aligner *self, size_t edits, size_t skips)
{
    return &self->paths[edits * (edits + 1) / 2 + skips];
}

static struct path with_matches(const struct aligner *self, struct match at, bool skipped_first)
{
    size_t count = 0;
    for (; at.first < self->first->count && at.second < self->second->count &&
           self->first->items[at.first] == self->second->items[at.second];
         at.first++, at.second++)
        count++;
    return (struct path){at, count, skipped_first, .exists = true};
}

static struct path best_path(const struct aligner *self, size_t edits, size_t skips)
{
    struct path a = skips ? *path_at(self, edits - 1, skips - 1) : (struct path){0};
    struct path b = skips < edits ? *path_at(self, edits - 1, skips) : (struct path){0};
    a.exists &= ++a.end.first <= self->first->count;
    b.exists &= ++b.end.second <= self->second->count;
    if (a.exists && (!b.exists || a.end.first > b.end.first))
        return with_matches(self, a.end, true);
    return b.exists ? with_matches(self, b.end, false) : b;
}

static void keep_path(struct aligner *self, size_t edits, size_t skips)
{
    const struct path *trail[MAX_EDITS + 1];
    for (size_t i = edits + 1; i-- > 0;) {
        trail[i] = path_at(self, i, skips);
        skips -= trail[i]->skipped_first;
    }
    for (size_t i = 0; i <= edits; i++) {
        struct match end = trail[i]->end;
        for (size_t back = trail[i]->matches; back; back--)
            ARRAY_PUSH(&self->matches, (struct match){end.first - back, end.second - back});
    }
}

/* Returns where the next round starts. */
static struct match align_round(struct aligner *self, struct match start)
{
    size_t total = self->first->count + self->second->count;
    size_t edits = 0;
    size_t best = 0;
    *path_at(self, 0, 0) = with_matches(self, start, false);
    struct match end = path_at(self, 0, 0)->end;
    while (end.first + end.second < total && edits < MAX_EDITS) {
        edits++;
        end = (struct match){0};
        for (size_t skips = 0; skips <= edits; skips++) {
            struct path path = *path_at(self, edits, skips) = best_path(self, edits, skips);
            if (path.exists && path.end.first + path.end.second > end.first + end.second) {
                end = path.end;
                best = skips;
            }
        }
    }
    keep_path(self, edits, best);
    return end;
}

match_array align_keys(const key_array *first, const key_array *second)
{
    enum { PATHS = (MAX_EDITS + 1) * (MAX_EDITS + 2) / 2 };
    struct aligner self = {first, second, .paths = memory_resize(NULL, PATHS, sizeof *self.paths)};
    for (struct match at = {0}; at.first < first->count && at.second < second->count;)
        at = align_round(&self, at);
    free(self.paths);
    return self.matches;
}
