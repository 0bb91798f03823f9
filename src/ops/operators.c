#include "ops/operators.h"

static const Operator *const groups[] = {
    attention_operators, bag_operators,       convolution_operators, elementwise_operators,
    expanded_operators,  gather_operators,    gating_operators,      indexing_operators,
    moments_operators,   movement_operators,  padding_operators,     pooling_operators,
    product_operators,   reduction_operators, relayout_operators,    resizing_operators,
    row_operators,       scan_operators,      slicing_operators,     sort_operators,
};

const Operator *operator_find(const char *type) {
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const Operator *row = groups[i]; row->type; row++)
            if (string_equal(row->type, type))
                return row;
    return NULL;
}

const Operator *operator_at(size_t place) {
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const Operator *row = groups[i]; row->type; row++)
            if (place-- == 0)
                return row;
    return NULL;
}
