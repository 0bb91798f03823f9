// What the passes that split a call among threads share. A call's blocks never share a result,
// so one with few results and much to sum gets a first stage that yields partial results.
#pragma once

#include "graph/passes/replace.h"

enum { SPLIT_ENOUGH_BLOCKS = 8 }; // a call that has these is left alone

// Into how many pieces to cut a reduction of x, or 0 to leave it.
int64_t split_count_pieces(const Node *node, const Target *target, const View *x, int64_t results);

// An axis as equal pieces, and perhaps a shorter one after them.
typedef struct {
    int64_t pieces, length; // of the equal ones
    int64_t rest;           // the length of the other, or 0
} Cut;

// At most `most` equal pieces, with no rest if some count above half of that allows it.
Cut cut_choose(int64_t extent, int64_t most);
// The equal pieces of an axis, numbered by a new first axis; or else the rest, as one such piece.
Place cut_place(const Place *whole, int axis, Cut cut, bool rest);
// A new temporary with a first axis that counts all the pieces, and then those of `result`.
Place cut_add_partials(Graph *graph, const Node *node, Cut cut, Dtype dtype, Integers result);
// Where the pieces that cut_place gives put their results.
Place cut_partials(const Place *partials, Cut cut, bool rest);
// A reduction whose axes are an input.
Node split_make_reduction(Graph *graph, const Node *model, const char *type, const Place *x,
                          Integers axes, const Place *y);
