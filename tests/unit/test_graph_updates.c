// Functional updates, which copy a tensor, change the copy and copy it back, are made in place.
#include "graphs.h"

#define COPY_OUT "TensorMove e[6,32] > t[6,32];"
#define SCATTER "InplaceIndexPut t[6,32] x[2,32] {1} x2[2]@int64 >;"
#define READ "MatMul x3[4,6] t[6,32] > y[4,32];"
#define COPY_BACK "TensorMove t[6,32] > e[6,32];"

TEST(only_the_scattered_elements_are_written) {
    assert_becomes(COPY_OUT SCATTER READ COPY_BACK, "InplaceIndexPut MatMul");
    assert_becomes(COPY_OUT SCATTER COPY_BACK READ, "InplaceIndexPut MatMul");
    assert_becomes("TensorMove e[6,32]:[64,1]+32 > t[6,32];" SCATTER READ
                   "TensorMove t[6,32] > e[6,32]:[64,1]+32",
                   "InplaceIndexPut MatMul");
    assert_becomes("Neg e[6,32] > y2[6,32];" COPY_OUT SCATTER COPY_BACK, "Neg InplaceIndexPut");
}

TEST(exclusive_states_do_not_hold_each_other_up) {
    assert_becomes(COPY_OUT SCATTER "TensorMove e2[6,32] > t2[6,32];"
                                    "InplaceIndexPut t2[6,32] x[2,32] {1} x2[2]@int64 >;"
                                    "Add t[6,32] t2[6,32] > y[6,32];" COPY_BACK
                                    "TensorMove t2[6,32] > e2[6,32]",
                   "InplaceIndexPut InplaceIndexPut Add");
    assert_becomes("TensorMove s[6,32] > t[6,32];" SCATTER "Neg s2[6,32] > y[6,32];"
                   "TensorMove t[6,32] > s[6,32]",
                   "TensorMove InplaceIndexPut Neg TensorMove");
}

TEST(slices_are_assigned_in_place) {
    assert_becomes(COPY_OUT "TensorMove x[32] > t[32]+64;" READ COPY_BACK, "TensorMove MatMul");
    assert_becomes(
        "Add e[32]+64 x[32] > t2[32];" COPY_OUT "TensorMove t2[32] > t[32]+64;" COPY_BACK, "Add");
    // Python ends `a[i] += x` by assigning the slice to itself.
    assert_becomes(COPY_OUT "Neg x[32] > t[32]+64; TensorMove t[6,32] > t2[6,32];"
                            "TensorMove t[32]+64 > t2[32]+64; TensorMove t2[6,32] > e[6,32]",
                   "Neg");
    assert_becomes("Neg x[6,32] > t[6,32]; Abs x2[32] > t2[32]; TensorMove t[6,32] > t3[6,32];"
                   "TensorMove t2[32] > t3[32]+64; Neg t3[6,32] > y[6,32]",
                   "Neg Abs Neg");
}

TEST(layers_of_one_cache_are_updated_in_place) {
    assert_becomes("TensorMove e[6,32] > t[6,32];" SCATTER
                   "TensorMove e[2,6,32] > t2[2,6,32]; TensorMove t[6,32] > t2[6,32];"
                   "Neg t2[6,32] > y[6,32];"
                   "TensorMove t2[6,32]+192 > t3[6,32];"
                   "InplaceIndexPut t3[6,32] y[2,32] {1} x2[2]@int64 >;"
                   "TensorMove t2[2,6,32] > t4[2,6,32]; TensorMove t3[6,32] > t4[6,32]+192;"
                   "Neg t4[6,32]+192 > y2[6,32]; TensorMove t4[2,6,32] > e[2,6,32]",
                   "InplaceIndexPut Neg InplaceIndexPut Neg");
}

TEST(a_temporary_that_dies_is_updated) {
    assert_becomes("Neg x4[6,32] > t2[6,32]; TensorMove t2[6,32] > t[6,32];" SCATTER READ,
                   "Neg InplaceIndexPut MatMul");
}

// Each copies the last one's result.
static void add_updates(Text *text, int count) {
    for (int i = 1; i <= count; i++)
        text_format(text,
                    "TensorMove t%d[6,32] > t%d[6,32];"
                    "InplaceIndexPut t%d[6,32] x%d[2,32] {1} x[2]@int64 >;",
                    i - 1, i, i, i);
}

TEST(a_long_chain_of_updates_needs_no_copy) {
    enum { UPDATES = 150 };
    Text text = {0};
    text_add(&text, "TensorMove e[6,32] > t0[6,32];");
    add_updates(&text, UPDATES);
    text_format(&text, "TensorMove t%d[6,32] > e[6,32]", UPDATES);
    Graph graph = optimised(text.bytes);
    assert_int_equal(graph.nodes.count, UPDATES);
    assert_int_equal(graph.temporary_size, 0);
    graph_free(&graph);
    text_free(&text);
}

TEST(a_copy_stays_while_the_old_contents_are_needed) {
    assert_becomes(COPY_OUT SCATTER "Sub t[6,32] e[6,32] > y[6,32];" COPY_BACK,
                   "TensorMove InplaceIndexPut Sub TensorMove");
    assert_becomes(COPY_OUT "InplaceIndexPut t[6,32] e[2,32] {1} x2[2]@int64 >;" COPY_BACK,
                   "TensorMove InplaceIndexPut TensorMove");
    assert_becomes(COPY_OUT "TensorMove e[5,32] > t[5,32]+32;" COPY_BACK,
                   "TensorMove TensorMove TensorMove");
    assert_becomes(COPY_OUT SCATTER READ, "TensorMove InplaceIndexPut MatMul");
    assert_becomes("Neg x4[6,32] > t2[6,32]; TensorMove t2[6,32] > t[6,32];" SCATTER
                   "Sub t[6,32] t2[6,32] > y[6,32]",
                   "Neg TensorMove InplaceIndexPut Sub");
    assert_becomes("Neg w[6,32] > t2[6,32]; TensorMove t2[6,32] > t[6,32];" SCATTER READ,
                   "!Neg TensorMove InplaceIndexPut MatMul");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_scattered_elements_are_written),
        cmocka_unit_test(exclusive_states_do_not_hold_each_other_up),
        cmocka_unit_test(slices_are_assigned_in_place),
        cmocka_unit_test(layers_of_one_cache_are_updated_in_place),
        cmocka_unit_test(a_temporary_that_dies_is_updated),
        cmocka_unit_test(a_long_chain_of_updates_needs_no_copy),
        cmocka_unit_test(a_copy_stays_while_the_old_contents_are_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
