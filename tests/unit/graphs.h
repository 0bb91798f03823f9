// Graphs from text, and a plain way to run them. Calls are separated by `;`:
//
//     Transpose x[4,8] {1,0} > t[8,4]; Add t[4]:[8]+1 w[4]@float16 > y[4] name=value
//
// A tensor is a buffer, a shape, and perhaps strides, an offset and a dtype. The buffer's first
// letter gives its kind: x input, y output, s state, e exclusive state, w constant, t temporary. It
// is as large as its tensors need. `{...}` is a list of integers, v[2,3] a tensor that has values
// and no buffer, and `-` an absent one.
#pragma once

#include "checks.h"

#include "call/element.h"
#include "graph/optimise.h"
#include "graph/passes/table.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "runtime/fallback.h"

#include <math.h>
#include <stdio.h>

// Steps over the opening bracket, the numbers and the closing one.
static inline size_t read_numbers(char **cursor, int64_t *numbers) {
    size_t count = 0;
    while (strchr("[{,", **cursor) && !strchr("]}", *++*cursor))
        numbers[count++] = strtoll(*cursor, cursor, 10);
    ++*cursor;
    return count;
}

static inline int buffer_named(const Graph *graph, const char *name) {
    for (size_t i = 0; i < graph->buffers.count; i++)
        if (string_equal(graph->buffers.items[i].name, name))
            return (int)i;
    return NO_BUFFER;
}

static inline void give_values(Arena *arena, Tensor *tensor) {
    View view = region_of(tensor);
    size_t count = (size_t)(region_range(&view).end / dtype_size(view.dtype));
    int64_t *values = arena_allocate(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        int64_t whole = (int64_t)i % 3 + 1;
        values[i] = dtype_is_float(view.dtype) ? real_to_bits((double)whole) : whole;
    }
    tensor->value_depend = true;
    tensor->constants = (Integers){values, count};
}

static inline int read_tensor(Graph *graph, char *word, Tensor *tensor) {
    int64_t numbers[CALL_HIGHEST_RANK];
    if (*word == '{')
        *tensor =
            tensor_of_values(&graph->arena, (Integers){numbers, read_numbers(&word, numbers)});
    char *cursor = strchr(word, '[');
    if (!cursor)
        return NO_BUFFER;

    char *bracket = cursor;
    View view = region_dense(DTYPE_FLOAT, (Integers){numbers, read_numbers(&cursor, numbers)});
    if (*cursor == ':') {
        cursor++;
        read_numbers(&cursor, view.stride);
    }
    if (*cursor == '+')
        view.offset = strtoll(cursor, &cursor, 10);
    if (*cursor == '@')
        assert_true(dtype_parse(cursor + 1, &view.dtype));
    *tensor = tensor_of_view(&graph->arena, &view);
    if (*word == 'v') {
        give_values(&graph->arena, tensor);
        return NO_BUFFER;
    }

    static const char letters[] = "xyswet";
    *bracket = '\0';
    int buffer = buffer_named(graph, word);
    if (buffer == NO_BUFFER)
        buffer = graph_add_buffer(graph, (BufferKind)(strchr(letters, *word) - letters), 0, word);
    int64_t *size = &graph->buffers.items[buffer].size;
    *size = MAX(*size, region_range(&view).end);
    return buffer;
}

static inline void read_attribute(Arena *arena, char *word, Call *call) {
    char *value = strchr(word, '=');
    *value++ = '\0';
    int64_t numbers[CALL_HIGHEST_RANK];
    if (*value == '[')
        call_add_integers(arena, call, word, (Integers){numbers, read_numbers(&value, numbers)});
    else if (*value == 'N')
        call_add_string(arena, call, word, value);
    else if (*value == 't' || *value == 'f')
        call_add_bool(arena, call, word, *value == 't');
    else if (strpbrk(value, ".i"))
        call_add_real(arena, call, word, strtod(value, NULL));
    else
        call_add_integer(arena, call, word, strtoll(value, NULL, 10));
}

