#include "runtime/profiler.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json_writer.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define TASK_COLUMNS                                                                    \
    "Device_id,Model ID,Task ID,Stream ID,Infer ID,Op Name,OP Type,OP State,Task Type," \
    "Task Start Time(us),Task Duration(us),Task Wait Time(us),Block Dim,Input Shapes,"  \
    "Input Data Types,Input Formats,Output Shapes,Output Data Types,Output Formats\n"
#define STEP_COLUMNS                                                                       \
    "Device_id,Iteration ID,FP Start(us),BP End(us),Iteration End(us),Iteration Time(us)," \
    "Data Aug Bound(us),FP to BP Time(us),Iteration Refresh(us)\n"

// The trace's rows.
enum { TRACK_STEPS = 1, TRACK_TASKS };

typedef struct {
    char text[32];
} Microseconds;

// Not with %f, since the program may have set a locale with a decimal comma.
static Microseconds microseconds(int64_t nanoseconds) {
    Microseconds shown;
    nanoseconds = MAX(nanoseconds, 0);
    snprintf(shown.text, sizeof shown.text, "%" PRId64 ".%03d", nanoseconds / 1000,
             (int)(nanoseconds % 1000));
    return shown;
}

static bool open_file(const Profiler *profiler, const char *name, const char *stamp,
                      const char *first, FILE **file, Error *error) {
    char *path =
        string_format("%s/%s_%s.%s", profiler->folder, name, stamp, *first == '[' ? "json" : "csv");
    *file = fopen(path, "we");
    bool ok = (*file && fputs(first, *file) >= 0) || error_system(error, "cannot write %s", path);
    free(path);
    return ok;
}

bool profiler_open(Profiler *profiler, Error *error) {
    const ProfilerOptions *options = &profiler->options;
    if (!profiler_options_read(&profiler->options, error))
        return false;
    Stamp stamp = clock_stamp(time(NULL), "");
    profiler->folder =
        string_format("%s/JOB%s_%d_%" PRIu64, options->parent ? options->parent : ".", stamp.text,
                      getpid(), profiler->stream);
    return folder_create(profiler->folder, error) &&
           (!options->tasks ||
            open_file(profiler, "op_summary", stamp.text, TASK_COLUMNS, &profiler->tasks, error)) &&
           (!options->steps ||
            open_file(profiler, "step_trace", stamp.text, STEP_COLUMNS, &profiler->steps, error)) &&
           open_file(profiler, "trace", stamp.text,
                     "[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":"
                     "\"static_kernel\"}}",
                     &profiler->trace, error);
}

static void add_event(const Profiler *profiler, int track, const char *name, const char *category,
                      int64_t start, int64_t end) {
    Text text = {0};
    JsonWriter writer = {&text, .compact = true};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "ph", "X");
    json_write_string(&writer, "name", name);
    json_write_string(&writer, "cat", category);
    json_write_integer(&writer, "pid", 1);
    json_write_integer(&writer, "tid", track);
    json_write_raw(&writer, "ts", microseconds(start - profiler->origin).text);
    json_write_raw(&writer, "dur", microseconds(end - start).text);
    json_close_object(&writer);
    fprintf(profiler->trace, ",\n%s", text.bytes);
    text_free(&text);
}

// A point that is not set, or was not launched in this step, is that end of the step.
static void finish_step(Profiler *profiler) {
    const StepTimes *step = &profiler->step;
    if (!profiler->steps || step->start == 0)
        return;
    int64_t forward = step->forward_start ? step->forward_start : step->start;
    int64_t backward = step->backward_end > forward ? step->backward_end : step->end;
    fprintf(profiler->steps, "%" PRIu64 ",%" PRIu64 ",%s,%s,%s,%s,%s,%s,%s\n", profiler->device,
            step->number, microseconds(forward).text, microseconds(backward).text,
            microseconds(step->end).text, microseconds(step->end - step->start).text,
            microseconds(forward - step->start).text, microseconds(backward - forward).text,
            microseconds(step->end - backward).text);
    char *name = string_format("step %" PRIu64, step->number);
    add_event(profiler, TRACK_STEPS, name, "step", step->start, step->end);
    if (step->forward_start || step->backward_end)
        add_event(profiler, TRACK_STEPS, "FP to BP", "step", forward, backward);
    free(name);
}

// A server is often killed, not closed: its finished steps must be on disk by then.
static void flush_files(const Profiler *profiler) {
    FILE *files[] = {profiler->tasks, profiler->steps, profiler->trace};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i])
            fflush(files[i]);
}

