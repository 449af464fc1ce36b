/* Constant data: as code where it is regular, inline where it is small, and else in a file. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/temporary.h"
#include "triage/export/exporter.h"

/* In elements. */
enum {
    MAX_LISTED = 8,  /* within a statement */
    MAX_PATTERN = 8, /* that repeats */
    MAX_ARRAY = 256,
    MAX_INLINED = 4096, /* in all arrays */
};

enum { FILE_ALIGNMENT = 16, ZERO_BLOCK = 4096 };
static const char file_heading[FILE_ALIGNMENT] = "gpusync data\n";
#define NOTHING "(char[1]){0}"
#define MAX_HOST_MEMORY (UINT64_C(1) << 33)

enum type data_type(enum type type, uint64_t size)
{
    type = type == TYPE_VOID ? TYPE_U32 : type;
    return type != TYPE_CHAR && size % type_size(type) == 0 ? type : TYPE_U8;
}

struct variable *data_array(struct exporter *exporter, uint64_t size, enum type type,
                            const char *label, const char *noun)
{
    if (size > MAX_HOST_MEMORY)
        export_refuse(exporter, "it needs %" PRIu64 " bytes of host memory", size);
    struct variable *array = export_variable(exporter, c_types[type].name, label, noun);
    array->unit = type_size(type);
    array->length = size ? (size - 1) / array->unit + 1 : 1;
    return array;
}

struct variable *data_zeros(struct exporter *exporter, uint64_t size, enum type type)
{
    struct variable **zeros = &exporter->data.zeros[type];
    struct variable *wanted = data_array(exporter, size, type, NULL, "zeros");
    if (!*zeros)
        *zeros = wanted;
    (*zeros)->length = MAX((*zeros)->length, wanted->length);
    (*zeros)->last_use = SIZE_MAX;
    return *zeros;
}

const char *pointer_plus(struct exporter *exporter, struct pointer pointer, uint64_t offset)
{
    if (offset % pointer.unit)
        return TEXT("(char *)%s + %s", pointer.code, NUMBER(offset));
    return TEXT("%s + %s", pointer.code, NUMBER(offset / pointer.unit));
}

static bool is_real(enum type type)
{
    return type == TYPE_F32 || type == TYPE_F64;
}

static double real_at(struct elements elements, size_t index)
{
    uint64_t word = elements_at(elements, index);
    return elements.type == TYPE_F32 ? word_to_float(word) : word_to_double(word);
}

/* A literal cannot give the bits of a NaN. */
static struct elements elements_of(struct data data)
{
    enum type type = data_type(data.type, data.size);
    struct elements elements = {data.bytes, data.size / type_size(type), type};
    for (size_t i = 0; is_real(elements.type) && i < elements.count; i++) {
        if (isnan(real_at(elements, i)))
            elements.type = type == TYPE_F32 ? TYPE_U32 : TYPE_U64;
    }
    return elements;
}

static const char *list_elements(struct exporter *exporter, struct elements elements, bool fixed)
{
    text_buffer text = {0};
    for (size_t i = 0; i < elements.count; i++)
        put_printf(
            &text, i ? ", %s" : "%s",
            literal_number(&exporter->script, elements.type, elements_at(elements, i), fixed));
    return script_take(&exporter->script, &text);
}

static const char *compound_literal(struct exporter *exporter, struct elements elements)
{
    return TEXT(elements.count == 1 ? "&(%s){%s}" : "(%s[]){%s}", c_types[elements.type].name,
                list_elements(exporter, elements, false));
}

/* How many elements repeat throughout, or zero. */
static size_t period_of(struct elements elements)
{
    size_t unit = type_size(elements.type);
    for (size_t period = 1; period <= MAX_PATTERN && 2 * period <= elements.count; period++) {
        const char *bytes = elements.data;
        if (memcmp(bytes, bytes + period * unit, (elements.count - period) * unit) == 0)
            return period;
    }
    return 0;
}

static const char *ramp(struct exporter *exporter, const char *start, double step, const char *size)
{
    const char *sign = step < 0 ? "-" : "+";
    return fabs(step) == 1 ? TEXT("%s %s k", start, sign) : TEXT("%s %s %s * k", start, sign, size);
}

