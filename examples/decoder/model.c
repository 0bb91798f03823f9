// Every step has the same shapes, and so the same kernels: attention always spans the whole cache,
// and a mask hides the positions that are still to come.
#include "model.h"

#include <assert.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LAYERS 4
#define VOCABULARY INT64_C(2048)
#define HEADS INT64_C(4)
#define HEAD INT64_C(64)
#define WIDTH (HEADS * HEAD)
#define MLP_WIDTH INT64_C(704)
#define CONTEXT ((int64_t)MODEL_CONTEXT)
#define ROTARY_BASE 10000.0

#define BUFFERS(...) ((const int[]){__VA_ARGS__})
// ADD(model, name, BUFFERS(...), type, inputs, outputs, attributes)
#define ADD(model, label, buffers, ...) \
    sk_graph_add((model)->graph, &(SkCall){__VA_ARGS__, .name = scoped(model, label)}, buffers)

enum { MOST_BLOCKS = 64, MOST_EXTERNALS = 32, CACHE_LINE = 64 };

// The memory of an external buffer, which moves on by `advance` bytes with each position.
typedef struct {
    char *start;
    size_t advance;
} External;

struct Model {
    SkGraph *graph;
    int64_t batch;
    uint32_t seed;
    char scope[32], name[64]; // the start of every name, and the latest one
    int cos, sin, mask;       // buffers: the position's row of each table
    int32_t *tokens;
    void *blocks[MOST_BLOCKS]; // all that it has allocated
    size_t block_count;
    External externals[MOST_EXTERNALS];
    void *addresses[MOST_EXTERNALS]; // of the externals, at one position
    size_t external_count;
};

static const SkTensor absent = {.role = SK_ABSENT};

