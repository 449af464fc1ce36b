/* What libFuzzer calls. Its first argument is --target=NAME. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutate.h"

#define EXPORTED __attribute__((visibility("default")))

static const struct fuzz_target *target;

EXPORTED int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *name = *argc > 1 ? strchr((*argv)[1], '=') : NULL;
    target = fuzz_start(name ? name + 1 : "");
    return 0;
}

EXPORTED int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run(data, size);
    return 0;
}

/* 0 if it does not fit. */
static size_t hand_over(byte_array *input, uint8_t *output, size_t room)
{
    size_t size = input->count <= room ? input->count : 0;
    memcpy(output, input->items, size);
    ARRAY_FREE(input);
    return size;
}

EXPORTED size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    byte_array input = {0};
    ARRAY_APPEND(&input, data, size);
    random_seed(seed);
    target->mutate(&input);
    return hand_over(&input, data, room);
}

EXPORTED size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                          size_t other_size, uint8_t *output, size_t room,
                                          unsigned seed)
{
    random_seed(seed);
    if (!target->cross || !one_in(4))
        return 0;
    byte_array input = {0};
    ARRAY_APPEND(&input, data, size);
    target->cross(&input, other, other_size);
    return hand_over(&input, output, room);
}