/* Only where the arithmetic is exact, so that every compiler agrees. */
static const char *real_ramp(struct exporter *exporter, struct elements elements)
{
    double start = real_at(elements, 0);
    double step = real_at(elements, 1) - start;
    if (step != (float)step || start != (float)start || !isfinite(step))
        return NULL;
    for (size_t k = 0; k < elements.count; k++) {
        double value = start + step * (double)k;
        if (word_from_double(value) != word_from_double(real_at(elements, k)))
            return NULL;
    }
    struct script *script = &exporter->script;
    return ramp(exporter, literal_number(script, TYPE_F64, word_from_double(start), false), step,
                literal_number(script, TYPE_F64, word_from_double(fabs(step)), true));
}

/* It may wrap round, unless the elements are as wide as k. */
static const char *integer_ramp(struct exporter *exporter, struct elements elements)
{
    uint64_t start = elements_at(elements, 0);
    int64_t step = (int64_t)(elements_at(elements, 1) - start);
    if (step < INT32_MIN || step > UINT32_MAX || start + UINT32_MAX > 2 * (uint64_t)UINT32_MAX ||
        elements.count > INT32_MAX)
        return NULL;
    for (size_t k = 0; k < elements.count; k++) {
        uint64_t value = start + (uint64_t)step * k;
        if (type_load(elements.type, &value, 0) != elements_at(elements, k))
            return NULL;
    }
    return ramp(exporter, NUMBER(start), (double)step, TEXT("%jd", imaxabs(step)));
}

/* Element k, or NULL if they are not regular. */
static const char *formula(struct exporter *exporter, struct elements elements)
{
    struct elements pattern = {elements.data, period_of(elements), elements.type};
    if (elements.count <= MAX_LISTED)
        return NULL;
    if (pattern.count == 1)
        return list_elements(exporter, pattern, false);
    if (pattern.count)
        return TEXT("%s[k %% %zu]", compound_literal(exporter, pattern), pattern.count);
    return is_real(elements.type) ? real_ramp(exporter, elements)
                                  : integer_ramp(exporter, elements);
}

static char *data_path_of(const char *path)
{
    size_t length = strlen(path);
    length -= length > 2 && strcmp(path + length - 2, ".c") == 0 ? 2 : 0;
    return memory_printf("%.*s.bin", (int)length, path);
}

/* The user named only the program, so this file may take the place of nothing but an earlier
 * export's data. */
static bool may_replace(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    char heading[sizeof file_heading];
    bool is_ours = file && fread(heading, sizeof heading, 1, file) == 1 &&
                   memcmp(heading, file_heading, sizeof heading) == 0;
    if (file)
        fclose(file);
    return is_ours;
}

static void open_file(struct exporter *exporter)
{
    exporter->result.data_path = data_path_of(exporter->options->path);
    if (!may_replace(exporter->result.data_path))
        exporter->result.error = memory_printf(
            "%s is in the way of the program's data; move it, or give -o another name",
            exporter->result.data_path);
    exporter->data.path =
        temporary_file_adopt(memory_printf("%s.%d", exporter->result.data_path, getpid()));
    exporter->data.file = fopen(exporter->data.path, "wbxe");
    if (exporter->data.file)
        exporter->data.size = fwrite(file_heading, 1, sizeof file_heading, exporter->data.file);
    exporter->data.variable = export_variable(exporter, "char *", NULL, "stored");
    exporter->data.variable->last_use = SIZE_MAX;
}

/* As load() in helpers.c.in reads it. */
static bool write_part(FILE *file, uint64_t offset, const char *bytes, uint64_t size)
{
    return file && fwrite((uint64_t[]){offset, size}, 2 * sizeof size, 1, file) == 1 &&
           fwrite(bytes, 1, size, file) == size;
}

static bool write_without_zeros(FILE *file, uint64_t offset, const char *bytes, uint64_t size)
{
    static const char zeros[ZERO_BLOCK];
    bool is_written = file != NULL;
    for (uint64_t start = 0, end; start < size && is_written; start = end + sizeof zeros) {
        for (end = start;
             end < size && memcmp(bytes + end, zeros, MIN(size - end, sizeof zeros)) != 0;)
            end = MIN(end + sizeof zeros, size);
        is_written = end == start || write_part(file, offset + start, bytes + start, end - start);
    }
    return is_written;
}

bool data_file_close(struct exporter *exporter)
{
    FILE *file = exporter->data.file;
    bool is_written = write_part(file, exporter->data.size, "", 0);
    return !file || (fclose(file) == 0 && is_written);
}

