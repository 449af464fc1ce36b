#include "replay/runner/drivers/configuration.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>
#include <wordexp.h>

#include "base/text_file.h"
#include "replay/runner/drivers/loaders.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-"

/* inih silently cuts a longer name to 49 letters. */
enum { MAX_NAME = 48 };

struct section {
    char *name;
    char *base;
    char *program;
    bool families[FAMILY_COUNT];
    string_list environment;
    string_list launcher;
};

struct configuration {
    ARRAY(struct section) sections;
    char *unread;        /* NULL at the end of the text */
    char *line;          /* the latest to be read, without its comment and outer spaces */
    int line_number;     /* of that line */
    const char *problem; /* with that line's key or value */
};

static void replace(char **field, const char *value)
{
    free(*field);
    *field = memory_printf("%s", value);
}

/* The caller frees what these two return. */

static char *without_spaces(const char *name)
{
    name += strspn(name, " \t");
    size_t length = strlen(name);
    while (length && strchr(" \t", name[length - 1]))
        length--;
    return memory_copy(name, length);
}

static char *without_quotes(const char *value)
{
    size_t length = strlen(value);
    bool is_quoted =
        (*value == '"' || *value == '\'') && strchr(value + 1, *value) == value + length - 1;
    return is_quoted ? memory_copy(value + 1, length - 2) : memory_copy(value, length);
}

/* Each of these returns what is wrong, or NULL. */

static const char *set_launcher(struct section *section, const char *value)
{
    wordexp_t words;
    if (wordexp(value, &words, WRDE_NOCMD | WRDE_UNDEF) != 0)
        return "a launcher is one command, such as `ssh HOST`; put anything more in a script";
    string_list_free(&section->launcher);
    for (size_t i = 0; i < words.we_wordc; i++)
        string_list_add(&section->launcher, words.we_wordv[i]);
    wordfree(&words);
    return NULL;
}

static const char *set_api(struct section *section, const char *value)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (strcasecmp(value, family_name(family)) == 0) {
            section->families[family] = true;
            return NULL;
        }
    }
    return "`api` is OpenGL or OpenCL";
}

static const char *add_variable(struct section *section, const char *setting)
{
    int length = (int)strcspn(setting, "=");
    if (!length || strcspn(setting, " \t") < (size_t)length)
        return "`env` takes NAME=VALUE, or NAME alone to remove a variable";
    char *value = setting[length] ? without_quotes(setting + length + 1) : NULL;
    ARRAY_PUSH(&section->environment,
               memory_printf(value ? "%.*s=%s" : "%.*s", length, setting, value));
    free(value);
    return NULL;
}

static const char *set_plain_key(struct section *section, const char *key, const char *value)
{
    if (strcasecmp(key, "api") == 0)
        return set_api(section, value);
    if (strcasecmp(key, "env") == 0)
        return add_variable(section, value);
    if (strcasecmp(key, "driver") == 0)
        replace(&section->base, value);
    else if (strcasecmp(key, "gpusync") == 0)
        replace(&section->program, value);
    else
        return "the keys are driver, api, env, launcher and gpusync";
    return NULL;
}

static const char *set_key(struct section *section, const char *key, const char *value)
{
    size_t length = strspn(section->name, NAME_CHARACTERS);
    if (!length || section->name[length] || length > MAX_NAME)
        return "a driver starts with [NAME], made of up to 48 letters, digits and _.+-";
    if (!*value)
        return "the value is missing";
    if (strcasecmp(key, "launcher") == 0)
        return set_launcher(section, value);
    char *plain = without_quotes(value);
    const char *problem = set_plain_key(section, key, plain);
    free(plain);
    return problem;
}

