// oneDNN's float32 products: its sgemm, a matmul primitive made for the shape, and one whose
// weights it has packed ahead of time as it likes.
#include "product_peer.h"

#include <dnnl.h>
#include <stdio.h>

// From the OpenMP runtime that oneDNN brings along.
void omp_set_num_threads(int threads);

Multiply onednn_sgemm, onednn_matmul, onednn_packed;

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_t matmul, packed_matmul;
static dnnl_memory_t packed_weights;
static dnnl_exec_arg_t operands[OPERANDS] = {
    {DNNL_ARG_SRC, NULL}, {DNNL_ARG_WEIGHTS, NULL}, {DNNL_ARG_DST, NULL}};

typedef dnnl_memory_desc_t Layout; // a handle since version 3, and a structure before

#if DNNL_VERSION_MAJOR >= 3

#define LAYOUT_POINTER(layout) (layout)
#define layout_create dnnl_memory_desc_create_with_tag
#define layout_destroy dnnl_memory_desc_destroy

static int matmul_describe(dnnl_primitive_desc_t *description, const Layout *layouts) {
    return dnnl_matmul_primitive_desc_create(description, engine, layouts[LEFT], layouts[RIGHT],
                                             NULL, layouts[RESULT], NULL);
}

#else

#define LAYOUT_POINTER(layout) (&(layout))
#define layout_create dnnl_memory_desc_init_by_tag
#define layout_destroy(layout) (void)(layout)

static int matmul_describe(dnnl_primitive_desc_t *description, const Layout *layouts) {
    dnnl_matmul_desc_t operation;
    return dnnl_matmul_desc_init(&operation, &layouts[LEFT], &layouts[RIGHT], NULL,
                                 &layouts[RESULT]) ||
           dnnl_primitive_desc_create(description, &operation, NULL, engine, NULL);
}

#endif

static int operand_bind(int operand, const Product *product, Layout *layout) {
    const Shape *shape = &product->shape;
    dnnl_dims_t dims = {operand == RIGHT ? shape->depth : shape->rows,
                        operand == LEFT ? shape->depth : shape->columns};
    int transposed[OPERANDS] = {shape->transpose_left, shape->transpose_right, 0};
    dnnl_memory_destroy(operands[operand].memory);
    return layout_create(layout, 2, dims, dnnl_f32, transposed[operand] ? dnnl_ba : dnnl_ab) ||
           dnnl_memory_create(&operands[operand].memory, LAYOUT_POINTER(*layout), engine,
                              product->operands[operand]);
}

static int weights_pack(const Layout *plain, const_dnnl_primitive_desc_t product) {
    __auto_type packed = dnnl_primitive_desc_query_md(product, dnnl_query_weights_md, 0);
    dnnl_memory_destroy(packed_weights);
    if (dnnl_memory_create(&packed_weights, packed, engine, DNNL_MEMORY_ALLOCATE))
        return 1;

    dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, operands[RIGHT].memory},
                                   {DNNL_ARG_TO, packed_weights}};
    dnnl_primitive_desc_t description = NULL;
    dnnl_primitive_t reorder = NULL;
    int failed = dnnl_reorder_primitive_desc_create(&description, LAYOUT_POINTER(*plain), engine,
                                                    packed, engine, NULL) ||
                 dnnl_primitive_create(&reorder, description) ||
                 dnnl_primitive_execute(reorder, stream, 2, arguments) || dnnl_stream_wait(stream);
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(description);
    return failed;
}

static int packed_prepare(const Shape *shape, const Layout *plain) {
    Layout layouts[OPERANDS] = {[LEFT] = plain[LEFT], [RESULT] = plain[RESULT]};
    dnnl_dims_t dims = {shape->depth, shape->columns};
    if (layout_create(&layouts[RIGHT], 2, dims, dnnl_f32, dnnl_format_tag_any))
        return 1;

    dnnl_primitive_destroy(packed_matmul);
    dnnl_primitive_desc_t description = NULL;
    int failed = matmul_describe(&description, layouts) ||
                 dnnl_primitive_create(&packed_matmul, description) ||
                 weights_pack(&plain[RIGHT], description);
    dnnl_primitive_desc_destroy(description);
    layout_destroy(layouts[RIGHT]);
    return failed;
}

int peer_prepare(const Product *product, int threads) {
    omp_set_num_threads(threads);
    if (!engine && (dnnl_engine_create(&engine, dnnl_cpu, 0) ||
                    dnnl_stream_create(&stream, engine, dnnl_stream_default_flags)))
        return 1;
    Layout layouts[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        if (operand_bind(i, product, &layouts[i]))
            return 1;
    dnnl_primitive_destroy(matmul);
    dnnl_primitive_desc_t description = NULL;
    int failed = matmul_describe(&description, layouts) ||
                 dnnl_primitive_create(&matmul, description) ||
                 packed_prepare(&product->shape, layouts);
    dnnl_primitive_desc_destroy(description);
    for (int i = 0; i < OPERANDS; i++)
        layout_destroy(layouts[i]);
    return failed;
}

const char *peer_version(void) {
    static char text[64];
    const dnnl_version_t *version = dnnl_version();
    snprintf(text, sizeof text, "oneDNN %d.%d.%d", version->major, version->minor, version->patch);
    return text;
}

int onednn_sgemm(const Product *product) {
    const Shape *shape = &product->shape;
    return dnnl_sgemm(shape->transpose_left ? 'T' : 'N', shape->transpose_right ? 'T' : 'N',
                      shape->rows, shape->columns, shape->depth, 1, product->operands[LEFT],
                      product->left_stride, product->operands[RIGHT], product->right_stride, 0,
                      product->operands[RESULT], shape->columns);
}

int onednn_matmul(const Product *product) {
    (void)product;
    return dnnl_primitive_execute(matmul, stream, OPERANDS, operands) || dnnl_stream_wait(stream);
}

int onednn_packed(const Product *product) {
    (void)product;
    dnnl_exec_arg_t arguments[] = {
        operands[LEFT], {DNNL_ARG_WEIGHTS, packed_weights}, operands[RESULT]};
    return dnnl_primitive_execute(packed_matmul, stream, OPERANDS, arguments) ||
           dnnl_stream_wait(stream);
}
