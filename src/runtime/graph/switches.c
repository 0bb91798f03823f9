// Switches that are read once, for any number of graphs.
#include "runtime/graph/handle.h"
#include "runtime/guest.h"

typedef struct {
    const char *text; // a path, or the name of a pass
    Switches switches;
    Strings warnings;
} Reading;

static bool read_file(void *context, Error *error) {
    Reading *reading = context;
    return switches_load(reading->text, &reading->switches, &reading->warnings, error);
}

static bool read_name(void *context, Error *error) {
    Reading *reading = context;
    return switches_turn_off(&reading->switches, reading->text, error);
}

static SkStatus add(SkSwitches *switches, FallibleTask *read, const char *text, SkError *answer) {
    Error fault;
    Reading reading = {text};
    bool ok = switches && text ? guest_run(read, &reading, &fault)
                               : error_set(&fault, ERROR_INVALID, "an argument is NULL");
    SkStatus status = runtime_answer(ok, &fault, answer);
    if (ok)
        switches->off |= reading.switches.off;
    for (size_t i = 0; i < reading.warnings.count; i++)
        guest_complain("%s: %s", text, reading.warnings.items[i]);
    strings_free(&reading.warnings);
    return status;
}

SkStatus sk_switches_load(SkSwitches *switches, const char *path, SkError *error) {
    return add(switches, read_file, path, error);
}

SkStatus sk_switches_turn_off(SkSwitches *switches, const char *pass, SkError *error) {
    return add(switches, read_name, pass, error);
}

void sk_graph_set_switches(SkGraph *graph, SkSwitches switches) {
    if (graph && graph->state == GRAPH_OPEN)
        graph->switches.off = switches.off;
}
