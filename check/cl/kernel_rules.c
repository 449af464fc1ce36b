/* Rules on one launch. Each first tests what it can without knowing what the kernel does. */
#include <CL/cl.h>

#include "check/cl/rules.h"
#include "shader/layout/layout.h"

struct launch {
    struct cl_model *model;
    const struct cl_command *command;
    struct cl_stamp stamp;
};

static const Pb__Resource *facts_of(const struct launch *launch, const struct cl_access *access)
{
    return cl_routine_facts(cl_checker_of(launch->model)->facts, launch->command->routine,
                            access->argument);
}

/* What the code does, whatever the object's flags allow. */
static struct cl_effect effect_of(const struct launch *launch, const struct cl_access *access)
{
    struct cl_use use = {.routine = launch->command->routine,
                         .switches = launch->command->switches,
                         .argument = (uint16_t)access->argument,
                         .mode = CL_ACCESS_READS | CL_ACCESS_WRITES};
    return cl_use_effect(launch->model, &use);
}

static bool certainly_does(struct cl_effect effect, enum cl_access_mode mode)
{
    return effect.is_certain && (effect.mode & mode);
}

/* Starts a finding, which still needs its summary and fix. `object` gets the object's name. */
static struct finding *report(const struct launch *launch, const struct cl_access *access,
                              enum cl_rule rule, enum severity severity, const char **object)
{
    struct cl_use use = cl_command_use(launch->model, access, launch->stamp);
    struct hazard hazard = cl_use_hazard(&use, severity);
    hazard.earlier = access->memory->object.created;
    struct finding *finding = cl_report(launch->model, rule, hazard);
    if (finding) {
        *object = cl_name_used(finding, launch->model, &use);
        finding_detail(finding, "created by", hazard.earlier, ", %" PRIu64 " bytes",
                       access->memory->size);
        cl_detail_use(finding, launch->model, "used by", &use);
    }
    return finding;
}

static const char *function_of(const struct launch *launch)
{
    return call_mark_name(launch->command->call);
}

static void check_flags(const struct launch *launch, const struct cl_access *access)
{
    bool is_read_only = access->memory->flags & CL_MEM_READ_ONLY;
    enum cl_access_mode forbidden = is_read_only ? CL_ACCESS_WRITES : CL_ACCESS_READS;
    if (!(access->memory->flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)) ||
        !certainly_does(effect_of(launch, access), forbidden))
        return;
    enum likelihood breach = cl_find_use(launch->model, access, forbidden);
    /* The model goes by the flags, and would take the object to be unwritten still. */
    if (breach && is_read_only)
        writes_add_possible(cl_memory_writes(access->memory), cl_memory_range(access->memory));
    const char *object = NULL;
    struct finding *finding =
        breach ? report(launch, access, CL_RULE_MEMORY_FLAGS,
                        is_read_only ? severity_if(breach) : SEVERITY_WARNING, &object)
               : NULL;
    if (!finding)
        return;
    finding_summary(finding, "%s %s%s%s %s, which was created %s", function_of(launch),
                    breach == MAY_HAPPEN ? "may " : "", is_read_only ? "write" : "read",
                    breach == MAY_HAPPEN ? "" : "s", object,
                    is_read_only ? "CL_MEM_READ_ONLY" : "CL_MEM_WRITE_ONLY");
    finding_fix(finding, "create it with CL_MEM_READ_WRITE");
}

/* The size of a component, if the type is a pointer to vectors of three, and otherwise 0. */
static uint64_t vector3_component_size(const char *type)
{
    static const struct {
        const char *type;
        uint64_t size;
    } vectors[] = {
        {"char3*", 1}, {"uchar3*", 1}, {"short3*", 2},  {"ushort3*", 2},
        {"half3*", 2}, {"int3*", 4},   {"uint3*", 4},   {"float3*", 4},
        {"long3*", 8}, {"ulong3*", 8}, {"double3*", 8},
    };
    for (size_t i = 0; strchr(type, '3') && i < LENGTH_OF(vectors); i++) {
        if (strcmp(type, vectors[i].type) == 0)
            return vectors[i].size;
    }
    return 0;
}

static bool looks_packed(uint64_t size, uint64_t component, uint64_t work_items)
{
    return size % (3 * component) == 0 &&
           (size % (4 * component) != 0 || size / (3 * component) == work_items);
}

