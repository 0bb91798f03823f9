// Aligned columns for a terminal. Cells may hold users' text: it is made printable.
#pragma once

#include "base/text.h"

#include <stdio.h>

typedef struct {
    const char *alignment; // `l` or `r` for each column
    Strings cells;         // row after row
} Table;

// `headings` are separated by `|`; NULL for none.
Table table_start(const char *alignment, const char *headings);
void table_cell(Table *table, const char *format, ...) PRINTF_LIKE(2);
// A row of a table of two columns.
#define table_fact(table, name, ...) (table_cell(table, "%s", name), table_cell(table, __VA_ARGS__))
// Also frees the table.
void table_print(Table *table, FILE *stream);
