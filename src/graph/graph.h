// A graph is calls in order over numbered buffers. A tensor is a view (shape, stride, offset) of
// its buffer, so reshapes, transposes and slices need no call. A buffer may be written many times,
// and in parts. Nothing in this folder runs a call.
#pragma once

#include "call/call.h"

enum {
    NO_BUFFER = -1,
    GRAPH_ALIGNMENT = 64, // of every buffer that the memory plan places
};

typedef enum {
    BUFFER_INPUT,     // only read
    BUFFER_OUTPUT,    // overlaps no other buffer
    BUFFER_STATE,     // read and written in place; it may overlap other such buffers
    BUFFER_CONSTANT,  // only read, and the same at every launch
    BUFFER_EXCLUSIVE, // a state that overlaps no other buffer
    BUFFER_TEMPORARY, // in the arena, for part of a launch
    // Only graph_optimise makes the rest.
    BUFFER_DERIVED, // written by constant calls, and read at every launch
    BUFFER_INTERIM, // only constant calls touch it
    BUFFER_UNUSED,  // a temporary that no call touches any more
} BufferKind;

typedef struct {
    BufferKind kind;
    bool is_constant; // a constant, or only constant calls write it; false if folding is off
    int64_t size;     // in bytes
    const char *name; // never NULL
    const void *data; // of a constant. It is borrowed, and no pass reads it
    int64_t offset;   // of a temporary, derived or interim buffer, in the block for its kind
} Buffer;

typedef struct {
    Call call;        // its memory is the graph's; a pass may change it in place
    int *buffers;     // for each tensor, in `args` order; NO_BUFFER if it is absent or only values
    const char *name; // never NULL; a call that replaces several joins their names with `+`
    bool is_constant; // it depends only on constants, and so runs once
    bool is_removed;  // set by a pass, after which graph_sweep drops it
} Node;

typedef ARRAY(Node) Nodes;

typedef struct {
    size_t before; // the index of a node of the graph
    Node node;
} Splice;

typedef ARRAY(Splice) Splices;

// Empty when zeroed.
typedef struct {
    ARRAY(Buffer) buffers; // passes add buffers, but never renumber them
    Nodes nodes;
    ARRAY(struct Move) moves; // in the order that passes made them; see trail.h
    Arena arena;              // owns the calls and the names

    // Set by graph_optimise.
    size_t constant_count;  // the constant calls come first
    int64_t temporary_size; // of the arena, in bytes
    int64_t derived_size;   // of the block that lasts as long as the graph
    int64_t interim_size;   // of the block that is needed only while the constant calls run
} Graph;

// Returns its number. The name is copied; without one it is called after its kind and number.
int graph_add_buffer(Graph *graph, BufferKind kind, int64_t size, const char *name);
// A node with copies of all three, which is not yet in the graph. `call` may borrow its memory from
// anywhere, and `buffers` has call_tensor_count entries.
Node graph_make_node(Graph *graph, const Call *call, const int *buffers, const char *name);
// Makes a node and appends it. Without a name it is called after its type and number.
void graph_add_call(Graph *graph, const Call *call, const int *buffers, const char *name);
// Drops the nodes that are marked as removed.
void graph_sweep(Graph *graph);
// For a pass that reorders nodes: it builds a new list, which this takes over.
void graph_replace_nodes(Graph *graph, Nodes nodes);
// Inserts nodes, which are listed in order, and empties the list.
void graph_splice(Graph *graph, Splices *splices);
void graph_free(Graph *graph);

const char *buffer_kind_name(BufferKind kind);
// The buffers, then the calls, a line each. Users' names stay printable text.
void graph_describe(const Graph *graph, Text *text);
