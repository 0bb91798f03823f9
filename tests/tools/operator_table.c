// Prints the operator table, a row to a line: the type, and then the names of its attributes.
#include "ops/operators.h"

#include <stdio.h>

int main(void) {
    const Operator *row;
    for (size_t place = 0; (row = operator_at(place)); place++)
        printf("%s %s\n", row->type, row->attributes ? row->attributes : "");
    return 0;
}
