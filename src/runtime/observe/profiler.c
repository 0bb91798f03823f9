#include "runtime/observe/profiler.h"

#include "base/clock.h"
#include "base/file.h"
#include "runtime/guest.h"
#include "runtime/observe/claim.h"

#include <fcntl.h>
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

enum { MOST_UNWRITTEN = 64 << 10 };

// A row that is cut short could be read as another, so a failed write is taken back.
static bool write_rows(void *context, Error *error) {
    Profiler *profiler = context;
    for (ProfileFile *file = profiler->files; file < profiler->files + PROFILE_FILE_COUNT; file++) {
        if (!file->path)
            continue;
        if (!file_write_all(file->descriptor, file->unwritten.bytes, file->unwritten.size)) {
            error_record_system(error, "cannot write %s", file->path);
            if (ftruncate(file->descriptor, (off_t)file->size) != 0)
                error_record_place(error, "the last row is cut short");
            return false;
        }
        file->size += file->unwritten.size;
        text_truncate(&file->unwritten, 0);
    }
    return true;
}

static bool profiler_flush(Profiler *profiler, Error *error) {
    return guest_write(write_rows, profiler, error);
}

static bool open_file(Profiler *profiler, size_t kind, const char *stamp, Error *error) {
    static const struct {
        const char *name, *suffix, *start;
    } kinds[] = {[PROFILE_TASKS] = {"op_summary", "csv", TASK_COLUMNS},
                 [PROFILE_STEPS] = {"step_trace", "csv", STEP_COLUMNS},
                 [PROFILE_TRACE] = {"trace", "json", ""}};
    ProfileFile *file = &profiler->files[kind];
    file->path =
        string_format("%s/%s_%s.%s", profiler->folder, kinds[kind].name, stamp, kinds[kind].suffix);
    file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->descriptor < 0)
        return error_system(error, "cannot write %s", file->path);
    text_add(&file->unwritten, kinds[kind].start);
    return true;
}

// A name that another process has taken gives way to that of the next second.
static bool open_folder(void *context, Error *error) {
    Profiler *profiler = context;
    TimeStamp stamp;
    Claim claim = CLAIM_TAKEN;
    for (time_t second = time(NULL); claim == CLAIM_TAKEN; second++) {
        profiler_leave_folder(profiler);
        stamp = clock_stamp(second, "");
        profiler->folder = string_format("%s/JOB%s_%d_%" PRIu64, profiler->parent, stamp.text,
                                         getpid(), profiler->stream);
        claim = claim_folder(profiler->folder, error);
    }
    if (claim != CLAIM_MADE)
        return false;

    if (profiler->options.tasks && !open_file(profiler, PROFILE_TASKS, stamp.text, error))
        return false;
    if (profiler->options.steps && !open_file(profiler, PROFILE_STEPS, stamp.text, error))
        return false;
    profiler->timeline = timeline_start(&profiler->files[PROFILE_TRACE].unwritten);
    return open_file(profiler, PROFILE_TRACE, stamp.text, error);
}

bool profiler_open(Profiler *profiler, Error *error) {
    if (!profiler_options_read(&profiler->options, error))
        return false;
    profiler->parent = path_absolute(profiler->options.parent ? profiler->options.parent : ".");
    profiler->op_trace.device = profiler->device;
    return profiler->options.kernels_alone || open_folder(profiler, error);
}

// A point that is not set, or was not launched in this step, is that end of the step.
static void finish_step(Profiler *profiler) {
    const StepTimes *step = &profiler->step;
    timeline_leave_modules(&profiler->timeline);
    if (!profiler->options.steps || step->start == 0)
        return;
    int64_t forward = step->forward_start ? step->forward_start : step->start;
    int64_t backward = step->backward_end > forward ? step->backward_end : step->end;
    text_format(&profiler->files[PROFILE_STEPS].unwritten,
                "%" PRIu64 ",%" PRIu64 ",%s,%s,%s,%s,%s,%s,%s\n", profiler->device, step->number,
                microseconds(forward).text, microseconds(backward).text,
                microseconds(step->end).text, microseconds(step->end - step->start).text,
                microseconds(forward - step->start).text, microseconds(backward - forward).text,
                microseconds(step->end - backward).text);
    char *name = string_format("step %" PRIu64, step->number);
    timeline_add_step(&profiler->timeline, name, step->start, step->end + TIMELINE_MARGIN);
    if (step->forward_start || step->backward_end)
        timeline_add_step(&profiler->timeline, "FP to BP", forward, backward);
    free(name);
}

