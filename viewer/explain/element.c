#include "viewer/explain/element.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "viewer/json.h"

enum { NEIGHBOURS = 3, MAX_CONTEXT = 1 << 20 };

void element_free(struct chosen_element *element)
{
    typed_list_free(&element->typed_list);
    if (element->walk.trace)
        walk_end(&element->walk);
    found_free(&element->object);
}

/* An image's table counts in packed pixels, and a buffer's in bytes of the root. */
static void lay_out(struct chosen_element *element, struct trace *trace, struct facts_cache *facts,
                    uint64_t call)
{
    const struct storage *storage = &element->object.storage;
    uint64_t origin = storage->image.width ? 0 : storage->region.skip;
    element->walk = walk_begin(trace, facts, INVENTORY_LIVING);
    inventory_keep(element->walk.inventory, storage->root);
    while (walk_next(&element->walk))
        continue;
    struct bytes bytes = {.range = range_at(origin, region_size(&storage->region)),
                          .origin = origin};
    element->typed_list =
        typed_list_create(bytes, &storage->image, element->walk.inventory, storage->root, call);
}

/* In the root. */
static uint64_t row_start(const struct chosen_element *element, uint64_t row)
{
    const struct storage *storage = &element->object.storage;
    uint64_t at = element->typed->start + row * element->typed->table->stride;
    return storage->image.width ? region_run_at(&storage->region, range_at(at, 1)).at : at;
}

static bool has_member(const struct table *table, const char *name)
{
    ARRAY_FOREACH (field, &table->fields) {
        if (!table->is_array && starts_with(field->name, name) &&
            strchr(".[", field->name[strlen(name)]))
            return true;
    }
    return strcmp(table->name, name) == 0;
}

static bool binds_member(const struct walk *walk, const struct access *access, const char *name)
{
    if (access->binding < 0 || access->storage.image.width)
        return false;
    struct binding binding =
        inventory_binding(walk->inventory, access->storage.root, access->range, walk->call->number);
    for (size_t i = 0; binding.layout && i < binding.layout->tables.count; i++) {
        if (has_member(&binding.layout->tables.items[i], name))
            return true;
    }
    return false;
}

static void take_storage(struct found *found, const struct storage *storage, uint64_t call)
{
    found->name.count = 0;
    put_storage(&found->name, storage);
    found->storage = *storage;
    found->storage.label = NULL;
    found->call = call;
}

/* The last object that a shader knew by a block's member of that name. */
static struct found find_by_member(struct walk *walk, const char *name, uint64_t call)
{
    struct found found = {0};
    while (walk_next(walk) && (walk->call->number <= call || !found.name.count)) {
        ARRAY_FOREACH (access, &walk->step->accesses) {
            if (binds_member(walk, access, name))
                take_storage(&found, &access->storage, walk->call->number);
        }
    }
    return found;
}

static struct found find_object(struct trace *trace, struct facts_cache *facts, const char *name,
                                uint64_t call)
{
    struct selector selector = selector_parse(name);
    struct walk walk = walk_begin(trace, facts, INVENTORY_LIVING);
    struct found found = object_choose(&walk, &selector, call, UINT32_MAX);
    walk_end(&walk);
    if (found.storage.id)
        return found;
    found_free(&found);
    walk = walk_begin(trace, facts, INVENTORY_LIVING);
    found = find_by_member(&walk, name, call);
    walk_end(&walk);
    return found;
}

/* The table with that member, or else a shader's last array, which is the one without an end. */
static const struct typed_data *choose_table(const struct typed_list *typed_list, const char *name)
{
    const struct typed_data *chosen = NULL;
    ARRAY_FOREACH (typed, &typed_list->list) {
        if (has_member(typed->table, name))
            return typed;
        if (!chosen || (typed->origin && (typed->table->is_array || !chosen->origin)))
            chosen = typed;
    }
    return chosen;
}

