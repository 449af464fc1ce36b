/* How the loaders choose vendors' libraries: libglvnd for EGL, and ocl-icd and Khronos's loader for
 * OpenCL. Nothing here loads a library. `changes` are those to this process's variables, as in
 * struct driver, and may be NULL. */
#pragma once

#include "replay/runner/drivers.h"

struct vendor {
    char *path;    /* the .json or .icd file, or the library if a variable names that */
    char *library; /* as dlopen() gets it; NULL if the file cannot be read or names none */
};

typedef ARRAY(struct vendor) vendor_list;

/* Those that the variables name one by one. */
vendor_list vendors_named(enum family family, const string_list *changes);
/* Those that have a file in the loader's directories. */
vendor_list vendors_registered(enum family family, const string_list *changes);
/* The first list, or the second if that is empty. */
vendor_list vendors_selected(enum family family, const string_list *changes);
void vendors_free(vendor_list *vendors);

/* Adds the changes that make each of the family's loaders load this vendor and no other. */
void vendor_select(enum family family, const struct vendor *vendor, string_list *changes);

/* Adds a user's settings. If they choose vendors by any loader's variables, they replace the
 * earlier choice under every loader. */
void loaders_apply(string_list *changes, char *const *settings, size_t count);

/* The file that dlopen() would open, without links, which the caller frees. NULL if there is none,
 * or if only the dynamic linker's cache knows the directory. */
char *library_locate(const char *library, const string_list *changes);