static void check_stride(const struct launch *launch, const struct cl_access *access)
{
    uint64_t size = access->memory->size;
    if (size % 3 != 0 || access->memory->kind == CL_KIND_IMAGE)
        return;
    bool may_be_packed = false;
    for (uint64_t component = 1; component <= sizeof(cl_long); component *= 2)
        may_be_packed |= looks_packed(size, component, launch->command->work_items);
    const Pb__Resource *facts = may_be_packed ? facts_of(launch, access) : NULL;
    uint64_t component = facts && facts->uses ? vector3_component_size(facts->type) : 0;
    if (!component || !looks_packed(size, component, launch->command->work_items))
        return;
    const char *object = NULL;
    struct finding *finding =
        report(launch, access, CL_RULE_VECTOR3_STRIDE, SEVERITY_WARNING, &object);
    if (!finding)
        return;
    finding_summary(finding,
                    "%s indexes %s as %s, with a stride of %" PRIu64
                    " bytes, but its size suggests %" PRIu64 " elements of %" PRIu64 " bytes",
                    function_of(launch), object, facts->type, 4 * component, size / (3 * component),
                    3 * component);
    finding_fix(finding,
                "pad each element to %" PRIu64 " bytes on the host, or use vload3 and vstore3",
                4 * component);
}

/* An element for each work-item, of a size that has no room for the structure's padding. */
static void check_structures(const struct launch *launch, const struct cl_access *access)
{
    uint64_t count = launch->command->work_items;
    uint64_t each = access->memory->size / count;
    if (count < 2 || !(each & (each - 1)) || access->memory->size % count ||
        access->memory->kind == CL_KIND_IMAGE)
        return;
    const Pb__Resource *facts = facts_of(launch, access);
    uint64_t stride = facts && facts->uses && facts->aggregate ? facts->aggregate->size : 0;
    struct layout *layout = stride > each && stride % each ? layout_of_argument(facts) : NULL;
    bool is_packed = layout && table_packed_size(layout->tables.items) == each;
    layout_destroy(layout);
    const char *object = NULL;
    struct finding *finding =
        is_packed ? report(launch, access, CL_RULE_STRUCTURE_STRIDE, SEVERITY_WARNING, &object)
                  : NULL;
    if (!finding)
        return;
    finding_summary(finding,
                    "%s indexes %s as %s, with a stride of %" PRIu64
                    " bytes, but its size suggests %" PRIu64 " structures of %" PRIu64 " bytes",
                    function_of(launch), object, facts->type, stride, count, each);
    finding_fix(finding,
                "give the host's structure the kernel's alignments, as cl_float4 and the like do");
}

