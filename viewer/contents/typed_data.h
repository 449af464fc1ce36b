/* Bytes laid out as rows and columns: what the terminal, the files and the page all show. */
#pragma once

#include <jansson.h>

#include "model/inventory.h"
#include "viewer/text/put.h"

/* Bytes of a buffer's storage, or the packed pixels of an image. Owns nothing. */
struct bytes {
    const uint8_t *data;
    struct range range;
    const struct spans *known; /* NULL if all bytes are known */
    uint64_t origin;           /* where the object starts, from which people count */
};

struct typed_data {
    const struct table *table;
    const char *origin; /* of the layout; NULL if nothing gave a layout */
    struct bytes bytes;
    uint64_t start; /* of row 0 */
    struct range rows;
    uint64_t padding; /* bytes in each row */
    /* The table's fields, named for a heading, and between them words of padding with no name. */
    ARRAY(struct field) columns;
};

struct typed_list {
    ARRAY(struct typed_data) list; /* by offset */
    struct layout *own;
};

/* Lays out an image by its format, and a buffer as the shaders nearest to `call` do. Both `image`
 * and `inventory` may be NULL. What has no layout is shown as words. */
struct typed_list typed_list_create(struct bytes bytes, const struct image *image,
                                    const struct inventory *inventory, uint64_t storage,
                                    uint64_t call);
/* By a layout that the result takes over, from the byte `start` on. */
struct typed_list typed_list_create_as(struct bytes bytes, struct layout *layout, uint64_t start);
void typed_list_free(struct typed_list *typed_list);

/* Removes every member that has another name. */
void typed_list_keep_member(struct typed_list *typed_list, const char *member);

/* The word of a cell, or NULL if it is not known. */
const void *typed_data_cell(const struct typed_data *typed, uint64_t row,
                            const struct field *column);

/* "uvec3 cells[1620], stride 16: 12 bytes and 4 of padding". */
void put_typed_data_shape(text_buffer *text, const struct typed_data *typed);

/* A table of some of the rows, for a terminal. */
void put_typed_data(text_buffer *text, const struct typed_data *typed, struct range rows);

/* The shape and the columns, without the values. */
json_t *typed_data_json(const struct typed_data *typed);

/* Where a field goes in a picture: 0 to 2 for red, green and blue, and more for none. */
size_t typed_data_channel(const struct typed_data *typed, size_t field);

/* A cell's value in the bytes of its scalar_type(), or zeros. */
void put_cell_bytes(text_buffer *text, const struct typed_data *typed, uint64_t row,
                    const struct field *column);

/* NumPy's name for a numeric type, such as "f4". */
const char *type_code(enum type type);
