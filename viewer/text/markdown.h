/* Puts untrusted text into Markdown so that GitHub and GitLab show it as it is: it makes no link,
 * image, mention, heading or command. */
#pragma once

#include "viewer/text/put.h"

/* One line of prose. Spans in backticks, and words that could mean anything, are set as code. */
void put_markdown(text_buffer *text, const char *prose);

/* One row of a table, with its line's end. A NULL cell is empty. */
void put_markdown_row(text_buffer *text, const char *const *cells, size_t count);

/* Any number of lines, fenced. */
void put_markdown_block(text_buffer *text, const char *language, const char *lines);
