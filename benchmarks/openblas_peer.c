// OpenBLAS's sgemm, or its sgemv for one row.
#include "product_peer.h"

#include <cblas.h>
#include <stdio.h>

int openblas_product(void *const args[], void *scratch, uint32_t block);

int peer_prepare(void *const args[], int threads) {
    (void)args;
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

int openblas_product(void *const args[], void *scratch, uint32_t block) {
    (void)scratch, (void)block;
    const float *left = args[0], *right = args[1];
    const Shape *shape = args[3];
    int right_stride = shape_right_stride(shape);
    if (shape->rows == 1)
        cblas_sgemv(CblasRowMajor, transpose_if(!shape->transpose_right),
                    shape->transpose_right ? shape->columns : shape->depth, right_stride, 1, right,
                    right_stride, left, 1, 0, args[2], 1);
    else
        cblas_sgemm(CblasRowMajor, transpose_if(shape->transpose_left),
                    transpose_if(shape->transpose_right), shape->rows, shape->columns, shape->depth,
                    1, left, shape_left_stride(shape), right, right_stride, 0, args[2],
                    shape->columns);
    return 0;
}