static bool overlap(const struct cl_memory *a, const struct cl_memory *b)
{
    return a->root == b->root && a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

static bool is_unwritten(const struct cl_memory *memory)
{
    const struct writes *writes = memory->storage->writes;
    return writes->unwritten_levels &&
           writes_discarded_by(writes, 0, cl_memory_range(memory)).number;
}

static void check_unwritten(const struct launch *launch, const struct cl_access *access)
{
    /* What is enqueued later may run before a kernel that waits for a user event. */
    if (!is_unwritten(access->memory) || launch->model->has_unknown_effects ||
        cl_stamp_is_held(launch->stamp) ||
        !certainly_does(effect_of(launch, access), CL_ACCESS_READS))
        return;
    bool may_be_scratch = false;
    ARRAY_FOREACH (other, &launch->command->accesses) {
        may_be_scratch |= overlap(other->memory, access->memory) &&
                          (effect_of(launch, other).mode & CL_ACCESS_WRITES);
    }
    enum likelihood read =
        may_be_scratch ? SURELY_HAPPENS : cl_find_use(launch->model, access, CL_ACCESS_READS);
    if (!read)
        return;
    const char *object = NULL;
    struct finding *finding = report(launch, access, CL_RULE_UNWRITTEN_READ,
                                     may_be_scratch ? SEVERITY_NOTE : SEVERITY_WARNING, &object);
    if (!finding)
        return;
    finding_summary(finding, "%s %s %s, which is uninitialised: %s", function_of(launch),
                    read == MAY_HAPPEN ? "may read" : "reads", object,
                    may_be_scratch ? "only the kernel itself can have written it"
                                   : "nothing has written it");
    finding_fix(finding, "%sfill or write it before call %" PRIu64,
                may_be_scratch ? "unless the kernel writes each element first, " : "",
                launch->command->call.number);
}

static uint32_t access_qualifier(const Pb__Resource *facts)
{
    return facts->qualifiers & (QUALIFIER_READONLY | QUALIFIER_WRITEONLY);
}

static void check_image_pair(const struct launch *launch, const struct cl_access *image,
                             const struct cl_access *other)
{
    const Pb__Resource *first = facts_of(launch, image);
    const Pb__Resource *second = facts_of(launch, other);
    if (!first || !second)
        return;
    bool is_same = image->memory == other->memory;
    struct cl_effect a = effect_of(launch, image);
    struct cl_effect b = effect_of(launch, other);
    bool is_fault =
        is_same ? access_qualifier(first) != access_qualifier(second)
                : (certainly_does(a, CL_ACCESS_WRITES) && certainly_does(b, CL_ACCESS_READS)) ||
                      (certainly_does(a, CL_ACCESS_READS) && certainly_does(b, CL_ACCESS_WRITES));
    const char *object = NULL;
    struct finding *finding =
        is_fault ? report(launch, image, is_same ? CL_RULE_IMAGE_QUALIFIERS : CL_RULE_IMAGE_ALIAS,
                          is_same ? SEVERITY_ERROR : SEVERITY_WARNING, &object)
                 : NULL;
    if (!finding)
        return;
    struct cl_use use = cl_command_use(launch->model, other, launch->stamp);
    cl_detail_use(finding, launch->model, "and by", &use);
    if (is_same) {
        finding_summary(finding, "%s gets %s as two arguments with different access qualifiers",
                        function_of(launch), object);
        finding_fix(finding, "write to a second image, or use one read_write argument");
    } else {
        finding_summary(finding,
                        "%s writes and reads the storage of %s through two different objects",
                        function_of(launch), object);
        finding_fix(finding, "use one of the two objects, or split the work into two kernels");
    }
}

static void check_image(const struct launch *launch, const struct cl_access *image)
{
    ARRAY_FOREACH (other, &launch->command->accesses) {
        bool is_new_pair = other < image || other->memory->kind != CL_KIND_IMAGE;
        if (is_new_pair && overlap(image->memory, other->memory))
            check_image_pair(launch, image, other);
    }
}

/* A driver looks into a memory object, but only the kernel follows a pointer. */
static void check_lifetime(const struct launch *launch, uint32_t index)
{
    const struct cl_kernel *kernel = launch->command->kernel;
    const struct cl_lifetime *lifetime = kernel->lifetimes.items[index];
    if (!lifetime || !lifetime->ended.number)
        return;
    const Pb__Resource *facts = facts_of(launch, &(struct cl_access){.argument = index});
    bool is_pointer = kernel->arguments.items[index].is_svm;
    if (facts && (facts->kind == RESOURCE_VALUE || (is_pointer && !facts->uses)))
        return;
    struct finding *finding =
        cl_report(launch->model, CL_RULE_RELEASED_ARGUMENT,
                  (struct hazard){.severity = is_pointer ? SEVERITY_WARNING : SEVERITY_ERROR,
                                  .call = launch->command->call,
                                  .earlier = lifetime->ended,
                                  .variant = kernel->routine->name_hash + index,
                                  .object = lifetime->number});
    if (!finding)
        return;
    finding_summary(finding, "%s passes kernel %s the deleted %s as argument %u",
                    function_of(launch), kernel->routine->name,
                    finding_object(finding, lifetime->noun, lifetime->number, NULL, NULL), index);
    finding_detail(finding, "deleted by", lifetime->ended, "%s", "");
    finding_fix(
        finding,
        "keep it until the command buffer is released, which does not retain a kernel's arguments");
}

void cl_check_kernel(struct cl_model *model, struct cl_stamp stamp)
{
    struct launch launch = {model, &model->command, stamp};
    for (uint32_t i = 0; i < model->command.kernel->lifetimes.count; i++)
        check_lifetime(&launch, i);
    ARRAY_FOREACH (access, &model->command.accesses) {
        if (access->memory->kind == CL_KIND_PIPE)
            continue;
        check_flags(&launch, access);
        check_stride(&launch, access);
        check_structures(&launch, access);
        check_unwritten(&launch, access);
        if (access->memory->kind == CL_KIND_IMAGE)
            check_image(&launch, access);
    }
}
