/* The definitions that exported programs draw on. Their text is in helpers.c.in. */
#pragma once

#include "triage/export/script.h"

/* Appends those that the code uses, directly or not. */
void helpers_append(text_buffer *file, const char *code);

bool helpers_define(const char *name);
