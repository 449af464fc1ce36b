/* The first byte of an input picks one of these, by its letter. The rest comes with a NUL after it,
 * and is aligned as malloc's. */
#pragma once

#include "tests/fuzz/fuzz.h"

void parse_suppressions(char *text, size_t size);
void parse_drivers(char *text, size_t size);
void parse_words(char *text, size_t size);
void parse_launcher_reply(char *text, size_t size);
void parse_launcher_request(char *text, size_t size);
void parse_analysis_answer(char *text, size_t size);
