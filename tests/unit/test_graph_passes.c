#include "graphs.h"

static void assert_refused(Graph graph, const char *message) {
    Error error;
    assert_false(graph_optimise(&graph, fallback_level(), NULL, &error));
    assert_contains(error.message, message);
    graph_free(&graph);
}

TEST(contradictions_are_refused_naming_the_call) {
    static const char *const cases[][2] = {
        {"Neg x[4] > t[4]; Add t[4] x[3] > y[4]", "call 1, Add_1 (Add): input 1 has the shape [3]"},
        {"Nope x[4] > y[4]", "call 0, Nope_0 (Nope): the host backend has no kernel"},
        {"Neg x[4] > x2[4]", "output 0: it writes to the input x2"},
        {"Neg x[4] > w[4]", "output 0: it writes to the constant w"},
        {"ApplyAdamWV2 s[4] x[4] s2[4] x2[4] x3[1] >", "input 1: it writes to the input x"},
        {"Neg x[4] > {1,2,3,4}", "output 0: it has no buffer"},
        {"Neg x[4]:[-1]+3 > y[4]", "input 0: a dim, a stride or the offset is negative"},
        {"Neg t[4] > y[4]", "input 0: it reads elements of the temporary t that no earlier"},
        {"Neg y[4] > y[4]", "it reads elements of the output y"},
        {"Neg x[4] > t[4]; Neg x[4] > t[4]+5; Neg t[9] > y[9]", "call 2"},
        {"Neg x[4,2] > t[4,2]:[3,1]; Neg t[11] > y[11]", "no earlier call wrote"},
        {"Neg s[4] > s[4]+1", "output 0: it overlaps input 0 in s"},
        {"Add s[4,4] s[4] > s[4,4]", "overlaps input 1"},
        {"Transpose s[4,4] {1,0} > s[4,4]", "overlaps input 0"},
        {"MatMul s[4,4] x[4,4] > s[4,4]", "overlaps input 0"},
        {"RotaryPositionEmbedding s[1,4] x[1,4] x[1,4] > s[1,4] mode=3", "overlaps input 0"},
        {"Neg x[3,3] > y[3,3]:[2,1]", "its elements overlap"},
        {"RmsNorm x[2,4] w[4] > y[2,4] y[2,1]", "overlaps another result in y"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(graph_from(cases[i][0]), cases[i][1]);

    Graph graph = graph_from("Neg x[4]+1 > y[4]");
    graph.buffers.items[0].size--;
    assert_refused(graph, "input 0: it needs 20 bytes of the input x, which has 19");
    graph = graph_from("Neg x[4] > y[4]");
    graph.nodes.items[0].buffers[1] = 2;
    assert_refused(graph, "output 0: there is no buffer 2");
}

TEST(safe_overlaps_and_writes_in_parts_are_accepted) {
    assert_becomes("Add s[4] x[4] > s[4]", "Add");
    assert_becomes("SoftmaxV2 s[3,40] > s[3,40]", "SoftmaxV2");
    assert_becomes("Neg s[4]:[2] > s[4]:[2]+1", "Neg");
    assert_becomes("Neg x[3,2] > y[3,2]:[2,3]", "Neg");
    assert_becomes("Neg x[4,2] > t[4,2]:[3,1]; Abs x[4] > t[4]:[3]+2; Neg t[12] > y[12]",
                   "Neg Abs Neg");
    assert_becomes("Neg x[0] > t[0]; ReduceSum t[0] {0} > y[]", "ReduceSum");
    assert_becomes("", "");
}

TEST(copies_become_views) {
    assert_becomes("TensorMove x[4,8] > t[4,8]; Cast t[32] > t2[32]; Neg t2[2,16] > y[2,16]",
                   "Neg");
    assert_becomes("Slice x[40,96] {0,32} {40,32} > t[40,32]; Neg t[40,2,16] > y[40,2,16]", "Neg");
    assert_becomes("StridedSlice x[9] {1} {9} {2} > t[4]; Neg t[2,2] > y[2,2]", "Neg");
    assert_becomes("AsStrided x[9] {3,3} {1,2} {1} > t[3,3]; Neg t[3,3] > y[3,3]", "Neg");
    assert_becomes("BroadcastTo x[40,1] {40,32} > t[40,32]; Neg t[40,32] > y[40,32]", "Neg");
    assert_becomes("Transpose x[32,48] {1,0} > t[48,32]; MatMul x2[4,48] t[48,32] > y[4,32]",
                   "MatMul");
    assert_becomes("Transpose x[32,48] {1,0} > t[48,32]; ReduceSum t[48,32] {1} > y[48]",
                   "ReduceSum");
    assert_becomes("Transpose x[32,48] {1,0} > t[48,32]; Transpose t[48,32] {1,0} > t2[32,48];"
                   "Neg t2[1536] > y[1536]",
                   "Neg");
    assert_becomes("TensorMove s[4] > s[4]", "");
}

TEST(a_copy_stays_if_a_reader_cannot_take_the_view_or_would_be_slower) {
    assert_becomes("Transpose x[4,8] {1,0} > t[8,4]; Neg t[32] > y[32]", "Transpose Neg");
    assert_becomes("StridedSlice x[9] {8} {0} {-1} > t[8]; Neg t[8] > y[8]", "StridedSlice Neg");
    assert_becomes("Transpose x[32,48] {1,0} > t[48,32]; Neg t[48,32] > y[48,32]", "Transpose Neg");
    assert_becomes("Slice x[4,9,32] {0,0,0} {4,2,32} > t[4,2,32];"
                   "BatchMatMul t[4,2,32] x2[32,32] > y[4,2,32]",
                   "Slice BatchMatMul");
}

TEST(a_copy_stays_if_either_side_changes_before_it_is_read) {
    assert_becomes("TensorMove s[4] > t[4]; Neg x[4] > s[4]; Neg t[4] > y[4]",
                   "TensorMove Neg Neg");
    assert_becomes("TensorMove s[4] > t[4]; Neg x[4] > s2[4]; Neg t[4] > y[4]",
                   "TensorMove Neg Neg");
    assert_becomes("TensorMove s[4] > t[4]; Neg x[4] > s[4]+4; Neg t[4] > y[4]", "Neg Neg");
    assert_becomes("TensorMove x[4] > t[4]; Neg x[2] > t[2]; Neg t[4] > y[4]",
                   "TensorMove Neg Neg");
    assert_becomes("TensorMove s[4,4] > t[4,4]; MatMul t[4,4] x[4,4] > s[4,4]",
                   "TensorMove MatMul");
}

TEST(producers_write_to_the_destination) {
    assert_becomes("Neg x[4] > t[4]; TensorMove t[4] > y[4]; Abs t[4] > y2[4]", "Neg Abs");
    assert_becomes("Add s[4] x[4] > t[4]; TensorMove t[4] > s[4]", "Add");
    assert_becomes(
        "Neg x[2,32] > t[2,32]; Abs x[2,32] > t2[2,32];"
        "TensorMove t[2,32] > s[2,32]:[256,1]+64; TensorMove t2[2,32] > s2[2,32]:[256,1]",
        "Neg Abs");
    assert_becomes("Neg x[4,2] > t[4,2]; Abs x[4,2] > t2[4,2];"
                   "ConcatD t[4,2] t2[4,2] > t3[4,4] concat_dim=-1; TensorMove t3[16] > y[16]",
                   "Neg Abs");
    assert_becomes("Neg x[2] > t[2]; ConcatD x[2] x[0] x2[3] t[2] x[1] > y[8] concat_dim=0",
                   "Neg ConcatD TensorMove");
}

TEST(the_concatenations_of_a_dense_block_are_nested) {
    assert_becomes("Neg x[4] > t[4]; Abs t[4] > t2[4]; ConcatD t[4] t2[4] > t3[8] concat_dim=0 N=2;"
                   "Relu t3[8] > t4[8]; ConcatD t[4] t2[4] t4[8] > t5[16] concat_dim=0 N=3;"
                   "Neg t5[16] > t6[16]; ConcatD t[4] t2[4] t4[8] t6[16] > y[32] concat_dim=-1 N=4",
                   "Neg Abs Relu Neg");
}

TEST(other_concatenations_keep_their_inputs) {
    assert_becomes("ConcatD x[2,2] s[2,2] > t[4,2] concat_dim=0; Neg t[4,2] > y2[4,2];"
                   "Abs s[2,2] > s[2,2]; ConcatD x[2,2] s[2,2] x2[2,2] > y[6,2] concat_dim=0",
                   "ConcatD Neg Abs ConcatD");
#define PAIR "ConcatD x[2,2] x2[2,2] > t[4,2] concat_dim=0; Neg t[4,2] > y2[4,2];"
    assert_becomes(PAIR "ConcatD x[2,2] x2[2,2] x[2,2] > y[2,6] concat_dim=1",
                   "ConcatD Neg ConcatD");
    assert_becomes(PAIR "ConcatD x[2,2] x2[2,2]:[1,2] x[2,2] > y[6,2] concat_dim=0",
                   "ConcatD Neg ConcatD");
#undef PAIR
}

TEST(a_hazard_keeps_a_producer_from_its_destination) {
    assert_becomes("Neg x[4] > t[4]; Abs s[4] > y[4]; TensorMove t[4] > s[4]",
                   "Neg Abs TensorMove");
    assert_becomes("Neg x[4] > t[4]; Abs s2[4] > y[4]; TensorMove t[4] > s[4]",
                   "Neg Abs TensorMove");
    assert_becomes("Neg x[4] > t[4]; TensorMove t[4] > s[4]; Abs x[4] > s[4]; Neg t[4] > y[4]",
                   "Neg TensorMove Abs Neg");
    assert_becomes("MatMul s[4,4] x[4,4] > t[4,4]; TensorMove t[4,4] > s[4,4]",
                   "MatMul TensorMove");
    assert_becomes("Neg x[32,48] > t[32,48]; Transpose t[32,48] {1,0} > y[48,32]", "Neg Transpose");
    assert_becomes("Neg w[4] > t[4]; TensorMove t[4] > y[4]", "!Neg TensorMove");
}

TEST(repeated_and_dead_calls_go) {
    assert_becomes("Neg x[4] > t[4]; Abs t[4] > t2[4]; Neg x[4] > t3[4]; Abs t3[4] > t4[4];"
                   "Add t2[4] t4[4] > y[4]",
                   "Neg Abs Add");
    assert_becomes("Muls x[4] > t[4] value=2.0; Muls x[4] > t2[4] value=3.0; Add t[4] t2[4] > y[4]",
                   "Muls Muls Add");
    assert_becomes("Neg s[4] > t[4]; Abs x[4] > s2[4]; Neg s[4] > t2[4]; Add t[4] t2[4] > y[4]",
                   "Neg Abs Neg Add");
    assert_becomes("Neg x[4] > y[4]; Neg x[4] > y2[4]", "Neg Neg");
    assert_becomes("Neg x[4] > t[4]; Abs t[4] > t2[4]; Relu x[4] > t[4]; Neg t[4] > y[4]",
                   "Relu Neg");
    assert_becomes("Abs x[4] > t[4]; ApplyAdamWV2 s[4] s2[4] s3[4] t[4] x2[1] >",
                   "Abs ApplyAdamWV2");
}

TEST(constant_calls_come_first_and_only_their_last_results_last) {
    const char *text = "Abs x[64] > t[64]; Neg w[64] > t2[64]; ReduceSum t2[4,16] {0} > t3[16];"
                       "Add t[4,16] t3[16] > y[4,16]";
    assert_becomes(text, "!Neg !ReduceSum Abs Add");
    Graph graph = optimised(text);
    assert_int_equal(graph.buffers.items[buffer_named(&graph, "t2")].kind, BUFFER_INTERIM);
    assert_int_equal(graph.buffers.items[buffer_named(&graph, "t3")].kind, BUFFER_DERIVED);
    assert_int_equal(graph.derived_size, 64);
    assert_int_equal(graph.temporary_size, 256);
    graph_free(&graph);

    assert_becomes("Neg w[4] > t[4]; Add t[4] x[4] > t[4]; Neg t[4] > y[4]", "!Neg Add Neg");
    assert_becomes("Neg w[4] > t[4]; Add t[4] x[4] > y[4]; Abs w[2] > t[2]; Neg t[4] > y2[4]",
                   "Neg Add Abs Neg");
    assert_becomes("Add w[1100,1] w[1000] > t[1100,1000]; ReduceMax t[1100,1000] {1} > y[1100]",
                   "Add ReduceMax");
}

TEST(a_weight_is_packed_once) {
    assert_becomes("MatMul x[3,40] w[40,24] > y[3,24]; MatMul x2[5,40] w[40,24] > y2[5,24]",
                   "!TransData MatMul MatMul");
    assert_becomes("Neg w[24,40] > t[24,40]; Transpose t[24,40] {1,0} > t2[40,24];"
                   "MatMul x[3,40] t2[40,24] > y[3,24]",
                   "!Neg !TransData MatMul");
    assert_becomes("MatMul x[3,40] w[40,24] > y[3,24]; MatMul x[3,40] w[40,24]+8 > y2[3,24]",
                   "!TransData !TransData MatMul MatMul");
    assert_becomes("MatMul x[3,40] x2[40,24] > y[3,24]", "MatMul");
}

TEST(long_reductions_are_split) {
    assert_becomes("ReduceSum x[512,512] {} > y[]", "ReduceSum ReduceSum");
    assert_becomes("ReduceSumD x[2,131101]@bfloat16 > y2[2,1] axes=[-1] keep_dims=true",
                   "ReduceSum ReduceSum ReduceSumD");
    assert_becomes("ReduceMax x[8192,32]@int32 {0} > y[32]@int32", "ReduceMax ReduceMax");
    assert_becomes("ReduceMean x[262144] {0} > y[]", "ReduceMean ReduceMean");
    assert_becomes("ReduceMean x[262147] {0} > y[]", "ReduceMean Muls ReduceMean Muls ReduceSum");
    assert_becomes("LpNormV2 x[262144] > y[] p=2.0", "LpNormV2 LpNormV2");
    assert_becomes("LpNormV2 x[262144] > y[] p=0.0", "LpNormV2 ReduceSum");
    assert_becomes("LpNormReduceV2 x[262144] > y[] p=2.0", "LpNormReduceV2 ReduceSum");
    assert_becomes("LpNormReduceV2 x[262144] > y[] p=inf", "LpNormReduceV2 LpNormReduceV2");
    assert_becomes("ArgMaxV2 x[262144] {0} > y[]@int64", "ArgMaxWithValue ArgMaxV2 GatherV2 Axpy");
    assert_becomes("ArgMaxWithValue x[8209,32] > y[1,32]@int32 y2[1,32] dimension=0 keep_dims=true",
                   "ArgMaxWithValue ArgMaxWithValue ArgMaxWithValue GatherV2 Axpy");
    assert_becomes(
        "Neg x[2,131072] > t[2,131072]; Muls x[2,1] > t[2,1]:[131072,1]+99999 value=99.0;"
        "ArgMaxV2 t[2,131072] {-1} > y[2]@int64",
        "Neg Muls ArgMaxWithValue ArgMaxV2 GatherV2 Axpy");
    assert_becomes("ReduceSum x[512,512] {1} > y[512]", "ReduceSum");
    assert_becomes("ReduceSum x[4096] {0} > y[]", "ReduceSum");
}

TEST(deep_products_are_split) {
    assert_becomes("MatMul x[8,8192] x2[8192,16] > y[8,16]", "BatchMatMulV2 ReduceSum");
    assert_becomes("MatMul x[8209,8] w[16,8209] w2[16] > y[8,16]@bfloat16 "
                   "transpose_x1=true transpose_x2=true",
                   "!TransData !TransData BatchMatMulV2 BatchMatMulV2 ReduceSum Add Cast");
    assert_becomes("MatMul x[8,8192] x2[8192,16] w[16]@bfloat16 > y[8,16]",
                   "BatchMatMulV2 ReduceSum Add");
    assert_becomes("BatchMatMul x[2,4,8192]@int8 x2[8192,16]@int8 > y[2,4,16]@int32",
                   "BatchMatMulV2 ReduceSum");
    assert_becomes("MatMul x[8,512] x2[512,16] > y[8,16]", "MatMul");
}

TEST(temporaries_that_follow_each_other_share_their_middle) {
    Graph graph = optimised("Neg x[256] > t[256]; Abs t[256] > y[256];"
                            "Neg x2[64] > t2[64]; Abs t2[64] > y2[64]");
    assert_int_equal(graph.temporary_size, 1024);
    assert_int_equal(graph.buffers.items[buffer_named(&graph, "t2")].offset, 512 - 128);
    graph_free(&graph);
}

TEST(a_chain_works_in_place_and_takes_the_memory_freed_last) {
    Graph graph = optimised("Neg x[99] > t[99]; Abs t[99] > t2[99]; Neg t2[99] > y[99]");
    assert_int_equal(graph.temporary_size, 448);
    graph_free(&graph);

    graph = optimised("Neg x[16] > t[16]; Abs x[16] > t2[16]; Relu x[16] > t3[16];"
                      "Neg t[16] > y[16]; Neg t3[16] > y2[16]; Square x[16] > t4[16];"
                      "Add t2[16] t4[16] > y3[16]");
    assert_int_equal(graph.buffers.items[buffer_named(&graph, "t4")].offset, 128);
    graph_free(&graph);
}

TEST(a_graph_prints_before_and_after) {
    const char *text = "Muls w[2] > t[2] value=0.5; Slice x[2,4] {0,1} {2,2} > t2[2,2];"
                       "Add t2[2,2] t[2] > y[2,2]";
    Graph graph = graph_from(text);
    insist(graph.nodes.items);
    graph.nodes.items[1].name = "a\nb";
    Text before = {0}, after = {0};
    graph_describe(&graph, &before);
    assert_contains(before.bytes, "temporary t2: 16 bytes\n");
    assert_contains(before.bytes, "a\\x0ab: Slice(x float[2,4], {0,1} int64[2], {2,2} int64[2]) "
                                  "-> t2 float[2,2]\n");
    graph_free(&graph);

    graph = optimised(text);
    graph_describe(&graph, &after);
    assert_string_equal(after.bytes,
                        "constant w: 8 bytes\nderived t: 8 bytes at 0\ninput x: 32 bytes\n"
                        "output y: 16 bytes\narena: 0 bytes; derived: 64 bytes\n\n"
                        "once Muls_0: Muls(w float[2]) -> t float[2]; value = 0.5\n"
                        "Add_2: Add(x float[2,2] stride [4,1] offset 1, t float[2]) "
                        "-> y float[2,2]\n");
    text_free(&before);
    text_free(&after);
    graph_free(&graph);
}

static uint64_t switched_off(const char *json, Strings *warnings) {
    Switches switches;
    Error error;
    if (!switches_parse(json, strlen(json), &switches, warnings, &error))
        fail_msg("%s", error.message);
    return switches.off;
}

TEST(switches_turn_passes_off) {
    Strings warnings = {0};
    uint64_t all = switched_off(
        JSON({"Switch" : {"GraphFusion" : {"ALL" : "off"}, "UBFusion" : {"ALL" : "off"}}}),
        &warnings);
    assert_int_equal(all, ((uint64_t)1 << pass_count) - 1);
    Graph graph = optimised_with("TensorMove w[4] > t[4]; Neg t[4] > t2[4]; Neg t[4] > y[4]",
                                 (Switches){all}, false);
    assert_int_equal(graph.nodes.count, 3);
    assert_int_equal(graph.constant_count, 0);
    graph_free(&graph);

    uint64_t off = switched_off(
        JSON({"Switch" : {"GraphFusion" : {"PackWeights" : "on", "ALL" : "OFF"}}}), &warnings);
    assert_int_equal(off, all & ~without_fusion().off & ~passes_named("PackWeights"));
    // Without folding, the weights would be packed at each launch.
    graph = optimised_with("MatMul x[3,40] w[40,24] > y[3,24]", (Switches){off}, false);
    assert_int_equal(graph.nodes.count, 1);
    graph_free(&graph);
    assert_int_equal(warnings.count, 0);

    off = switched_off(JSON({"Switch" : {"GraphFusion" : {"DeadCalls" : "off", "Odd" : "off"}}}),
                       &warnings);
    assert_int_equal(off, passes_named("DeadCalls"));
    assert_int_equal(warnings.count, 1);
    assert_contains(warnings.items[0], "GraphFusion has no pass \"Odd\"");
    strings_free(&warnings);
}

TEST(bad_switches_are_refused_naming_the_file) {
    static const char *const cases[][2] = {
        {"{", "switch.json"},
        {"[]", "switch.json: it needs an object \"Switch\""},
        {JSON({"Switch" : {"Fusion" : {}}}), "not \"Fusion\""},
        {JSON({"Switch" : {"UBFusion" : "off"}}), "UBFusion must be an object"},
        {JSON({"Switch" : {"UBFusion" : {"ALL" : 0}}}), "\"ALL\" must be \"on\" or \"off\""},
        {JSON({"Switch" : {"GraphFusion" : {"ALL" : "on", "ALL" : "off"}}}), "both on and off"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FILE *file = fopen("switch.json", "w");
        assert_non_null(file);
        assert_true(fputs(cases[i][0], file) >= 0);
        assert_int_equal(fclose(file), 0);

        Switches switches;
        Strings warnings = {0};
        Error error;
        assert_false(switches_load("switch.json", &switches, &warnings, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contradictions_are_refused_naming_the_call),
        cmocka_unit_test(safe_overlaps_and_writes_in_parts_are_accepted),
        cmocka_unit_test(copies_become_views),
        cmocka_unit_test(a_copy_stays_if_a_reader_cannot_take_the_view_or_would_be_slower),
        cmocka_unit_test(a_copy_stays_if_either_side_changes_before_it_is_read),
        cmocka_unit_test(producers_write_to_the_destination),
        cmocka_unit_test(the_concatenations_of_a_dense_block_are_nested),
        cmocka_unit_test(other_concatenations_keep_their_inputs),
        cmocka_unit_test(a_hazard_keeps_a_producer_from_its_destination),
        cmocka_unit_test(repeated_and_dead_calls_go),
        cmocka_unit_test(constant_calls_come_first_and_only_their_last_results_last),
        cmocka_unit_test(a_weight_is_packed_once),
        cmocka_unit_test(long_reductions_are_split),
        cmocka_unit_test(deep_products_are_split),
        cmocka_unit_test(temporaries_that_follow_each_other_share_their_middle),
        cmocka_unit_test(a_chain_works_in_place_and_takes_the_memory_freed_last),
        cmocka_unit_test(a_graph_prints_before_and_after),
        cmocka_unit_test(switches_turn_passes_off),
        scratch_unit_test(bad_switches_are_refused_naming_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