static void *zeros(size_t bytes) {
    void *block = aligned_alloc(CACHE_LINE, (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE);
    if (!block)
        errx(EXIT_FAILURE, "out of memory");
    return memset(block, 0, bytes);
}

static void *allocate(Model *model, size_t bytes) {
    assert(model->block_count < MOST_BLOCKS);
    return model->blocks[model->block_count++] = zeros(bytes);
}

static size_t float_bytes(int64_t count) {
    return (size_t)count * sizeof(float);
}

static const char *scoped(Model *model, const char *name) {
    snprintf(model->name, sizeof model->name, "%s%s", model->scope, name);
    return model->name;
}

static int external(Model *model, SkBufferKind kind, const char *name, size_t bytes,
                    External memory) {
    assert(model->external_count < MOST_EXTERNALS);
    model->externals[model->external_count++] = memory;
    return sk_graph_buffer(model->graph, kind, bytes, scoped(model, name));
}

// Room for `width` floats of each sequence.
static int temporary(Model *model, const char *name, int64_t width) {
    return sk_graph_buffer(model->graph, SK_BUFFER_TEMPORARY, float_bytes(model->batch * width),
                           scoped(model, name));
}

// Uniform in [-1, 1).
static float next_random(Model *model) {
    model->seed = model->seed * 1664525 + 1013904223;
    return (float)(model->seed >> 16) / 32768 - 1;
}

static int weights(Model *model, const char *owner, int64_t count, float mean, float spread) {
    size_t bytes = (size_t)count * sizeof(uint16_t);
    uint16_t *data = allocate(model, bytes);
    for (int64_t i = 0; i < count; i++) {
        float value = mean + spread * next_random(model);
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        data[i] = (uint16_t)(bits >> 16);
    }

    char name[32];
    snprintf(name, sizeof name, "%s.weight", owner);
    return sk_graph_constant(model->graph, data, bytes, scoped(model, name));
}

static int position_table(Model *model, const char *name, int64_t width,
                          double entry(int64_t position, int64_t column)) {
    float *table = allocate(model, float_bytes(CONTEXT * width));
    for (int64_t i = 0; i < CONTEXT * width; i++)
        table[i] = (float)entry(i / width, i % width);
    size_t row = float_bytes(width);
    return external(model, SK_BUFFER_INPUT, name, row, (External){(char *)table, row});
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

static int norm(Model *model, const char *name, int x) {
    SkTensor rows = {SK_FLOAT, SK_SHAPE(model->batch, WIDTH)};
    SkTensor scale = {SK_BFLOAT16, SK_SHAPE(WIDTH)};
    int gamma = weights(model, name, WIDTH, 1, 0.25F), y = temporary(model, name, WIDTH);
    ADD(model, name, BUFFERS(x, gamma, y, SK_NO_BUFFER), "RmsNorm", SK_TENSORS(rows, scale),
        SK_TENSORS(rows, absent), SK_ATTRIBUTES(SK_WITH_FLOAT("epsilon", 1e-6F)));
    return y;
}

static int linear(Model *model, const char *name, int x, int64_t depth, int64_t width) {
    SkTensor left = {SK_FLOAT, SK_SHAPE(model->batch, depth)};
    SkTensor right = {SK_BFLOAT16, SK_SHAPE(width, depth)};
    SkTensor product = {SK_FLOAT, SK_SHAPE(model->batch, width)};
    int matrix = weights(model, name, width * depth, 0, 0.125F), y = temporary(model, name, width);
    ADD(model, name, BUFFERS(x, matrix, SK_NO_BUFFER, y), "MatMul", SK_TENSORS(left, right, absent),
        SK_TENSORS(product),
        SK_ATTRIBUTES(SK_WITH_BOOL("transpose_x1", false), SK_WITH_BOOL("transpose_x2", true)));
    return y;
}

static void rotate(Model *model, const char *name, int x, SkTensor in_x, int y, SkTensor in_y) {
    SkTensor row = {SK_FLOAT, SK_SHAPE(1, 1, 1, HEAD)};
    ADD(model, name, BUFFERS(x, model->cos, model->sin, y), "RotaryPositionEmbedding",
        SK_TENSORS(in_x, row, row), SK_TENSORS(in_y), SK_ATTRIBUTES(SK_WITH_INTEGER("mode", 0)));
}

// Two states over one memory: all of it, and what starts at the position, where a step writes.
typedef struct {
    int whole, newest;
} Cache;

static Cache cache(Model *model, const char *name, const char *newest_name) {
    size_t bytes = float_bytes(model->batch * CONTEXT * WIDTH), row = float_bytes(HEAD);
    char *data = allocate(model, bytes);
    int whole = external(model, SK_BUFFER_STATE, name, bytes, (External){data});
    int newest = external(model, SK_BUFFER_STATE, newest_name, bytes - (CONTEXT - 1) * row,
                          (External){data, row});
    return (Cache){whole, newest};
}

// softmax(query @ keys^T / sqrt(HEAD) + mask) @ values
static int attend(Model *model, int query, Cache keys, Cache values) {
    SkTensor heads = {SK_FLOAT, SK_SHAPE(model->batch, HEADS, 1, HEAD)};
    SkTensor cached = {SK_FLOAT, SK_SHAPE(model->batch, HEADS, CONTEXT, HEAD)};
    SkTensor spans = {SK_FLOAT, SK_SHAPE(model->batch, HEADS, 1, CONTEXT)};
    SkTensor span = {SK_FLOAT, SK_SHAPE(CONTEXT)};
    int scores = temporary(model, "scores", HEADS * CONTEXT);
    int shares = temporary(model, "shares", HEADS * CONTEXT), mix = temporary(model, "mix", WIDTH);

    ADD(model, "scale", BUFFERS(query, query), "Muls", SK_TENSORS(heads), SK_TENSORS(heads),
        SK_ATTRIBUTES(SK_WITH_FLOAT("value", 1 / sqrtf(HEAD))));
    ADD(model, "scores", BUFFERS(query, keys.whole, model->mask, scores), "BatchMatMulV2",
        SK_TENSORS(heads, cached, span), SK_TENSORS(spans),
        SK_ATTRIBUTES(SK_WITH_BOOL("adj_x1", false), SK_WITH_BOOL("adj_x2", true)));
    ADD(model, "softmax", BUFFERS(scores, shares), "SoftmaxV2", SK_TENSORS(spans),
        SK_TENSORS(spans), SK_ATTRIBUTES(SK_WITH_INTEGERS("axes", -1)));
    ADD(model, "mix", BUFFERS(shares, values.whole, SK_NO_BUFFER, mix), "BatchMatMulV2",
        SK_TENSORS(spans, cached, absent), SK_TENSORS(heads),
        SK_ATTRIBUTES(SK_WITH_BOOL("adj_x1", false), SK_WITH_BOOL("adj_x2", false)));
    return mix;
}

static int attention(Model *model, int x) {
    SkIntegers shape = SK_SHAPE(model->batch, HEADS, 1, HEAD);
    SkIntegers in_qkv = SK_SHAPE(3 * WIDTH, HEAD, HEAD, 1);
    SkTensor q = {SK_FLOAT, shape, in_qkv, 0}, k = {SK_FLOAT, shape, in_qkv, WIDTH};
    SkTensor v = {SK_FLOAT, shape, in_qkv, 2 * WIDTH}, dense = {SK_FLOAT, shape};
    SkTensor in_cache = {SK_FLOAT, shape, SK_SHAPE(CONTEXT * WIDTH, CONTEXT * HEAD, HEAD, 1)};
    Cache keys = cache(model, "keys", "new_key");
    Cache values = cache(model, "values", "new_value");
    int query = temporary(model, "query", WIDTH);

    int qkv = linear(model, "qkv", norm(model, "attention_norm", x), WIDTH, 3 * WIDTH);
    rotate(model, "query", qkv, q, query, dense);
    rotate(model, "key", qkv, k, keys.newest, in_cache);
    ADD(model, "value", BUFFERS(qkv, values.newest), "TensorMove", SK_TENSORS(v),
        SK_TENSORS(in_cache));
    return linear(model, "output", attend(model, query, keys, values), WIDTH, WIDTH);
}

static int mlp(Model *model, int x) {
    SkTensor halves = {SK_FLOAT, SK_SHAPE(model->batch, 2 * MLP_WIDTH)};
    SkTensor half = {SK_FLOAT, SK_SHAPE(model->batch, MLP_WIDTH)};
    int gate_and_up = linear(model, "gate_up", norm(model, "mlp_norm", x), WIDTH, 2 * MLP_WIDTH);
    int gated = temporary(model, "gated", MLP_WIDTH);
    ADD(model, "swi_glu", BUFFERS(gate_and_up, gated), "SwiGlu", SK_TENSORS(halves),
        SK_TENSORS(half), SK_ATTRIBUTES(SK_WITH_INTEGER("dim", -1)));
    return linear(model, "down", gated, MLP_WIDTH, WIDTH);
}

static int residual(Model *model, const char *name, int x, int term) {
    SkTensor rows = {SK_FLOAT, SK_SHAPE(model->batch, WIDTH)};
    int sum = temporary(model, name, WIDTH);
    ADD(model, name, BUFFERS(x, term, sum), "Add", SK_TENSORS(rows, rows), SK_TENSORS(rows));
    return sum;
}

static int embed(Model *model, int tokens) {
    SkTensor table = {SK_BFLOAT16, SK_SHAPE(VOCABULARY, WIDTH)};
    SkTensor indices = {SK_INT32, SK_SHAPE(model->batch)};
    SkTensor axis = {SK_INT32, SK_SHAPE(1), .values = &(int32_t){0}};
    SkTensor narrow = {SK_BFLOAT16, SK_SHAPE(model->batch, WIDTH)}, wide = {SK_FLOAT, narrow.shape};
    int embedding = weights(model, "embedding", VOCABULARY * WIDTH, 0, 1);
    int rows = temporary(model, "embedding", WIDTH), x = temporary(model, "x", WIDTH);

    ADD(model, "embedding", BUFFERS(embedding, tokens, SK_NO_BUFFER, rows), "GatherV2",
        SK_TENSORS(table, indices, axis), SK_TENSORS(narrow));
    ADD(model, "widen", BUFFERS(rows, x), "Cast", SK_TENSORS(narrow), SK_TENSORS(wide),
        SK_ATTRIBUTES(SK_WITH_INTEGER("dst_type", SK_FLOAT)));
    return x;
}

static void choose(Model *model, int x, int tokens) {
    SkTensor rows = {SK_FLOAT, SK_SHAPE(model->batch, VOCABULARY)};
    SkTensor indices = {SK_INT32, SK_SHAPE(model->batch)}, values = {SK_FLOAT, indices.shape};
    int logits = linear(model, "logits", norm(model, "norm", x), WIDTH, VOCABULARY);
    int highest = temporary(model, "highest", 1);
    ADD(model, "argmax", BUFFERS(logits, tokens, highest), "ArgMaxWithValue", SK_TENSORS(rows),
        SK_TENSORS(indices, values),
        SK_ATTRIBUTES(SK_WITH_INTEGER("dimension", -1), SK_WITH_BOOL("keep_dims", false)));
}

static int first_tokens(Model *model) {
    size_t bytes = (size_t)model->batch * sizeof *model->tokens;
    model->tokens = allocate(model, bytes);
    for (int64_t i = 0; i < model->batch; i++)
        model->tokens[i] = (int32_t)(i % VOCABULARY);
    return external(model, SK_BUFFER_STATE, "tokens", bytes, (External){(char *)model->tokens});
}

Model *model_build(SkGraph *graph, int64_t batch) {
    Model *model = zeros(sizeof *model);
    *model = (Model){graph, batch, .seed = 1};
    model->cos = position_table(model, "cos", HEAD, rotary_cos);
    model->sin = position_table(model, "sin", HEAD, rotary_sin);
    model->mask = position_table(model, "mask", CONTEXT, causal_mask);
    int tokens = first_tokens(model);

    int x = embed(model, tokens);
    for (int layer = 0; layer < LAYERS; layer++) {
        snprintf(model->scope, sizeof model->scope, "layer%d.", layer);
        x = residual(model, "attention_residual", x, attention(model, x));
        x = residual(model, "mlp_residual", x, mlp(model, x));
    }
    model->scope[0] = '\0';
    choose(model, x, tokens);
    return model;
}

void *const *model_buffers(Model *model, size_t position) {
    for (size_t i = 0; i < model->external_count; i++)
        model->addresses[i] = model->externals[i].start + position * model->externals[i].advance;
    return model->addresses;
}

const int32_t *model_tokens(const Model *model) {
    return model->tokens;
}

void model_free(Model *model) {
    for (size_t i = 0; i < model->block_count; i++)
        free(model->blocks[i]);
    free(model);
}