/* "[3,4]", "[3][4]" and "(3, 4)" are the same. Returns how many it found, and moves past them. */
static size_t parse_indices(const char **text, uint64_t indices[], size_t most)
{
    size_t count = 0;
    for (const char *at = *text; count < most && *at && strchr(count ? "[," : "[(", *at);) {
        char *end;
        at += 1 + (at[1] == ' ');
        if (!isdigit((unsigned char)*at))
            break;
        indices[count++] = strtoull(at, &end, 10);
        at = end + (*end == ']' || *end == ')');
        if (at > end)
            *text = at;
    }
    return count;
}

static char *choose_row(struct chosen_element *element, const char **text)
{
    const struct typed_data *typed = element->typed;
    const struct image *image = &element->object.storage.image;
    const text_buffer *name = &element->object.name;
    uint64_t at[3] = {0};
    size_t count = parse_indices(text, at, !typed->table->is_array ? 0 : image->width ? 3 : 1);
    if (!count && typed->table->is_array)
        return memory_printf("say which element of %.*s, as in %s", (int)name->count, name->items,
                             image->width ? "OBJECT[3,4]" : "OBJECT[5]");
    bool is_pixel = count > 1;
    element->row = is_pixel ? (at[2] * image->height + at[1]) * image->width + at[0] : at[0];
    if (is_pixel ? at[0] < image->width && at[1] < image->height && at[2] < MAX(image->depth, 1)
                 : range_contains(typed->rows, element->row))
        return NULL;
    text_buffer error = {0};
    put_printf(&error, "the index is outside %.*s, which has ", (int)name->count, name->items);
    if (image->width)
        put_storage_shape(&error, &element->object.storage);
    else
        put_count(&error, typed->rows.end, "element");
    ARRAY_PUSH(&error, '\0');
    return error.items;
}

/* All whose names start with the path. */
static struct range choose_fields(const struct table *table, const char *path)
{
    struct range fields = {0};
    for (size_t i = 0; i < table->fields.count; i++) {
        const char *name = table->fields.items[i].name;
        if (!*path || (starts_with(name, path) && strchr(".[", name[strlen(path)])))
            fields = (struct range){fields.end ? fields.start : i, i + 1};
    }
    return fields;
}

/* `text` is all that the user gave, and `rest` what follows the object's name and the row. */
static struct range choose_part(const struct typed_data *typed, const char *name, const char *text,
                                const char *rest)
{
    const struct table *table = typed->table;
    uint64_t index;
    /* Without a layout, the fields are one word as several types. */
    if (!typed->origin && !*rest)
        return range_at(0, 1);
    if (!table->is_array && !*table->name && has_member(table, name))
        return choose_fields(table, text);
    /* An index into a block without an array counts its numbers. */
    if (!table->is_array && parse_indices(&rest, &index, 1))
        return range_common(range_at(index, !*rest), range_at(0, table->fields.count));
    return choose_fields(table, rest);
}

char *element_choose(struct chosen_element *element, struct trace *trace, struct facts_cache *facts,
                     const char *text, uint64_t call)
{
    const char *rest = text + strcspn(text, "[(");
    char *name = memory_copy(text, rest - text);
    char *error = NULL;
    *element = (struct chosen_element){.object = find_object(trace, facts, name, call)};
    if (element->object.storage.id) {
        lay_out(element, trace, facts, MIN(call, element->object.call));
        element->typed = choose_table(&element->typed_list, name);
    }
    if (!element->typed)
        error = memory_printf(element->object.storage.id
                                  ? "%s is empty, or in a format that cannot be shown"
                                  : "there is no buffer or image \"%s\"; `gpusync show` lists them",
                              name);
    else
        error = choose_row(element, &rest);
    if (element->typed && !error) {
        element->fields = choose_part(element->typed, name, text, rest);
        if (range_is_empty(element->fields))
            error = memory_printf("an element of %s has no part \"%s\"", name, rest);
    }
    free(name);
    return error;
}

