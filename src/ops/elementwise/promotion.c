#include "ops/elementwise/promotion.h"

typedef enum { CATEGORY_BOOL, CATEGORY_INTEGER, CATEGORY_REAL } Category;

static Category category_of(Dtype dtype) {
    if (dtype_is_float(dtype))
        return CATEGORY_REAL;
    return dtype == DTYPE_BOOL ? CATEGORY_BOOL : CATEGORY_INTEGER;
}

// As in PyTorch. uint64 with a signed integer gives int64, which does not hold them both.
static Dtype promote(Dtype a, Dtype b) {
    if (category_of(a) != category_of(b))
        return category_of(a) > category_of(b) ? a : b;
    if (dtype_is_unsigned(a) != dtype_is_unsigned(b)) {
        int size =
            MAX(dtype_size(a) << dtype_is_unsigned(a), dtype_size(b) << dtype_is_unsigned(b));
        if (size == 2)
            return DTYPE_INT16;
        return size == 4 ? DTYPE_INT32 : DTYPE_INT64;
    }
    if (a != b && dtype_size(a) == dtype_size(b))
        return DTYPE_FLOAT; // float16 with bfloat16
    return dtype_size(a) > dtype_size(b) ? a : b;
}

static Dtype promote_inputs(const ElementwisePlan *plan) {
    Dtype dtype = plan->inputs[0].dtype;
    for (size_t i = 1; i < plan->input_count; i++)
        dtype = promote(dtype, plan->inputs[i].dtype);
    return dtype;
}

static bool any_input_is(const ElementwisePlan *plan, Dtype dtype) {
    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].dtype == dtype)
            return true;
    return false;
}

static bool check_supported(Lowering *lowering, const View *views, size_t count) {
    for (const View *view = views; view < views + count; view++)
        if (view->dtype != DTYPE_BOOL && !dtype_is_integer(view->dtype) &&
            !dtype_is_float(view->dtype))
            return lowering_unsupported(lowering, "%s is %s", view->label, dtype_name(view->dtype));
    return true;
}

bool promotion_check_supported(Lowering *lowering, const ElementwisePlan *plan) {
    return check_supported(lowering, plan->inputs, plan->input_count) &&
           check_supported(lowering, plan->outputs, plan->output_count);
}

bool promotion_for_result(Lowering *lowering, ElementwisePlan *plan, bool gives_reals) {
    Dtype promoted = promote_inputs(plan), result = plan->outputs[0].dtype;
    if (gives_reals && !dtype_is_float(promoted) && dtype_is_float(result))
        promoted = result;
    plan->domain = domain_of(promoted);
    // Frameworks let a tensor keep its dtype when it meets a wider scalar, or is updated in place.
    bool narrowed = category_of(result) == category_of(promoted) && any_input_is(plan, result);
    return narrowed || view_expect_dtype(lowering, &plan->outputs[0], promoted);
}

bool promotion_for_comparison(Lowering *lowering, ElementwisePlan *plan) {
    Dtype promoted = promote_inputs(plan);
    plan->domain = domain_of(promoted);
    if (promoted == DTYPE_INT64 && any_input_is(plan, DTYPE_UINT64))
        return lowering_unsupported(lowering, "it compares uint64 with a signed integer");
    for (size_t i = 0; i < plan->input_count && plan->domain == DOMAIN_FLOAT; i++)
        if (dtype_is_integer(plan->inputs[i].dtype) && dtype_size(plan->inputs[i].dtype) >= 4)
            plan->domain = DOMAIN_DOUBLE;
    return true;
}