static inline void read_call(Graph *graph, const char *line) {
    enum { MOST_TENSORS = 16 };
    Strings words = {0};
    strings_split(&words, line, " ");
    Call call = call_make(&graph->arena, &(Call){.impl_mode = ""}, words.items[0], MOST_TENSORS, 0);
    int buffers[MOST_TENSORS];
    size_t count = 0;
    for (size_t i = 1; i < words.count; i++) {
        if (*words.items[i] == '>') {
            call.input_count = count;
        } else if (strchr(words.items[i], '=')) {
            read_attribute(&graph->arena, words.items[i], &call);
        } else {
            buffers[count] = read_tensor(graph, words.items[i], call.slots[count].tensors);
            count++;
        }
    }

    call.output_count = count - call.input_count;
    graph_add_call(graph, &call, buffers, NULL);
    strings_free(&words);
}

static inline Graph graph_from(const char *text) {
    Graph graph = {0};
    Strings lines = {0};
    strings_split(&lines, text, ";");
    for (size_t i = 0; i < lines.count; i++)
        read_call(&graph, lines.items[i]);
    strings_free(&lines);
    return graph;
}

static inline char *allocate_aligned(int64_t size) {
    char *block = aligned_alloc(64, (size_t)round_up(size + 1, 64));
    assert_non_null(block);
    return memset(block, 0x7f, (size_t)size);
}

static inline char *store_values(Arena *arena, const Tensor *tensor) {
    size_t size = (size_t)dtype_size(tensor->dtype), count = tensor->constants.count;
    View view = region_of(tensor);
    assert_true(region_range(&view).end <= (int64_t)(count * size));
    char *bytes = arena_allocate(arena, count, size);
    for (size_t i = 0; i < count; i++)
        element_store_constant(tensor->dtype, tensor->constants.items[i], bytes + i * size);
    return bytes;
}

static inline void run_node(const Node *node, char *const *memory) {
    Arena values = {0};
    void *args[64] = {0};
    int argument = 0;
    CALL_EACH_TENSOR (&node->call, tensor) {
        int buffer = node->buffers[argument];
        if (tensor->present)
            args[argument] = buffer == NO_BUFFER ? store_values(&values, tensor) : memory[buffer];
        argument++;
    }

    Fallback fallback;
    Error error;
    if (!fallback_prepare(&fallback, &node->call, fallback_level(), NULL, &error))
        fail_msg("%s: %s", node->name, error.message);
    char *scratch = allocate_aligned(fallback.lowering.scratch_size);
    for (uint32_t block = 0; block < lowering_block_count(&fallback.lowering); block++)
        assert_int_equal(fallback_run(&fallback, args, scratch, block), 0);
    free(scratch);
    fallback_free(&fallback);
    arena_free(&values);
}

// The dtype of a buffer's first tensor.
static inline Dtype buffer_dtype(const Graph *graph, int buffer) {
    for (size_t i = 0; i < graph->nodes.count; i++)
        NODE_EACH_ACCESS (&graph->nodes.items[i], access)
            if (access.buffer == buffer)
                return access.tensor->dtype;
    return DTYPE_UINT8;
}

// Small whole numbers, whose sums are exact in any order.
static inline void fill_buffer(char *data, int64_t size, Dtype dtype, uint32_t seed) {
    for (int64_t at = 0; at + dtype_size(dtype) <= size; at += dtype_size(dtype)) {
        seed = seed * 1664525 + 1013904223;
        int64_t whole = (int64_t)(seed >> 16) % 7 - 2;
        float real = (float)whole;
        const char *bytes = dtype_is_float(dtype) ? (const char *)&real : (const char *)&whole;
        memcpy(data + at, bytes + (dtype == DTYPE_BFLOAT16 ? 2 : 0), (size_t)dtype_size(dtype));
    }
}

