#include "graph/passes/table.h"

#include "graph/constants.h"
#include "graph/fuse/fuse.h"

static void pass_fold(Graph *graph, const Target *target) {
    (void)target;
    constants_hoist(graph);
}

const Pass passes[] = {
    {"RenameBuffers", GROUP_GRAPH_FUSION, pass_rename},
    {"DeadCalls", GROUP_GRAPH_FUSION, pass_dead_calls},
    {"CopiesToViews", GROUP_GRAPH_FUSION, pass_views},
    {"CommonCalls", GROUP_GRAPH_FUSION, pass_common_calls},
    {"WriteToDestination", GROUP_GRAPH_FUSION, pass_destinations, .needs_marks = true},
    {"SplitReductions", GROUP_GRAPH_FUSION, pass_split_reductions, .needs_marks = true},
    {"SplitReductions", GROUP_GRAPH_FUSION, pass_split_argmax},
    {"SplitProducts", GROUP_GRAPH_FUSION, pass_split_products},
    {"PackWeights", GROUP_GRAPH_FUSION, pass_pack, .needs_marks = true},
    {"FuseNeighbours", GROUP_UB_FUSION, pass_fuse, .needs_marks = true},
    {PASS_CONSTANT_FOLDING, GROUP_GRAPH_FUSION, pass_fold, .needs_marks = true}, // always last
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
