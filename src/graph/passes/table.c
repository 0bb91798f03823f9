#include "graph/passes/table.h"

#include "graph/constants.h"
#include "graph/fuse/fuse.h"

static void pass_fold(Graph *graph, const Target *target) {
    (void)target;
    constants_hoist(graph);
}

const Pass passes[] = {
    {"RenameBuffers", pass_rename, GROUP_GRAPH_FUSION},
    {"DeadCalls", pass_dead_calls, GROUP_GRAPH_FUSION},
    {"CopiesToViews", pass_views, GROUP_GRAPH_FUSION},
    {"CommonCalls", pass_common_calls, GROUP_GRAPH_FUSION},
    {"GroupedHeads", pass_grouped_heads, GROUP_GRAPH_FUSION},
    {"RecogniseIdioms", pass_idioms, GROUP_GRAPH_FUSION},
    {"RecogniseAttention", pass_attention, GROUP_GRAPH_FUSION},
    {"DeadCalls", pass_dead_calls, GROUP_GRAPH_FUSION},
    {"FoldScales", pass_fold_scales, GROUP_GRAPH_FUSION, .needs_marks = true},
    {"NestConcatenations", pass_concatenations, GROUP_GRAPH_FUSION},
    {"ChooseLayouts", pass_layouts, GROUP_GRAPH_FUSION},
    {"CopiesToViews", pass_views, GROUP_GRAPH_FUSION}, // those that no longer transpose
    {"CommonCalls", pass_common_calls, GROUP_GRAPH_FUSION},
    {"GroupedHeads", pass_grouped_heads, GROUP_GRAPH_FUSION},
    {"WriteToDestination", pass_destinations, GROUP_GRAPH_FUSION, .needs_marks = true},
    {"MergeExpansions", pass_expansions, GROUP_GRAPH_FUSION, .needs_marks = true},
    {"PointwiseConvolutions", pass_pointwise, GROUP_GRAPH_FUSION},
    {"SplitReductions", pass_split_reductions, GROUP_GRAPH_FUSION, .needs_marks = true},
    {"SplitReductions", pass_split_argmax, GROUP_GRAPH_FUSION},
    {"SplitProducts", pass_split_products, GROUP_GRAPH_FUSION},
    {"Winograd", pass_winograd, GROUP_GRAPH_FUSION},
    {"PackWeights", pass_pack, GROUP_GRAPH_FUSION, .needs_marks = true},
    {"FuseNeighbours", pass_fuse, GROUP_UB_FUSION, .needs_marks = true},
    {PASS_CONSTANT_FOLDING, pass_fold, GROUP_GRAPH_FUSION, .needs_marks = true}, // always last
};

const size_t pass_count = COUNT_OF(passes);
_Static_assert(COUNT_OF(passes) <= 64, "Switches has a bit for each");

uint64_t passes_named(const char *name) {
    uint64_t bits = 0;
    for (size_t i = 0; i < pass_count; i++)
        if (string_equal(passes[i].name, name))
            bits |= (uint64_t)1 << i;
    return bits;
}
