// Graphs through the public functions: what they refuse, and how they launch.
#include "checks.h"

#include "base/file.h"
#include "call/element.h"
#include "runtime/graph/handle.h"

#include <fenv.h>
#include <math.h>
#include <sys/wait.h>

#ifdef __has_feature
#define UNDER_TSAN __has_feature(thread_sanitizer)
#else
#define UNDER_TSAN __SANITIZE_THREAD__
#endif

enum { SIDE = 384, MANY = SIDE * SIDE, BYTES = MANY * sizeof(float), CROWD = 3 };

typedef float Square[MANY]; // enough for several blocks

static Square xs, ys, weights;

static SkRuntime *open_with(int threads) {
    return sk_open(&(SkOptions){"absent", threads}, NULL);
}

static void fill(float *square, float value) {
    for (size_t i = 0; i < MANY; i++)
        square[i] = value;
}

static bool all_are(const float *square, float value) {
    for (size_t i = 0; i < MANY; i++)
        if (square[i] != value)
            return false;
    return true;
}

static SkStatus add_adds(SkGraph *graph, int x, float value, int y) {
    SkTensor t = {SK_FLOAT, SK_SHAPE(SIDE, SIDE)};
    SkCall call = {"Adds", SK_TENSORS(t), SK_TENSORS(t),
                   SK_ATTRIBUTES(SK_WITH_FLOAT("value", value))};
    return sk_graph_add(graph, &call, (int[]){x, y});
}

// y = (x + value) @ weights, where the weights are buffer 0.
static SkGraph *make_layer(SkRuntime *runtime, float value) {
    SkGraph *graph = sk_graph_create(runtime);
    int matrix = sk_graph_constant(graph, weights, BYTES, "weights");
    int x = sk_graph_buffer(graph, SK_BUFFER_INPUT, BYTES, "x");
    int sum = sk_graph_buffer(graph, SK_BUFFER_TEMPORARY, BYTES, "sum");
    int y = sk_graph_buffer(graph, SK_BUFFER_OUTPUT, BYTES, "y");
    SkTensor t = {SK_FLOAT, SK_SHAPE(SIDE, SIDE)}, absent = {.role = SK_ABSENT};
    add_adds(graph, x, value, sum);
    sk_graph_add(graph, &(SkCall){"MatMul", SK_TENSORS(t, t, absent), SK_TENSORS(t)},
                 (int[]){sum, matrix, SK_NO_BUFFER, y});
    assert_int_equal(sk_graph_prepare(graph, NULL), SK_OK);
    return graph;
}

// y = x + value, over buffers of these kinds.
static SkGraph *make_adds(SkRuntime *runtime, SkBufferKind x, float value, SkBufferKind y) {
    SkGraph *graph = sk_graph_create(runtime);
    sk_graph_buffer(graph, x, BYTES, "x");
    sk_graph_buffer(graph, y, BYTES, "y");
    add_adds(graph, 0, value, 1);
    assert_int_equal(sk_graph_prepare(graph, NULL), SK_OK);
    return graph;
}

static SkStatus launch(SkGraph *graph) {
    return sk_graph_launch(graph, (void *[]){xs, ys}, NULL);
}

static void assert_refused(SkGraph *graph, SkStatus status, const char *cause) {
    SkError error;
    assert_int_equal(sk_graph_prepare(graph, &error), status);
    assert_contains(error.message, cause);
    assert_int_equal(sk_graph_launch(graph, NULL, &error), status);
    assert_contains(error.message, cause);
    sk_graph_release(graph);
}

