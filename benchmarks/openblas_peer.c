// OpenBLAS's float32 product in the form of a host kernel, for products.py.
#include <cblas.h>
#include <stdint.h>

typedef struct {
    int32_t rows, columns, depth, transpose_left, transpose_right;
} Shape;

int openblas_product(void *const args[], void *scratch, uint32_t block);

static enum CBLAS_TRANSPOSE transpose_if(int wanted) {
    return wanted ? CblasTrans : CblasNoTrans;
}

// `args` holds the two factors, the result and a Shape.
int openblas_product(void *const args[], void *scratch, uint32_t block) {
    (void)scratch, (void)block;
    const float *left = args[0], *right = args[1];
    const Shape *shape = args[3];
    int left_stride = shape->transpose_left ? shape->rows : shape->depth;
    int right_stride = shape->transpose_right ? shape->depth : shape->columns;
    if (shape->rows == 1)
        cblas_sgemv(CblasRowMajor, transpose_if(!shape->transpose_right),
                    shape->transpose_right ? shape->columns : shape->depth, right_stride, 1, right,
                    right_stride, left, 1, 0, args[2], 1);
    else
        cblas_sgemm(CblasRowMajor, transpose_if(shape->transpose_left),
                    transpose_if(shape->transpose_right), shape->rows, shape->columns, shape->depth,
                    1, left, left_stride, right, right_stride, 0, args[2], shape->columns);
    return 0;
}