bool element_choose_at(struct chosen_element *element, struct trace *trace,
                       struct facts_cache *facts, struct root_bytes byte, uint64_t call)
{
    *element = (struct chosen_element){0};
    struct walk walk = walk_begin(trace, facts, INVENTORY_LIVING);
    while (walk_next(&walk) && walk.call->number <= call) {
        ARRAY_FOREACH (access, &walk.step->accesses) {
            const struct storage *storage = &access->storage;
            if (storage->root == byte.root && storage->level == byte.level &&
                byte.range.start >= storage->region.skip &&
                byte.range.start < region_extent(&storage->region))
                take_storage(&element->object, storage, walk.call->number);
        }
    }
    walk_end(&walk);
    const struct storage *storage = &element->object.storage;
    if (!storage->id)
        return false;
    lay_out(element, trace, facts, call);
    uint64_t at = byte.range.start;
    if (storage->image.width) {
        const struct region *region = &storage->region;
        uint64_t in_slice = (at - region->skip) % MAX(region->slice_pitch, 1);
        uint64_t row = (at - region->skip) / MAX(region->slice_pitch, 1) * region->rows +
                       in_slice / MAX(region->row_pitch, 1);
        at = row * region->row_size + in_slice % MAX(region->row_pitch, 1);
    }
    ARRAY_FOREACH (typed, &element->typed_list.list) {
        const struct table *table = typed->table;
        uint64_t row = (at - typed->start) / table->stride;
        for (size_t i = 0; at >= typed->start && i < table->fields.count; i++) {
            const struct field *field = &table->fields.items[i];
            if (!range_contains(typed->rows, row) ||
                !range_contains(range_at(field->offset, field->scalar.size),
                                (at - typed->start) % table->stride))
                continue;
            element->typed = typed;
            element->row = row;
            element->fields = range_at(i, 1);
            return true;
        }
    }
    return false;
}

static struct range rows_around(const struct chosen_element *element)
{
    const struct typed_data *typed = element->typed;
    uint64_t reach = typed->table->stride > MAX_CONTEXT ? 0 : NEIGHBOURS;
    struct range rows = {element->row - MIN(element->row, reach), element->row + reach + 1};
    uint64_t width = typed->table->width;
    return range_common(rows,
                        width ? range_at(element->row - element->row % width, width) : typed->rows);
}

static struct range bytes_of_row(const struct chosen_element *element, uint64_t row)
{
    const struct field *fields = element->typed->table->fields.items;
    const struct field *last = &fields[element->fields.end - 1];
    uint64_t start = row_start(element, row);
    return (struct range){start + fields[element->fields.start].offset,
                          start + last->offset + last->scalar.size};
}

struct explanation element_question(const struct chosen_element *element, uint64_t call)
{
    const struct storage *storage = &element->object.storage;
    struct range rows = rows_around(element);
    uint64_t start = row_start(element, rows.start);
    uint64_t end = storage->image.width
                       ? row_start(element, rows.end - 1) + element->typed->table->stride
                       : bytes_of_row(element, rows.end - 1).end;
    return (struct explanation){
        call,
        .element = {storage->root, storage->level, bytes_of_row(element, element->row)},
        .context = {start - start % sizeof(uint64_t), roundup(end, sizeof(uint64_t))},
        .is_texel = storage->image.width,
    };
}

/* How the driver's number compares. A texel's channels count together. */
static struct comparison compare_field(const struct chosen_element *element,
                                       const struct explanation *explanation, uint64_t row_at,
                                       const struct field *field)
{
    struct comparison comparison = {.margin = BLAME_MARGIN};
    const uint8_t *actual = explanation->actual.data + row_at;
    struct texel_format format = explanation->is_texel
                                     ? texel_format_of(&element->object.storage.image, false)
                                     : (struct texel_format){0};
    if (!format.size) {
        device_memory_compare(&explanation->allowed, row_at + field->offset, actual + field->offset,
                              field->scalar.size, &comparison);
        return comparison;
    }
    for (int i = 0; i < TEXEL_CHANNELS; i++) {
        struct texel_channel *channel = &format.channels[i];
        if (channel->offset != field->offset || channel->scalar.shift != field->scalar.shift)
            channel->scalar.bits = 0;
    }
    texel_compare(&explanation->allowed, row_at, &format, actual, &format, &comparison);
    return comparison;
}

static json_t *scalar_json(struct scalar scalar, const void *data)
{
    return json_word(scalar_type(scalar), scalar_word(scalar, data));
}

