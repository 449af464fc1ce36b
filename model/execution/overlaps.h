/* Whether two commands access the same bytes: see proto/schema/analysis.proto. */
#pragma once

#include "model/execution/footprints.h"

/* NULL if the trace cannot be read as far as the launches. The caller frees the result. */
Pb__Overlap *overlap_find(struct footprints *footprints, const Pb__OverlapQuestion *question);