static struct pointer in_file(struct exporter *exporter, struct data data, uint64_t hash)
{
    if (!exporter->data.variable)
        open_file(exporter);
    uint64_t known = word_from_pointer(map_get(&exporter->data.offsets, hash));
    uint64_t offset = known ? known : exporter->data.size;
    if (!known) {
        if (!write_without_zeros(exporter->data.file, offset, data.bytes, data.size))
            export_refuse(exporter, "cannot write %s: %s", exporter->result.data_path,
                          strerror(errno));
        map_put(&exporter->data.offsets, hash, word_to_pointer(offset));
        exporter->data.size += roundup(data.size, FILE_ALIGNMENT);
    }
    return (struct pointer){TEXT("%s + %s", exporter->data.variable->ref, NUMBER(offset)), 1,
                            TYPE_VOID, false};
}

static struct variable *inlined(struct exporter *exporter, struct data data,
                                struct elements elements)
{
    struct variable *array = data_array(exporter, data.size, elements.type, data.label, data.noun);
    const char *format = elements.count > MAX_LISTED ? " {\n    %s\n}" : " {%s}";
    array->value =
        script_keep(&exporter->script, TEXT(format, list_elements(exporter, elements, true)));
    exporter->data.inlined += elements.count;
    return array;
}

/* Data that one site uses just once is filled where it is used, so that it may step in a loop. */
static struct variable *computed(struct exporter *exporter, struct data data,
                                 struct elements elements, const char *element, uint64_t hash)
{
    uint64_t key = hash + exporter->call->site;
    struct variable *array = map_get(&exporter->reusable, key);
    if (array) {
        script_hoist(&exporter->script, array);
        return array;
    }
    map_put(&exporter->reusable, key,
            array = data_array(exporter, data.size, elements.type, data.label, data.noun));
    array->filled_at = exporter->script.statements.count;
    EMIT("for (long k = 0; k < %zu; k++)\n    %s[k] = %s;", elements.count, array->ref, element);
    if (data.is_lasting)
        script_hoist(&exporter->script, array);
    return array;
}

struct pointer data_pointer(struct exporter *exporter, struct data data)
{
    if (exporter->is_first_pass || exporter->result.error || data.size == 0)
        return (struct pointer){NOTHING, 1, TYPE_VOID, false};
    struct elements elements = elements_of(data);
    if (elements.count <= MAX_LISTED && !data.is_lasting)
        return (struct pointer){compound_literal(exporter, elements), type_size(elements.type),
                                elements.type, false};
    uint64_t hash = hash_bytes(data.bytes, data.size, elements.type).low;
    const char *element = formula(exporter, elements);
    struct variable *array = element ? NULL : map_get(&exporter->reusable, hash);
    if (period_of(elements) == 1 && elements_at(elements, 0) == 0)
        array = data_zeros(exporter, data.size, elements.type);
    else if (element)
        array = computed(exporter, data, elements, element, hash);
    else if (!array && elements.count <= MAX_ARRAY && exporter->data.inlined < MAX_INLINED)
        map_put(&exporter->reusable, hash, array = inlined(exporter, data, elements));
    if (!array)
        return in_file(exporter, data, hash);
    return (struct pointer){array->ref, array->unit, elements.type, array->value != NULL};
}

const void *export_load(struct exporter *exporter, struct payload *payload)
{
    const void *bytes = trace_load(exporter->trace, exporter->call, payload);
    if (!bytes)
        export_refuse(exporter, "%s", trace_damage(exporter->trace));
    return bytes;
}

struct pointer data_of_upload(struct exporter *exporter, const struct upload *upload,
                              struct data data)
{
    const struct region *region = &upload->region;
    const char *packed = exporter->is_first_pass ? NULL : export_load(exporter, upload->payload);
    data.bytes = packed ? packed + upload->start : NULL;
    data.size = region_extent(region);
    if (packed && (data.size != region_size(region) || !region_is_packed(region))) {
        void *spread = data.size <= MAX_HOST_MEMORY
                           ? arena_try_alloc(&exporter->script.scratch, data.size)
                           : NULL;
        if (spread)
            region_scatter(region, spread, 0, region_size(region), data.bytes);
        else
            export_refuse(exporter, "it needs %" PRIu64 " bytes of host memory", data.size);
        data.bytes = spread;
    }
    return data_pointer(exporter, data);
}
