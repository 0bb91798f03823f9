// Matrix products: checks each operator's call, and describes it for a plan.
#include "ops/operators.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/blocks.h"
#include "ops/expression/compose.h"
#include "ops/expression/epilogue.h"
#include "ops/product/plan/plan.h"

#include <inttypes.h>
#include <math.h>

enum { MATRIX, BATCH };
enum { WIDEST_STRIP = 64 };

// How a blocked format cuts a matrix: see kernels/product/tiling.h. All zeros for a plain one.
typedef struct {
    int64_t width, padded_rows;
    bool along_depth; // of a factor
} Strips;

typedef struct {
    View left, right; // [..., rows, depth] and [..., columns, depth]
    View result;      // [..., rows, columns]
    Strips left_strips, right_strips, result_strips;
    ExpressedCall epilogue; // it has no output if the sums are stored as they are
} Product;

// 1 for the last axis, and so on. Axes before the first have an extent of 1.
static int64_t extent_from_end(const View *view, int place) {
    return place <= view->rank ? view->shape[view->rank - place] : 1;
}

// Turns a view of blocked storage into one of its matrices, and leaves a plain one alone.
static bool view_unblock(Lowering *lowering, View *view, Strips *strips) {
    const Tensor *tensor = view->tensor;
    *strips = (Strips){0};
    if (format_is_plain(tensor->format))
        return true;
    if (!blocks_are_supported(tensor->format) || !format_is_matrix(format_blocks(tensor->format)))
        return lowering_unsupported(lowering, "%s has the format %s", view->label,
                                    format_name(tensor->format));

    BlockedLayout layout;
    BlockedShapes shapes = {tensor->format, tensor->shape, tensor->origin_shape,
                            .any_height = true};
    if (!blocks_find(lowering, view, shapes, &layout))
        return false;
    BlockedAxis rows = layout.axes[layout.rows], columns = layout.axes[layout.columns];
    if (!view_is_dense_from(view, layout.batch_rank))
        return lowering_unsupported(lowering, "%s has strided fractals", view->label);
    if (columns.block > WIDEST_STRIP)
        return lowering_unsupported(lowering, "%s has fractals wider than %d", view->label,
                                    WIDEST_STRIP);

    *strips = (Strips){columns.block, rows.blocks * rows.block};
    view->shape[layout.rows] = rows.extent;
    view->stride[layout.rows] = strips->width;
    view->shape[layout.columns] = columns.extent;
    view->stride[layout.columns] = strips->padded_rows;
    view->rank = layout.rank;
    return true;
}

static bool factor_read(Lowering *lowering, size_t slot, const char *flag, View *factor,
                        Strips *strips) {
    bool transposed = false;
    if (!view_input(lowering, slot, VIEW_BLOCKED, factor) ||
        !view_unblock(lowering, factor, strips) || !attribute_bool(lowering, flag, &transposed))
        return false;
    if (factor->rank < 2)
        return lowering_invalid(lowering, "%s has %d dims, too few for a matrix", factor->label,
                                factor->rank);
    strips->along_depth = transposed == (slot == 1);
    if (!strips->along_depth)
        axes_swap(factor, factor->rank - 2, factor->rank - 1);
    return true;
}

// Checks the result's shape, and broadcasts the factors to its batch.
static bool product_check_shapes(Lowering *lowering, Product *product) {
    View *left = &product->left, *right = &product->right;
    int64_t depth = extent_from_end(left, 1), shape[CALL_HIGHEST_RANK];
    if (depth != extent_from_end(right, 1))
        return lowering_invalid(lowering,
                                "the inner dims disagree: %" PRId64 " in %s and %" PRId64 " in %s",
                                depth, left->label, extent_from_end(right, 1), right->label);
    int rank = MAX(left->rank, right->rank);
    for (int place = 3; place <= rank; place++) {
        int64_t a = extent_from_end(left, place), b = extent_from_end(right, place);
        if (a != b && a != 1 && b != 1)
            return lowering_invalid(
                lowering, "the batch dims disagree: %" PRId64 " in %s and %" PRId64 " in %s", a,
                left->label, b, right->label);
        shape[rank - place] = a == 1 ? b : a;
    }
    Integers whole = {shape, (size_t)rank};
    shape[rank - 1] = depth;
    View *factors[] = {left, right};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        shape[rank - 2] = extent_from_end(factors[i], 2);
        if (!view_broadcast(lowering, factors[i], whole))
            return false;
    }
    shape[rank - 2] = extent_from_end(left, 2);
    shape[rank - 1] = extent_from_end(right, 2);
    return view_expect_shape(lowering, &product->result, whole);
}

