// graph_prepare CALLS
// Prints the seconds that it takes to describe and prepare a network of about so many calls.
#include <static_kernel/graph.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROWS = 16, WIDTH = 64, CALLS_IN_LAYER = 10 };

static const float weights[WIDTH * WIDTH];

static int temporary(SkGraph *graph) {
    return sk_graph_buffer(graph, SK_BUFFER_TEMPORARY, sizeof(float[ROWS][WIDTH]), NULL);
}

static int constant(SkGraph *graph) {
    return sk_graph_constant(graph, weights, sizeof weights, NULL);
}

// `second` is SK_NO_BUFFER for an operator of one input.
static int apply(SkGraph *graph, const char *type, int first, int second) {
    SkTensor rows = {SK_FLOAT, SK_SHAPE(ROWS, WIDTH)};
    int y = temporary(graph);
    if (second == SK_NO_BUFFER)
        sk_graph_add(graph, &(SkCall){type, SK_TENSORS(rows), SK_TENSORS(rows)}, (int[]){first, y});
    else
        sk_graph_add(graph, &(SkCall){type, SK_TENSORS(rows, rows), SK_TENSORS(rows)},
                     (int[]){first, second, y});
    return y;
}

static int linear(SkGraph *graph, int x) {
    SkTensor rows = {SK_FLOAT, SK_SHAPE(ROWS, WIDTH)}, matrix = {SK_FLOAT, SK_SHAPE(WIDTH, WIDTH)};
    SkCall call = {"MatMul", SK_TENSORS(rows, matrix, {.role = SK_ABSENT}), SK_TENSORS(rows)};
    int y = temporary(graph);
    sk_graph_add(graph, &call, (int[]){x, constant(graph), SK_NO_BUFFER, y});
    return y;
}

// Work for every pass: a copy, a call that each layer repeats, weights to pack, and chains to fuse.
static int layer(SkGraph *graph, int x, int mask) {
    int copy = apply(graph, "TensorMove", x, SK_NO_BUFFER);
    int gate = apply(graph, "Gelu", linear(graph, copy), SK_NO_BUFFER);
    int up = apply(graph, "Add", linear(graph, copy), constant(graph));
    int gated = apply(graph, "Mul", gate, up);
    int masked = apply(graph, "Add", gated, apply(graph, "Neg", mask, SK_NO_BUFFER));
    return apply(graph, "Add", x, linear(graph, masked));
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: graph_prepare CALLS");
    long layers = strtol(argv[1], NULL, 10) / CALLS_IN_LAYER;
    SkRuntime *runtime = sk_open(&(SkOptions){.threads = 1}, NULL);

    double start = seconds_now();
    SkGraph *graph = sk_graph_create(runtime);
    SkTensor rows = {SK_FLOAT, SK_SHAPE(ROWS, WIDTH)};
    size_t bytes = sizeof(float[ROWS][WIDTH]);
    int x = sk_graph_buffer(graph, SK_BUFFER_INPUT, bytes, "x");
    int mask = sk_graph_buffer(graph, SK_BUFFER_INPUT, bytes, "mask");
    int y = sk_graph_buffer(graph, SK_BUFFER_OUTPUT, bytes, "y");
    for (long i = 0; i < layers; i++)
        x = layer(graph, x, mask);
    sk_graph_add(graph, &(SkCall){"Relu", SK_TENSORS(rows), SK_TENSORS(rows)}, (int[]){x, y});

    SkError error;
    if (sk_graph_prepare(graph, &error) != SK_OK)
        errx(EXIT_FAILURE, "%s", error.message);
    printf("%.6f\n", seconds_now() - start);
    sk_close(runtime);
    return EXIT_SUCCESS;
}
