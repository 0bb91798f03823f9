// The passes, in the order in which they run.
//
// A pass gets a graph that has passed graph_check, and leaves one that computes the same. It takes
// time in proportion to the size of the graph, and decides by shapes and the target alone.
// A pass that changes where a value is written says so with trail_add (graph/trail.h).
#pragma once

#include "graph/graph.h"
#include "ops/target.h"

#define PASS_CONSTANT_FOLDING "ConstantFolding"

// As in fusion_switch.json.
typedef enum {
    GROUP_GRAPH_FUSION, // replaces calls by others
    GROUP_UB_FUSION,    // merges neighbours into one kernel
} PassGroup;

typedef struct {
    const char *name; // for its switch; several rows may share one
    void (*run)(Graph *graph, const Target *target);
    PassGroup group;
    bool needs_marks; // constants_mark runs first, unless folding is off
} Pass;

extern const Pass passes[];
extern const size_t pass_count;

// A bit for each row of this name.
uint64_t passes_named(const char *name);

void pass_rename(Graph *graph, const Target *target);
void pass_dead_calls(Graph *graph, const Target *target);
void pass_views(Graph *graph, const Target *target);
void pass_common_calls(Graph *graph, const Target *target);
void pass_grouped_heads(Graph *graph, const Target *target);
void pass_idioms(Graph *graph, const Target *target);
void pass_attention(Graph *graph, const Target *target);
void pass_fold_scales(Graph *graph, const Target *target);
void pass_concatenations(Graph *graph, const Target *target);
void pass_layouts(Graph *graph, const Target *target);
void pass_destinations(Graph *graph, const Target *target);
void pass_split_reductions(Graph *graph, const Target *target);
void pass_split_argmax(Graph *graph, const Target *target);
void pass_split_products(Graph *graph, const Target *target);
void pass_expansions(Graph *graph, const Target *target);
void pass_pointwise(Graph *graph, const Target *target);
void pass_winograd(Graph *graph, const Target *target);
void pass_pack(Graph *graph, const Target *target);