static json_t *field_json(const struct chosen_element *element,
                          const struct explanation *explanation, uint64_t row,
                          const struct field *field)
{
    const struct device_memory *allowed = &explanation->allowed;
    const struct device_memory *actual = &explanation->actual;
    uint64_t row_at = row_start(element, row) - explanation->context.start;
    uint64_t at = row_at + field->offset;
    bool is_held =
        allowed->data && range_covers(range_at(0, allowed->size), range_at(at, field->scalar.size));
    unsigned state = is_held ? allowed->states[at] : 0;
    bool has_value = state & BYTE_DEFINED && !(state & BYTE_UNKNOWN);
    bool has_actual = is_held && actual->states[at] && actual->states[at + field->scalar.size - 1];
    double bound = state & BYTE_INEXACT ? bound_unpack(allowed->bounds[at / sizeof(uint32_t)]) : 0;
    bound *= (double)MAX(scalar_full_scale(field->scalar), 1);
    /* The interpreter knows a float, even where the shader keeps it in an integer. */
    struct scalar scalar = state & BYTE_INEXACT_FLOAT && field->scalar.size == sizeof(float)
                               ? scalar_plain(ENCODING_FLOAT, sizeof(float))
                               : field->scalar;
    char *name = element_name((struct element){element->typed->table, field, .row = row});
    const struct json_field fields[] = {
        {"name", json_escaped(name)},
        {"state", json_string(!(state & BYTE_DEFINED) ? "undefined"
                              : state & BYTE_UNKNOWN  ? "unknown"
                              : state & BYTE_FREE     ? "free"
                                                      : "known")},
        {"value", has_value ? scalar_json(scalar, allowed->data + at) : NULL},
        {"text", has_value ? json_string(scalar_format(scalar, allowed->data + at).text) : NULL},
        {"bound", has_value && bound > BOUND_NEGLIGIBLE ? json_real(bound) : NULL},
        {"actual", has_actual ? scalar_json(scalar, actual->data + at) : NULL},
        {"actual_text",
         has_actual ? json_string(scalar_format(scalar, actual->data + at).text) : NULL},
        {"is_wrong", json_boolean(has_actual && has_value &&
                                  compare_field(element, explanation, row_at, field).wrong)},
    };
    free(name);
    return json_add_fields(json_object(), fields, LENGTH_OF(fields));
}

static json_t *fields_json(const struct chosen_element *element,
                           const struct explanation *explanation, struct range rows)
{
    const struct field *fields = element->typed->table->fields.items;
    json_t *list = json_array();
    for (uint64_t row = rows.start; row < rows.end; row++) {
        for (uint64_t i = element->fields.start; i < element->fields.end; i++)
            json_array_append_new(list, field_json(element, explanation, row, &fields[i]));
    }
    return list;
}

/* One number, or a list if the element has several. */
static json_t *column_json(const json_t *fields, const char *key)
{
    if (json_array_size(fields) == 1)
        return json_incref(json_object_get(json_array_get(fields, 0), key));
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(fields); i++)
        json_array_append(list, json_object_get(json_array_get(fields, i), key));
    return list;
}

void element_add_json(json_t *object, const struct chosen_element *element,
                      const struct explanation *explanation)
{
    const struct table *table = element->typed->table;
    json_t *own = fields_json(element, explanation, range_at(element->row, 1));
    bool is_one_field = json_array_size(own) == 1 || !table->is_array;
    char *name = element_name(
        (struct element){table, is_one_field ? &table->fields.items[element->fields.start] : NULL,
                         .row = element->row});
    const struct json_field fields[] = {
        {"object", json_sized_text(element->object.name.items, element->object.name.count)},
        {"element", json_escaped(name)},
        {"value", column_json(own, "value")},
        {"actual", explanation->actual_call ? column_json(own, "actual") : NULL},
        {"actual_call", explanation->actual_call ? json_unsigned(explanation->actual_call) : NULL},
        {"fields", own},
        {"neighbours", fields_json(element, explanation, rows_around(element))},
    };
    free(name);
    json_add_fields(object, fields, LENGTH_OF(fields));
}
