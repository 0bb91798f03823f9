#include "runtime/observe/timeline.h"

#include "base/json_writer.h"

#include <inttypes.h>
#include <stdio.h>

enum { TRACK_STEPS = 1, TRACK_KERNELS };

Microseconds microseconds(int64_t nanoseconds) {
    Microseconds shown;
    nanoseconds = MAX(nanoseconds, 0);
    snprintf(shown.text, sizeof shown.text, "%" PRId64 ".%03d", nanoseconds / 1000,
             (int)(nanoseconds % 1000));
    return shown;
}

static JsonWriter open_event(Timeline *timeline, const char *phase, int track, const char *name) {
    JsonWriter writer = {timeline->events, .compact = true};
    text_add(writer.text, ",\n");
    json_open_object(&writer, NULL);
    json_write_string(&writer, "ph", phase);
    json_write_string(&writer, "name", name);
    json_write_integer(&writer, "pid", 1);
    json_write_integer(&writer, "tid", track);
    return writer;
}

static void name_track(Timeline *timeline, int track, const char *name) {
    JsonWriter writer = open_event(timeline, "M", track, "thread_name");
    json_open_object(&writer, "args");
    json_write_string(&writer, "name", name);
    json_close_object(&writer);
    json_close_object(&writer);
}

Timeline timeline_start(Text *events) {
    Timeline timeline = {events};
    text_add(events, "[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,"
                     "\"args\":{\"name\":\"static_kernel\"}}");
    name_track(&timeline, TRACK_STEPS, "steps");
    name_track(&timeline, TRACK_KERNELS, "kernels");
    return timeline;
}

static JsonWriter open_span(Timeline *timeline, int track, const char *name, const char *category,
                            int64_t start, int64_t end) {
    JsonWriter writer = open_event(timeline, "X", track, name);
    json_write_string(&writer, "cat", category);
    json_write_raw(&writer, "ts", microseconds(start - timeline->origin).text);
    json_write_raw(&writer, "dur", microseconds(end - start).text);
    return writer;
}

// Not spans, since a module and its only child would have equal times, and so no order.
static void mark_module(Timeline *timeline, const char *phase, const char *name, int64_t time) {
    JsonWriter writer = open_event(timeline, phase, TRACK_KERNELS, name);
    json_write_string(&writer, "cat", "module");
    json_write_raw(&writer, "ts", microseconds(time - timeline->origin).text);
    json_close_object(&writer);
}

// Takes over `path`.
static void enter_module(Timeline *timeline, Strings path, int64_t time) {
    Strings *open = &timeline->open;
    size_t shared = 0;
    while (shared < MIN(open->count, path.count) &&
           string_equal(open->items[shared], path.items[shared]))
        shared++;

    for (size_t i = open->count; i > shared; i--)
        mark_module(timeline, "E", open->items[i - 1], timeline->latest + TIMELINE_MARGIN);
    for (size_t i = shared; i < path.count; i++)
        mark_module(timeline, "B", path.items[i], time);
    strings_free(open);
    *open = path;
}

void timeline_add_launch(Timeline *timeline, const Launch *launch) {
    Text module = {0}, call = {0};
    Strings path = {0};
    launch_find_module(launch, &module);
    strings_split(&path, text_string(&module), ".");
    enter_module(timeline, path, launch->start);
    timeline->latest = launch->end;

    call_describe(launch->call, &call);
    JsonWriter writer = open_span(timeline, TRACK_KERNELS, launch->name, launch->call->type,
                                  launch->start, launch->end);
    json_open_object(&writer, "args");
    json_write_string(&writer, "state", launch->is_static ? "static" : "dynamic");
    json_write_string(&writer, "call", call.bytes);
    json_close_object(&writer);
    json_close_object(&writer);
    text_free(&call);
    text_free(&module);
}

void timeline_add_step(Timeline *timeline, const char *name, int64_t start, int64_t end) {
    JsonWriter writer = open_span(timeline, TRACK_STEPS, name, "step", start, end);
    json_close_object(&writer);
}

void timeline_leave_modules(Timeline *timeline) {
    enter_module(timeline, (Strings){0}, timeline->latest);
}

void timeline_finish(Timeline *timeline) {
    text_add(timeline->events, "]\n");
}

void timeline_free(Timeline *timeline) {
    strings_free(&timeline->open);
    *timeline = (Timeline){0};
}
