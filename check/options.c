#include "check/options.h"

#include "base/text.h"
#include "check/suppressions.h"

static void load_switch(const char *variable, bool *on, char **error)
{
    const char *value = getenv(variable);
    if (!value || !*value || strcmp(value, "0") == 0)
        return;
    if (strcmp(value, "1") == 0)
        *on = true;
    else if (!*error)
        *error = text_printf("%s is \"%s\"; set it to 0 or 1", variable, value);
}

char *checker_options_load(struct checker_options *options, const char *suppressions_path)
{
    char *error = NULL;
    const char *path = suppressions_path ? suppressions_path : getenv("GPUSYNC_SUPPRESS");
    if (path && *path)
        options->suppressions = suppressions_load(path, &error);
    load_switch("GPUSYNC_ADVICE", &options->advice, &error);
    load_switch("GPUSYNC_STRICT", &options->strict, &error);
    return error;
}
