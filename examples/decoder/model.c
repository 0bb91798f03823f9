// Every step has the same shapes, and so the same kernels: attention always spans the whole cache,
// and a mask hides the positions that are still to come.
#include "model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define LAYERS 4
#define VOCABULARY INT64_C(2048)
#define HEADS INT64_C(4)
#define HEAD INT64_C(64)
#define WIDTH (HEADS * HEAD)
#define MLP_WIDTH INT64_C(704)
#define CONTEXT ((int64_t)MODEL_CONTEXT)
#define ROTARY_BASE 10000.0

typedef struct {
    Graph *graph;
    int64_t batch;
    uint32_t seed;
    Tensor cos, sin, mask; // tables with a row for each position
} Model;

static const Tensor absent = {{.role = SK_ABSENT}};

// Uniform in [-1, 1).
static float next_random(Model *model) {
    model->seed = model->seed * 1664525 + 1013904223;
    return (float)(model->seed >> 16) / 32768 - 1;
}

static Tensor weights(Model *model, SkIntegers shape, float mean, float spread) {
    Tensor tensor = graph_tensor(model->graph, SK_BFLOAT16, shape);
    for (size_t i = 0, count = tensor_element_count(tensor); i < count; i++) {
        float value = mean + spread * next_random(model);
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        ((uint16_t *)tensor.data)[i] = (uint16_t)(bits >> 16);
    }
    return tensor;
}

static Tensor floats(const Model *model, SkIntegers shape) {
    return graph_tensor(model->graph, SK_FLOAT, shape);
}

static Tensor position_table(const Model *model, int64_t width,
                             double entry(int64_t position, int64_t column)) {
    Tensor table = floats(model, DIMS(CONTEXT, width));
    for (int64_t i = 0; i < CONTEXT * width; i++)
        ((float *)table.data)[i] = (float)entry(i / width, i % width);
    return tensor_advancing(table, (size_t)width);
}

static double rotary_angle(int64_t position, int64_t column) {
    return (double)position * pow(ROTARY_BASE, -(double)(2 * column % HEAD) / HEAD);
}

static double rotary_cos(int64_t position, int64_t column) {
    return cos(rotary_angle(position, column));
}

static double rotary_sin(int64_t position, int64_t column) {
    return sin(rotary_angle(position, column));
}

static double causal_mask(int64_t position, int64_t column) {
    return column <= position ? 0 : -INFINITY;
}

static Tensor norm(Model *model, const char *name, Tensor x) {
    Tensor gamma = weights(model, DIMS(WIDTH), 1, 0.25F), y = floats(model, x.layout.shape);
    GRAPH_ADD(model->graph, name, "RmsNorm", TENSORS(x, gamma), TENSORS(y, absent),
              SK_ATTRIBUTES(SK_WITH_FLOAT("epsilon", 1e-6F)));
    return y;
}

static Tensor linear(Model *model, const char *name, Tensor x, int64_t width) {
    Tensor matrix = weights(model, DIMS(width, x.layout.shape.items[1]), 0, 0.125F);
    Tensor y = floats(model, DIMS(model->batch, width));
    GRAPH_ADD(
        model->graph, name, "MatMul", TENSORS(x, matrix, absent), TENSORS(y),
        SK_ATTRIBUTES(SK_WITH_BOOL("transpose_x1", false), SK_WITH_BOOL("transpose_x2", true)));
    return y;
}

static void rotate(const Model *model, const char *name, Tensor x, Tensor y) {
    SkIntegers row = SK_SHAPE(1, 1, 1, HEAD);
    GRAPH_ADD(model->graph, name, "RotaryPositionEmbedding",
              TENSORS(x, tensor_reshape(model->cos, row), tensor_reshape(model->sin, row)),
              TENSORS(y), SK_ATTRIBUTES(SK_WITH_INTEGER("mode", 0)));
}

// softmax(query @ keys^T / sqrt(HEAD) + mask) @ values
static Tensor attend(const Model *model, Tensor query, Tensor keys, Tensor values) {
    Graph *graph = model->graph;
    Tensor mask = tensor_reshape(model->mask, DIMS(CONTEXT));
    Tensor scores = floats(model, DIMS(model->batch, HEADS, 1, CONTEXT));
    Tensor shares = floats(model, scores.layout.shape), mix = floats(model, query.layout.shape);
    GRAPH_ADD(graph, "scale", "Muls", TENSORS(query), TENSORS(query),
              SK_ATTRIBUTES(SK_WITH_FLOAT("value", 1 / sqrtf(HEAD))));
    GRAPH_ADD(graph, "scores", "BatchMatMulV2", TENSORS(query, keys, mask), TENSORS(scores),
              SK_ATTRIBUTES(SK_WITH_BOOL("adj_x1", false), SK_WITH_BOOL("adj_x2", true)));
    GRAPH_ADD(graph, "softmax", "SoftmaxV2", TENSORS(scores), TENSORS(shares),
              SK_ATTRIBUTES(SK_WITH_INTEGERS("axes", -1)));
    GRAPH_ADD(graph, "mix", "BatchMatMulV2", TENSORS(shares, values, absent), TENSORS(mix),
              SK_ATTRIBUTES(SK_WITH_BOOL("adj_x1", false), SK_WITH_BOOL("adj_x2", false)));
    return mix;
}

