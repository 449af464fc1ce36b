/* The formats are those of the Linux Standard Base's "Exception Frames" and of DWARF 5, 6.4. */
#include "shim/stack/unwind_rule.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

#include "proto/word.h"

enum { FRAME_POINTER = 6, STACK_POINTER = 7, RETURN_ADDRESS = 16 }; /* DWARF's numbers */
enum { OPERAND_MASK = 0x3f, MAX_REMEMBERED_ROWS = 4 };

struct bytes {
    const uint8_t *at;
    const uint8_t *end;
};

static struct bytes take_bytes(struct bytes *bytes, uint64_t size)
{
    const uint8_t *start = bytes->at;
    bytes->at = size < (uint64_t)(bytes->end - start) ? start + size : bytes->end;
    return (struct bytes){start, bytes->at};
}

/* These give zero past the end. */

static uint64_t take_fixed(struct bytes *bytes, size_t size)
{
    uint64_t number = 0;
    struct bytes taken = take_bytes(bytes, size);
    memcpy(&number, taken.at, (size_t)(taken.end - taken.at));
    return number;
}

static int64_t take_leb128(struct bytes *bytes, bool is_signed)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint64_t byte = take_fixed(bytes, 1);
        number |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return (int64_t)(is_signed && byte & 0x40 ? number | UINT64_MAX << (shift + 7)
                                                      : number);
    }
    return 0;
}

static int64_t take_unsigned(struct bytes *bytes)
{
    return take_leb128(bytes, false);
}

static int64_t take_signed(struct bytes *bytes)
{
    return take_leb128(bytes, true);
}

static struct bytes take_block(struct bytes *bytes)
{
    return take_bytes(bytes, (uint64_t)take_unsigned(bytes));
}

/* The number alone, without the base that its encoding names. */
static uint64_t take_encoded(struct bytes *bytes, uint64_t encoding)
{
    switch (encoding & ~DW_EH_PE_signed & 0x0f) {
    case DW_EH_PE_uleb128:
        return (uint64_t)take_unsigned(bytes);
    case DW_EH_PE_udata2:
        return take_fixed(bytes, 2);
    case DW_EH_PE_udata4:
        return take_fixed(bytes, 4);
    default:
        return take_fixed(bytes, 8);
    }
}

/* Empty for the 64-bit format, which no linker writes. */
static struct bytes entry_at(const uint8_t *start)
{
    uint32_t size;
    memcpy(&size, start, sizeof size);
    start += sizeof size;
    return (struct bytes){start, size == UINT32_MAX ? start : start + size};
}

/* A common information entry. */
struct cie {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t address_encoding;
    struct bytes instructions;
};

static bool read_cie(struct bytes entry, struct cie *cie)
{
    uint64_t id = take_fixed(&entry, 4);
    uint64_t version = take_fixed(&entry, 1);
    struct bytes letters =
        take_bytes(&entry, strnlen((const char *)entry.at, (size_t)(entry.end - entry.at)) + 1);
    cie->code_alignment = (uint64_t)take_unsigned(&entry);
    cie->data_alignment = take_signed(&entry);
    if (id || (version != 1 && version != 3) || take_unsigned(&entry) != RETURN_ADDRESS ||
        take_fixed(&letters, 1) != 'z' || cie->data_alignment != (int8_t)cie->data_alignment)
        return false;
    struct bytes data = take_block(&entry);
    cie->instructions = entry;
    for (uint64_t letter; (letter = take_fixed(&letters, 1));) {
        uint64_t encoding = take_fixed(&data, 1);
        if (letter == 'R')
            cie->address_encoding = encoding;
        else if (letter == 'P')
            take_encoded(&data, encoding);
        else if (letter != 'L') /* such as the mark of a signal's frame */
            return false;
    }
    return true;
}

/* Besides these, an offset from the CFA. */
enum { UNCHANGED = 0, AT_FRAME_POINTER = 1, LOST = 2 };

/* What holds at one instruction, of the three registers that matter. */
struct row {
    int64_t cfa_offset;
    int64_t frame_pointer;
    int64_t return_address;
    enum cfa_source source;
};

struct table {
    struct cie cie;
    uint64_t distance; /* from the row's first instruction to the wanted one */
    struct row row, initial, remembered[MAX_REMEMBERED_ROWS];
    size_t remembered_count;
};

static void set_register(struct row *row, int64_t number, int64_t where)
{
    if (number == FRAME_POINTER)
        row->frame_pointer = where;
    else if (number == RETURN_ADDRESS)
        row->return_address = where;
}

static void save_register(struct table *table, int64_t number, int64_t factored_offset)
{
    int64_t offset = factored_offset * table->cie.data_alignment;
    set_register(&table->row, number, offset < 0 ? offset : LOST);
}

static void restore_register(struct table *table, int64_t number)
{
    const struct row *initial = &table->initial;
    set_register(&table->row, number,
                 number == FRAME_POINTER ? initial->frame_pointer : initial->return_address);
}

static enum cfa_source source_of(int64_t number)
{
    if (number == STACK_POINTER)
        return CFA_FROM_STACK_POINTER;
    return number == FRAME_POINTER ? CFA_FROM_FRAME_POINTER : CFA_UNKNOWN;
}

static void define_cfa_by(struct row *row, struct bytes expression)
{
    bool is_stored = take_fixed(&expression, 1) == DW_OP_breg0 + FRAME_POINTER;
    row->cfa_offset = take_signed(&expression);
    is_stored &= take_fixed(&expression, 1) == DW_OP_deref && expression.at == expression.end;
    row->source = is_stored ? CFA_STORED : CFA_UNKNOWN;
}