static bool product_read(Lowering *lowering, Product *product) {
    bool batch = lowering->operator_row->variant == BATCH;
    return factor_read(lowering, 0, batch ? "adj_x1" : "transpose_x1", &product->left,
                       &product->left_strips) &&
           factor_read(lowering, 1, batch ? "adj_x2" : "transpose_x2", &product->right,
                       &product->right_strips) &&
           view_output(lowering, 0, VIEW_BLOCKED, &product->result) &&
           view_unblock(lowering, &product->result, &product->result_strips) &&
           product_check_shapes(lowering, product);
}

static bool is_float(const View *view) {
    return dtype_computes_as_float(view->dtype);
}

static bool is_integer(const Product *product) {
    return product->left.dtype == DTYPE_INT8 && product->right.dtype == DTYPE_INT8;
}

static bool refuse_dtypes(Lowering *lowering, const Product *product) {
    return lowering_unsupported(lowering, "there is no kernel for %s times %s giving %s",
                                dtype_name(product->left.dtype), dtype_name(product->right.dtype),
                                dtype_name(product->result.dtype));
}

// Checks a bias, a scale or an offset, if it is present, and broadcasts it to the result.
static bool term_check(Lowering *lowering, const Product *product, View *term, bool is_integer) {
    if (!term->tensor)
        return true;
    if (!is_integer && !is_float(term))
        return lowering_unsupported(lowering, "%s is %s, not float, float16 or bfloat16",
                                    term->label, dtype_name(term->dtype));
    return view_broadcast(lowering, term, view_shape(&product->result));
}

// Returns the step of the sum, which is a float unless the term is absent or int32.
static int term_add(ExpressedCall *epilogue, int value, const View *term) {
    if (!term->tensor)
        return value;
    if (term->dtype != DTYPE_INT32)
        value = expression_convert(&epilogue->expression, value, DOMAIN_FLOAT);
    int operand = epilogue_read(epilogue, term);
    return expression_apply(&epilogue->expression, PRIMITIVE_ADD, value, operand);
}

// Merges the views' axes but the last, and leaves each as [batch..., rows, last]. The right factor
// is the same for every row, so if matrices share it and follow each other, their rows merge into
// those of one tall matrix.
static void rows_merge(Product *product) {
    View *all[3 + EPILOGUE_MOST_VIEWS] = {&product->left, &product->right, &product->result};
    size_t count = 3 + epilogue_views(&product->epilogue, all + 3);
    int rank = product->result.rank - 1;
    product->right.shape[rank - 1] = product->left.shape[rank - 1];
    product->right.stride[rank - 1] = 0;
    // Strips end with their matrix, so then the rows stay an axis of their own.
    if (product->left_strips.width || product->result_strips.width)
        return;

    int64_t extents[COUNT_OF(all)], strides[COUNT_OF(all)];
    for (size_t i = 0; i < count; i++) {
        extents[i] = all[i]->shape[rank];
        strides[i] = all[i]->stride[rank];
        all[i]->rank = rank;
    }
    views_merge_axes(all, count);

    const View *right = &product->right;
    bool has_rows = right->rank > 0 && right->stride[right->rank - 1] == 0;
    for (size_t i = 0; i < count; i++) {
        if (!has_rows)
            axes_append(all[i], 1, 0);
        axes_append(all[i], extents[i], strides[i]);
    }
}

