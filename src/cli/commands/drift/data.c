#include "cli/commands/drift/report.h"
#include "formats/junit.h"

enum { DRIFT_REPORT_VERSION = 1 };

static void write_kernel(JsonWriter *writer, const char *name, const BaselineEntry *kernel) {
    if (!kernel) {
        json_write_raw(writer, name, "null");
        return;
    }
    json_open_object(writer, name);
    json_write_string(writer, "op_type", kernel->type);
    json_write_string(writer, "kernel", kernel->name);
    json_write_string(writer, "key", kernel->key);
    json_write_string(writer, "platform", kernel->platform);
    json_close_object(writer);
}

static void write_call(JsonWriter *writer, const DriftCall *call, bool weighed) {
    Text described = {0};
    drift_describe(call, &described);
    json_open_object(writer, NULL);
    json_write_string(writer, "op_type", call->source->call.type);
    json_write_string(writer, "call", described.bytes);
    json_write_string(writer, "key", call->key);
    json_write_string(writer, "dump", call->source->paths[0]);
    if (weighed)
        json_write_double(writer, "microseconds", call->weight);
    if (call->state == DRIFT_COVERED) {
        json_write_string(writer, "kernel", call->kernel->name);
        json_write_bool(writer, "ran_dynamic", call->ran_dynamic);
    } else if (call->state == DRIFT_MISSING) {
        json_write_string(writer, "cause", call->cause);
        json_write_bool(writer, "cold", call->cold);
        json_write_string(writer, "difference", call->kernel || !call->key ? call->details : NULL);
        write_kernel(writer, "nearest", call->kernel);
    } else {
        json_write_string(writer, "reason", call->details);
    }
    json_close_object(writer);
    text_free(&described);
}

static void write_drift(JsonWriter *writer, const Drift *drift) {
    static const char *const names[] = {"covered", "missing", "apart"};
    json_write_string(writer, "baseline", drift->baseline->path);
    json_write_double(writer, "coverage", drift->coverage);
    json_write_string(writer, "coverage_by", drift->weighed ? "time" : "calls");
    for (size_t state = 0, next = 0; state < COUNT_OF(names); state++) {
        json_open_array(writer, names[state]);
        for (size_t i = 0; i < drift->counts[state]; i++)
            write_call(writer, &drift->calls.items[next++], drift->weighed);
        json_close_array(writer);
    }

    json_open_array(writer, "unused");
    for (size_t i = 0; i < drift->unused.count; i++)
        write_kernel(writer, NULL, drift->unused.items[i]);
    json_close_array(writer);
    json_write_strings(writer, "unreadable", &drift->scan->problems);
}

void drift_write_json(const DriftVerdict *verdict, Text *text) {
    JsonWriter writer = {text};
    json_open_object(&writer, NULL);
    json_write_integer(&writer, "format_version", DRIFT_REPORT_VERSION);
    json_write_bool(&writer, "passed", verdict->passed);
    json_write_strings(&writer, "failures", &verdict->failures);
    if (verdict->drift)
        write_drift(&writer, verdict->drift);
    json_close_object(&writer);
}

// A missing call that is tolerated is skipped, so that the tests fail only if we do.
static JunitVerdict grade(const DriftVerdict *verdict, const DriftCall *call) {
    if (call->state == DRIFT_COVERED)
        return call->ran_dynamic && verdict->requires_hits ? JUNIT_FAILED : JUNIT_PASSED;
    if (call->state == DRIFT_APART || verdict->covers)
        return JUNIT_SKIPPED;
    return call->cold && verdict->least_coverage < 0 ? JUNIT_SKIPPED : JUNIT_FAILED;
}

static void add_test(Junit *junit, const DriftVerdict *verdict, const DriftCall *call) {
    Text name = {0}, message = {0};
    drift_describe(call, &name);
    text_format(&name, " %.8s", digest_hex(&call->source->identity).text);
    if (call->cause)
        text_format(&message, "%s: ", call->cause);
    text_add(&message, call->details ? call->details : "it has a kernel, but ran dynamic");
    char *output =
        string_format("%s%s", call->source->paths[0], call->ran_dynamic ? " (ran dynamic)" : "");

    junit_add(junit, &(JunitCase){.group = call->source->call.type,
                                  .name = name.bytes,
                                  .verdict = grade(verdict, call),
                                  .message = message.bytes,
                                  .output = output});
    free(output);
    text_free(&message);
    text_free(&name);
}

static void add_lines(Junit *junit, const char *group, const Strings *lines, JunitVerdict verdict) {
    for (size_t i = 0; i < lines->count; i++)
        junit_add(junit, &(JunitCase){group, lines->items[i], verdict, lines->items[i]});
}

void drift_write_junit(const DriftVerdict *verdict, Text *text) {
    const Drift *drift = verdict->drift;
    Junit junit = {0};
    add_lines(&junit, "gate", &verdict->failures, JUNIT_FAILED);
    if (drift) {
        for (size_t i = 0; i < drift->calls.count; i++)
            add_test(&junit, verdict, &drift->calls.items[i]);
        add_lines(&junit, "unreadable", &drift->scan->problems,
                  verdict->passed ? JUNIT_SKIPPED : JUNIT_FAILED);
    }
    junit_finish(&junit, "drift", text);
}