TEST(preparing_reports_the_first_fault) {
    SkRuntime *runtime = open_with(1);
    SkGraph *graph = sk_graph_create(runtime);
    assert_int_equal(sk_graph_constant(graph, NULL, 4, "bias"), SK_NO_BUFFER);
    assert_int_equal(sk_graph_buffer(graph, SK_BUFFER_INPUT, 4, NULL), SK_NO_BUFFER);
    assert_int_equal(sk_graph_add(graph, NULL, NULL), SK_INVALID);
    assert_refused(graph, SK_INVALID, "buffer bias: its data is NULL");

    sk_graph_buffer(graph = sk_graph_create(runtime), (SkBufferKind)5, 4, NULL);
    assert_refused(graph, SK_INVALID, "buffer 0: its kind");
    sk_graph_buffer(graph = sk_graph_create(runtime), SK_BUFFER_INPUT, SIZE_MAX, NULL);
    assert_refused(graph, SK_INVALID, "no memory has");
    sk_graph_add(graph = sk_graph_create(runtime), &(SkCall){.name = "norm"}, NULL);
    assert_refused(graph, SK_INVALID, "call norm: a call needs a type");

    const char *relu = JSON({"op_type" : "Relu", "inputs" : [null], "outputs" : [null]});
    sk_graph_add_json(graph = sk_graph_create(runtime), relu, NULL, (int[]){0}, 1);
    assert_refused(graph, SK_INVALID, "call 0: it has 2 tensors, but 1 buffers");
    sk_graph_add_json(graph = sk_graph_create(runtime), relu, NULL, NULL, 2);
    assert_refused(graph, SK_INVALID, "list of buffers is NULL");

    add_adds(graph = sk_graph_create(runtime), 7, 1, 8);
    assert_int_equal(sk_graph_prepare(graph, NULL), SK_INVALID);
    assert_contains(sk_graph_text(graph, SK_GRAPH_DESCRIBED), "Adds_0");
    assert_null(sk_graph_text(graph, SK_GRAPH_PREPARED));
    assert_refused(graph, SK_INVALID, "Adds_0");
    sk_close(runtime);
}

TEST(nulls_and_calls_out_of_order_are_refused) {
    assert_null(sk_graph_create(NULL));
    assert_int_equal(sk_graph_buffer(NULL, SK_BUFFER_INPUT, 4, NULL), SK_NO_BUFFER);
    assert_int_equal(add_adds(NULL, 0, 1, 1), SK_INVALID);
    assert_int_equal(sk_graph_compute_constants(NULL, NULL), SK_INVALID);
    assert_int_equal(sk_graph_update_constant(NULL, 0, xs, NULL), SK_INVALID);
    assert_int_equal(sk_graph_dump_misses(NULL, ".", NULL), SK_INVALID);
    assert_int_equal(sk_graph_coverage(NULL).misses, 0);
    assert_null(sk_graph_text(NULL, SK_GRAPH_PREPARED));
    sk_graph_set_threads(NULL, 1);
    assert_refused(NULL, SK_INVALID, "NULL");

    SkRuntime *runtime = open_with(1);
    SkGraph *empty = sk_graph_create(runtime);
    assert_int_equal(sk_graph_launch(empty, NULL, NULL), SK_INVALID);
    assert_int_equal(sk_graph_prepare(empty, NULL), SK_OK);
    assert_int_equal(add_adds(empty, 0, 1, 1), SK_INVALID);
    assert_int_equal(sk_graph_launch(empty, NULL, NULL), SK_OK);
    sk_close(runtime);
}

TEST(external_buffers_overlap_only_as_their_kinds_allow) {
    SkRuntime *runtime = open_with(1);
    SkGraph *graph = make_adds(runtime, SK_BUFFER_INPUT, 1, SK_BUFFER_OUTPUT);
    static float both[2 * MANY];
    SkError error;
    assert_int_equal(sk_graph_launch(graph, (void *[]){both + MANY, both}, NULL), SK_OK);
    for (int again = 0; again < 2; again++) {
        assert_int_equal(sk_graph_launch(graph, (void *[]){both + MANY, both + 1}, &error),
                         SK_INVALID);
        assert_contains(error.message, "the input x overlaps the output y");
    }
    assert_int_equal(sk_graph_launch(graph, (void *[]){xs, NULL}, &error), SK_INVALID);
    assert_contains(error.message, "output y is NULL");
    assert_int_equal(sk_graph_launch(graph, NULL, NULL), SK_INVALID);

    fill(xs, 2);
    graph = make_adds(runtime, SK_BUFFER_STATE, 1, SK_BUFFER_STATE);
    assert_int_equal(sk_graph_launch(graph, (void *[]){xs, xs}, NULL), SK_OK);
    assert_true(all_are(xs, 3));
    sk_close(runtime);
}

