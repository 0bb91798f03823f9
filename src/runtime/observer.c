#include "runtime/observer.h"

#include "base/process.h"
#include "runtime/profiler.h"
#include "runtime/tensor_recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <strings.h>
#include <time.h>

struct Observer {
    pthread_mutex_t mutex;
    bool records, profiles;
    TensorRecorder recorder;
    Profiler profiler;
    char *step_start;      // a name or type, or NULL
    Text first_call, call; // described, with their names
    bool step_started;
    uint64_t stream, step, task;
    int64_t epoch; // of the monotonic clock
};

static void complain(const char *what, const Error *error) {
    Text line = {0};
    text_add_printable(&line, error->message);
    fprintf(stderr, "libstatic_kernel: %s: %s\n", what, text_string(&line));
    text_free(&line);
}

static int64_t nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static uint64_t number_from(const char *variable, const char *second, uint64_t otherwise) {
    const char *value = environment_value(environment_value(variable) ? variable : second);
    return value ? strtoull(value, NULL, 10) : otherwise;
}

static void start_recorder(Observer *observer, const char *config, uint64_t rank) {
    TensorFilter *filter = &observer->recorder.filter;
    Error error;
    if (tensor_filter_load(filter, config, &error))
        observer->records = tensor_filter_has_rank(filter, rank);
    else
        complain("cannot dump tensors", &error);
}

static void start_profiler(Observer *observer) {
    Error error;
    observer->profiler =
        (Profiler){.device = observer->recorder.device, .stream = observer->stream};
    observer->profiles = profiler_open(&observer->profiler, &error);
    if (!observer->profiles)
        complain("cannot profile", &error);
}

Observer *observer_open(void) {
    static atomic_uint_least64_t streams;
    const char *config = environment_value("STATIC_KERNEL_DUMP_CONFIG");
    const char *mode = environment_value("PROFILING_MODE");
    const char *step_start = environment_value("STATIC_KERNEL_STEP_START");
    bool profiles = mode && strcasecmp(mode, "true") == 0;
    if (!config && !profiles)
        return NULL;
    Observer *observer = memory_allocate(1, sizeof *observer);
    *observer = (Observer){
        PTHREAD_MUTEX_INITIALIZER, .step_start = step_start ? string_copy(step_start) : NULL,
        .stream = streams++, .epoch = nanoseconds(CLOCK_REALTIME) - nanoseconds(CLOCK_MONOTONIC)};
    uint64_t rank = number_from("RANK", "RANK_ID", 0);
    observer->recorder.device = number_from("ASCEND_DEVICE_ID", "LOCAL_RANK", rank);
    if (config)
        start_recorder(observer, config, rank);
    if (profiles)
        start_profiler(observer);
    return observer;
}

// A misspelt name would otherwise give a result that only looks right.
static void report_unmatched(const Observer *observer) {
    const Profiler *profiler = &observer->profiler;
    const struct {
        const char *setting;
        bool unmatched;
    } settings[] = {
        {"STATIC_KERNEL_DUMP_CONFIG", observer->records && observer->recorder.file_count == 0},
        {"STATIC_KERNEL_STEP_START", observer->step_start && !observer->step_started},
        {"FP_POINT",
         observer->profiles && profiler->options.forward_point && !profiler->saw_forward},
        {"BP_POINT",
         observer->profiles && profiler->options.backward_point && !profiler->saw_backward},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].unmatched)
            fprintf(stderr, "libstatic_kernel: no launch matched %s\n", settings[i].setting);
}

void observer_close(Observer *observer) {
    if (!observer)
        return;
    report_unmatched(observer);
    Error error;
    if (!profiler_close(&observer->profiler, &error))
        complain("cannot profile", &error);
    tensor_recorder_free(&observer->recorder);
    text_free(&observer->first_call);
    text_free(&observer->call);
    free(observer->step_start);
    free(observer);
}

static bool starts_step(Observer *observer, const Launch *launch) {
    if (observer->step_start)
        return launch_is(launch, observer->step_start);
    Text *described = observer->task == 0 ? &observer->first_call : &observer->call;
    text_truncate(described, 0);
    text_format(described, "%s ", launch->name);
    call_describe(launch->call, described);
    return string_equal(described->bytes, observer->first_call.bytes);
}

// One failure, such as a full disk, ends the dump.
static void record(Observer *observer, const Launch *launch,
                   bool (*write)(TensorRecorder *, const Launch *, Error *)) {
    Error error;
    if (observer->records && !write(&observer->recorder, launch, &error)) {
        complain("cannot dump tensors", &error);
        observer->records = false;
    }
}

void observer_before(Observer *observer, Launch *launch) {
    pthread_mutex_lock(&observer->mutex);
    if (starts_step(observer, launch)) {
        observer->step += observer->step_started;
        observer->step_started = true;
    }
    launch->stream = observer->stream;
    launch->step = observer->step;
    launch->task = observer->task++;
    launch->start = observer->epoch + nanoseconds(CLOCK_MONOTONIC);
    record(observer, launch, tensor_recorder_before);
    // Writing the inputs is not the kernel's time.
    launch->start = observer->epoch + nanoseconds(CLOCK_MONOTONIC);
}

void observer_after(Observer *observer, Launch *launch) {
    launch->end = observer->epoch + nanoseconds(CLOCK_MONOTONIC);
    record(observer, launch, tensor_recorder_after);
    if (observer->profiles)
        profiler_record(&observer->profiler, launch);
    pthread_mutex_unlock(&observer->mutex);
}