static int64_t place_by(struct bytes expression)
{
    static const uint8_t at_frame_pointer[] = {DW_OP_breg0 + FRAME_POINTER, 0};
    bool is_there = expression.end - expression.at == sizeof at_frame_pointer &&
                    memcmp(expression.at, at_frame_pointer, sizeof at_frame_pointer) == 0;
    return is_there ? AT_FRAME_POINTER : LOST;
}

/* For an instruction whose first operand is a register. False if it is unknown. */
static bool run_on_register(struct table *table, uint64_t opcode, struct bytes *code)
{
    struct row *row = &table->row;
    int64_t number = take_unsigned(code);
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        save_register(table, number, take_leb128(code, opcode == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_restore_extended:
        restore_register(table, number);
        return true;
    case DW_CFA_same_value:
    case DW_CFA_undefined:
        set_register(row, number, opcode == DW_CFA_undefined ? LOST : UNCHANGED);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        take_unsigned(code);
        set_register(row, number, LOST);
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        int64_t where = place_by(take_block(code));
        set_register(row, number, opcode == DW_CFA_expression ? where : LOST);
        return true;
    }
    case DW_CFA_def_cfa:
        row->cfa_offset = take_unsigned(code);
        break;
    case DW_CFA_def_cfa_sf:
        row->cfa_offset = take_signed(code) * table->cie.data_alignment;
        break;
    case DW_CFA_def_cfa_register:
        break;
    default:
        return false;
    }
    row->source = source_of(number);
    return true;
}

/* The row ends here if that passes the wanted instruction. */
static void advance(struct table *table, uint64_t delta, struct bytes *code)
{
    delta *= table->cie.code_alignment;
    if (delta > table->distance)
        code->at = code->end;
    else
        table->distance -= delta;
}

static bool run_instruction(struct table *table, struct bytes *code)
{
    uint64_t opcode = take_fixed(code, 1);
    int64_t operand = (int64_t)(opcode & OPERAND_MASK);
    switch (opcode > OPERAND_MASK ? opcode & ~OPERAND_MASK : opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc:
        advance(table, (uint64_t)operand, code);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(table, take_fixed(code, (size_t)1 << (opcode - DW_CFA_advance_loc1)), code);
        return true;
    case DW_CFA_offset:
        save_register(table, operand, take_unsigned(code));
        return true;
    case DW_CFA_restore:
        restore_register(table, operand);
        return true;
    case DW_CFA_def_cfa_offset:
        table->row.cfa_offset = take_unsigned(code);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        table->row.cfa_offset = take_signed(code) * table->cie.data_alignment;
        return true;
    case DW_CFA_def_cfa_expression:
        define_cfa_by(&table->row, take_block(code));
        return true;
    case DW_CFA_remember_state:
        if (table->remembered_count == MAX_REMEMBERED_ROWS)
            return false;
        table->remembered[table->remembered_count++] = table->row;
        return true;
    case DW_CFA_restore_state:
        if (!table->remembered_count)
            return false;
        table->row = table->remembered[--table->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        take_unsigned(code);
        return true;
    default:
        return run_on_register(table, opcode, code);
    }
}

static bool run(struct table *table, struct bytes code)
{
    while (code.at < code.end) {
        if (!run_instruction(table, &code))
            return false;
    }
    return true;
}

static struct unwind_rule rule_of(const struct row *row)
{
    bool is_stored = row->source == CFA_STORED;
    bool finds_frame_pointer =
        is_stored ? row->frame_pointer == AT_FRAME_POINTER
                  : row->frame_pointer == UNCHANGED ||
                        (row->frame_pointer >= INT16_MIN && row->frame_pointer <= -16);
    if (!finds_frame_pointer || row->return_address != -8 ||
        row->cfa_offset != (int32_t)row->cfa_offset)
        return (struct unwind_rule){0};
    return (struct unwind_rule){(int32_t)row->cfa_offset,
                                (int16_t)(is_stored ? 0 : row->frame_pointer), row->source};
}

/* Both count from the start of .eh_frame_hdr. */
struct index_entry {
    int32_t function;
    int32_t description;
};

/* The last function that starts at or before `offset`, or NULL. */
static const struct index_entry *search(const uint8_t *index, int64_t offset)
{
    static const uint8_t usual_encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                              DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const struct {
        uint8_t encodings[sizeof usual_encodings];
        int32_t eh_frame;
        uint32_t count;
        struct index_entry entries[];
    } *header = (const void *)index;
    if (!index || memcmp(header->encodings, usual_encodings, sizeof usual_encodings) != 0)
        return NULL;
    size_t low = 0;
    for (size_t high = header->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (header->entries[middle].function <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &header->entries[low - 1] : NULL;
}

struct unwind_rule unwind_rule_find(const uint8_t *index, const void *return_address)
{
    static const struct unwind_rule none;
    /* A call that never returns may be its function's last instruction. */
    int64_t call = (int64_t)(word_from_pointer(return_address) - 1 - word_from_pointer(index));
    const struct index_entry *found = search(index, call);
    if (!found)
        return none;
    struct table table = {.distance = (uint64_t)(call - found->function)};
    struct bytes entry = entry_at(index + found->description);
    const uint8_t *cie_base = entry.at;
    uint64_t cie_distance = take_fixed(&entry, 4);
    if (!cie_distance || !read_cie(entry_at(cie_base - cie_distance), &table.cie))
        return none;
    take_encoded(&entry, table.cie.address_encoding);
    uint64_t function_size = take_encoded(&entry, table.cie.address_encoding);
    take_block(&entry);
    if (table.distance >= function_size || !run(&table, table.cie.instructions))
        return none;
    table.initial = table.row;
    return run(&table, entry) ? rule_of(&table.row) : none;
}
