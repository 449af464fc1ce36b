/* Temporary files and directories, under TMPDIR. Only this user can enter the directories. */
#pragma once

/* Returns the absolute path of a new directory, or NULL with errno set. Nothing but
 * temporary_directory_remove() removes it, so no signal handler is installed. Thread-safe. */
char *temporary_directory_create(void);

/* Removes the directory with all that it holds, following no link, and frees the path. Accepts
 * NULL. */
void temporary_directory_remove(char *directory);

/* The files of these two are removed when the process exits or a signal ends it. For one thread. */

/* Returns a path that does not exist yet, or NULL with errno set. */
const char *temporary_file_path(void);

/* Takes over the path of a file that may come to exist anywhere, and returns it. */
const char *temporary_file_adopt(char *path);
/* Adopts a path from which a finished file can be renamed to `path`. */
const char *temporary_file_beside(const char *path);
