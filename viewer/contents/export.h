/* Writes typed data for other programs. Padding is left out. Check the stream for errors
 * afterwards.
 */
#pragma once

#include <stdio.h>

#include "viewer/contents/typed_data.h"

/* An unknown value is an empty cell. */
void export_csv(FILE *stream, const struct typed_data *typed);

/* NumPy's format: a plain array if all columns have one type, and otherwise records. An unknown
 * value is zero. */
void export_npy(FILE *stream, const struct typed_data *typed);

/* The values that become black and white. */
struct levels {
    double low;
    double high;
};

/* The range of a normalised format; 0 to 1 if all values lie within it; else least to greatest. */
struct levels typed_data_levels(const struct typed_data *typed);

/* Eight bits a channel, with row 0 at the top. False if the picture is too large. */
bool export_png(FILE *stream, const struct typed_data *typed, uint64_t width, struct levels levels);
