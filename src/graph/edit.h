// Making and changing calls. All memory comes from an arena, usually the graph's.
#pragma once

#include "graph/place.h"

// A deep copy, which borrows the arena.
Call call_copy_into(Arena *arena, const Call *call);
// A call with one absent tensor in each slot, no attributes, and the modes of `model`.
Call call_make(Arena *arena, const Call *model, const char *type, size_t input_count,
               size_t output_count);
// These append. Names are literals.
void call_add_bool(Arena *arena, Call *call, const char *name, bool value);
void call_add_integer(Arena *arena, Call *call, const char *name, int64_t value);
void call_add_integers(Arena *arena, Call *call, const char *name, Integers values);
void call_add_real(Arena *arena, Call *call, const char *name, double value);
void call_add_string(Arena *arena, Call *call, const char *name, const char *value);
// Gives equal calls one spelling: strides only where they say something, slots numbered, and views
// marked as sk_launch marks them. graph_optimise ends with this, so a pass need not care.
void call_normalise(Arena *arena, Call *call);

// A tensor in the format ND.
Tensor tensor_of_view(Arena *arena, const View *view);
// An int64 list whose values are part of the call. It needs no buffer.
Tensor tensor_of_values(Arena *arena, Integers values);
// Takes the view's dtype, shape, strides and offset.
void tensor_set_view(Arena *arena, Tensor *tensor, const View *view);

// Adds a temporary that just holds the view.
int graph_add_temporary(Graph *graph, const View *view, const char *name);
// The same, for one that is called `stem.role`.
Place graph_add_place(Graph *graph, View view, const char *stem, const char *role);

// A call from `inputs` to one output, with no attributes, and the name and modes of `model`.
Node graph_make_step(Graph *graph, const Node *model, const char *type, const Place *inputs,
                     size_t input_count, const Place *output);
// A TensorMove between two views of one shape, with the name and modes of `model`.
Node graph_make_copy(Graph *graph, const Node *model, int source, const View *from, int destination,
                     const View *to);
// "a+b", cut short once it is long.
const char *graph_join_names(Graph *graph, const char *a, const char *b);