// Returns the memory of each of `written`'s buffers after two launches of `graph`, which is either
// that one or its optimised twin. All state buffers are one, if `states_overlap`.
static inline char **run_graph(const Graph *graph, const Graph *written, bool states_overlap) {
    char *blocks[BUFFER_UNUSED + 1] = {[BUFFER_TEMPORARY] = allocate_aligned(graph->temporary_size),
                                       [BUFFER_DERIVED] = allocate_aligned(graph->derived_size),
                                       [BUFFER_INTERIM] = allocate_aligned(graph->interim_size)};
    char **own = memory_allocate(written->buffers.count + 1, sizeof *own);
    for (size_t i = 0; i < written->buffers.count; i++) {
        int64_t size = written->buffers.items[i].size;
        own[i] = allocate_aligned(size);
        fill_buffer(own[i], size, buffer_dtype(written, (int)i), (uint32_t)i);
    }

    char **memory = memory_allocate(graph->buffers.count + 1, sizeof *memory);
    for (size_t i = 0; i < graph->buffers.count; i++) {
        const Buffer *buffer = &graph->buffers.items[i];
        if (buffer->kind == BUFFER_STATE && states_overlap)
            memory[i] = own[buffer_named(written, "s")];
        else if (graph == written || buffer->kind < BUFFER_TEMPORARY)
            memory[i] = own[i];
        else if (buffer->kind != BUFFER_UNUSED)
            memory[i] = blocks[buffer->kind] + buffer->offset;
    }

    for (size_t i = 0; i < graph->nodes.count; i++)
        run_node(&graph->nodes.items[i], memory);
    memset(blocks[BUFFER_INTERIM], 0x7f, (size_t)graph->interim_size);
    memset(blocks[BUFFER_TEMPORARY], 0x7f, (size_t)graph->temporary_size);
    for (size_t i = graph->constant_count; i < graph->nodes.count; i++)
        run_node(&graph->nodes.items[i], memory);

    for (size_t kind = 0; kind < COUNT_OF(blocks); kind++)
        free(blocks[kind]);
    free((void *)memory);
    return own;
}

static inline void fail_graph(const char *text, const Graph *graph, const char *problem) {
    Text after = {0};
    graph_describe(graph, &after);
    (void)fprintf(stderr, "%s\nbecame\n%s\n", text, text_string(&after));
    text_free(&after);
    fail_msg("%s", problem);
}

static inline bool buffers_agree(const char *a, const char *b, int64_t size, Dtype dtype) {
    if (memcmp(a, b, (size_t)size) == 0)
        return true;
    for (int64_t at = 0; dtype == DTYPE_FLOAT && at < size; at += 4) {
        double first = element_real(dtype, a + at), second = element_real(dtype, b + at);
        if (memcmp(a + at, b + at, 4) != 0 && !(fabs(first - second) <= 1e-6 * fabs(first)))
            return false;
    }
    return dtype == DTYPE_FLOAT;
}

static inline Switches without_fusion(void) {
    Switches switches = {0};
    for (size_t i = 0; i < pass_count; i++)
        if (passes[i].group == GROUP_UB_FUSION)
            switches.off |= (uint64_t)1 << i;
    return switches;
}

// The optimised graph, which has been shown to leave the user's buffers as the written one does.
static inline Graph optimised_with(const char *text, Switches switches, bool states_overlap) {
    Graph written = graph_from(text), graph = graph_from(text);
    Error error;
    if (!graph_optimise(&graph, fallback_level(), &switches, &error))
        fail_graph(text, &graph, error.message);

    char **expected = run_graph(&written, &written, states_overlap);
    char **actual = run_graph(&graph, &written, states_overlap);
    for (size_t i = 0; i < written.buffers.count; i++) {
        const Buffer *buffer = &written.buffers.items[i];
        if (buffer->kind != BUFFER_TEMPORARY &&
            !buffers_agree(expected[i], actual[i], buffer->size, buffer_dtype(&written, (int)i)))
            fail_graph(text, &graph, buffer->name);
        free(expected[i]);
        free(actual[i]);
    }
    free((void *)expected);
    free((void *)actual);
    graph_free(&written);
    return graph;
}

static inline Graph optimised(const char *text) {
    return optimised_with(text, without_fusion(), false);
}

// `types` are those of the calls that remain, with `!` before a constant one.
static inline void assert_becomes(const char *text, const char *types) {
    Graph graph = optimised(text);
    Text found = {0};
    for (size_t i = 0; i < graph.nodes.count; i++)
        text_format(&found, "%s%s%s", i ? " " : "", graph.nodes.items[i].is_constant ? "!" : "",
                    graph.nodes.items[i].call.type);
    if (!string_equal(text_string(&found), types))
        fail_graph(text, &graph, types);
    text_free(&found);
    graph_free(&graph);
}
