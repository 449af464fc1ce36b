/* A binding only says what a launch may access. Before a rule reports a fault that depends on that,
 * it asks here for the real footprints. The analysis process finds them from the trace's file, so
 * a live check and an offline one ask the same questions and get the same answers. */
#pragma once

#include "base/region.h"
#include "model/analysis/analysis.h"
#include "model/analysis/overlap.h"
#include "model/call_mark.h"

struct prover;

/* `analysis` may be NULL, and must outlive the prover. */
struct prover *prover_create(struct analysis *analysis);
void prover_destroy(struct prover *prover);

/* Names the file of the calls. Without one, nothing is proven. */
void prover_set_trace(struct prover *prover, const char *path);

/* The same for a live check, whose file has become an excerpt. That must outlive its use here. */
struct excerpt;
void prover_set_excerpt(struct prover *prover, const struct excerpt *excerpt);

/* A rule remembers only the latest of the launches that access a storage alike, which are a series.
 * The prover remembers the others. */
void prover_note_launch(struct prover *prover, uint64_t series, struct call_mark call);

/* How many questions it had to leave out, or got no answer to. */
uint64_t prover_omissions(const struct prover *prover);

/* One side of a conflict. */
struct accessor {
    struct call_mark call;
    bool is_launch;
    uint32_t slot; /* as in struct launch_binding; zero for all that reach the root */
    /* The launches of this series from call `since` on count too. Zero is no series. */
    uint64_t series;
    uint64_t since;
    bool stands_for_more; /* than that, so it cannot be shown to be disjoint */
    /* Unless it is a launch. */
    uint32_t uses; /* enum resource_use */
    enum extent_known extent;
};

enum { MAX_AREAS = 20 };

struct proof_request {
    uint64_t variant; /* as in struct hazard */
    uint64_t root;    /* as in struct storage */
    struct accessor earlier;
    struct accessor later;
    uint32_t faulty_uses; /* those of the later launch that are a fault by themselves */
    size_t area_count;    /* where to look */
    struct {
        uint32_t level;
        struct region bytes;
    } areas[MAX_AREAS];
};

/* Zero proves nothing. */
struct proof {
    uint32_t conflicts;       /* enum conflict: those that the later call surely has with... */
    struct call_mark earlier; /* ...this call */
    bool is_complete;         /* there are no others, and no other uses */
    uint32_t earlier_uses;    /* enum resource_use, anywhere in the root or the slot */
    uint32_t later_uses;
};

/* May wait for a compiler and the interpreter. A repeat of a conflict costs two lookups. */
struct proof prover_compare(struct prover *prover, const struct proof_request *request);

enum likelihood { NEVER_HAPPENS, MAY_HAPPEN, SURELY_HAPPENS };

/* Whether a launch has any of `uses` of a slot or, if that is zero, of a root. */
enum likelihood prover_find_use(struct prover *prover, struct call_mark launch, uint64_t variant,
                                uint64_t root, uint32_t slot, uint32_t uses);
