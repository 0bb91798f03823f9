#include "ops/operators.h"

const Operator movement_operators[] = {
    {0},
};
