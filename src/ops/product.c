#include "ops/operators.h"

const Operator product_operators[] = {
    {0},
};