TEST(overlaps_are_found_as_by_trying_every_pair) {
    enum { COUNT = 12 };
    static char memory[1024];
    unsigned seed = 1, accepted = 0;
    for (int round = 0; round < 2000; round++) {
        Buffer buffers[COUNT];
        void *addresses[COUNT];
        Externals externals = {0};
        bool allowed = true;
        for (size_t i = 0; i < COUNT; i++) {
            static const BufferKind kinds[] = {BUFFER_INPUT, BUFFER_STATE, BUFFER_OUTPUT,
                                               BUFFER_EXCLUSIVE};
            buffers[i] =
                (Buffer){.kind = kinds[rand_r(&seed) % 4], .size = rand_r(&seed) % 24, .name = ""};
            char *start = addresses[externals_add(&externals, &buffers[i])] =
                memory + rand_r(&seed) % 1000;
            for (size_t j = 0; j < i; j++) {
                char *other = addresses[j];
                if (MAX(start, other) < MIN(start + buffers[i].size, other + buffers[j].size))
                    allowed &= buffers[i].kind == buffers[j].kind &&
                               (buffers[i].kind == BUFFER_INPUT || buffers[i].kind == BUFFER_STATE);
            }
        }
        Error error;
        assert_int_equal(externals_accept(&externals, addresses, &error), allowed);
        assert_int_equal(externals_unchanged(&externals, addresses), allowed);
        accepted += allowed;
        externals_free(&externals);
    }
    assert_in_range(accepted, 200, 1800);
}

TEST(bad_data_names_the_call_and_stops_the_launch) {
    SkRuntime *runtime = open_with(2);
    SkGraph *graph = sk_graph_create(runtime);
    int table = sk_graph_buffer(graph, SK_BUFFER_STATE, BYTES, NULL);
    int index = sk_graph_buffer(graph, SK_BUFFER_INPUT, sizeof(int32_t), NULL);
    int row = sk_graph_buffer(graph, SK_BUFFER_OUTPUT, SIDE * sizeof(float), NULL);
    SkCall gather = {"GatherV2",
                     SK_TENSORS({SK_FLOAT, SK_SHAPE(SIDE, SIDE)}, {SK_INT32, SK_SHAPE(1)},
                                {SK_INT32, SK_SHAPE(1), .values = &(int32_t){0}}),
                     SK_TENSORS({SK_FLOAT, SK_SHAPE(1, SIDE)}), .name = "embedding"};
    sk_graph_add(graph, &gather, (int[]){table, index, SK_NO_BUFFER, row});
    add_adds(graph, table, 1, table);
    assert_int_equal(sk_graph_prepare(graph, NULL), SK_OK);

    SkError error;
    fill(xs, 5);
    assert_int_equal(sk_graph_launch(graph, (void *[]){xs, &(int32_t){SIDE}, ys}, &error),
                     SK_BAD_DATA);
    assert_contains(error.message, "call embedding: GatherV2");
    assert_true(all_are(xs, 5));
    assert_int_equal(sk_graph_launch(graph, (void *[]){xs, &(int32_t){1}, ys}, &error), SK_OK);
    assert_int_equal(error.status, SK_OK);
    assert_true(all_are(xs, 6));
    sk_close(runtime);
}

static SkGraph *make_sum_with(SkRuntime *runtime, SkTensor term) {
    SkGraph *graph = sk_graph_create(runtime);
    SkTensor pair = {SK_FLOAT, SK_SHAPE(2)};
    int x = sk_graph_buffer(graph, SK_BUFFER_INPUT, 8, NULL);
    int y = sk_graph_buffer(graph, SK_BUFFER_OUTPUT, 8, NULL);
    sk_graph_add(graph, &(SkCall){"Add", SK_TENSORS(pair, term), SK_TENSORS(pair)},
                 (int[]){x, SK_NO_BUFFER, y});
    return graph;
}

TEST(a_kernel_can_read_values_that_have_no_buffer) {
    SkRuntime *runtime = open_with(1);
    SkTensor term = {SK_FLOAT, SK_SHAPE(2), .values = (float[]){0.5F, -3}};
    SkGraph *graph = make_sum_with(runtime, term);
    fill(xs, 1);
    assert_int_equal(sk_graph_prepare(graph, NULL), SK_OK);
    assert_int_equal(launch(graph), SK_OK);
    assert_true(ys[0] == 1.5F && ys[1] == -2);

    term.offset = 1;
    assert_refused(make_sum_with(runtime, term), SK_INVALID, "call Add_0: a tensor reaches past");
    sk_close(runtime);
}