static void advance_step(Profiler *profiler, const Launch *launch) {
    StepTimes *step = &profiler->step;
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
static void add_tensor_cells(const Slot *slots, size_t count, Text *row) {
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
        text_format(row, ",\"\"\"%s\"\"\",%s,%s", text_string(&shapes), dtypes.bytes,
                    formats.bytes);
    else
        text_add(row, ",N/A,N/A,N/A");
    text_free(&formats);
    text_free(&dtypes);
    text_free(&shapes);
}

// A spreadsheet would take a name that starts with = + - or @ for a formula.
static void add_name_cell(const char *name, Text *row) {
    Text printable = {0};
    text_add_printable(&printable, name);
    text_add(row, *name && strchr("=+-@", *name) ? "\"'" : "\"");
    for (const char *at = text_string(&printable); *at; at++) {
        if (*at == '"')
            text_add(row, "\"");
        text_append(row, at, 1);
    }
    text_add(row, "\"");
    text_free(&printable);
}

static void add_task(Profiler *profiler, const Launch *launch) {
    const Call *call = launch->call;
    Text *row = &profiler->files[PROFILE_TASKS].unwritten;
    text_format(row, "%" PRIu64 ",4294967295,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
                profiler->device, launch->task, launch->stream, launch->step);
    text_truncate(&profiler->title, 0);
    launch_add_title(launch, &profiler->title);
    add_name_cell(text_string(&profiler->title), row);
    text_format(row, ",%s,%s,HOST_CPU,%s,%s,%s,%u", call->type,
                launch->is_static ? "static" : "dynamic", microseconds(launch->start).text,
                microseconds(launch->end - launch->start).text,
                microseconds(launch->start - profiler->previous_end).text, launch->block_count);
    add_tensor_cells(call->slots, call->input_count, row);
    add_tensor_cells(call->slots + call->input_count, call->output_count, row);
    text_add(row, "\n");
    timeline_add_launch(&profiler->timeline, launch);
}

bool profiler_time_alone(Profiler *profiler, const Launch *launch, Error *error) {
    return op_trace_add(&profiler->op_trace, launch, profiler->parent, error);
}

bool profiler_record(Profiler *profiler, const Launch *launch, Error *error) {
    if (profiler->options.kernels_alone)
        return true;
    if (!profiler->folder && !guest_run(open_folder, profiler, error))
        return false;
    if (profiler->timeline.origin == 0)
        profiler->timeline.origin = profiler->previous_end = launch->start;

    // A server is often killed, not closed: its finished steps must be on disk by then.
    bool new_step = profiler->step.start == 0 || profiler->step.number != launch->step;
    if (new_step) {
        finish_step(profiler);
        profiler->step = (StepTimes){launch->step, launch->start};
    }
    bool due = new_step || profiler->files[PROFILE_TASKS].unwritten.size > MOST_UNWRITTEN;
    if (due && !profiler_flush(profiler, error))
        return false;

    advance_step(profiler, launch);
    if (profiler->options.tasks)
        add_task(profiler, launch);
    profiler->previous_end = launch->end;
    return true;
}

bool profiler_finish(Profiler *profiler, Error *error) {
    if (!profiler->folder)
        return true;
    finish_step(profiler);
    timeline_finish(&profiler->timeline);
    bool ok = profiler_flush(profiler, error);

    // A network file system reports a full disk at close.
    for (ProfileFile *file = profiler->files; file < profiler->files + PROFILE_FILE_COUNT; file++) {
        if (file->path && close(file->descriptor) != 0)
            ok = error_system(error, "cannot write %s", file->path);
        file->descriptor = -1;
    }
    return ok;
}

void profiler_leave_folder(Profiler *profiler) {
    for (size_t kind = 0; kind < PROFILE_FILE_COUNT; kind++) {
        ProfileFile file = profiler->files[kind];
        if (file.path && file.descriptor >= 0)
            close(file.descriptor);
        free(file.path);
        text_free(&file.unwritten);
    }
    memset(profiler->files, 0, sizeof profiler->files);
    free(profiler->folder);
    profiler->folder = NULL;
    timeline_free(&profiler->timeline);
    profiler->step = (StepTimes){0};
    op_trace_free(&profiler->op_trace);
}

void profiler_free(Profiler *profiler) {
    profiler_leave_folder(profiler);
    free(profiler->parent);
    text_free(&profiler->title);
    profiler_options_free(&profiler->options);
}
