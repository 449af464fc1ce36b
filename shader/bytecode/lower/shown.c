/* OP_SHOW, which ties values to the source's variables before those move to registers. */
#include <sys/param.h>

#include "shader/bytecode/lower/lowering.h"

enum { MAX_SHOWN_SCALARS = 32 };

static void emit_show(struct lowering *lowering, struct operation operation, struct shown_type type)
{
    uint64_t packed = 0;
    memcpy(&packed, &type, sizeof type);
    operation.code = OP_SHOW;
    operation.operands[2] = address_constant(lowering, packed);
    emit_effect(lowering, operation);
}

void show_access(struct lowering *lowering, enum entry_kind kind, struct memory_access access,
                 struct value value)
{
    uint32_t count = lowering->options->shows_values ? MIN(value.count, MAX_SHOWN_SCALARS) : 0;
    struct shown_type type = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct subobject scalar = data_type_scalar(access.type, i);
        if (++type.component >= type.components)
            type = (struct shown_type){.components = data_type_leaf(access.type, i).type->scalars};
        type.number = number_kind_of(lowering->module, scalar.type);
        emit_show(lowering,
                  (struct operation){.size = scalar.type->size,
                                     .variant = kind,
                                     .operands = {access.address, value.registers[i]},
                                     .number = scalar.offset},
                  type);
    }
}

void show_scalar_access(struct lowering *lowering, struct operation access,
                        const struct data_type *type, uint32_t value)
{
    if (lowering->options->shows_values)
        emit_show(lowering,
                  (struct operation){.size = access.size,
                                     .variant = access.code == OP_LOAD ? ENTRY_READ : ENTRY_WRITE,
                                     .operands = {access.operands[0], value},
                                     .number = access.number},
                  (struct shown_type){number_kind_of(lowering->module, type), .components = 1});
}

void show_control(struct lowering *lowering, enum entry_kind kind, uint32_t condition)
{
    if (lowering->options->shows_values)
        emit_show(lowering,
                  (struct operation){.size = 1, .variant = kind, .operands = {0, condition}},
                  (struct shown_type){NUMBER_BOOLEAN, .components = 1});
}