static uint16_t stored(Dtype dtype, double real) {
    uint16_t bits;
    element_store_constant(dtype, real_to_bits(real), &bits);
    return bits;
}

TEST(narrow_values_are_stored_exactly_and_ties_go_to_even) {
    static const Dtype dtypes[] = {DTYPE_FLOAT16, DTYPE_BFLOAT16};
    for (const Dtype *dtype = dtypes; dtype < dtypes + COUNT_OF(dtypes); dtype++) {
        for (unsigned bits = 0; bits < 0xffff; bits++) {
            double real = element_real(*dtype, &bits);
            double next = element_real(*dtype, &(unsigned){bits + 1});
            if (!isnan(real))
                assert_int_equal(stored(*dtype, real), bits);
            if (isfinite(real) && isfinite(next))
                assert_int_equal(stored(*dtype, (real + next) / 2), bits + bits % 2);
        }
        assert_true(isnan(element_real(*dtype, &(uint16_t){stored(*dtype, NAN)})));
        assert_int_equal(stored(*dtype, -1e300), stored(*dtype, -INFINITY));
    }
}

TEST(constant_calls_run_once_and_again_after_an_update) {
    SkRuntime *runtime = open_with(2);
    fill(weights, 1);
    fill(xs, 1);
    SkGraph *graph = make_layer(runtime, 1);
    size_t once = graph->ir.constant_count, each = graph->ir.nodes.count - once;
    assert_int_equal(sk_graph_coverage(graph).misses, each);
    assert_int_equal(sk_graph_compute_constants(graph, NULL), SK_OK);
    launch(graph);
    launch(graph);
    assert_true(all_are(ys, 2 * SIDE));
    assert_true(once > 0 && graph->tasks[0].kernel->route->launches == 1);
    assert_int_equal(sk_counts(runtime).misses, 2 * each);

    static Square moved;
    fill(moved, 3);
    assert_int_equal(sk_graph_update_constant(graph, 1, moved, NULL), SK_INVALID);
    assert_int_equal(sk_graph_update_constant(graph, -1, moved, NULL), SK_INVALID);
    assert_int_equal(sk_graph_update_constant(graph, 0, NULL, NULL), SK_INVALID);
    assert_int_equal(sk_graph_update_constant(graph, 0, moved, NULL), SK_OK);
    launch(graph);
    assert_true(all_are(ys, 6 * SIDE));
    sk_graph_release(graph);
    assert_int_equal(sk_counts(runtime).misses, 3 * each);
    sk_close(runtime);
}

TEST(a_vast_arena_is_refused_and_the_runtime_goes_on) {
    SkRuntime *runtime = open_with(1);
    SkGraph *graph = sk_graph_create(runtime);
    SkTensor vast = {SK_FLOAT, SK_SHAPE(1 << 23, 1 << 23)}, thin = {SK_FLOAT, SK_SHAPE(1 << 23, 1)};
    SkTensor flat = {SK_FLOAT, SK_SHAPE(1, 1 << 23)}, absent = {.role = SK_ABSENT};
    int x = sk_graph_buffer(graph, SK_BUFFER_STATE, 4 << 23, NULL);
    int outer = sk_graph_buffer(graph, SK_BUFFER_TEMPORARY, (size_t)4 << 46, NULL);
    sk_graph_add(graph, &(SkCall){"Mul", SK_TENSORS(thin, flat), SK_TENSORS(vast)},
                 (int[]){x, x, outer});
    sk_graph_add(
        graph, &(SkCall){"MatMul", SK_TENSORS(vast, thin, absent), SK_TENSORS(thin)},
        (int[]){outer, x, SK_NO_BUFFER, sk_graph_buffer(graph, SK_BUFFER_OUTPUT, 4 << 23, NULL)});
    assert_refused(graph, SK_FAILED, "out of memory");
    assert_int_equal(launch(make_layer(runtime, 1)), SK_OK);
    sk_close(runtime);
}

