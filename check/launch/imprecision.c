#include "check/launch/imprecision.h"

#include <sys/param.h>

#include "base/text.h"
#include "check/launch/description.h"

static const char *const reasons[] = {
    [IMPRECISION_ROUNDING] = "drivers may round differently",
    [IMPRECISION_CONTRACTION] = "the driver may contract the product and the sum into one rounding",
    [IMPRECISION_FUNCTION] = "a division or built-in function need only have its stated precision",
    [IMPRECISION_MEDIUMP] = "the driver may keep a mediump value in 16 bits",
    [IMPRECISION_TEXEL] = "drivers may filter or convert a texel with different precision",
    [IMPRECISION_COMPARISON] =
        "a comparison or a rounding to a whole number may go either way within the allowed error",
    [IMPRECISION_FAST_MATH] =
        "a native_ or half_ function or a fast-maths option lets the driver approximate",
    [IMPRECISION_ATOMIC_ORDER] = "the result depends on the order in which atomic operations run",
    [IMPRECISION_GROUP_SIZE] =
        "the result depends on the size of a subgroup or work-group, which the driver chooses",
};

char *imprecision_describe(const struct traced_launch *launch)
{
    const struct imprecision *imprecision = &launch->result.imprecision;
    if (!imprecision->kind)
        return NULL;
    struct source_line line = kernel_line(launch->kernel, imprecision->line);
    char *name = source_line_name(line);
    char *text =
        line.length
            ? text_printf("%s of %s, `%.*s%s`, where %s", name, launch->kernel->name,
                          (int)MIN(line.length, MAX_QUOTED_LINE), line.text,
                          line.length > MAX_QUOTED_LINE ? "..." : "", reasons[imprecision->kind])
            : text_printf("%s of %s, where %s", name, launch->kernel->name,
                          reasons[imprecision->kind]);
    free(name);
    return text;
}
