/* Programs, kernels and their arguments. */
#include <CL/cl.h>

#include "base/hash.h"
#include "base/text.h"
#include "generated/cl.pb-c.h"
#include "model/cl/state.h"
#include "proto/note.h"
#include "shader/declarations.h"

enum { MAX_ARGUMENTS = 4096, MAX_LINKED_PROGRAMS = 64 };

struct cl_build {
    Pb__Source source;
    string_list folders;
    ARRAY(Pb__SourceFile *) files;     /* empty without source */
    const Pb__SourceFacts *facts;      /* NULL until first needed */
    Pb__SourceFacts *declarations;     /* the same */
    ARRAY(struct cl_program *) linked; /* held; each has source */
    struct map routines;               /* by the hash of the name */
    size_t kernel_count;
    uint64_t devices; /* a hash of those that it was last built for */
    bool differs_by_device;
};

static char *string_argument(const struct call *call, enum arg_key key)
{
    struct elements text = call_elements(call, key);
    return memory_copy(text.data, text.count);
}

/* Takes over the path. */
static void add_file(struct cl_build *build, char *path, const void *contents, size_t size)
{
    Pb__SourceFile *file = memory_zeroed(sizeof *file);
    pb__source_file__init(file);
    file->path = path;
    file->contents = (ProtobufCBinaryData){size, memory_copy(contents, size)};
    ARRAY_PUSH(&build->files, file);
    build->source.files = build->files.items;
    build->source.n_files = build->files.count;
}

static void keep_files(struct cl_build *build, size_t count)
{
    while (build->files.count > count) {
        Pb__SourceFile *file = build->files.items[--build->files.count];
        free(file->path);
        free(file->contents.data);
        free(file);
    }
    build->source.n_files = build->files.count;
}

static bool is_string_of(const struct payload *payload, const struct call *call, enum arg_key key)
{
    return payload->role == PAYLOAD_ARGUMENT &&
           payload->arg == function_param_index(call->function, key);
}

static void read_text(struct cl_build *build, const struct call *call)
{
    byte_array text = {0};
    PAYLOAD_FOREACH (payload, call) {
        if (is_string_of(payload, call, ARG_strings) && payload->size)
            ARRAY_APPEND(&text, payload->data, payload->size);
    }
    add_file(build, memory_copy("", 0), text.items, text.count);
    ARRAY_FREE(&text);
}

static struct cl_routine *routine_named(struct cl_program *program, const char *name)
{
    uint64_t hash = hash_bytes(name, strlen(name), 0).low;
    struct cl_routine *routine = map_get(&program->build->routines, hash);
    if (!routine) {
        routine = memory_zeroed(sizeof *routine);
        routine->name = memory_copy(name, strlen(name));
        routine->name_hash = hash;
        routine->program = program;
        map_put(&program->build->routines, hash, routine);
    }
    return routine;
}

static void set_traits(struct cl_program *program, const char *name, bool keeps_to_arguments,
                       uint64_t read_only_arguments)
{
    struct cl_routine *routine = routine_named(program, name);
    routine->keeps_to_arguments = keeps_to_arguments;
    routine->read_only_arguments = read_only_arguments;
}

static void read_entry_points(struct cl_program *program, const struct call *call)
{
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, NULL);
    for (size_t i = 0; note && i < note->n_kernels; i++) {
        const Pb__ClKernel *kernel = note->kernels[i];
        set_traits(program, kernel->name, kernel->keeps_to_arguments, kernel->read_only_arguments);
    }
    pb__cl_note__free_unpacked(note, NULL);
}

static void link_input(struct cl_build *build, struct cl_program *input)
{
    if (input->build->files.count && build->linked.count < MAX_LINKED_PROGRAMS) {
        input->object.holds++;
        ARRAY_PUSH(&build->linked, input);
    }
}

static void link_inputs(struct cl_model *model, struct cl_program *program,
                        const struct cl_thread *thread)
{
    struct cl_build *build = program->build;
    ARRAY_FOREACH (handle, &thread->link_inputs) {
        struct cl_program *input = cl_model_program(model, *handle);
        if (!input || input == program)
            continue;
        MAP_FOREACH (entry, &input->build->routines) {
            const struct cl_routine *routine = entry->value;
            set_traits(program, routine->name, routine->keeps_to_arguments,
                       routine->read_only_arguments);
        }
        link_input(build, input);
        ARRAY_FOREACH (inner, &input->build->linked)
            link_input(build, *inner);
    }
}

