#include "cli/commands/build/dry_run.h"

#include "base/units.h"
#include "cli/table.h"
#include "driver/report.h"

static void add_row(Table *table, const Plan *plan, const Item *item) {
    Outcome outcome = item_outcome(item);
    Text call = {0};
    backend_print_call(plan->backend, &item->source->call, &call);
    table_cell(table, "%s", outcome == OUTCOME_PLANNED ? "compile" : outcome_name(outcome));
    table_cell(table, "%s", item->job ? item->job->recipe.name : "-");
    table_cell(table, "%s", item->request.origin);
    table_cell(table, "%s", call.bytes);
    text_free(&call);
}

void dry_run_print(const Plan *plan) {
    Table table = table_start("llll", "plan|kernel|dump|call");
    for (size_t i = 0; i < plan->items.count; i++)
        if (!report_repeats(plan, i))
            add_row(&table, plan, &plan->items.items[i]);
    table_print(&table, stdout);
    printf("would compile %s for %s\n",
           units_count(plan_count_jobs(plan, OUTCOME_PLANNED), "kernel").text,
           plan->backend->device);
}
