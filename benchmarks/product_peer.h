// The peers of products.py are float32 products in the form of a host kernel. Their `args` are the
// two factors, the result and a Shape.
#pragma once

#include <stdint.h>

typedef struct {
    int32_t rows, columns, depth, transpose_left, transpose_right;
} Shape;

// Sets the library up for the launches that follow. Returns 0 on success.
int peer_prepare(void *const args[], int threads);
const char *peer_version(void);

static inline int shape_left_stride(const Shape *shape) {
    return shape->transpose_left ? shape->rows : shape->depth;
}

static inline int shape_right_stride(const Shape *shape) {
    return shape->transpose_right ? shape->depth : shape->columns;
}
