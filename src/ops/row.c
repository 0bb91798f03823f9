#include "ops/operators.h"

const Operator row_operators[] = {
    {0},
};
