/* The host memory that OpenCL commands use. Where the recorded program's addresses overlapped while
 * they were in use, the exported program's do. */
#pragma once

#include "triage/export/exporter.h"

struct range host_addresses(const struct host_array *host);

/* The latest memory in use that overlaps these addresses, or NULL. With `pending_only`, one that a
 * read has yet to fill. */
struct host_array *host_find(const struct exporter *exporter, struct range range,
                             bool pending_only);

void host_add(struct exporter *exporter, struct host_array *host, uint64_t address, uint64_t root);

const char *host_pointer(struct exporter *exporter, const struct host_array *enclosing,
                         struct range range);

/* A host array for the program's own memory at this address. */
struct host_array *host_open(struct exporter *exporter, uint64_t address, struct region region,
                             enum type type, const char *label, const char *noun);

const char *host_svm_pointer(struct exporter *exporter, uint64_t address);

/* Its variable may serve again once no other area is in it. */
void host_remove(struct exporter *exporter, struct cl_area *area);
