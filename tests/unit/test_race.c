#include "base/clock.h"
#include "base/process.h"
#include "checks.h"
#include "timing/race.h"

#include <errno.h>
#include <sys/wait.h>

enum { BLOCKS = 8, ROUNDS = 3 };

#define VECTOR "{\"dtype\": \"float\", \"format\": \"ND\", \"shape\": [8192]}"

// Each is to double 1,024 floats a block.
static const char kernels[] =
    "#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n"
    "#include <stdatomic.h>\n#include <sys/syscall.h>\n"
    "#define KERNEL(name, to, before, factor) \\\n"
    "    int name(float *const args[], void *scratch, unsigned block) { \\\n"
    "        before; \\\n"
    "        for (unsigned i = block * 1024; i < block * 1024 + 1024; i++) \\\n"
    "            args[to][i] = args[0][i] * (factor); \\\n"
    "        return 0; \\\n"
    "    }\n"
    "static int calls;\n"
    "KERNEL(right, 1, , 2)\n"
    "KERNEL(rounds, 1, , 2.000001f)\n"
    "KERNEL(wrong, 1, , 2.01f)\n"
    "KERNEL(wrong_tail, 1, , i == 8191 ? 3 : 2)\n"
    "KERNEL(idle, 1, return 0, 2)\n"
    "KERNEL(refuses, 1, return 1, 2)\n"
    "KERNEL(crashes, 1, *(volatile int *)0 = 0, 2)\n"
    "KERNEL(crashes_later, 1, if (++calls > 8) __builtin_trap(), 2)\n"
    "KERNEL(hangs, 1, for (;;), 2)\n"
    "KERNEL(sleeps, 1, pause(), 2)\n"
    "KERNEL(hoards, 1, memset(scratch, 1, 64 << 20); pause(), 2)\n"
    "KERNEL(in_place, 0, , -1.5f)\n"
    "static atomic_int workers_came;\n"
    "static int await_worker(void) {\n"
    "    workers_came |= syscall(SYS_gettid) != getpid();\n"
    "    for (int i = 0; i < 5000 && !workers_came && calls >= 8; i++) usleep(1000);\n"
    "    return calls += calls < 8, workers_came;\n"
    "}\n"
    "KERNEL(minds_workers, 1, if (await_worker()) return 1, 2)\n"
    "KERNEL(needs_own_input, 1, if (args[0][0] == args[0][1]) return 1, 2)\n";

static int build_kernels(void **state) {
    Error error;
    char *compiler = program_find(TEST_COMPILER);
    if (!compiler)
        return 1;
    Command command = {0};
    ProcessResult result = {0};
    strings_add(&command.arguments, compiler);
    strings_split(&command.arguments, "-shared -fPIC kernels.c -o kernels.so", " ");
    bool ok = scratch_enter(state) == 0 &&
              file_write("kernels.c", kernels, strlen(kernels), &error) &&
              process_run(&command, &result, &error) && process_check(&result, "cc", &error);
    text_free(&result.output);
    command_free(&command);
    free(compiler);
    return !ok;
}

typedef struct {
    bool sampled, in_place;
    double seconds;
    size_t threads;
    const Ring *ring; // for the input
} Terms;

// Returns the names of those that were timed.
static char *finishers(const char *entrants, Terms terms) {
    Call call = call_with(terms.in_place ? "\"inputs\": [" VECTOR "]"
                                         : "\"inputs\": [" VECTOR "], \"outputs\": [" VECTOR "]");
    Workload workload;
    Error error;
    assert_true(workload_make(&workload, &call, &error));
    Strings names = {0};
    strings_split(&names, entrants, " ");
    Racer *racers = memory_allocate(names.count, sizeof *racers);
    for (size_t i = 0; i < names.count; i++)
        racers[i] = (Racer){"./kernels.so", names.items[i], BLOCKS,
                            string_equal(names.items[i], "hoards") ? 64 << 20 : 0};
    Error fault;
    bool ran = race_run(&(Race){&workload, terms.sampled ? 0.25 : 1, ROUNDS,
                                clock_seconds() + (terms.seconds > 0 ? terms.seconds : 120),
                                48 << 20, terms.threads, terms.ring != NULL, terms.ring},
                        racers, names.count, &fault);
    assert_true(ran || (!racers->timed && *fault.message));
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    Text timed = {0};
    text_add(&timed, "");
    for (size_t i = 0; i < names.count; i++) {
        if (racers[i].timed)
            text_format(&timed, "%s%s", timed.size > 0 ? " " : "", racers[i].symbol);
        assert_true(!racers[i].timed || quantile(racers[i].seconds, ROUNDS, 0) > 0);
    }
    free(racers);
    strings_free(&names);
    workload_free(&workload);
    call_free(&call);
    return text_release(&timed);
}

