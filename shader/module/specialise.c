#include "shader/module/specialise.h"

#include <spirv/unified1/spirv.h>

enum { HEADER_WORDS = 5 };

void module_specialise(uint32_t *words, size_t count, uint32_t spec_id, uint64_t value)
{
    uint32_t id = 0;
    for (size_t at = HEADER_WORDS, length; at < count; at += length) {
        uint32_t *instruction = words + at;
        SpvOp op = *instruction & SpvOpCodeMask;
        length = *instruction >> SpvWordCountShift;
        if (!length || length > count - at)
            return;
        if (op == SpvOpDecorate && length == 4 && instruction[2] == SpvDecorationSpecId &&
            instruction[3] == spec_id)
            id = instruction[1];
        if (length < 3 || instruction[2] != id)
            continue;
        if (op == SpvOpSpecConstantTrue || op == SpvOpSpecConstantFalse)
            *instruction += (value ? SpvOpSpecConstantTrue : SpvOpSpecConstantFalse) - op;
        for (size_t i = 3; op == SpvOpSpecConstant && i < length; i++)
            instruction[i] = i < 5 ? value >> 32 * (i - 3) : 0;
    }
}