static Tensor attention(Model *model, Tensor x) {
    SkIntegers heads = SK_SHAPE(model->batch, HEADS, 1, HEAD);
    SkIntegers in_qkv = SK_SHAPE(3 * WIDTH, HEAD, HEAD, 1);
    SkIntegers in_cache = SK_SHAPE(CONTEXT * WIDTH, CONTEXT * HEAD, HEAD, 1);
    Tensor query = floats(model, heads);
    Tensor keys = floats(model, DIMS(model->batch, HEADS, CONTEXT, HEAD));
    Tensor values = floats(model, keys.layout.shape);
    Tensor new_key = tensor_advancing(tensor_view(keys, heads, in_cache, 0), HEAD);
    Tensor new_value = tensor_advancing(tensor_view(values, heads, in_cache, 0), HEAD);

    Tensor qkv = linear(model, "qkv", norm(model, "attention_norm", x), 3 * WIDTH);
    rotate(model, "query", tensor_view(qkv, heads, in_qkv, 0), query);
    rotate(model, "key", tensor_view(qkv, heads, in_qkv, WIDTH), new_key);
    GRAPH_ADD(model->graph, "value", "TensorMove",
              TENSORS(tensor_view(qkv, heads, in_qkv, 2 * WIDTH)), TENSORS(new_value));
    Tensor mix = attend(model, query, keys, values);
    return linear(model, "output", tensor_reshape(mix, x.layout.shape), WIDTH);
}

static Tensor mlp(Model *model, Tensor x) {
    Tensor gate_and_up = linear(model, "gate_up", norm(model, "mlp_norm", x), 2 * MLP_WIDTH);
    Tensor gated = floats(model, DIMS(model->batch, MLP_WIDTH));
    GRAPH_ADD(model->graph, "swi_glu", "SwiGlu", TENSORS(gate_and_up), TENSORS(gated),
              SK_ATTRIBUTES(SK_WITH_INTEGER("dim", -1)));
    return linear(model, "down", gated, WIDTH);
}

static void accumulate(const Model *model, const char *name, Tensor x, Tensor term) {
    GRAPH_ADD(model->graph, name, "Add", TENSORS(x, term), TENSORS(x));
}

static Tensor embed(Model *model, Tensor tokens) {
    Tensor table = weights(model, DIMS(VOCABULARY, WIDTH), 0, 1);
    Tensor axis = graph_tensor(model->graph, SK_INT32, DIMS(1));
    axis.layout.values = axis.data; // 0, and known when the kernel is compiled
    Tensor rows = graph_tensor(model->graph, SK_BFLOAT16, DIMS(model->batch, WIDTH));
    Tensor x = floats(model, rows.layout.shape);
    GRAPH_ADD(model->graph, "embedding", "GatherV2", TENSORS(table, tokens, axis), TENSORS(rows));
    GRAPH_ADD(model->graph, "widen", "Cast", TENSORS(rows), TENSORS(x),
              SK_ATTRIBUTES(SK_WITH_INTEGER("dst_type", SK_FLOAT)));
    return x;
}

static void choose(Model *model, Tensor x, Tensor tokens) {
    Tensor logits = linear(model, "logits", norm(model, "norm", x), VOCABULARY);
    Tensor highest = floats(model, tokens.layout.shape);
    GRAPH_ADD(model->graph, "argmax", "ArgMaxWithValue", TENSORS(logits), TENSORS(tokens, highest),
              SK_ATTRIBUTES(SK_WITH_INTEGER("dimension", -1), SK_WITH_BOOL("keep_dims", false)));
}

const int32_t *model_build(Graph *graph, int64_t batch) {
    Model model = {graph, batch, .seed = 1};
    model.cos = position_table(&model, HEAD, rotary_cos);
    model.sin = position_table(&model, HEAD, rotary_sin);
    model.mask = position_table(&model, CONTEXT, causal_mask);
    Tensor tokens = graph_tensor(graph, SK_INT32, DIMS(batch));
    for (int64_t i = 0; i < batch; i++)
        ((int32_t *)tokens.data)[i] = (int32_t)(i % VOCABULARY);

    Tensor x = embed(&model, tokens);
    for (int layer = 0; layer < LAYERS; layer++) {
        snprintf(graph->scope, sizeof graph->scope, "layer%d.", layer);
        accumulate(&model, "attention_residual", x, attention(&model, x));
        accumulate(&model, "mlp_residual", x, mlp(&model, x));
    }
    graph->scope[0] = '\0';
    choose(&model, x, tokens);
    return (const int32_t *)tokens.data;
}
