// The library in a process that forks, has limits, and sets its own floating-point mode.
#include "checks.h"

#include "runtime/observe/claim.h"
#include "runtime/runtime.h"

#include <fenv.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __has_feature
#define UNDER_TSAN __has_feature(thread_sanitizer)
#else
#define UNDER_TSAN __SANITIZE_THREAD__
#endif

enum { MANY = 1 << 18 }; // elements, for several blocks

// NOLINTBEGIN: the sanitizers' own names.
SK_API const char *__asan_default_options(void);
SK_API const char *__tsan_default_options(void);
const char *__asan_default_options(void) {
    return "allocator_may_return_null=1";
}
const char *__tsan_default_options(void) {
    return "allocator_may_return_null=1 die_after_fork=0";
}
// NOLINTEND

static float terms[MANY], sums[MANY];

static SkRuntime *open_with(int threads) {
    return sk_open(&(SkOptions){"absent", threads}, NULL);
}

static SkKernel *prepare_adds(SkRuntime *runtime, int64_t count, float value) {
    SkTensor x = {SK_FLOAT, SK_SHAPE(count)};
    SkCall call = {"Adds", SK_TENSORS(x), SK_TENSORS(x),
                   SK_ATTRIBUTES(SK_WITH_FLOAT("value", value))};
    return sk_prepare(runtime, &call, NULL);
}

static SkStatus launch(SkKernel *kernel) {
    return sk_launch(kernel, (void *[]){terms, sums});
}

static bool all_sums_are(float value) {
    for (size_t i = 0; i < MANY; i++)
        if (sums[i] != value)
            return false;
    return true;
}

static void assert_succeeds(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

// Of all the files that match.
static size_t count_lines(const char *pattern, size_t expected_files) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    assert_int_equal(found.gl_pathc, expected_files);
    size_t lines = 0;
    Text text = {0};
    Error error;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        assert_true(file_read(found.gl_pathv[i], SIZE_MAX / 2, &text, &error));
        for (size_t at = 0; at < text.size; at++)
            lines += text.bytes[at] == '\n';
    }
    text_free(&text);
    globfree(&found);
    return lines;
}

static void watch_everything(void) {
    const char config[] = "{\"dump_path\": \"tensors\"}";
    Error error;
    assert_true(file_write("config", config, strlen(config), &error));
    setenv("STATIC_KERNEL_DUMP_CONFIG", "config", 1);
    setenv("STATIC_KERNEL_DUMP_ARGS", "calls", 1);
    setenv("PROFILING_MODE", "true", 1);
}

static void watch_nothing(void) {
    unsetenv("STATIC_KERNEL_DUMP_CONFIG");
    unsetenv("STATIC_KERNEL_DUMP_ARGS");
    unsetenv("PROFILING_MODE");
}

TEST(nulls_are_refused) {
    SkRuntime *runtime = open_with(1);
    SkKernel *kernel = prepare_adds(runtime, 4, 1);
    assert_int_equal(sk_launch(kernel, NULL), SK_INVALID);
    assert_int_equal(sk_launch(kernel, (void *[]){terms, NULL}), SK_INVALID);
    assert_int_equal(sk_counts(runtime).misses, 0);
    sk_close(runtime);

    assert_null(prepare_adds(NULL, 4, 1));
    assert_int_equal(launch(NULL), SK_INVALID);
    assert_false(sk_is_static(NULL));
    assert_int_equal(sk_counts(NULL).misses, 0);
    assert_int_equal(sk_reload(NULL, NULL), SK_INVALID);
    assert_int_equal(sk_start_dump_args(NULL, ".", NULL), SK_INVALID);
    assert_int_equal(sk_stop_dump_args(NULL, NULL), SK_INVALID);
}

TEST(a_vast_call_is_refused_and_the_runtime_goes_on) {
    SkRuntime *runtime = open_with(2);
    SkError error;
    SkTensor x = {SK_FLOAT, SK_SHAPE((int64_t)1 << 47)};
    SkAttribute axes = SK_WITH_INTEGERS("axes", 0);
    SkCall call = {"SoftmaxV2", SK_TENSORS(x), SK_TENSORS(x), {&axes, 1}};
    assert_null(sk_prepare(runtime, &call, &error));
    assert_int_equal(error.status, SK_FAILED);
    assert_contains(error.message, "scratch");

    axes.integers.count = SIZE_MAX / 4;
    assert_null(sk_prepare(runtime, &call, &error));
    assert_contains(error.message, "limit");

    assert_int_equal(launch(prepare_adds(runtime, MANY, 3)), SK_OK);
    assert_true(all_sums_are(3));
    sk_close(runtime);
}

