/* The layout of a kernel's argument, from the type that the compiler gave it. */
#include <inttypes.h>

#include "shader/layout/layout.h"

enum { MAX_DEPTH = 32, MAX_STEPS = MAX_DEPTH * MAX_FIELDS };

struct builder {
    struct layout *layout;
    struct table table;
    size_t steps;
};

static bool add_numbers(struct builder *builder, const Pb__DataType *type, const char *name,
                        uint64_t offset)
{
    struct layout *numbers = layout_of_type("", type->numbers);
    if (!numbers)
        return false;
    ARRAY_FOREACH (field, &numbers->tables.items[0].fields)
        table_add_vector(builder->layout, &builder->table,
                         layout_printf(builder->layout, "%s%s", name, field->name),
                         offset + field->offset, field->scalar, 1);
    layout_destroy(numbers);
    return true;
}

/* Returns false if a field would be left out, since it would then pass for padding. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH
static bool add_fields(struct builder *builder, const Pb__DataType *type, const char *name,
                       uint64_t offset, unsigned depth)
{
    struct layout *layout = builder->layout;
    bool is_whole =
        type && depth < MAX_DEPTH && ++builder->steps < MAX_STEPS && !layout_is_too_large(layout);
    if (is_whole && *type->numbers)
        is_whole = add_numbers(builder, type, name, offset);
    for (uint64_t i = 0; is_whole && type->element && i < type->length; i++)
        is_whole =
            add_fields(builder, type->element, layout_printf(layout, "%s[%" PRIu64 "]", name, i),
                       offset + i * type->element->size, depth + 1);
    for (size_t i = 0; is_whole && i < type->n_members; i++) {
        const Pb__DataMember *member = type->members[i];
        is_whole =
            add_fields(builder, member->type,
                       *member->name ? layout_printf(layout, "%s.%s", name, member->name) : name,
                       offset + member->offset, depth + 1);
    }
    return is_whole && builder->table.fields.count < MAX_FIELDS;
}

static struct layout *layout_of_aggregate(const char *name, const char *spelling,
                                          const Pb__DataType *type)
{
    struct layout *layout = layout_create();
    struct builder builder = {layout, .table = {.name = layout_printf(layout, "%s", name),
                                                .type = layout_printf(layout, "%s", spelling),
                                                .stride = type->size,
                                                .rows = UINT64_MAX,
                                                .is_array = true}};
    if (type->size > INT32_MAX || !add_fields(&builder, type, "", 0, 0))
        builder.table.fields.count = 0;
    ARRAY_PUSH(&layout->tables, builder.table);
    return layout_finish(layout);
}

struct layout *layout_of_argument(const Pb__Resource *argument)
{
    char *spelling = memory_copy(argument->type, strcspn(argument->type, "*"));
    struct layout *layout = argument->aggregate
                                ? layout_of_aggregate(argument->name, spelling, argument->aggregate)
                                : layout_of_type(argument->name, spelling);
    free(spelling);
    return layout;
}