TEST(a_large_block_starts_on_a_huge_page) {
    Block block = {0};
    Error error;
    assert_true(block_allocate(&block, (3 << 20) + 1, "", &error));
    assert_int_equal((uintptr_t)block.start % (2 << 20), 0);
    block.start[block.size - 1] = 1;
    block_free(&block);
}

TEST(the_number_of_threads_is_a_limit) {
    SkRuntime *runtime = open_with(3);
    SkGraph *graph = make_adds(runtime, SK_BUFFER_INPUT, 1, SK_BUFFER_OUTPUT);
    const TeamMember *members = runtime->team.members;
    for (int threads = 1; threads <= 4; threads++) {
        sk_graph_set_threads(graph, threads);
        fill(xs, (float)threads);
        launch(graph);
        assert_true(all_are(ys, (float)threads + 1));
        assert_int_equal(members[1].work != NULL, threads >= 2);
        assert_int_equal(members[2].work != NULL, threads >= 3);
        assert_int_equal(runtime->team.on_shift, 0);
    }
    sk_close(runtime);
}

// How many launches of a period run alone, if each way takes so long but for a few slow launches.
static int launches_alone(Pace *pace, double shared, double alone, size_t threads) {
    int count = 0;
    for (int i = 0; i < PACE_PERIOD; i++) {
        bool is_alone = pace_is_alone(pace);
        count += is_alone;
        pace_record(pace, (is_alone ? alone : shared) * (i % 5 ? 1 : 100), is_alone ? 1 : threads);
    }
    return count;
}

TEST(a_brief_graph_takes_the_quicker_way_and_a_long_one_is_always_shared) {
    Pace pace = {0};
    assert_int_equal(launches_alone(&pace, 30e-6, 20e-6, 2), PACE_PERIOD - PACE_TRIAL);
    assert_int_equal(launches_alone(&pace, 30e-6, 50e-6, 2), PACE_TRIAL);
    assert_int_equal(launches_alone(&pace, 30e-6, 20e-6, 64), 0);
    assert_int_equal(launches_alone(&pace, 1e-3, 2e-3, 2), 0);
}

TEST(workers_round_as_the_caller_does) {
    SkRuntime *runtime = open_with(3);
    SkGraph *graph = make_adds(runtime, SK_BUFFER_INPUT, 0x1p-30F, SK_BUFFER_OUTPUT);
    fill(xs, 1);
    for (int round = 0; round < 40; round++) {
        graph->pace = (Pace){0}; // so that it is shared
        fesetround(round % 2 ? FE_UPWARD : FE_TONEAREST);
        launch(graph);
        fesetround(FE_TONEAREST);
        assert_true(all_are(ys, round % 2 ? 1 + 0x1p-23F : 1));
    }
    sk_close(runtime);
}

typedef struct {
    pthread_t thread;
    SkGraph *graph;
    const atomic_bool *stop;
    float value; // of its own input
    bool right;
    Square x, y;
} Launcher;

static void *launch_until_stopped(void *argument) {
    Launcher *launcher = argument;
    fill(launcher->x, launcher->value);
    launcher->right = true;
    do {
        sk_graph_launch(launcher->graph, (void *[]){launcher->x, launcher->y}, NULL);
        launcher->right &= all_are(launcher->y, (launcher->value + 1) * SIDE);
    } while (!*launcher->stop);
    return NULL;
}

