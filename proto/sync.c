#include "proto/sync.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static const char *const mode_names[] = {
    [SYNC_FINISH] = "finish",
    [SYNC_FLUSH] = "flush",
    [SYNC_BARRIER] = "barrier",
    [SYNC_FIX] = "fix",
};

const char *sync_mode_name(enum sync_mode mode)
{
    return mode_names[mode];
}

/* Reads `separator` and a number. Returns what follows them, or NULL. */
static const char *parse_number(const char *text, char separator, uint64_t *number)
{
    if (!text || text[0] != separator || !isdigit((unsigned char)text[1]))
        return NULL;
    char *end;
    *number = strtoull(text + 1, &end, 10);
    return end;
}

bool sync_plan_parse(struct sync_plan *plan, const char *text)
{
    struct sync_plan parsed = {.last_call = UINT64_MAX};
    size_t length = strcspn(text, ":");
    for (size_t mode = SYNC_FINISH; mode < LENGTH_OF(mode_names); mode++) {
        if (strlen(mode_names[mode]) == length && strncmp(text, mode_names[mode], length) == 0)
            parsed.mode = mode;
    }
    const char *rest = text + length;
    if (*rest)
        rest = parse_number(parse_number(rest, ':', &parsed.first_call), '-', &parsed.last_call);
    if (parsed.mode == SYNC_NONE || !rest || *rest || parsed.first_call > parsed.last_call)
        return false;
    *plan = parsed;
    return true;
}
