#include "product_peer.h"

static Product current;

int peer_start(const Shape *shape, float *const operands[], int threads) {
    current = (Product){.shape = *shape,
                        .left_stride = shape->transpose_left ? shape->rows : shape->depth,
                        .right_stride = shape->transpose_right ? shape->depth : shape->columns,
                        .operands = {operands[LEFT], operands[RIGHT], operands[RESULT]}};
    return peer_prepare(&current, threads);
}

int peer_repeat(Multiply *multiply, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (multiply(&current) != 0)
            return 1;
    return 0;
}
