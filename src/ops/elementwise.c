#include "ops/operators.h"

const Operator elementwise_operators[] = {
    {0},
};
