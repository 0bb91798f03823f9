// OpenBLAS's sgemm, or its sgemv for one row.
#include "product_peer.h"

#include <cblas.h>
#include <stdio.h>

Multiply openblas_product;

int peer_prepare(const Product *product, int threads) {
    (void)product;
    openblas_set_num_threads(threads);
    return 0;
}

const char *peer_version(void) {
    static char text[128];
    char number[32] = "";
    sscanf(openblas_get_config(), "OpenBLAS %31s", number);
    snprintf(text, sizeof text, "OpenBLAS %s (%s kernels)", number, openblas_get_corename());
    return text;
}

static enum CBLAS_TRANSPOSE transpose_if(int wanted) {
    return wanted ? CblasTrans : CblasNoTrans;
}

int openblas_product(const Product *product) {
    const float *left = product->operands[LEFT], *right = product->operands[RIGHT];
    float *result = product->operands[RESULT];
    const Shape *shape = &product->shape;
    int right_stride = product->right_stride;
    if (shape->rows == 1)
        cblas_sgemv(CblasRowMajor, transpose_if(!shape->transpose_right),
                    shape->transpose_right ? shape->columns : shape->depth, right_stride, 1, right,
                    right_stride, left, 1, 0, result, 1);
    else
        cblas_sgemm(CblasRowMajor, transpose_if(shape->transpose_left),
                    transpose_if(shape->transpose_right), shape->rows, shape->columns, shape->depth,
                    1, left, product->left_stride, right, right_stride, 0, result, shape->columns);
    return 0;
}
