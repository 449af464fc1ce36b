/* The enums of an OverlapQuestion and its answer: see proto/schema/analysis.proto. */
#pragma once

/* Which bytes of an area a command accesses, if it is not a launch. */
enum extent_known {
    EXTENT_ALL,
    EXTENT_ENDS, /* the first, the last and some between, as an interleaved attribute does */
    EXTENT_SOME,
};

/* From the least grave to the most. An atomic counts as a read and a write, except beside another.
 */
enum conflict {
    CONFLICT_ATOMICS = 1 << 0,
    CONFLICT_WRITE_AFTER_READ = 1 << 1,
    CONFLICT_WRITE_AFTER_WRITE = 1 << 2,
    CONFLICT_READ_AFTER_WRITE = 1 << 3,
};
