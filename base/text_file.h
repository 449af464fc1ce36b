/* Reads a file of settings, however an editor saved it. */
#pragma once

/* Returns the text, with "\n" for each line's end, plain spaces for no-break ones and no byte-order
 * marks. Otherwise NULL, and `error` gets a line that calls the file's contents `what`. The caller
 * frees either. */
char *text_file_read(const char *path, const char *what, char **error);
