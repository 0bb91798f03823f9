#include "runtime/observe/observer.h"

#include "base/process.h"
#include "runtime/guest.h"
#include "runtime/observe/profiler.h"
#include "runtime/observe/tensor_recorder.h"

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
    bool saw_graph; // whose launches mark the steps from then on
    bool inherited; // through a fork, with no launch since
    Launch *launch; // the one that has the mutex
    uint64_t stream, step, task;
    int64_t epoch; // of the monotonic clock
};

static void end_recording(Observer *observer, const Error *error) {
    guest_complain("cannot dump tensors: %s", error->message);
    observer->records = false;
}

static void end_profile(Observer *observer, const Error *error) {
    guest_complain("cannot profile: %s", error->message);
    observer->profiles = false;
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
        end_recording(observer, &error);
}

static void start_profiler(Observer *observer) {
    Error error;
    observer->profiler =
        (Profiler){.device = observer->recorder.device, .stream = observer->stream};
    observer->profiles = profiler_open(&observer->profiler, &error);
    if (!observer->profiles)
        end_profile(observer, &error);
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
    bool has_steps = observer->profiles && profiler->options.steps;
    const struct {
        const char *setting;
        bool unmatched;
    } settings[] = {
        {"STATIC_KERNEL_DUMP_CONFIG", observer->records && observer->recorder.file_count == 0},
        {"STATIC_KERNEL_STEP_START", observer->step_start && !observer->step_started},
        {"FP_POINT", has_steps && profiler->options.forward_point && !profiler->saw_forward},
        {"BP_POINT", has_steps && profiler->options.backward_point && !profiler->saw_backward},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].unmatched)
            guest_complain("no launch matched %s", settings[i].setting);
}

static bool finish_profile(void *observer, Error *error) {
    return profiler_finish(&((Observer *)observer)->profiler, error);
}

// Nothing is watched after this.
static void finish(Observer *observer) {
    if (!observer->inherited)
        report_unmatched(observer);
    Error error;
    if (observer->profiles && !guest_run(finish_profile, observer, &error))
        end_profile(observer, &error);
    observer->records = observer->profiles = false;
    free(observer->step_start);
    observer->step_start = NULL;
}

void observer_close(Observer *observer) {
    if (!observer)
        return;
    finish(observer);
    profiler_free(&observer->profiler);
    tensor_recorder_free(&observer->recorder);
    text_free(&observer->first_call);
    text_free(&observer->call);
    free(observer);
}

static bool starts_step(Observer *observer, const Launch *launch) {
    if (observer->step_start)
        return launch_is(launch, observer->step_start);
    observer->saw_graph |= launch->in_graph;
    if (observer->saw_graph)
        return launch->starts_graph;

    Text *described = observer->task == 0 ? &observer->first_call : &observer->call;
    text_truncate(described, 0);
    text_format(described, "%s ", launch->name);
    call_describe(launch->call, described);
    return string_equal(described->bytes, observer->first_call.bytes);
}

static bool number_launch(void *context, Error *error) {
    (void)error;
    Observer *observer = context;
    Launch *launch = observer->launch;
    if (launch->has_step && !observer->step_start) {
        observer->step = launch->step;
    } else if (starts_step(observer, launch)) {
        observer->step += observer->step_started;
        observer->step_started = true;
    }
    launch->stream = observer->stream;
    launch->step = observer->step;
    launch->task = observer->task++;
    return true;
}

static bool record_inputs(void *context, Error *error) {
    Observer *observer = context;
    return tensor_recorder_before(&observer->recorder, observer->launch, error);
}

static bool record_outputs(void *context, Error *error) {
    Observer *observer = context;
    return tensor_recorder_after(&observer->recorder, observer->launch, error);
}

static bool time_alone(void *context, Error *error) {
    Observer *observer = context;
    return profiler_time_alone(&observer->profiler, observer->launch, error);
}

static bool profile_launch(void *context, Error *error) {
    Observer *observer = context;
    return profiler_record(&observer->profiler, observer->launch, error);
}

// Here and below, one failure, such as a full disk, ends the dump or the profile.
void observer_before(Observer *observer, Launch *launch) {
    pthread_mutex_lock(&observer->mutex);
    observer->launch = launch;
    observer->inherited = false;

    Error error;
    bool active = observer->records || observer->profiles;
    if (active && !memory_attempt(number_launch, observer, &error)) {
        guest_complain("cannot watch launches: %s", error.message);
        observer->records = observer->profiles = false;
    }

    bool times_alone = observer->profiles && observer->profiler.options.kernels_alone;
    if (times_alone && !guest_write(time_alone, observer, &error))
        end_profile(observer, &error);

    launch->start = observer->epoch + nanoseconds(CLOCK_MONOTONIC);
    if (observer->records && !guest_write(record_inputs, observer, &error))
        end_recording(observer, &error);
    // Writing the inputs is not the kernel's time.
    launch->start = observer->epoch + nanoseconds(CLOCK_MONOTONIC);
}

void observer_after(Observer *observer, Launch *launch) {
    launch->end = observer->epoch + nanoseconds(CLOCK_MONOTONIC);
    Error error;
    if (observer->records && !guest_write(record_outputs, observer, &error))
        end_recording(observer, &error);
    if (observer->profiles && !memory_attempt(profile_launch, observer, &error))
        end_profile(observer, &error);
    pthread_mutex_unlock(&observer->mutex);
}

void observer_stop_recording(Observer *observer) {
    if (!observer)
        return;
    pthread_mutex_lock(&observer->mutex);
    observer->records = false;
    pthread_mutex_unlock(&observer->mutex);
}

void observer_before_fork(Observer *observer) {
    if (observer)
        pthread_mutex_lock(&observer->mutex);
}

void observer_after_fork(Observer *observer, bool in_child) {
    if (!observer)
        return;
    if (in_child) {
        observer->inherited = true;
        profiler_leave_folder(&observer->profiler);
        tensor_recorder_leave_folder(&observer->recorder);
    }
    pthread_mutex_unlock(&observer->mutex);
}

// The wait is short, since a signal handler may be exiting from the thread that has the mutex.
void observer_at_exit(Observer *observer) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 1;
    if (!observer || pthread_mutex_timedlock(&observer->mutex, &deadline) != 0)
        return;
    finish(observer);
    pthread_mutex_unlock(&observer->mutex);
}