static bool allocate_too_much(void *context, Error *error) {
    (void)context, (void)error;
    free(memory_allocate(SIZE_MAX, 2));
    return true;
}

TEST(a_lack_of_memory_fails_only_the_attempt) {
    Error error;
    assert_false(memory_attempt(allocate_too_much, NULL, &error));
    assert_string_equal(error.message, "out of memory");
}

TEST(workers_round_as_the_caller_does) {
    SkRuntime *runtime = open_with(3);
    SkKernel *kernel = prepare_adds(runtime, MANY, 0x1p-30F);
    for (size_t i = 0; i < MANY; i++)
        terms[i] = 1;
    for (int round = 0; round < 100; round++) {
        fesetround(round % 2 ? FE_UPWARD : FE_TONEAREST);
        launch(kernel);
        fesetround(FE_TONEAREST);
        assert_true(all_sums_are(round % 2 ? 1 + 0x1p-23F : 1));
    }
    memset(terms, 0, sizeof terms);
    sk_close(runtime);
}

TEST(a_child_launches_and_closes_what_it_inherited) {
    SkRuntime *runtime = open_with(3);
    SkKernel *first = prepare_adds(runtime, MANY, 1), *second = prepare_adds(runtime, MANY, 2);
    launch(first);
    for (int launches = 0; launches < 2; launches++) {
        pid_t child = fork();
        if (child == 0) {
#if !UNDER_TSAN // which cannot follow a child's new threads
            if (launches && (launch(second) != SK_OK || !all_sums_are(2)))
                _exit(1);
#endif
            sk_close(runtime);
            _exit(0);
        }
        assert_succeeds(child);
    }
    assert_int_equal(launch(second), SK_OK);
    assert_true(all_sums_are(2));
    sk_close(runtime);
}

TEST(a_child_records_only_its_own_launches) {
    watch_everything();
    SkRuntime *runtime = open_with(1);
    watch_nothing();
    SkKernel *parents = prepare_adds(runtime, 4, 1), *childs = prepare_adds(runtime, 4, 2);
    launch(parents);
    fflush(NULL);
    for (int launches = 0; launches < 2; launches++) {
        pid_t child = fork();
        if (child == 0)
            exit(launches ? (int)launch(childs) : 0);
        assert_succeeds(child);
    }
    sk_close(runtime);

    assert_int_equal(count_lines("JOB*/op_summary*", 2), 4);
    assert_true(count_lines("calls/*_debug/*", 2) > 0);
    count_lines("tensors/step*/*/0/*", 2);
}

TEST(a_file_size_limit_and_a_closed_stderr_end_only_the_records) {
    pid_t child = fork();
    if (child == 0) {
        int ends[2];
        if (pipe(ends) != 0 || close(ends[0]) != 0 || dup2(ends[1], STDERR_FILENO) < 0)
            _exit(1);
        signal(SIGPIPE, SIG_DFL);
        signal(SIGXFSZ, SIG_DFL);
        watch_everything();
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){300, 300});

        SkRuntime *runtime = open_with(1);
        SkKernel *kernel = prepare_adds(runtime, MANY, 5);
        for (int i = 0; i < 5; i++)
            launch(kernel);
        bool ok = all_sums_are(5) && sk_stop_dump_args(runtime, NULL) == SK_FAILED;
        sk_close(runtime);
        _exit(!ok);
    }
    assert_succeeds(child);
    assert_int_equal(count_lines("JOB*/op_summary*", 1), 1);
    assert_int_equal(count_lines("calls/*/*", 0), 0);
}

TEST(a_name_that_is_taken_is_left_alone) {
    Error error;
    assert_int_equal(claim_file("a/b", &(Text){"\n", 1}, &error), CLAIM_MADE);
    assert_int_equal(claim_file("a/b", &(Text){"\n\n", 2}, &error), CLAIM_TAKEN);
    assert_int_equal(count_lines("a/b", 1), 1);
    assert_int_equal(claim_folder("a/c/d", &error), CLAIM_MADE);
    assert_int_equal(claim_folder("a/c/d", &error), CLAIM_TAKEN);
    assert_int_equal(claim_folder("a/b/d", &error), CLAIM_FAILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(nulls_are_refused),
        scratch_unit_test(a_vast_call_is_refused_and_the_runtime_goes_on),
        scratch_unit_test(a_lack_of_memory_fails_only_the_attempt),
        scratch_unit_test(workers_round_as_the_caller_does),
        scratch_unit_test(a_child_launches_and_closes_what_it_inherited),
        scratch_unit_test(a_child_records_only_its_own_launches),
        scratch_unit_test(a_file_size_limit_and_a_closed_stderr_end_only_the_records),
        scratch_unit_test(a_name_that_is_taken_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
