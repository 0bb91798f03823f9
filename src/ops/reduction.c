#include "ops/operators.h"

const Operator reduction_operators[] = {
    {0},
};
