/* The OpenCL rules. A checker must observe each model that these functions are given. */
#pragma once

#include <inttypes.h>

#include "check/cl/state.h"

enum cl_rule {
    CL_RULE_MISSING_EVENT,
    CL_RULE_POLLED_EVENT,
    CL_RULE_CONCURRENT_USE,
    CL_RULE_MISSING_FLUSH,
    CL_RULE_USE_WHILE_MAPPED,
    CL_RULE_SOURCE_CHANGED,
    CL_RULE_TARGET_USED_EARLY,
    CL_RULE_ACCESS_WITHOUT_MAP,
    CL_RULE_SHARED_HOST_POINTER,
    CL_RULE_SVM_FREED_IN_USE,
    CL_RULE_NOT_ACQUIRED,
    CL_RULE_ACQUIRE_WITHOUT_WAIT,
    CL_RULE_STALE_GL_OBJECT,
    CL_RULE_MEMORY_FLAGS,
    CL_RULE_IMAGE_QUALIFIERS,
    CL_RULE_IMAGE_ALIAS,
    CL_RULE_VECTOR3_STRIDE,
    CL_RULE_STRUCTURE_STRIDE,
    CL_RULE_UNWRITTEN_READ,
    CL_RULE_FAILED_CALL,
    CL_RULE_ENDLESS_WAIT,
    CL_RULE_EARLY_RELEASE,
    CL_RULE_RELEASED_ARGUMENT,
    CL_RULE_BLOCKING_IN_CALLBACK,
    CL_RULE_UNCERTAIN_ORDER,
    CL_RULE_COUNT
};

/* rules.c */

/* checker_report() for a hazard without its rule. Once the order is uncertain, findings that depend
 * on the order become notes. */
struct finding *cl_report(struct cl_model *model, enum cl_rule rule, struct hazard hazard);
void cl_report_unknown_order(struct cl_model *model, struct call_mark call);
void cl_report_failure(struct cl_model *model, const struct call *call);

/* What a use really does, within what its mode allows. */
struct cl_effect {
    enum cl_access_mode mode;
    bool is_certain;
    bool is_atomic; /* it only updates atomically */
};

struct cl_effect cl_use_effect(struct cl_model *model, const struct cl_use *use);
/* An access of the command at hand. */
struct cl_use cl_command_use(const struct cl_model *model, const struct cl_access *access,
                             struct cl_stamp stamp);
/* A hazard at this use, with no earlier call. */
struct hazard cl_use_hazard(const struct cl_use *use, enum severity severity);
/* finding_object() for the object of the use. */
const char *cl_name_used(struct finding *finding, struct cl_model *model, const struct cl_use *use);
/* A detail with the use's call, queue, and kernel argument or bytes. */
void cl_detail_use(struct finding *finding, struct cl_model *model, const char *heading,
                   const struct cl_use *use);

/* conflicts.c */

/* Why two uses that nothing orders are a fault, from the least severe cause to the most. */
enum cl_cause {
    CL_CAUSE_NONE,
    CL_CAUSE_SIBLING_BYTES,
    CL_CAUSE_OTHER_DEVICE,
    CL_CAUSE_MAPPED_ELSEWHERE,
    CL_CAUSE_MAPPED_TWICE,
    CL_CAUSE_MIGRATION,
    CL_CAUSE_ATOMICS,
    CL_CAUSE_SVM_KERNEL,
    CL_CAUSE_UNNAMED,
    CL_CAUSE_UNKNOWN_KERNEL,
    CL_CAUSE_UNKNOWN_BYTES,
    CL_CAUSE_POLLED,
    /* The rest are errors. */
    CL_CAUSE_KERNEL_OVERLAP,
    CL_CAUSE_OVERLAP,
};

struct cl_side {
    struct cl_use use;
    struct cl_stamp end; /* the use's own stamp, or a map's unmap; zero until the unmap */
};

struct cl_conflict {
    struct cl_side earlier; /* by their calls */
    struct cl_side later;
    enum cl_cause cause;
    bool is_within_buffer; /* both are commands of one enqueue of a command buffer */
};

/* Checks the command at hand against earlier commands, and records it. */
void cl_check_conflicts(struct cl_model *model, struct cl_stamp stamp);
/* Just before and just after a user event is set. */
void cl_conflicts_dismiss(struct cl_model *model);
void cl_conflicts_decide(struct cl_model *model);
void cl_conflicts_free(struct cl_model *model);
/* A call that makes an object from host memory reads it at once. */
void cl_check_creation(struct cl_model *model, const struct call *call);
void cl_check_svm_free(struct cl_model *model, const struct call *call,
                       struct cl_memory *allocation);

/* conflict_causes.c */

enum cl_cause cl_conflict_cause(struct cl_model *model, const struct cl_use *earlier,
                                const struct cl_use *later, bool needs_no_order);
enum cl_cause cl_cause_if_disjoint(const struct cl_use *a, const struct cl_use *b);
enum cl_cause cl_cause_of_atomics(const struct cl_use *a, const struct cl_use *b);
void cl_report_conflict(struct cl_model *model, const struct cl_conflict *conflict);

/* overlap.c */

/* What remains of a cause, given what the kernels really access. `earlier` may become an older
 * launch that its record stands for. */
enum cl_cause cl_narrow_cause(struct cl_model *model, const struct cl_storage *storage,
                              struct cl_use *earlier, const struct cl_use *later,
                              enum cl_cause cause);
/* Whether the launch at hand reads, or writes, the storage of one of its accesses. */
enum likelihood cl_find_use(struct cl_model *model, const struct cl_access *access,
                            enum cl_access_mode mode);

/* failures.c */

void cl_note_failure(struct cl_model *model, const struct call *call);
void cl_note_argument(struct cl_model *model, const struct call *call);
/* For the command at hand. */
void cl_follow_failures(struct cl_model *model);

/* kernel_rules.c */

void cl_check_kernel(struct cl_model *model, struct cl_stamp stamp);

/* host_rules.c */

void cl_check_host_write(struct cl_model *model, const struct call *call,
                         const struct payload *payload);
/* Before a new object's host memory joins model->host_pointers. */
void cl_note_shared_addresses(struct cl_model *model, struct cl_memory *root);
void cl_check_host_memory(struct cl_model *model, struct cl_thread *thread);
void cl_check_host_access(struct cl_model *model, const struct call *call);

/* wait_rules.c */

void cl_check_wait_entry(struct cl_model *model, struct cl_thread *thread);
void cl_check_flushes(struct cl_model *model, struct cl_thread *thread);
void cl_check_open_waits(struct cl_model *model);
void cl_check_last_release(struct cl_model *model, const struct call *call,
                           const struct cl_object *object);
void cl_repair_flushes(struct cl_model *model, const struct cl_thread *thread);
void cl_repair_add(struct cl_model *model, const struct cl_chain *queue, bool only_flush);
