#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>

#include "model/cl/pending.h"
#include "shader/cl/build.h"

static struct arena arena;

static void options_cannot_name_a_plug_in_or_an_output(void **state)
{
    (void)state;
    struct cl_build_options options = cl_build_options(
        &arena, "-DA=1 -Xclang -load -Xclang x.so -fplugin=x.so -o out @file -cl-mad-enable", NULL,
        true);
    assert_string_equal(options.kept, "-D A=1 -cl-mad-enable");
    assert_null(options.refused);

    static const char *const hidden[] = {
        "-D\"A -fplugin=x.so\"", "-DA=\"\\\"a -o\\\"\"", "-DA=\"1 @file\"",
        "-D -fplugin=x.so",      "-DA=\"x\"-load",       "-D @file",
        "-DA=\\ -o\\ out",       "-U \"A\t--output\"",
    };
    for (size_t i = 0; i < LENGTH_OF(hidden); i++) {
        options = cl_build_options(&arena, hidden[i], NULL, true);
        assert_non_null(options.refused);
        assert_string_equal(options.kept, "");
    }
}

static void a_negated_word_in_a_macro_is_no_option(void **state)
{
    (void)state;
    struct cl_build_options options =
        cl_build_options(&arena, "-DA=\"1 -b\" -D\"B=1 -fplugin=x.so\" -DC=\"-c\"", NULL, true);
    assert_null(options.refused);
    assert_string_equal(options.kept,
                        "-D A=\"1 /**/-b\" -D \"B=1 /**/-fplugin=x.so\" -D C=\"/**/-c\"");
}

static void vendor_options_stay_with_their_vendor(void **state)
{
    (void)state;
    const char *text = "-DA=\"1 - 2\"  -DB=-1 -cl-nv-verbose";
    assert_string_equal(cl_build_options(&arena, text, NULL, true).kept, text);
    struct cl_build_options options = cl_build_options(&arena, text, NULL, false);
    assert_string_equal(options.kept, "-D A=\"1 - 2\" -D B=-1");
    assert_string_equal(options.dropped, "-cl-nv-verbose");
}

static void included_files_stay_in_their_directory(void **state)
{
    (void)state;
    Pb__ClFile file = PB__CL_FILE__INIT;
    file.path = "../../a/../../escaped.h";
    Pb__ClNote note = PB__CL_NOTE__INIT;
    note.includes = (Pb__ClFile *[]){&file};
    note.n_includes = 1;
    char *directory = cl_build_directory_create(&note);
    assert_non_null(directory);
    char *path = memory_printf("%s/gpusync_root/escaped.h", directory);
    assert_int_equal(access(path, F_OK), 0);
    temporary_directory_remove(directory);
    assert_int_equal(access(path, F_OK), -1);
    free(path);
    assert_non_null(strstr(cl_build_options(&arena, "-I ../../etc", &note, false).kept,
                           "-I gpusync_root/etc "));
}

static void runs_follow_the_rows_of_a_pending_read(void **state)
{
    (void)state;
    struct cl_pending_list pending = {0};
    cl_pending_place(&pending, cl_pending_add(&pending, 1, true), 102,
                     (struct region){1, 2, 2, 2, 3, 8});
    char picture[21] = "";
    for (uint64_t at = 0, run; at < 20; at += run) {
        bool filled;
        run = cl_pending_run(&pending, 100 + at, 20 - at, &filled);
        memset(picture + at, filled ? '#' : '.', run);
    }
    assert_string_equal(picture, "...##.##...##.##....");
    cl_pending_free(&pending);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_cannot_name_a_plug_in_or_an_output),
        cmocka_unit_test(a_negated_word_in_a_macro_is_no_option),
        cmocka_unit_test(vendor_options_stay_with_their_vendor),
        cmocka_unit_test(included_files_stay_in_their_directory),
        cmocka_unit_test(runs_follow_the_rows_of_a_pending_read),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_clear(&arena);
    return failures;
}
