// A stage is an expression over one shape, with the views that it loads and stores: an element-wise
// call, a prologue or an epilogue. It has no shape of its own, so its axes may be reordered, joined
// and split until it fits another's.
#pragma once

#include "graph/fuse/order.h"
#include "ops/expression/expression.h"
#include "ops/view.h"

typedef struct {
    View view;  // its `tensor` is the one that it came from, and never NULL
    int buffer; // NO_BUFFER for what an anchor hands over or takes: a dense view of its shape
    bool writes;
    Origin origin;
} Port;

enum { STAGE_MOST_PORTS = EXPRESSION_MOST_INPUTS + EXPRESSION_MOST_OUTPUTS };

typedef struct {
    Expression expression;
    Port ports[]; // the inputs, then the outputs
} Stage;

// Each function that returns a stage allocates it; release it with `free`.
Stage *stage_create(const Expression *expression, const Port inputs[], const Port outputs[]);
Stage *stage_copy(const Stage *stage);
int stage_port_count(const Stage *stage);
const Port *stage_outputs(const Stage *stage);
int64_t stage_element_count(const Stage *stage);
// The number of the port that has no buffer, or -1.
int stage_anchor_port(const Stage *stage);

bool ports_may_overlap(const Graph *graph, const Port *a, const Port *b);
// For ports of one stage: whether both touch the same element at each index.
bool ports_agree(const Port *a, const Port *b);

// Orders the axes as the first output has them in memory, and joins all that can be joined.
void stage_simplify(Stage *stage);
// Splits axes so that none, as seen by the view of this port, runs across an end of one of `other`.
void stage_split_axes(Stage *stage, int port, const View *other);
// Gives the stage the shape of `frame`, which has the same elements as this port, and the order of
// `frame` too. False, and nothing changed, if strides cannot express that.
bool stage_reshape(Stage *stage, int port, const View *frame);
// The same stage with one input, and one output, moved to the front.
Stage *stage_reordered(const Stage *stage, int input, int output);
