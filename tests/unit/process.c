#include "base/process.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/temporary.h"

static int status_of(const char *script, struct process_options options)
{
    int status;
    assert_int_equal(process_run((const char *[]){"sh", "-c", script, NULL}, &options, &status), 0);
    return status;
}

static void test_status_survives_an_ignored_sigchld(void **state)
{
    (void)state;
    signal(SIGCHLD, SIG_IGN);
    assert_int_equal(status_of("exit 3", (struct process_options){0}), W_EXITCODE(3, 0));
}

static void test_variables_change_in_order(void **state)
{
    (void)state;
    setenv("KEPT", "1", true);
    setenv("KEP", "1", true);
    const char *variables[] = {"KEP", "NEW=1", "NEW=2", NULL};
    assert_int_equal(status_of("test \"$KEPT,${KEP-unset},$NEW\" = 1,unset,2",
                               (struct process_options){.variables = variables}),
                     0);
    assert_null(getenv("NEW"));
}

static void test_files_are_relative_to_the_directory(void **state)
{
    struct process_options writing = {.directory = *state, .files[1] = PROCESS_WRITE("out")};
    assert_int_equal(status_of("echo text", writing), 0);
    struct process_options reading = {.directory = *state, .files = {PROCESS_READ("out")}};
    assert_int_equal(status_of("read line && test $line = text -a -f out", reading), 0);
}

static void test_a_copy_is_of_the_parents_descriptor(void **state)
{
    struct process_options options = {
        .directory = *state,
        .files[1] = PROCESS_WRITE("out"),
        .files[3] = PROCESS_COPY(1),
    };
    assert_int_equal(status_of("echo >&3 && test ! -s out", options), 0);
}

static void test_failures_give_their_errno(void **state)
{
    int status;
    assert_int_equal(process_run((const char *[]){"gpusync-absent", NULL}, NULL, &status), ENOENT);
    struct process_options options = {.directory = "/dev/null", .files[4] = PROCESS_NULL};
    assert_int_equal(process_run((const char *[]){"true", NULL}, &options, &status), ENOTDIR);

    const char *script[] = {"./script", NULL};
    options = (struct process_options){.directory = *state};
    assert_int_equal(status_of("echo exit 4 >script", options), 0);
    assert_int_equal(process_run(script, &options, &status), EACCES);
    assert_int_equal(status_of("chmod +x script", options), 0);
    assert_int_equal(process_run(script, &options, &status), ENOEXEC);
    options.runs_plain_scripts = true;
    assert_int_equal(process_run(script, &options, &status), 0);
    assert_int_equal(status, W_EXITCODE(4, 0));
    assert_int_equal(wait(NULL), -1);
}

static void test_a_closed_descriptor_cannot_be_copied(void **state)
{
    (void)state;
    int saved = dup(STDERR_FILENO), status;
    close(STDERR_FILENO);
    struct process_options options = {.files[1] = PROCESS_COPY(STDERR_FILENO)};
    int error = process_run((const char *[]){"true", NULL}, &options, &status);
    dup2(saved, STDERR_FILENO);
    close(saved);
    assert_int_equal(error, EBADF);
}

static void test_limits(void **state)
{
    (void)state;
    sigset_t all;
    sigfillset(&all);
    struct process_options timed = {.seconds = 1, .signal_mask = &all};
    int status;
    assert_int_equal(process_run((const char *[]){"sleep", "20", NULL}, &timed, &status), 0);
    assert_int_equal(status, W_EXITCODE(0, SIGALRM));
    assert_int_equal(
        status_of("test $(ulimit -v) = 262144", (struct process_options){.memory = 256 << 20}), 0);
}

static void test_new_session(void **state)
{
    (void)state;
    const char *leads = "read id _ _ _ _ session _ </proc/self/stat && test $id = $session";
    assert_int_equal(status_of(leads, (struct process_options){.new_session = true}), 0);
    assert_int_not_equal(status_of(leads, (struct process_options){0}), 0);
}

static int create_directory(void **state)
{
    *state = temporary_directory_create();
    return !*state;
}

static int remove_directory(void **state)
{
    temporary_directory_remove(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_status_survives_an_ignored_sigchld),
        cmocka_unit_test(test_variables_change_in_order),
        cmocka_unit_test(test_files_are_relative_to_the_directory),
        cmocka_unit_test(test_a_copy_is_of_the_parents_descriptor),
        cmocka_unit_test(test_failures_give_their_errno),
        cmocka_unit_test(test_a_closed_descriptor_cannot_be_copied),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_new_session),
    };
    return cmocka_run_group_tests(tests, create_directory, remove_directory);
}
