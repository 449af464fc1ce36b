/* OpenCL C, through clang and llvm-spirv. The source, its options and its included files may come
 * from a stranger's trace. Both programs run in a private directory, and clang gets only the
 * options that change the language, define macros and find those files. */
#include <errno.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "shader/cl/build.h"
#include "shader/cl/includes.h"
#include "shader/compile/compilation.h"
#include "shader/compile/toolchain.h"
#include "shader/module/module.h"

#define BITCODE_NAME "program.bc"
#define SPIRV_NAME "program.spv"
#define TEXT_NAME "program.i"
#define HEADERS_NAME "program.d"
#define LOG_NAME "program.log"
#define WORKAROUNDS_NAME "program.workarounds"

enum { STATUS_REJECTED = 1, DEFAULT_OPENCL_VERSION = 300 };

struct job {
    struct compilation *compilation;
    const struct toolchain *toolchain;
    char *directory;
    time_t deadline;
    bool has_types; /* in the debug information */
    bool has_workarounds;
};

static const char *formatted(struct job *job, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static const char *formatted(struct job *job, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = memory_vprintf(format, args);
    va_end(args);
    const char *kept = arena_copy(&job->compilation->arena, text, strlen(text));
    free(text);
    return kept;
}

/* Empty if it cannot be read. It is followed by a NUL. */
static ProtobufCBinaryData read_output(struct job *job, const char *name)
{
    FILE *file = fopen(formatted(job, "%s/%s", job->directory, name), "re");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    ProtobufCBinaryData contents = {0,
                                    arena_alloc(&job->compilation->arena, size > 0 ? size + 1 : 1)};
    if (size > 0 && fseek(file, 0, SEEK_SET) == 0)
        contents.len = fread(contents.data, 1, size, file);
    if (file)
        fclose(file);
    return contents;
}

static bool write_input(struct job *job, const char *name, const char *text)
{
    FILE *file = fopen(formatted(job, "%s/%s", job->directory, name), "wxe");
    if (!file)
        return false;
    fputs(text, file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

static void fail_for_temporary_files(struct compilation *compilation, int error)
{
    compilation->result->is_own_failure = true;
    compilation_fail(compilation, "no temporary file can be written (%s); set TMPDIR",
                     strerror(error));
}

/* A compiler may not even have had room to say so. */
static bool ran_out_of_room(struct job *job)
{
    const char *log = (const char *)read_output(job, LOG_NAME).data;
    struct statvfs disk;
    return (statvfs(job->directory, &disk) == 0 && disk.f_blocks && !disk.f_bavail) ||
           strstr(log, "output stream: No space left") || strstr(log, "output stream: Disk quota");
}

/* Returns its exit status, or -1. Unless that is 0, the compilation has the reason. */
static int run_tool(struct job *job, const char *name, const char *const *words)
{
    time_t left = job->deadline - time(NULL);
    struct process_options options = {
        .runs_plain_scripts = true,
        .directory = job->directory,
        .variables = (const char *[]){formatted(job, "TMPDIR=%s", job->directory), NULL},
        .files = {PROCESS_NULL, PROCESS_NULL, PROCESS_WRITE(LOG_NAME)},
        .seconds = left > 0 ? (unsigned)left : 1,
    };
    int status;
    int error = process_run(words, &options, &status);
    if ((error || status) && ran_out_of_room(job))
        fail_for_temporary_files(job->compilation, ENOSPC);
    else if (error)
        compilation_fail(job->compilation, "%s does not run (%s)", words[0], strerror(error));
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        compilation_fail(job->compilation, "%s takes over %d seconds for it", name,
                         COMPILE_SECONDS);
    else if (status && !job->has_workarounds) /* the first reason is about the program itself */
        compilation_fail_with_log(job->compilation, name,
                                  (const char *)read_output(job, LOG_NAME).data);
    return !error && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Returns whether they choose the language's version. */
static bool add_options(struct job *job, word_list *words, const char *options)
{
    struct arena *arena = &job->compilation->arena;
    bool has_version = false;
    struct cl_option option;
    while (cl_option_next(arena, &options, &option)) {
        bool is_version = starts_with(option.flag, "-cl-std=");
        has_version |= is_version;
        /* Clang's driver would take a file NAME.pch for a precompiled header, and trust it. */
        if (strcmp(option.flag, "-include") == 0)
            ARRAY_PUSH(words, "-Xclang");
        if (option.value)
            ARRAY_PUSH(words,
                       formatted(job, "%s%s", option.flag, cl_unquoted(arena, option.value)));
        else if (is_version || strcmp(option.flag, "-cl-single-precision-constant") == 0)
            ARRAY_PUSH(words, option.flag);
        /* The option itself would let clang drop a test for NaN. */
        else if (strcmp(option.flag, "-cl-fast-relaxed-math") == 0)
            ARRAY_PUSH(words, "-D__FAST_RELAXED_MATH__");
    }
    return has_version;
}

/* Clang's own SPIR-V target leaves calls to some built-ins, so these put others in their place. */
static void add_own_target(word_list *words)
{
    static const char *const to_spirv[] = {
        "--target=spirv64",
        "-fintegrated-objemitter",
        "-mllvm",
        "--spirv-ext=+SPV_KHR_no_integer_wrap_decoration",
        "-o",
        SPIRV_NAME,
        "-Datomic_inc(p)=atomic_add(p, 1)",
        "-Datomic_dec(p)=atomic_sub(p, 1)",
        "-Datomic_xchg(p, v)=__atomic_exchange_n(p, v, __ATOMIC_RELAXED)",
        "-Datomic_min=atom_min",
        "-Datomic_max=atom_max",
        "-Datom_inc(p)=atom_add(p, 1)",
        "-Datom_dec(p)=atom_sub(p, 1)",
        "-Datom_xchg=atomic_xchg",
        ("-Dmem_fence(flags)=({ void __attribute__((overloadable)) __spirv_MemoryBarrier(int, int);"
         "__spirv_MemoryBarrier(2, (flags) << 8 | 8); })"),
        "-Dread_mem_fence=mem_fence",
        "-Dwrite_mem_fence=mem_fence",
    };
    ARRAY_APPEND(words, to_spirv, LENGTH_OF(to_spirv));
}

/* Such a device takes 0.1 for a float. */
static bool lacks_doubles(const Pb__Target *target)
{
    for (size_t i = 0; target && i < target->n_extensions; i++) {
        if (strstr(target->extensions[i], "_fp64"))
            return false;
    }
    return target && target->n_extensions;
}

/* The standard header is left out, so that its names stay in the text. These are what conditions
 * ask about. */
static void add_standard_macros(struct job *job, word_list *words)
{
    static const char *const limits[] = {
        "-DCHAR_BIT=8",
        "-DUCHAR_MAX=255",
        "-DSHRT_MAX=32767",
        "-DUSHRT_MAX=65535",
        "-DINT_MAX=2147483647",
        "-DINT_MIN=(-2147483647-1)",
        "-DUINT_MAX=0xffffffff",
        "-DLONG_MAX=0x7fffffffffffffffL",
        "-DULONG_MAX=0xffffffffffffffffUL",
    };
    static const char *const constants[] = {"M_E",        "M_LOG2E", "M_LOG10E", "M_LN2",  "M_LN10",
                                            "M_PI",       "M_PI_2",  "M_PI_4",   "M_1_PI", "M_2_PI",
                                            "M_2_SQRTPI", "M_SQRT2", "M_SQRT1_2"};
    static const char *const floats[] = {"MAX", "MIN", "EPSILON"};
    static const char *const others[] = {"MAXFLOAT", "HUGE_VALF", "INFINITY", "NAN", "NULL"};
    bool has_doubles = !lacks_doubles(job->compilation->source->target);
    ARRAY_APPEND(words, limits, LENGTH_OF(limits));
    for (size_t i = 0; i < LENGTH_OF(others); i++)
        ARRAY_PUSH(words, formatted(job, "-D%s=%s", others[i], others[i]));
    for (size_t i = 0; i < LENGTH_OF(constants); i++) {
        ARRAY_PUSH(words, formatted(job, "-D%s_F=%s_F", constants[i], constants[i]));
        if (has_doubles)
            ARRAY_PUSH(words, formatted(job, "-D%s=%s", constants[i], constants[i]));
    }
    for (size_t i = 0; i < LENGTH_OF(floats); i++) {
        ARRAY_PUSH(words, formatted(job, "-DFLT_%s=FLT_%s", floats[i], floats[i]));
        if (has_doubles)
            ARRAY_PUSH(words, formatted(job, "-DDBL_%s=DBL_%s", floats[i], floats[i]));
    }
}

static word_list fixed_words(struct job *job)
{
    static const char *const always[] = {
        "-x",
        "cl",
        "-c",
        "-O0",
        "-Wno-everything", /* -w leaves the warnings that later versions made errors */
        "-fno-discard-value-names",
        "-cl-kernel-arg-info",
        "-fgnu89-inline",
        "-fno-crash-diagnostics",
        "-nostdlibinc",
        "-fdebug-compilation-dir=.",
        CL_SOURCE_NAME,
    };
    static const char *const to_bitcode[] = {"--target=spir64", "-emit-llvm", "-o", BITCODE_NAME};
    static const char *const to_text[] = {
        "--target=spir64", "-E",  "-P",  "-cl-no-stdinc", "-nobuiltininc",
        "-D__FILE__=\"\"", "-MD", "-MF", HEADERS_NAME,    "-o",
        TEXT_NAME};
    static const char *const typed_pointers[] = {"-Xclang", "-no-opaque-pointers"};
    static const char *const workarounds[] = {"-Xclang", "-include" WORKAROUNDS_NAME};
    const Pb__Target *target = job->compilation->source->target;
    word_list words = {0};
    ARRAY_PUSH(&words, job->toolchain->clang);
    ARRAY_APPEND(&words, always, LENGTH_OF(always));
    ARRAY_PUSH(&words, job->has_types ? "-g" : "-gline-tables-only");
    if (job->compilation->only_preprocesses)
        ARRAY_APPEND(&words, to_text, LENGTH_OF(to_text));
    else if (job->toolchain->translator)
        ARRAY_APPEND(&words, to_bitcode, LENGTH_OF(to_bitcode));
    else
        add_own_target(&words);
    if (job->compilation->only_preprocesses)
        add_standard_macros(job, &words);
    if (job->toolchain->wants_typed_pointers)
        ARRAY_APPEND(&words, typed_pointers, LENGTH_OF(typed_pointers));
    ARRAY_PUSH(&words,
               formatted(job, "-D__OPENCL_VERSION__=%u",
                         target && target->version ? target->version : DEFAULT_OPENCL_VERSION));
    if (lacks_doubles(target))
        ARRAY_PUSH(&words, "-cl-single-precision-constant");
    if (job->has_workarounds)
        ARRAY_APPEND(&words, workarounds, LENGTH_OF(workarounds));
    ARRAY_FOREACH (macro, &job->compilation->defined)
        ARRAY_PUSH(&words, formatted(job, "-D%s", *macro));
    return words;
}

static bool run_clang(struct job *job, const char *options)
{
    word_list words = fixed_words(job);
    bool has_version = add_options(job, &words, options);
    ARRAY_PUSH(&words, has_version ? NULL : "-cl-std=CL1.2");
    ARRAY_PUSH(&words, NULL);
    int status = run_tool(job, "clang", words.items);
    /* Some drivers default to a later version than the specification says. */
    if (status == STATUS_REJECTED && !has_version) {
        words.items[words.count - 2] = "-cl-std=CL2.0";
        status = run_tool(job, "clang", words.items);
    }
    ARRAY_FREE(&words);
    return status == 0;
}

static bool translate(struct job *job)
{
    static const char extensions[] =
        "--spirv-ext=+SPV_KHR_no_integer_wrap_decoration,+SPV_INTEL_inline_assembly,"
        "+SPV_INTEL_subgroups,+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_"
        "max";
    static const char keep_arguments[] = "--preserve-ocl-kernel-arg-type-metadata-through-string";
    const char *words[] = {job->toolchain->translator,
                           extensions,
                           keep_arguments,
                           BITCODE_NAME,
                           "-o",
                           SPIRV_NAME,
                           NULL};
    return !job->toolchain->translator || run_tool(job, "llvm-spirv", words) == 0;
}

/* llvm-spirv 15 aborts on a fence whose flags are not constant, and on a function that takes a
 * sampler ahead of the first kernel that does. */
static bool add_workarounds(struct job *job)
{
    static const char text[] =
        "kernel void " WORKAROUND_KERNEL "(sampler_t __sampler) {}\n"
        "static __attribute__((nodebug)) void __fence(unsigned __flags) {\n"
        "    if (__flags & CLK_LOCAL_MEM_FENCE) mem_fence(CLK_LOCAL_MEM_FENCE);\n"
        "    if (__flags & CLK_GLOBAL_MEM_FENCE) mem_fence(CLK_GLOBAL_MEM_FENCE);\n"
        "    if (__flags & 4) mem_fence(4); /* CLK_IMAGE_MEM_FENCE */\n"
        "}\n"
        "static __attribute__((nodebug)) void __barrier(unsigned __flags) {\n"
        "    __fence(__flags & 4);\n"
        "    switch (__flags & 3) {\n"
        "    case 0: barrier(0); break;\n"
        "    case 1: barrier(1); break;\n"
        "    case 2: barrier(2); break;\n"
        "    default: barrier(3);\n"
        "    }\n"
        "}\n"
        "#define mem_fence(flags) __fence(flags)\n"
        "#define read_mem_fence(flags) __fence(flags)\n"
        "#define write_mem_fence(flags) __fence(flags)\n"
        "#define atomic_work_item_fence(flags, order, scope) __fence(flags)\n"
        "#define barrier(flags) __barrier(flags)\n"
        "#define work_group_barrier(flags, ...) barrier(flags)\n"
        "#define sub_group_barrier(flags, ...) ((void)(flags), sub_group_barrier(0))\n";
    return job->has_workarounds = write_input(job, WORKAROUNDS_NAME, text);
}

static bool make_spirv(struct job *job, const char *options)
{
    bool wants_types = job->compilation->level == DEBUG_TYPES && job->toolchain->translator;
    job->has_types = wants_types;
    while (run_clang(job, options)) {
        if (translate(job))
            return true;
        if (time(NULL) >= job->deadline)
            break;
        if (job->has_types) /* llvm-spirv fails on the descriptions of some types */
            job->has_types = false;
        else if (!job->has_workarounds && add_workarounds(job))
            job->has_types = wants_types;
        else
            break;
    }
    return false;
}

/* By the rule for make that clang wrote. A backslash escapes a space in a name, and a name that
 * cannot be resolved counts as outside. */
static bool includes_outer_file(struct job *job)
{
    char *root = realpath(job->directory, NULL);
    const char *inside = formatted(job, "%s/", root ? root : "");
    const char *next = strchrnul((const char *)read_output(job, HEADERS_NAME).data, ':');
    bool is_outside = !root || !*next++;
    free(root);
    while (!is_outside && *(next += strspn(next, " \\\n"))) {
        text_buffer name = {0};
        put_printf(&name, "%s", *next == '/' ? "" : inside);
        for (; *next && !strchr(" \n", *next); next++) {
            next += strchr("\\$", *next) && next[1] && strchr(" #$", next[1]);
            ARRAY_PUSH(&name, *next);
        }
        ARRAY_PUSH(&name, '\0');
        char *path = realpath(name.items, NULL);
        is_outside = !path || !starts_with(path, inside);
        free(path);
        ARRAY_FREE(&name);
    }
    return is_outside;
}

static void preprocess(struct job *job, const char *options)
{
    struct compilation *compilation = job->compilation;
    if (!run_clang(job, options))
        return;
    ProtobufCBinaryData text = read_output(job, TEXT_NAME);
    compilation->reaches_outside = includes_outer_file(job);
    if (compilation->reaches_outside)
        compilation_fail(compilation, "it includes a file that the trace does not hold");
    else
        compilation_succeed(compilation, text.data, text.len);
}

static Pb__ClNote includes_of(struct compilation *compilation)
{
    const Pb__Source *source = compilation->source;
    Pb__ClNote note = PB__CL_NOTE__INIT;
    note.directory = source->directory;
    note.folders = source->folders;
    note.n_folders = source->n_folders;
    note.n_includes = source->n_files - 1;
    note.includes = arena_alloc(&compilation->arena, note.n_includes * sizeof(Pb__ClFile *));
    for (size_t i = 0; i < note.n_includes; i++) {
        Pb__ClFile *file = note.includes[i] = arena_alloc(&compilation->arena, sizeof *file);
        pb__cl_file__init(file);
        file->path = source->files[i + 1]->path;
        file->contents = (ProtobufCBinaryData){source->files[i + 1]->contents.len,
                                               (uint8_t *)compilation->texts[i + 1]};
    }
    return note;
}

void compile_opencl_c(struct compilation *compilation)
{
    struct job job = {compilation, toolchain_find(), .deadline = time(NULL) + COMPILE_SECONDS};
    Pb__ClNote note = includes_of(compilation);
    struct cl_build_options options =
        cl_build_options(&compilation->arena, compilation->source->options, &note, false);
    if (job.toolchain->lacks) {
        compilation_fail(compilation, "%s is not installed", job.toolchain->lacks);
        return;
    }
    if (options.refused) {
        compilation_fail(compilation, "its option %s cannot be passed on safely", options.refused);
        return;
    }
    job.directory = cl_build_directory_create(&note);
    const char *source = cl_build_source(&compilation->arena, compilation->texts[0]);
    if (!job.directory || !write_input(&job, CL_SOURCE_NAME, source)) {
        fail_for_temporary_files(compilation, errno);
    } else if (compilation->only_preprocesses) {
        preprocess(&job, options.kept);
    } else if (make_spirv(&job, options.kept)) {
        ProtobufCBinaryData spirv = read_output(&job, SPIRV_NAME);
        compilation_succeed(compilation, spirv.data, spirv.len);
    }
    temporary_directory_remove(job.directory);
}