TEST(only_right_results_count) {
    const char *field = "right wrong wrong_tail idle refuses missing rounds";
    assert_owned_equal(finishers(field, (Terms){0}), "right rounds");
    assert_owned_equal(finishers(field, (Terms){.sampled = true}), "right rounds");
}

TEST(a_fault_costs_only_its_place) {
    assert_owned_equal(finishers("right crashes hangs rounds crashes_later hoards", (Terms){0}),
                       "right rounds");
}

TEST(nothing_counts_without_the_first) {
    assert_owned_equal(finishers("crashes right", (Terms){0}), "");
    assert_owned_equal(finishers("crashes_later right", (Terms){0}), "");
}

TEST(updates_in_place_are_compared_after_one_run) {
    assert_owned_equal(finishers("in_place idle in_place", (Terms){.in_place = true}),
                       "in_place in_place");
}

TEST(the_deadline_ends_a_race) {
    assert_owned_equal(finishers("right sleeps", (Terms){.seconds = 0.1}), "");
}

TEST(a_team_shares_the_blocks) {
    assert_owned_equal(finishers("right wrong crashes_later rounds", (Terms){.threads = 2}),
                       "right rounds");
    assert_owned_equal(finishers("right minds_workers", (Terms){.threads = 2}), "right");
}

TEST(cold_inputs_come_from_the_ring) {
    Ring ring;
    ring_make(&ring, 1 << 20);
    assert_owned_equal(finishers("right needs_own_input", (Terms){0}), "right needs_own_input");
    assert_owned_equal(finishers("right needs_own_input", (Terms){.ring = &ring}), "right");
    ring_free(&ring);
}

TEST(a_weight_returns_only_after_the_whole_ring) {
    Call call = call_with("\"inputs\": [" VECTOR ", " VECTOR ", {\"dtype\": \"int32\", \"format\": "
                          "\"ND\", \"shape\": [4]}], \"outputs\": [" VECTOR "]");
    Workload workload;
    WorkloadFrame frame;
    Ring ring;
    Error error;
    insist(workload_make(&workload, &call, &error) && frame_make(&frame, &workload, &error));
    ring_make(&ring, 3.5 * 32768);

    Stage stage = stage_make(&frame, &ring, 0xe);
    const void *activation = stage.args[0];
    for (size_t launch = 0; launch < 7; launch++) {
        void *const *args = stage_next(&stage);
        assert_ptr_equal(args[0], activation);
        assert_memory_equal(args[0], frame.args[0], 32768);
        assert_ptr_equal(args[1], ring.memory.start + launch % 3 * 32768);
        assert_memory_equal(args[2], frame.args[2], 16); // they may be indices
        assert_memory_equal(args[3], frame.args[3], 32768);
    }

    stage_free(&stage);
    ring_free(&ring);
    frame_free(&frame);
    workload_free(&workload);
    call_free(&call);
}

TEST(a_gather_reads_only_what_it_picks) {
    Call call = call_with("\"inputs\": [{\"dtype\": \"float\", \"format\": \"ND\", \"shape\": "
                          "[1000, 8192]}], \"outputs\": [" VECTOR "]");
    assert_int_equal((int)call_byte_count(&call, true), 2 * 32768);
    assert_int_equal((int)call_byte_count(&call, false), 1001 * 32768);
    call_free(&call);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_right_results_count),
        cmocka_unit_test(a_fault_costs_only_its_place),
        cmocka_unit_test(nothing_counts_without_the_first),
        cmocka_unit_test(updates_in_place_are_compared_after_one_run),
        cmocka_unit_test(the_deadline_ends_a_race),
        cmocka_unit_test(a_team_shares_the_blocks),
        cmocka_unit_test(cold_inputs_come_from_the_ring),
        cmocka_unit_test(a_weight_returns_only_after_the_whole_ring),
        cmocka_unit_test(a_gather_reads_only_what_it_picks),
    };
    return cmocka_run_group_tests(tests, build_kernels, scratch_leave);
}