static void launch_in_child(SkRuntime *runtime, SkGraph *graph) {
    pid_t child = fork();
    if (child == 0) {
#if UNDER_TSAN // which cannot follow a child's new threads
        (void)graph;
#else
        if (launch(graph) != SK_OK || !all_are(ys, SIDE))
            _exit(1);
#endif
        sk_close(runtime);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(threads_share_graphs_through_reloads_updates_and_forks) {
    static Launcher launchers[CROWD];
    SkRuntime *runtime = open_with(2);
    atomic_bool stop = false;
    fill(weights, 1);
    fill(xs, 0);
    SkGraph *shared = make_layer(runtime, 1), *other = make_layer(runtime, 1);
    for (size_t i = 0; i < CROWD; i++) {
        launchers[i].graph = i == 0 ? other : shared;
        launchers[i].stop = &stop;
        launchers[i].value = (float)i;
        pthread_create(&launchers[i].thread, NULL, launch_until_stopped, &launchers[i]);
    }

    for (int round = 0; round < 4; round++) {
        sk_reload(runtime, NULL);
        sk_graph_update_constant(shared, 0, weights, NULL);
        sk_graph_release(make_layer(runtime, 2));
        launch_in_child(runtime, shared);
    }
    stop = true;
    for (size_t i = 0; i < CROWD; i++) {
        pthread_join(launchers[i].thread, NULL);
        assert_true(launchers[i].right);
    }
    sk_close(runtime);
}

TEST(bad_switches_are_refused_and_change_nothing) {
    SkError error;
    SkSwitches switches = {0};
    assert_int_equal(sk_switches_load(&switches, "absent.json", &error), SK_FAILED);
    assert_contains(error.message, "absent.json");
    assert_int_equal(sk_switches_turn_off(&switches, "winograd", &error), SK_INVALID);
    assert_contains(error.message, "Winograd");
    assert_int_equal(sk_switches_turn_off(&switches, NULL, NULL), SK_INVALID);
    assert_int_equal(sk_switches_load(NULL, "absent.json", NULL), SK_INVALID);
    assert_int_equal(switches.off, 0);

    assert_int_equal(sk_switches_turn_off(&switches, "Winograd", NULL), SK_OK);
    assert_int_not_equal(switches.off, 0);
}

TEST(a_launch_dumps_what_is_chosen_and_outlives_a_dump_that_fails) {
    SkRuntime *runtime = open_with(2);
    SkGraph *graph = make_adds(runtime, SK_BUFFER_INPUT, 2, SK_BUFFER_OUTPUT);
    assert_int_equal(sk_graph_call_count(graph), 1);
    assert_contains(sk_graph_call_type(graph, 0), "Adds");
    assert_null(sk_graph_call_name(graph, 1));

    SkError error;
    void *buffers[] = {xs, ys};
    const uint8_t none[] = {0}, outputs[] = {SK_DUMP_OUTPUTS};
    SkTensorDump dumps[] = {{"none", none}, {"some/0", outputs}, {"/dev/null/0", outputs}, {0}};
    fill(xs, 1);
    fill(ys, 0);
    assert_int_equal(sk_graph_launch_dumping(graph, buffers, NULL, dumps, 3, &error), SK_OK);
    assert_contains(error.message, "/dev/null");
    assert_true(all_are(ys, 3));
    assert_true(folder_exists("some/0"));
    assert_false(folder_exists("none"));

    assert_int_equal(sk_graph_launch_dumping(graph, buffers, NULL, dumps, 4, NULL), SK_INVALID);
    assert_int_equal(sk_graph_launch_dumping(graph, buffers, NULL, NULL, 1, NULL), SK_INVALID);
    assert_int_equal(sk_graph_launch_dumping(NULL, buffers, NULL, dumps, 1, NULL), SK_INVALID);
    sk_close(runtime);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(preparing_reports_the_first_fault),
        scratch_unit_test(nulls_and_calls_out_of_order_are_refused),
        scratch_unit_test(external_buffers_overlap_only_as_their_kinds_allow),
        cmocka_unit_test(overlaps_are_found_as_by_trying_every_pair),
        scratch_unit_test(bad_data_names_the_call_and_stops_the_launch),
        scratch_unit_test(a_kernel_can_read_values_that_have_no_buffer),
        cmocka_unit_test(narrow_values_are_stored_exactly_and_ties_go_to_even),
        scratch_unit_test(constant_calls_run_once_and_again_after_an_update),
        scratch_unit_test(a_vast_arena_is_refused_and_the_runtime_goes_on),
        cmocka_unit_test(a_large_block_starts_on_a_huge_page),
        scratch_unit_test(the_number_of_threads_is_a_limit),
        scratch_unit_test(a_brief_graph_takes_the_quicker_way_and_a_long_one_is_always_shared),
        scratch_unit_test(workers_round_as_the_caller_does),
        scratch_unit_test(threads_share_graphs_through_reloads_updates_and_forks),
        scratch_unit_test(bad_switches_are_refused_and_change_nothing),
        scratch_unit_test(a_launch_dumps_what_is_chosen_and_outlives_a_dump_that_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
