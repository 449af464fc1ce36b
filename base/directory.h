/* Temporary folders, and that of the program. */
#pragma once

/* The absolute path of a new folder under TMPDIR that only this user can enter. NULL, with errno
 * set, on failure. */
char *folder_create_private(void);

/* Removes it with all that it holds, following no link, and frees the path. Accepts NULL. */
void folder_remove(char *folder);

/* The path of `name` in the running program's own folder, wherever a link to it lies. The caller
 * frees it. */
char *path_beside_program(const char *name);
