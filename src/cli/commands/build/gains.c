#include "cli/commands/build/gains.h"

#include "base/units.h"
#include "cli/table.h"
#include "driver/report.h"

static void add_row(Table *table, const char *type, const Gains *row) {
    if (row->searched == 0)
        return;
    table_cell(table, "%s", type);
    table_cell(table, "%zu", row->kernels);
    table_cell(table, "%zu", row->searched);
    table_cell(table, "%zu", row->improved);
    table_cell(table, "%s", units_duration(row->total.usual_seconds).text);
    table_cell(table, "%s", units_duration(row->total.tuned_seconds).text);
    table_cell(table, "%.2fx", row->total.usual_seconds / row->total.tuned_seconds);
}

void gains_print(const Plan *plan) {
    Table table = table_start("lrrrrrr", "operator|kernels|searched|improved|untuned|tuned|gain");
    Gains row = {0}, all = {0};
    const char *type = "";
    for (size_t i = 0; i < plan->jobs.count; i++) {
        const Job *job = plan->jobs.items[i];
        if (!string_equal(job->request.call->type, type)) {
            add_row(&table, type, &row);
            row = (Gains){0};
            type = job->request.call->type;
        }
        gains_add(&row, job);
        gains_add(&all, job);
    }
    add_row(&table, type, &row);
    add_row(&table, "total", &all);
    if (all.searched > 0)
        table_print(&table, stderr);
    else
        strings_free(&table.cells);
}
