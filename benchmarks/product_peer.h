// What the peers of products.py share: the float32 product that they are to compute.
#pragma once

#include <stdint.h>

enum { LEFT, RIGHT, RESULT, OPERANDS };

typedef struct {
    int32_t rows, columns, depth, transpose_left, transpose_right;
} Shape;

typedef struct {
    Shape shape;
    int left_stride, right_stride;
    float *operands[OPERANDS];
} Product;

// All that return an int return 0 on success.
typedef int Multiply(const Product *product);

int peer_start(const Shape *shape, float *const operands[], int threads);
// The loop is in C so that Python's overhead is not counted.
int peer_repeat(Multiply *multiply, int64_t count);

// Each library defines these.
int peer_prepare(const Product *product, int threads);
const char *peer_version(void);
