#include "base/interrupt.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/bench/files.h"
#include "cli/commands/commands.h"
#include "cli/table.h"

static double billions(double amount, double seconds) {
    return amount / seconds / 1e9;
}

static void write_result(JsonWriter *writer, const BenchResult *result) {
    json_open_object(writer, NULL);
    json_write_string(writer, "name", result->name);
    json_write_string(writer, "op_type", result->type);
    json_write_string(writer, "call", result->call);
    json_write_string(writer, "problem", result->problem);
    if (!result->problem) {
        json_write_double(writer, "microseconds", result->seconds * 1e6);
        json_write_double(writer, "gflops", billions(result->operations, result->seconds));
        json_write_double(writer, "gb_per_second", billions(result->bytes, result->seconds));
        json_write_double(writer, "roofline_share", result->roofline_share);
    }
    json_close_object(writer);
}

static void print_json(const Bench *bench, const char *folder) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "level", bench->level);
    json_write_string(&writer, "folder", folder);
    json_write_double(&writer, "peak_gflops", bench->roofline.operations_per_second / 1e9);
    json_write_double(&writer, "memory_gb_per_second",
                      bench->roofline.bytes_per_second[ROOFLINE_STEPS - 1] / 1e9);
    json_open_array(&writer, "kernels");
    for (size_t i = 0; i < bench->results.count; i++)
        write_result(&writer, &bench->results.items[i]);
    json_close_array(&writer);
    json_close_object(&writer);
    command_print(&text);
}

static void print_table(const Bench *bench) {
    Table table = table_start("rrrrl", "time|GFLOP/s|GB/s|of roofline|call");
    for (size_t i = 0; i < bench->results.count; i++) {
        const BenchResult *result = &bench->results.items[i];
        if (result->problem)
            continue;
        table_cell(&table, "%s", units_duration(result->seconds).text);
        table_cell(&table, "%.1f", billions(result->operations, result->seconds));
        table_cell(&table, "%.1f", billions(result->bytes, result->seconds));
        table_cell(&table, "%.0f%%", 100 * result->roofline_share);
        table_cell(&table, "%s", result->call);
    }
    table_print(&table, stdout);
    printf("\nroofline of one core: %.0f GFLOP/s; %.0f GB/s from cache, %.0f GB/s from memory\n",
           bench->roofline.operations_per_second / 1e9, bench->roofline.bytes_per_second[0] / 1e9,
           bench->roofline.bytes_per_second[ROOFLINE_STEPS - 1] / 1e9);
}

static int show(const Bench *bench, const Options *options) {
    Error error;
    char *folder = bench_files_write(bench, options->output ? options->output : ".", &error);
    int status = folder ? EXIT_DONE : command_fail(&error);
    if (options->json)
        print_json(bench, folder);
    else
        print_table(bench);
    for (size_t i = 0; i < bench->results.count; i++) {
        if (bench->results.items[i].problem) {
            log_error("%s: %s", bench->results.items[i].name, bench->results.items[i].problem);
            status = EXIT_FAILED;
        }
    }
    if (folder)
        log_note("wrote %s", folder);
    free(folder);
    return status;
}

int command_bench(const Options *options) {
    Bench bench;
    Error error;
    interrupt_catch();
    int status = bench_run(&bench, options->operands.items[0], &error) ? show(&bench, options)
                                                                       : command_fail(&error);
    bench_free(&bench);
    return status;
}
