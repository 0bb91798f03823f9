#include "cli/commands/build/gains.h"

#include "base/units.h"
#include "cli/table.h"

typedef struct {
    const char *type;
    size_t kernels, timed, improved;
    TuningGain total;
} Row;

static void count(Row *row, const Job *job) {
    row->kernels++;
    row->timed += job->gain.tuned_seconds > 0;
    row->improved += job->gain.tuned_seconds < job->gain.usual_seconds;
    row->total.usual_seconds += job->gain.usual_seconds;
    row->total.tuned_seconds += job->gain.tuned_seconds;
}

static void add_row(Table *table, const Row *row) {
    if (row->timed == 0)
        return;
    table_cell(table, "%s", row->type);
    table_cell(table, "%zu", row->kernels);
    table_cell(table, "%zu", row->timed);
    table_cell(table, "%zu", row->improved);
    table_cell(table, "%s", units_duration(row->total.usual_seconds).text);
    table_cell(table, "%s", units_duration(row->total.tuned_seconds).text);
    table_cell(table, "%.2fx", row->total.usual_seconds / row->total.tuned_seconds);
}

void gains_print(const Plan *plan) {
    Table table = table_start("lrrrrrr", "operator|kernels|searched|improved|untuned|tuned|gain");
    Row row = {""}, all = {"total"};
    for (size_t i = 0; i < plan->jobs.count; i++) {
        const Job *job = plan->jobs.items[i];
        if (!string_equal(job->request.call->type, row.type)) {
            add_row(&table, &row);
            row = (Row){job->request.call->type};
        }
        count(&row, job);
        count(&all, job);
    }
    add_row(&table, &row);
    add_row(&table, &all);
    if (all.timed > 0)
        table_print(&table, stderr);
    else
        strings_free(&table.cells);
}
