/* Makes the grid smaller, and the whole numbers that the launch is given. */
#include <sys/param.h>

#include "triage/isolate/state.h"

/* Smaller numbers may be units or switches, and larger ones floats. */
enum { SMALLEST_COUNT = 17, LARGEST_COUNT = 1 << 24 };

/* An argument of a call, or an element of what that points at. */
struct number {
    uint64_t call;
    enum arg_key key;
    enum type type;
    size_t index;
};

static void *place_of(const struct call_list *list, struct number number)
{
    struct call *call = call_list_find(list, number.call);
    int arg = call ? function_param_index(call->function, number.key) : -1;
    if (arg < 0)
        return NULL;
    if (call->function->params[arg].passing == PASS_VALUE)
        return &call->args[arg];
    const struct payload *payload = call_payload(call, PAYLOAD_ARGUMENT, arg);
    size_t size = type_size(number.type);
    return payload && number.index < payload->size / size
               ? (char *)payload->data + number.index * size
               : NULL;
}

/* Zero if the call lacks it. */
static uint64_t number_get(const struct call_list *list, struct number number)
{
    const void *place = place_of(list, number);
    return place ? type_load(number.type, place, 0) : 0;
}

static void number_set(struct call_list *list, struct number number, uint64_t value)
{
    void *place = place_of(list, number);
    if (place)
        type_store(number.type, place, 0, value);
}

static uint64_t next_larger(uint64_t value)
{
    return value < 4 ? 2 * value : 4 * value;
}

/* Tries multiples of `unit` from the smallest on. `twin` may be zero, or else gets the same. */
static bool shrink_number(struct isolator *isolator, struct number number, struct number twin,
                          uint64_t unit, uint64_t value)
{
    for (uint64_t count = 1; count < value / unit && count < LARGEST_COUNT;
         count = next_larger(count)) {
        struct call_list list = isolator_read(isolator);
        number_set(&list, number, count * unit);
        number_set(&list, twin, count * unit);
        if (isolator_try(isolator, &list))
            return true;
    }
    return false;
}

/* One dimension of the grid. OpenGL counts it in work-groups, and so has no size for those. */
struct axis {
    struct number size;
    struct number group;
    uint64_t value;
    uint64_t unit;
};

static struct axis axis_of(const struct isolator *isolator, const struct call_list *list,
                           size_t index)
{
    static const enum arg_key keys[] = {ARG_num_groups_x, ARG_num_groups_y, ARG_num_groups_z};
    uint64_t launch = isolator_best(isolator)->examination.last_launch;
    struct axis axis = {{launch, ARG_global_work_size, TYPE_U64, index},
                        .group = {launch, ARG_local_work_size, TYPE_U64, index}};
    if (!place_of(list, axis.size))
        axis.size = (struct number){launch, keys[index], .type = TYPE_U32};
    axis.value = number_get(list, axis.size);
    axis.unit = MAX(number_get(list, axis.group), 1);
    return axis;
}

bool shrink_grid(struct isolator *isolator)
{
    struct call_list list = isolator_read(isolator);
    struct axis axes[3];
    size_t long_axes = 0;
    for (size_t i = 0; i < LENGTH_OF(axes); i++) {
        axes[i] = axis_of(isolator, &list, i);
        long_axes += axes[i].value > axes[i].unit;
        number_set(&list, axes[i].size, MIN(axes[i].unit, axes[i].value));
    }
    if (isolator_try_if(isolator, &list, long_axes > 1))
        return true;
    bool progressed = false;
    for (size_t i = 0; i < LENGTH_OF(axes); i++)
        progressed |=
            shrink_number(isolator, axes[i].size, (struct number){0}, axes[i].unit, axes[i].value);
    return progressed;
}

bool shrink_groups(struct isolator *isolator)
{
    bool progressed = false;
    for (size_t i = 0; i < 3; i++) {
        struct call_list list = isolator_read(isolator);
        struct axis axis = axis_of(isolator, &list, i);
        call_list_free(&list);
        if (axis.value == axis.unit)
            progressed |= shrink_number(isolator, axis.group, axis.size, 1, axis.unit);
    }
    return progressed;
}

/* Its call is zero unless it gives a kernel or a uniform a whole number of 32 bits. */
static struct number number_given_by(const struct call *call)
{
    enum arg_key key = call_has(call, ARG_v0) ? ARG_v0 : ARG_value;
    int arg = function_param_index(call->function, key);
    enum type type = arg < 0 ? TYPE_VOID : call->function->params[arg].type;
    if (call_id(call) == FN_clSetKernelArg && call_arg(call, ARG_arg_size) == sizeof(uint32_t))
        return (struct number){call->number, ARG_arg_value, .type = TYPE_U32};
    if (call->function->flags & FUNCTION_SETS_UNIFORM && (type == TYPE_I32 || type == TYPE_U32))
        return (struct number){call->number, key, .type = TYPE_U32};
    return (struct number){0};
}

bool shrink_numbers(struct isolator *isolator)
{
    struct call_list list = isolator_read(isolator);
    bool progressed = false;
    ARRAY_FOREACH (call, &list.calls) {
        struct number number = number_given_by(call);
        uint64_t value = number_get(&list, number);
        if (value >= SMALLEST_COUNT && value <= LARGEST_COUNT)
            progressed |= shrink_number(isolator, number, (struct number){0}, 1, value);
    }
    call_list_free(&list);
    return progressed;
}
