#include "base/process.h"
#include "checks.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static Error error;

// Takes the command.
static ProcessResult run_shell(Command command, const char *script) {
    ProcessResult result = {0};
    strings_split(&command.arguments, "/bin/sh -c", " ");
    strings_add(&command.arguments, script);
    strings_add(&command.arguments, "two $words");
    assert_true(process_run(&command, &result, &error));
    command_free(&command);
    return result;
}

TEST(a_program_gets_its_arguments_folder_and_environment) {
    Command command = {.folder = "/"};
    setenv("KEPT", "kept", 1);
    setenv("REPLACED", "old", 1);
    strings_add(&command.environment, "REPLACED=new");
    ProcessResult result = run_shell(command, "cat; echo \"$0\" $KEPT $REPLACED; pwd >&2");
    assert_true(process_check(&result, "sh", &error) && result.peak_memory > 0);
    assert_owned_equal(text_release(&result.output), "two $words kept new\n/\n");
}

TEST(a_failure_gives_its_likeliest_reason) {
    static const char *const cases[][2] = {
        {"echo note; echo a.c: error: first; echo error: next; exit 3", "3: a.c: error: first"},
        {"echo 'Traceback (most recent call last):'; echo ERROR; echo Key; exit 1", "1: Key"},
        {"kill -KILL $$", "signal 9"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ProcessResult result = run_shell((Command){0}, cases[i][0]);
        assert_false(process_check(&result, "sh", &error));
        assert_contains(error.message, cases[i][1]);
        text_free(&result.output);
    }
}

TEST(a_timeout_stops_a_program_that_closed_its_output) {
    ProcessResult result = run_shell((Command){.timeout = 0.1}, "exec sleep 600 >&- 2>&-");
    assert_false(process_check(&result, "sh", &error));
    assert_contains(error.message, "timed out");
    text_free(&result.output);
}

TEST(no_child_outlives_the_call) {
    if (prctl(PR_SET_CHILD_SUBREAPER, 0) != 0)
        skip(); // qemu-user 7 cannot adopt orphans, so a killed one lingers until init reaps it
    ProcessResult result = run_shell((Command){0}, "sleep 600 & echo $!");
    pid_t child = (pid_t)strtol(text_string(&result.output), NULL, 10);
    assert_true(child > 0 && kill(child, 0) != 0);
    text_free(&result.output);
}

TEST(a_flood_keeps_both_ends) {
    ProcessResult result =
        run_shell((Command){0}, "echo start; head -c 5000000 /dev/zero; echo end");
    assert_true(result.output.size < 1 << 20);
    assert_true(string_starts_with(result.output.bytes, "start\n"));
    assert_true(string_ends_with(result.output.bytes, "end\n"));
    text_free(&result.output);
}

TEST(a_missing_program_is_named) {
    Command command = {0};
    ProcessResult result = {0};
    strings_add(&command.arguments, "/absent/cc");
    assert_false(process_run(&command, &result, &error));
    assert_contains(error.message, "/absent/cc");
    command_free(&command);
}

TEST(a_missing_folder_keeps_the_program_from_starting) {
    Command command = {.folder = "/absent"};
    ProcessResult result = {0};
    strings_add(&command.arguments, "/bin/true");
    assert_false(process_run(&command, &result, &error));
    assert_int_equal(result.start_failure, ENOENT);
    command_free(&command);
}

TEST(only_executable_files_are_found) {
    setenv("PATH", "/absent:/:/bin", 1);
    assert_owned_equal(program_find("sh"), "/bin/sh");
    assert_null(program_find("bin"));
    assert_null(program_find("/etc/passwd"));
}

// The shell and its child inherit the pipe, which hangs up once both are gone. The shell gets past
// its flood only after the caller has begun to watch it.
TEST(a_group_dies_with_a_caller_that_is_killed) {
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t caller = fork();
    assert_true(caller >= 0);
    if (caller == 0) {
        run_shell((Command){0}, "sleep 120 & head -c 2000000 /dev/zero; kill -KILL $PPID; wait");
        _exit(0);
    }
    close(ends[1]);
    assert_int_equal(waitpid(caller, &status, 0), caller);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(poll(&(struct pollfd){ends[0], POLLIN}, 1, 60000), 1);
    close(ends[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_gets_its_arguments_folder_and_environment),
        cmocka_unit_test(a_failure_gives_its_likeliest_reason),
        cmocka_unit_test(a_timeout_stops_a_program_that_closed_its_output),
        cmocka_unit_test(no_child_outlives_the_call),
        cmocka_unit_test(a_flood_keeps_both_ends),
        cmocka_unit_test(a_missing_program_is_named),
        cmocka_unit_test(a_missing_folder_keeps_the_program_from_starting),
        cmocka_unit_test(only_executable_files_are_found),
        cmocka_unit_test(a_group_dies_with_a_caller_that_is_killed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