static void tiling_describe(Lowering *lowering, ProductTiling *tiling, Product *product) {
    int64_t column_stride = product->right.stride[product->right.rank - 2];
    rows_merge(product);
    View batch = view_axes(&product->result, 0, product->result.rank - 2);
    tiling->batch = nest_of(&batch);
    tiling->rows = extent_from_end(&product->result, 2);

    EpilogueMatrix left = epilogue_matrix(&product->left), right = epilogue_matrix(&product->right);
    tiling->left = (ProductFactor){left.operand, left.row_stride, left.column_stride,
                                   product->left_strips.along_depth, product->left_strips.width};
    tiling->right = (ProductFactor){right.operand, column_stride, right.column_stride,
                                    product->right_strips.along_depth, product->right_strips.width};
    tiling->result = epilogue_matrix(&product->result);

    if (product->epilogue.expression.output_count > 0) {
        epilogue_lower(lowering, &product->epilogue, &tiling->epilogue);
        if (tiling->result_strip) // a run of the epilogue stays within one
            tiling->epilogue.outputs[0].column_stride = 1;
    }
}

static bool product_finish(Lowering *lowering, Product *product) {
    int64_t elements = view_element_count(&product->result);
    if (elements == 0)
        return true;
    ProductTiling tiling = {.columns = extent_from_end(&product->result, 1),
                            .depth = extent_from_end(&product->left, 1),
                            .result_strip = product->result_strips.width,
                            .padded_rows = product->result_strips.padded_rows};
    tiling_describe(lowering, &tiling, product);
    if (product->right.tensor->format == FORMAT_PANELS && !product->right_strips.along_depth &&
        !is_integer(product) && tiling.depth > 0)
        tiling.method = PRODUCT_PANELS;
    lowering->operations = 2 * (double)elements * (double)tiling.depth;
    product_plan(lowering, tiling, elements / tiling.rows / tiling.columns);
    return true;
}

static bool plain_check(Lowering *lowering, const Product *product, View *bias) {
    bool integer = is_integer(product),
         floating = is_float(&product->left) && is_float(&product->right);
    if (lowering->epilogue) {
        if (!floating || product->result_strips.width)
            return lowering_unsupported(lowering,
                                        "an epilogue needs floating factors and a plain result");
        return term_check(lowering, product, bias, false);
    }

    bool exact = integer && product->result.dtype == DTYPE_INT32;
    if (!(integer || floating) || !(exact || is_float(&product->result)))
        return refuse_dtypes(lowering, product);
    if (integer && !view_expect_no_offsets(lowering))
        return false;
    if (exact && bias->tensor && !view_expect_dtype(lowering, bias, DTYPE_INT32))
        return false;
    return term_check(lowering, product, bias, integer && bias->dtype == DTYPE_INT32);
}

static bool lower_plain(Lowering *lowering) {
    Product product;
    View bias;
    if (!product_read(lowering, &product) || !view_input(lowering, 2, VIEW_OPTIONAL, &bias))
        return false;
    if (!plain_check(lowering, &product, &bias))
        return false;

    bool integer = is_integer(&product);
    int value = epilogue_begin(&product.epilogue, integer ? DTYPE_INT32 : DTYPE_FLOAT);
    value = term_add(&product.epilogue, value, &bias);
    bool converts = integer && product.result.dtype != DTYPE_INT32;
    if (bias.tensor || converts || lowering->epilogue) {
        if (!epilogue_end(lowering, &product.epilogue, value, &product.result))
            return false;
    }
    return product_finish(lowering, &product);
}

// A scale for each row: [rows], [..., rows], or the rows of every matrix in one list.
static void token_scale_shape(View *scale, const View *result) {
    View rows = view_axes(result, 0, result->rank - 1);
    if (scale->rank == 1 && scale->shape[0] == view_element_count(&rows)) {
        int64_t stride = scale->stride[0];
        scale->rank = rows.rank;
        for (int axis = rows.rank - 1; axis >= 0; stride *= rows.shape[axis--]) {
            scale->shape[axis] = rows.shape[axis];
            scale->stride[axis] = stride;
        }
    }
    if (scale->rank < result->rank) {
        scale->shape[scale->rank] = 1;
        scale->stride[scale->rank++] = 0;
    }
}