static struct cl_build *build_create(void)
{
    struct cl_build *build = memory_zeroed(sizeof *build);
    pb__source__init(&build->source);
    build->source.language = LANGUAGE_OPENCL_C;
    build->source.options = memory_copy("", 0);
    build->source.directory = memory_copy("", 0);
    return build;
}

void cl_program_create(struct cl_model *model, const struct call *call)
{
    if (!call->result)
        return;
    struct cl_program *program =
        cl_object_create(model, call, OBJECT_cl_program, call->result, sizeof *program);
    program->build = build_create();
    if (call_id(call) == FN_clCreateProgramWithSource)
        read_text(program->build, call);
    else if (call_id(call) == FN_clCreateProgramWithIL)
        read_entry_points(program, call);
}

void cl_link_enter(struct cl_model *model, const struct call *call)
{
    struct cl_thread *thread = cl_model_thread(model, call->thread);
    struct elements handles = call_elements(call, ARG_input_programs);
    thread->link = call_mark(call);
    thread->link_inputs.count = 0;
    for (size_t i = 0; i < handles.count; i++)
        ARRAY_PUSH(&thread->link_inputs, elements_at(handles, i));
}

void cl_link_create(struct cl_model *model, const struct call *call, uint64_t link, uint64_t handle)
{
    const struct cl_program *known = cl_model_program(model, handle);
    if (!handle || (known && (!call_is_numbered(call) || known->object.created.number == link)))
        return;
    struct cl_program *program =
        cl_object_create(model, call, OBJECT_cl_program, handle, sizeof *program);
    program->build = build_create();
    ARRAY_FOREACH (thread, &model->threads) {
        if (thread->link.number == link) {
            link_inputs(model, program, thread);
            program->object.created = thread->link;
        }
    }
}

static void add_headers(struct cl_model *model, struct cl_build *build, const struct call *call)
{
    struct elements handles = call_elements(call, ARG_input_headers);
    PAYLOAD_FOREACH (payload, call) {
        if (!is_string_of(payload, call, ARG_header_include_names))
            continue;
        const struct cl_program *header =
            cl_model_program(model, elements_at(handles, payload->offset));
        if (header && header->build->files.count) {
            ProtobufCBinaryData text = header->build->files.items[0]->contents;
            add_file(build, memory_copy(payload->data, payload->size), text.data, text.len);
        }
    }
}

static void set_options(struct cl_build *build, const struct call *call)
{
    char *options = string_argument(call, ARG_options);
    struct elements list = call_elements(call, ARG_device_list);
    uint64_t devices = hash_bytes(list.data, list.count * sizeof(uint64_t), 0).low;
    build->differs_by_device |= list.count && build->devices && build->devices != devices &&
                                strcmp(options, build->source.options) != 0;
    build->devices = devices;
    free(build->source.options);
    build->source.options = options;
}

void cl_program_build(struct cl_model *model, const struct call *call)
{
    struct cl_program *program = cl_model_program(model, call_arg(call, ARG_program));
    /* A driver refuses to build a program that has kernels. */
    if (!program || program->build->kernel_count || !program->build->files.count)
        return;
    struct cl_build *build = program->build;
    build->facts = NULL;
    facts_destroy(build->declarations);
    build->declarations = NULL;
    MAP_FOREACH (entry, &build->routines)
        ((struct cl_routine *)entry->value)->analysed = false;
    set_options(build, call);

    keep_files(build, 1);
    add_headers(model, build, call);
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, NULL);
    const char *directory = note ? note->directory : "";
    free(build->source.directory);
    build->source.directory = memory_copy(directory, strlen(directory));
    string_list_free(&build->folders);
    for (size_t i = 0; note && i < note->n_folders; i++)
        string_list_add(&build->folders, note->folders[i]);
    build->source.folders = build->folders.items;
    build->source.n_folders = build->folders.count;
    for (size_t i = 0; note && i < note->n_includes; i++) {
        const Pb__ClFile *file = note->includes[i];
        add_file(build, memory_copy(file->path, strlen(file->path)), file->contents.data,
                 file->contents.len);
    }
    pb__cl_note__free_unpacked(note, NULL);
}

bool cl_program_differs_by_device(const struct cl_program *program)
{
    return program->build->differs_by_device;
}

const Pb__Source *cl_program_source(const struct cl_program *program)
{
    return program->build->files.count ? &program->build->source : NULL;
}

const Pb__Source *cl_program_source_with(const struct cl_program *program, const char *kernel)
{
    const Pb__Source *found = cl_program_source(program);
    ARRAY_FOREACH (input, &program->build->linked) {
        const Pb__Source *source = cl_program_source(*input);
        Pb__SourceFacts *declared = declarations_read(source);
        found =
            facts_kernel(declared, kernel) || program->build->linked.count == 1 ? source : found;
        facts_destroy(declared);
    }
    return found;
}

