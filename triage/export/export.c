#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/temporary.h"
#include "triage/export/exporter.h"

const char *const export_caveats[CAVEAT_COUNT] = {
    [CAVEAT_THREADS] =
        "several threads made these calls, and here one makes them in the same order",
    [CAVEAT_SHARED_WRITES] = "mapped bytes that a command leaves alone get the recorded values, as "
                             "the host may have written them",
    [CAVEAT_ZEROS] = "zeros are accepted where nothing need have written; `--expect` with a "
                     "replay's results checks those too",
    [CAVEAT_DEPARTS] =
        "a call cannot be repeated as it was recorded, so later results are not compared",
};

void export_refuse(struct exporter *exporter, const char *format, ...)
{
    if (exporter->result.error)
        return;
    va_list args;
    va_start(args, format);
    char *reason = memory_vprintf(format, args);
    va_end(args);
    const struct call *call = exporter->call;
    exporter->result.error = call ? memory_printf("cannot export call %" PRIu64 " %s: %s",
                                                  call->number, call->function->name, reason)
                                  : memory_printf("%s", reason);
    free(reason);
}

static void exporter_free(struct exporter *exporter)
{
    trace_lowering_destroy(exporter->lowering, NULL);
    model_free(&exporter->model);
    script_free(&exporter->script);
    result_lookup_free(&exporter->lookup);
    struct map *maps[] = {&exporter->objects,   &exporter->reusable,        &exporter->data.offsets,
                          &exporter->gl.groups, &exporter->gl.made_current, &exporter->cl.binaries};
    for (size_t i = 0; i < LENGTH_OF(maps); i++)
        map_free(maps[i], NULL);
    map_free(&exporter->cl.deletions, NULL);
    ARRAY_FREE(&exporter->cl.queues);
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The data's size is known only now, so its statement is moved from the end to the start. */
static void emit_load(struct exporter *exporter)
{
    struct script *script = &exporter->script;
    const char *name = file_name(exporter->result.data_path);
    EMIT("%s = load(%s, %" PRIu64 ");", exporter->data.variable->ref,
         literal_string(script, name, strlen(name), NULL), exporter->data.size);
    struct statement *statements = script->statements.items;
    struct statement load = statements[script->statements.count - 1];
    memmove(statements + 1, statements, (script->statements.count - 1) * sizeof load);
    statements[0] = load;
    ARRAY_FOREACH (variable, &script->variables)
        (*variable)->last_use += (*variable)->last_use != SIZE_MAX;
}

static void emit_ending(struct exporter *exporter)
{
    exporter->script.paragraph_is_due = true;
    /* Work that crashes a driver must get to do so. */
    bool waits = !exporter->result.checks || trace_summary(exporter->trace)->ending == TRACE_KILLED;
    if (waits && exporter->gl.current)
        EMIT("glFinish();");
    if (waits && exporter->last.function != FN_clFinish)
        export_cl_finish_queues(exporter, "");
    export_gl_check_errors(exporter);
    if (exporter->result.checks)
        EMIT("puts(failures ? \"FAIL\" : \"PASS\");\nreturn failures > 0;");
    else
        EMIT("puts(\"finished\");");
    if (exporter->data.variable)
        emit_load(exporter);
}

static void append_drivers(struct script *script, text_buffer *file, const char *heading,
                           const struct trace *trace)
{
    const Pb__Facts *facts = trace_summary(trace)->facts;
    for (size_t i = 0; i < facts->n_drivers; i++)
        put_printf(file, " * %s %s, %s.\n", heading,
                   literal_comment(script, facts->drivers[i]->device),
                   literal_comment(script, facts->drivers[i]->version));
}

static void append_usage(struct exporter *exporter, text_buffer *file)
{
    const char *name = literal_comment(&exporter->script, file_name(exporter->options->path));
    bool is_plain = !name[strcspn(name, " !#$&'();<>[]`{|}~")] && *name != '-';
    name = is_plain && strrchr(name, '.') > name ? name : "repro.c";
    int stem = (int)(strrchr(name, '.') - name);
    put_printf(file, "/* cc %s -o %.*s%s%s && ./%.*s\n *\n", name, stem, name,
               exporter->gl.current ? " -lepoxy" : "", exporter->cl.status ? " -lOpenCL" : "", stem,
               name);
    put(file, exporter->result.checks ? " * Exits with 1 if a result is wrong, 0 if all are "
                                        "right, " EXPORT_MARK
                                      : " * Compares no result. Exits with 0 if it gets to its "
                                        "end, " EXPORT_MARK);
    if (exporter->gl.current)
        put(file, " * An argument chooses the EGL device by its number, from 0.\n");
    if (exporter->cl.status)
        put(file,
            " * Two arguments choose the OpenCL platform and device by their numbers, from 0.\n");
}

static void append_head(struct exporter *exporter, text_buffer *file)
{
    struct script *script = &exporter->script;
    const Pb__Process *process = trace_summary(exporter->trace)->facts->process;
    append_usage(exporter, file);
    if (exporter->options->with_command_line && process) {
        put(file, " * The command was");
        for (size_t i = 0; i < process->n_command; i++)
            put_printf(file, " %s", literal_comment(script, process->command[i]));
        put(file, "\n");
    }
    if (!exporter->options->names_no_driver)
        append_drivers(script, file, "Recorded by gpusync on", exporter->trace);
    if (exporter->options->expected)
        append_drivers(script, file, "Expects the results of", exporter->options->expected);
    for (size_t i = 0; i < CAVEAT_COUNT; i++) {
        if (exporter->result.caveats[i])
            put_printf(file, " * Note: %s.\n", export_caveats[i]);
    }
    put(file, " */\n");
    if (exporter->cl.writes_files)
        put(file, "#define _GNU_SOURCE\n");
    if (exporter->cl.status)
        put(file, "#define CL_TARGET_OPENCL_VERSION 300\n"
                  "#define CL_USE_DEPRECATED_OPENCL_1_0_APIS\n"
                  "#define CL_USE_DEPRECATED_OPENCL_1_1_APIS\n"
                  "#define CL_USE_DEPRECATED_OPENCL_1_2_APIS\n"
                  "#include <CL/opencl.h>\n");
    if (exporter->gl.current)
        put(file, "#include <epoxy/egl.h>\n");
    put(file, "#include <math.h>\n#include <stdio.h>\n#include "
              "<stdlib.h>\n#include <string.h>\n\n");
}

static void write_files(struct exporter *exporter)
{
    text_buffer text = {0};
    emit_ending(exporter);
    append_head(exporter, &text);
    script_fold(&exporter->script);
    script_print(&exporter->script, &text);

    const char *path = exporter->options->path;
    const char *part = temporary_file_beside(path);
    FILE *file = fopen(part, "wxe");
    bool is_written = file && fwrite(text.items, 1, text.count, file) == text.count;
    if (!file || fclose(file) != 0 || !is_written || rename(part, path) != 0)
        export_refuse(exporter, "cannot write %s: %s", path, strerror(errno));
    path = exporter->result.data_path;
    if (path && !exporter->result.error && rename(exporter->data.path, path) != 0)
        export_refuse(exporter, "cannot write %s: %s", path, strerror(errno));
    ARRAY_FREE(&text);
}

static struct export_result run_pass(struct trace *trace, const struct export_options *options,
                                     struct first_pass *first_pass, bool is_first_pass)
{
    struct exporter exporter = {trace, options, .first_pass = first_pass,
                                .is_first_pass = is_first_pass};
    exporter.expects_replay =
        trace_summary(options->expected ? options->expected : trace)->facts->replayed;
    exporter.zeroes_new_storage = exporter.expects_replay || first_pass->leftovers.need_zeros;
    exporter.lookup.path = options->trace_path;
    model_init(&exporter.model);
    model_follow_closely(&exporter.model, NULL);
    exporter.lowering = trace_lowering_create(trace, &exporter.model, &export_step_taker);
    trace_lowering_assume_recorded_cl_driver(exporter.lowering);
    if (first_pass->stores_pointers)
        trace_lowering_translate_pointers(exporter.lowering);
    export_calls(&exporter);
    if (trace_damage(trace))
        export_refuse(&exporter, "%s", trace_damage(trace));
    if (exporter.script.statements.count == 0)
        export_refuse(&exporter, "the trace holds no call that does anything");
    if (!data_file_close(&exporter))
        export_refuse(&exporter, "cannot write %s: %s", exporter.result.data_path, strerror(errno));
    if (!is_first_pass && !exporter.result.error)
        write_files(&exporter);
    exporter_free(&exporter);
    return exporter.result;
}

static void destroy_layout(void *layout)
{
    layout_destroy(layout);
}

struct export_result export_program(struct trace *trace, const struct export_options *options)
{
    struct first_pass first_pass = {.stores_pointers = trace_stores_pointers(trace)};
    if (options->expected)
        trace_seek(options->expected, 0);
    struct export_result result = run_pass(trace, options, &first_pass, true);
    if (!result.error) {
        leftovers_examine(&first_pass.leftovers, trace);
        result = run_pass(trace, options, &first_pass, false);
    }
    leftovers_free(&first_pass.leftovers);
    ARRAY_FREE(&first_pass.objects);
    ARRAY_FREE(&first_pass.blocks);
    map_free(&first_pass.written_sources, NULL);
    map_free(&first_pass.outcomes, NULL);
    map_free(&first_pass.layouts, destroy_layout);
    arena_clear(&first_pass.arena);
    return result;
}

void export_result_free(struct export_result *result)
{
    free(result->error);
    free(result->data_path);
}