static bool quantised_check(Lowering *lowering, const Product *product) {
    const View *result = &product->result;
    int64_t group_size = 0;
    if (!view_expect_stated_dtype(lowering, "dtype", result) ||
        !attribute_integer(lowering, "group_size", &group_size))
        return false;
    if (group_size != 0)
        return lowering_unsupported(lowering, "it has scales for groups");
    return (is_integer(product) && (is_float(result) || result->dtype == DTYPE_INT8)) ||
           refuse_dtypes(lowering, product);
}

static int scales_apply(ExpressedCall *epilogue, int sums, const View *scale,
                        const View *token_scale) {
    Expression *expression = &epilogue->expression;
    int x = expression_convert(expression, sums, DOMAIN_FLOAT);
    int first = epilogue_read(epilogue, scale);
    int scaled = expression_apply(expression, PRIMITIVE_MULTIPLY, x, first);
    if (!token_scale->tensor)
        return scaled;

    // Where the first scale overflows, the second goes first.
    int second = epilogue_read(epilogue, token_scale);
    int usual = expression_apply(expression, PRIMITIVE_MULTIPLY, scaled, second);
    int swapped = expression_apply(expression, PRIMITIVE_MULTIPLY, x, second);
    swapped = expression_apply(expression, PRIMITIVE_MULTIPLY, swapped, first);
    int size = expression_apply(expression, PRIMITIVE_ABS, scaled);
    int infinity = expression_real(expression, DTYPE_FLOAT, INFINITY);
    int finite = expression_apply(expression, PRIMITIVE_LESS, size, infinity);
    return expression_apply(expression, PRIMITIVE_SELECT, usual, swapped, finite);
}

static bool lower_quantised(Lowering *lowering) {
    Product product;
    View scale, offset, bias, token_scale;
    if (!product_read(lowering, &product) || !view_input(lowering, 2, VIEW_REQUIRED, &scale) ||
        !view_input(lowering, 3, VIEW_OPTIONAL, &offset) ||
        !view_input(lowering, 4, VIEW_OPTIONAL, &bias) ||
        !view_input(lowering, 5, VIEW_OPTIONAL, &token_scale) ||
        !quantised_check(lowering, &product))
        return false;
    token_scale_shape(&token_scale, &product.result);
    bool early_bias = bias.dtype == DTYPE_INT32;
    if (!term_check(lowering, &product, &scale, false) ||
        !term_check(lowering, &product, &token_scale, false) ||
        !term_check(lowering, &product, &bias, early_bias) ||
        !term_check(lowering, &product, &offset, false))
        return false;

    ExpressedCall *epilogue = &product.epilogue;
    int value = epilogue_begin(epilogue, DTYPE_INT32);
    if (early_bias)
        value = term_add(epilogue, value, &bias);
    value = scales_apply(epilogue, value, &scale, &token_scale);
    if (!early_bias)
        value = term_add(epilogue, value, &bias);
    value = term_add(epilogue, value, &offset);
    if (product.result.dtype == DTYPE_INT8) {
        value = compose_clamp(&epilogue->expression, value, INT8_MIN, INT8_MAX);
        value = expression_apply(&epilogue->expression, PRIMITIVE_ROUND, value);
    }
    return epilogue_end(lowering, epilogue, value, &product.result) &&
           product_finish(lowering, &product);
}

const Operator product_operators[] = {
    {"MatMul", lower_plain, "transpose_x1 transpose_x2", MATRIX, FUSES_EPILOGUE},
    {"MatMulV2", lower_plain, "transpose_x1 transpose_x2 offset_x", MATRIX, FUSES_EPILOGUE},
    {"MatMulV3", lower_plain, "transpose_x1 transpose_x2 offset_x enable_hf32|opImplMode", MATRIX,
     FUSES_EPILOGUE},
    {"BatchMatMul", lower_plain, "adj_x1 adj_x2", BATCH, FUSES_EPILOGUE},
    {"BatchMatMulV2", lower_plain, "adj_x1 adj_x2 offset_x", BATCH, FUSES_EPILOGUE},
    {"QuantBatchMatmulV3", lower_quantised, "dtype transpose_x1 transpose_x2 group_size", MATRIX},
    {0},
};