static void advance_step(Profiler *profiler, const Launch *launch) {
    StepTimes *step = &profiler->step;
    if (step->start == 0 || step->number != launch->step) {
        finish_step(profiler);
        flush_files(profiler);
        *step = (StepTimes){launch->step, launch->start};
    }
    const char *forward = profiler->options.forward_point,
               *backward = profiler->options.backward_point;
    if (forward && !step->forward_start && launch_is(launch, forward))
        step->forward_start = launch->start;
    if (backward && launch_is(launch, backward))
        step->backward_end = launch->end;
    profiler->saw_forward |= step->forward_start != 0;
    profiler->saw_backward |= step->backward_end != 0;
    step->end = launch->end;
}

// msprof's spelling. Not with toupper, which in a Turkish locale has no I for an i.
static void add_dtype(Dtype dtype, Text *text) {
    text_add(text, dtype >= DTYPE_BFLOAT16 ? "DT_" : "");
    for (const char *at = dtype == DTYPE_BFLOAT16 ? "bf16" : dtype_name(dtype); *at; at++)
        text_append(text, &(char){(char)(*at >= 'a' ? *at - 'a' + 'A' : *at)}, 1);
}

// Three cells: shapes, which msprof wraps in a second pair of quotes, dtypes and formats.
static void add_tensor_cells(const Slot *slots, size_t count, FILE *file) {
    Text shapes = {0}, dtypes = {0}, formats = {0};
    for (const Slot *slot = slots; slot < slots + count; slot++) {
        for (const Tensor *tensor = slot->tensors; tensor < slot->tensors + slot->count; tensor++) {
            const char *separator = dtypes.size > 0 ? ";" : "";
            text_add(&shapes, separator);
            for (size_t i = 0; i < tensor->shape.count; i++)
                text_format(&shapes, "%s%" PRId64, i > 0 ? "," : "", tensor->shape.items[i]);
            text_add(&dtypes, separator);
            add_dtype(tensor->present ? tensor->dtype : DTYPE_UNDEFINED, &dtypes);
            text_format(&formats, "%s%s", separator,
                        tensor->present ? format_name(tensor->format) : "NULL");
        }
    }
    if (dtypes.size > 0)
        fprintf(file, ",\"\"\"%s\"\"\",%s,%s", text_string(&shapes), dtypes.bytes, formats.bytes);
    else
        fputs(",N/A,N/A,N/A", file);
    text_free(&formats);
    text_free(&dtypes);
    text_free(&shapes);
}

// A spreadsheet would take a name that starts with = + - or @ for a formula.
static void add_name_cell(const char *name, FILE *file) {
    Text printable = {0};
    text_add_printable(&printable, name);
    fputs(*name && strchr("=+-@", *name) ? "\"'" : "\"", file);
    for (const char *at = text_string(&printable); *at; at++)
        fprintf(file, "%s%c", *at == '"' ? "\"" : "", *at);
    fputc('"', file);
    text_free(&printable);
}

static void add_task(const Profiler *profiler, const Launch *launch) {
    const Call *call = launch->call;
    FILE *file = profiler->tasks;
    fprintf(file, "%" PRIu64 ",4294967295,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", profiler->device,
            launch->task, launch->stream, launch->step);
    add_name_cell(launch->name, file);
    fprintf(file, ",%s,%s,HOST_CPU,%s,%s,%s,%u", call->type,
            launch->is_static ? "static" : "dynamic", microseconds(launch->start).text,
            microseconds(launch->end - launch->start).text,
            microseconds(launch->start - profiler->previous_end).text, launch->block_count);
    add_tensor_cells(call->slots, call->input_count, file);
    add_tensor_cells(call->slots + call->input_count, call->output_count, file);
    fputc('\n', file);
    add_event(profiler, TRACK_TASKS, launch->name, call->type, launch->start, launch->end);
}

void profiler_record(Profiler *profiler, const Launch *launch) {
    if (profiler->origin == 0)
        profiler->origin = profiler->previous_end = launch->start;
    advance_step(profiler, launch);
    if (profiler->tasks)
        add_task(profiler, launch);
    profiler->previous_end = launch->end;
}

static bool close_file(FILE *file) {
    bool ok = !file || !ferror(file);
    return (!file || fclose(file) == 0) && ok;
}

bool profiler_close(Profiler *profiler, Error *error) {
    if (profiler->trace) {
        finish_step(profiler);
        fputs("]\n", profiler->trace);
    }
    bool ok = close_file(profiler->tasks);
    ok &= close_file(profiler->steps);
    ok &= close_file(profiler->trace);
    if (!ok)
        error_set(error, ERROR_FAILED, "%s is incomplete: a write failed", profiler->folder);
    free(profiler->folder);
    profiler_options_free(&profiler->options);
    *profiler = (Profiler){0};
    return ok;
}
