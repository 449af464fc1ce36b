/* Temporary files, which go away when the process exits or a signal ends it. For one thread. */
#pragma once

/* Takes over the path of a file that may come to exist, and returns it. */
const char *scratch_adopt(char *path);

/* A fresh path in a private folder under TMPDIR. NULL, with errno set, if there can be none. */
const char *scratch_path(void);