static void routine_destroy(void *routine)
{
    free(((struct cl_routine *)routine)->name);
    free(routine);
}

void cl_program_clear(struct cl_model *model, struct cl_program *program)
{
    struct cl_build *build = program->build;
    keep_files(build, 0);
    ARRAY_FREE(&build->files);
    ARRAY_FOREACH (input, &build->linked)
        cl_object_drop(model, &(*input)->object);
    ARRAY_FREE(&build->linked);
    map_free(&build->routines, routine_destroy);
    facts_destroy(build->declarations);
    free(build->source.options);
    string_list_free(&build->folders);
    free(build->source.directory);
    free(build);
}

static const Pb__Kernel *find_facts(struct facts_cache *cache, struct cl_build *build,
                                    const char *name)
{
    if (!build->files.count)
        return NULL;
    if (!build->facts)
        build->facts = facts_cache_get(cache, &build->source);
    return facts_kernel(build->facts, name);
}

const Pb__Resource *cl_routine_facts(struct facts_cache *cache, struct cl_routine *routine,
                                     uint32_t argument)
{
    if (argument == CL_NO_ARGUMENT)
        return NULL;
    if (!routine->analysed) {
        struct cl_build *build = routine->program->build;
        routine->facts = find_facts(cache, build, routine->name);
        for (size_t i = 0; !routine->facts && i < build->linked.count; i++)
            routine->facts = find_facts(cache, build->linked.items[i]->build, routine->name);
        routine->analysed = true;
    }
    const Pb__Kernel *facts = routine->facts;
    return facts && argument < facts->n_arguments ? facts->arguments[argument] : NULL;
}

static const Pb__Kernel *find_declaration(struct cl_build *build, const char *name)
{
    if (!build->files.count)
        return NULL;
    if (!build->declarations)
        build->declarations = declarations_read(&build->source);
    return facts_kernel(build->declarations, name);
}

/* Whether a parameter's type is one of the language's own numbers or vectors of eight bytes. */
static bool is_number(const Pb__Resource *parameter)
{
    static const char *const types[] = {"long",    "ulong",  "double",  "int2",  "uint2",
                                        "float2",  "short3", "ushort3", "half3", "short4",
                                        "ushort4", "half4",  "char8",   "uchar8"};
    for (size_t i = 0; i < LENGTH_OF(types); i++) {
        if (strcmp(parameter->type, types[i]) == 0)
            return true;
    }
    return false;
}

/* Needs no compiler, since the recorder and the replayer ask too. */
static void find_numbers(struct cl_routine *routine)
{
    struct cl_build *build = routine->program->build;
    const Pb__Kernel *declared = find_declaration(build, routine->name);
    for (size_t i = 0; !declared && i < build->linked.count; i++)
        declared = find_declaration(build->linked.items[i]->build, routine->name);
    routine->numbers = 0;
    for (size_t i = 0; declared && i < declared->n_arguments && i < CL_KNOWN_PARAMETERS; i++)
        routine->numbers |= (uint64_t)is_number(declared->arguments[i]) << i;
}

/* `original` may be NULL. */
static void kernel_create(struct cl_model *model, const struct call *call, uint64_t handle,
                          struct cl_routine *routine, const struct cl_kernel *original)
{
    if (!handle)
        return;
    struct cl_kernel wanted = {.routine = routine, .switches = original ? original->switches : 0};
    if (!original)
        find_numbers(routine);
    routine->program->object.holds++;
    routine->program->build->kernel_count++;
    if (original && original->arguments.count)
        ARRAY_APPEND(&wanted.arguments, original->arguments.items, original->arguments.count);
    if (original)
        cl_kernel_copy_pointers(&wanted, original);
    struct cl_kernel *kernel =
        cl_object_create(model, call, OBJECT_cl_kernel, handle, sizeof *kernel);
    wanted.object = kernel->object;
    *kernel = wanted;
    for (size_t i = 0; call->function->flags & FUNCTION_IMPLIED && i < kernel->arguments.count; i++)
        cl_kernel_follow_lifetime(model, kernel, i);
}

static void create_all(struct cl_model *model, const struct call *call, struct cl_program *program)
{
    struct elements handles = call_elements(call, ARG_kernels);
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, NULL);
    for (size_t i = 0; i < handles.count; i++) {
        const char *name = note && i < note->n_kernels ? note->kernels[i]->name : "";
        kernel_create(model, call, elements_at(handles, i), routine_named(program, name), NULL);
    }
    pb__cl_note__free_unpacked(note, NULL);
}