static char *skip_spaces(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Drops the comment and the outer spaces. */
static char *trim_line(char *line)
{
    line = skip_spaces(line);
    char *end = line;
    for (char *at = line; *at; at++) {
        if (strchr(";#", *at) && (at == line || isspace((unsigned char)at[-1])))
            break;
        if (!isspace((unsigned char)*at))
            end = at + 1;
    }
    *end = '\0';
    return line;
}

/* inih's syntax and its longest line are fixed when it is built. So it gets a line only up to the
 * end of the section's name or the key, with no indentation to be taken for a continuation, and
 * on_key() takes the value from the line itself. A name that is cut short is invalid either way. */
static char *read_line(char *buffer, int size, void *user)
{
    struct configuration *configuration = user;
    if (!configuration->unread || configuration->problem)
        return NULL;
    const char *line = configuration->line = trim_line(strsep(&configuration->unread, "\n"));
    configuration->line_number++;
    size_t length = strcspn(line, *line == '[' ? "]" : "=:");
    int kept = (int)MIN(length, size - sizeof "=\r\n");
    snprintf(buffer, size, "%.*s%.1s\n", kept, line, line + length);
    return buffer;
}

static int on_key(void *user, const char *name, const char *key, const char *empty)
{
    (void)empty;
    struct configuration *configuration = user;
    const char *value = skip_spaces(configuration->line + strcspn(configuration->line, "=:") + 1);
    size_t count = configuration->sections.count;
    char *trimmed = without_spaces(name);
    if (!count || strcmp(configuration->sections.items[count - 1].name, trimmed) != 0) {
        ARRAY_PUSH(&configuration->sections, (struct section){.name = trimmed});
        count++;
    } else {
        free(trimmed);
    }
    configuration->problem = set_key(&configuration->sections.items[count - 1], key, value);
    return !configuration->problem;
}

static void add_all(string_list *list, const string_list *more)
{
    ARRAY_FOREACH (string, more)
        string_list_add(list, *string);
}

/* Behind a launcher, only the other side knows whether the base serves the family. */
static void add_driver(driver_list *drivers, const struct section *section, enum family family)
{
    struct driver driver = {.family = family, .is_configured = true};
    if (section->launcher.count) {
        add_all(&driver.launcher, &section->launcher);
        string_list_add(&driver.launcher, section->program ? section->program : "gpusync");
        replace(&driver.remote_name, section->base ? section->base : "");
    } else if (section->base) {
        const struct driver *base = drivers_named(drivers, family, section->base);
        if (!base || base->launcher.count)
            return;
        driver.software = base->software;
        add_all(&driver.environment, &base->environment);
    }
    replace(&driver.name, section->name);
    if (section->launcher.count)
        add_all(&driver.environment, &section->environment);
    else
        loaders_apply(&driver.environment, section->environment.items, section->environment.count);
    ARRAY_PUSH(drivers, driver);
}

static const char *add_section(driver_list *drivers, const struct section *section)
{
    size_t before = drivers->count;
    bool has_api = section->families[FAMILY_GL] || section->families[FAMILY_CL];
    if (!has_api && !section->base)
        return "needs `driver`, the name of the one that it is based on, or `api`";
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (drivers_named(drivers, family, section->name))
            return "is the name of another driver; choose a new one";
        if (!has_api || section->families[family])
            add_driver(drivers, section, family);
    }
    return drivers->count > before
               ? NULL
               : "is based on a driver that is not installed here; `GPUSYNC_DRIVERS=/dev/null "
                 "gpusync drivers` lists those that are";
}

/* NULL if there is none. */
static char *usual_path(void)
{
    const char *settings = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (settings && *settings == '/')
        return memory_printf("%s/gpusync/drivers.ini", settings);
    return home && *home == '/' ? memory_printf("%s/.config/gpusync/drivers.ini", home) : NULL;
}

static char *read_file(const char *path, bool required, struct configuration *configuration)
{
    if (!required && access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return NULL;
    char *error = NULL;
    char *text = text_file_read(path, "drivers", &error);
    if (!text)
        return error;
    configuration->unread = text;
    int line = ini_parse_stream(read_line, configuration, on_key, configuration);
    free(text);
    if (!line)
        return NULL;
    /* inih goes on after a line that it cannot parse, and returns the number of the first. */
    bool is_explained = configuration->problem && line == configuration->line_number;
    return memory_printf("%s:%d: %s", path, line,
                         is_explained ? configuration->problem : "write [NAME] or KEY = VALUE");
}

char *drivers_configure(driver_list *drivers)
{
    const char *given = getenv("GPUSYNC_DRIVERS");
    bool required = given && *given;
    char *path = required ? memory_printf("%s", given) : usual_path();
    struct configuration configuration = {0};
    char *error = path ? read_file(path, required, &configuration) : NULL;
    ARRAY_FOREACH (section, &configuration.sections) {
        const char *problem = error ? NULL : add_section(drivers, section);
        if (problem)
            error = memory_printf("%s: [%s] %s", path, section->name, problem);
        free(section->name);
        free(section->base);
        free(section->program);
        string_list_free(&section->environment);
        string_list_free(&section->launcher);
    }
    ARRAY_FREE(&configuration.sections);
    free(path);
    return error;
}