void cl_kernels_create(struct cl_model *model, const struct call *call)
{
    const struct cl_kernel *original = cl_model_kernel(model, call_arg(call, ARG_source_kernel));
    struct cl_program *program = cl_model_program(model, call_arg(call, ARG_program));
    if (original) {
        kernel_create(model, call, call->result, original->routine, original);
    } else if (program && call_id(call) == FN_clCreateKernel) {
        char *name = string_argument(call, ARG_kernel_name);
        kernel_create(model, call, call->result, routine_named(program, name), NULL);
        free(name);
    } else if (program) {
        create_all(model, call, program);
    }
}

struct cl_object *cl_kernel_clear(struct cl_kernel *kernel)
{
    ARRAY_FREE(&kernel->arguments);
    ARRAY_FOREACH (lifetime, &kernel->lifetimes)
        cl_lifetime_drop(*lifetime);
    ARRAY_FREE(&kernel->lifetimes);
    ARRAY_FREE(&kernel->embedded);
    for (size_t i = 0; i < LENGTH_OF(kernel->listed); i++)
        ARRAY_FREE(&kernel->listed[i]);
    kernel->routine->program->build->kernel_count--;
    return &kernel->routine->program->object;
}

/* What clSetKernelArg passes, if it fits in a word. */
struct passed {
    uint64_t word;
    size_t size; /* zero otherwise */
};

static inline struct passed passed_by(const struct call *call)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->size && payload->size <= sizeof(uint64_t))
            return (struct passed){word_load(payload->data, payload->size), payload->size};
    }
    return (struct passed){0};
}

static uint64_t as_handle(struct passed passed)
{
    return passed.size == sizeof(uint64_t) ? passed.word : 0;
}

struct cl_object *cl_model_argument_object(const struct cl_model *model, const struct call *call)
{
    struct cl_object *object = cl_model_object(model, as_handle(passed_by(call)));
    bool may_be_passed =
        object && (object->kind == OBJECT_cl_mem || object->kind == OBJECT_cl_sampler ||
                   object->kind == OBJECT_cl_queue);
    return may_be_passed && !cl_model_argument_is_number(model, call) ? object : NULL;
}

bool cl_model_argument_is_number(const struct cl_model *model, const struct call *call)
{
    const struct cl_kernel *kernel = cl_model_kernel(model, call_arg(call, ARG_kernel));
    return kernel && cl_routine_takes_number(kernel->routine, call_arg(call, ARG_arg_index));
}

static cl_switches as_switch(struct passed passed)
{
    return passed.size && passed.word < CASE_VALUES ? passed.word + 1 : 0;
}

__attribute__((cold, noinline)) static void add_arguments(struct cl_kernel *kernel, size_t count)
{
    while (kernel->arguments.count < count)
        ARRAY_PUSH(&kernel->arguments, (struct cl_argument){0});
}

void cl_kernel_set_argument(struct cl_model *model, const struct call *call)
{
    /* The most frequent call of all reads its arguments by position, for speed. */
    enum { KERNEL, INDEX, SVM_POINTER };
    struct cl_kernel *kernel = cl_object_find(model, OBJECT_cl_kernel, call->args[KERNEL]);
    uint64_t index = call->args[INDEX];
    if (!kernel || index >= MAX_ARGUMENTS)
        return;
    if (index >= kernel->arguments.count)
        add_arguments(kernel, index + 1);
    struct passed passed = passed_by(call);
    bool is_svm = call_id(call) == FN_clSetKernelArgSVMPointer;
    kernel->arguments.items[index] =
        (struct cl_argument){is_svm ? call->args[SVM_POINTER] : as_handle(passed), is_svm, true};
    if (model->svm.count | kernel->embedded.count | kernel->lifetimes.count) {
        cl_kernel_find_pointers(model, kernel, call);
        if (call->function->flags & FUNCTION_IMPLIED)
            cl_kernel_follow_lifetime(model, kernel, index);
    }
    if (model->reports_arguments)
        NOTIFY(model, argument_set, model, call);
    if (cl_model_is_observed(model) && index < CASE_ARGUMENTS) {
        kernel->switches &= ~((cl_switches)CL_SWITCH_MASK << index * CL_SWITCH_BITS);
        kernel->switches |= as_switch(passed) << index * CL_SWITCH_BITS;
    }
}

bool cl_program_may_have_variables(const struct cl_program *program)
{
    const Pb__Source *source = cl_program_source(program);
    return !source || strstr(source->options, "-cl-std=CL2") ||
           strstr(source->options, "-cl-std=CL3");
}
