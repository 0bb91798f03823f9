#include "runtime/observe/profiler_options.h"

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"

#include <string.h>

static char *copy_setting(const cJSON *json, const char *member, const char *variable) {
    const char *value = json_string_member(json, member);
    if (!value || !*value)
        value = environment_value(variable);
    return value ? string_copy(value) : NULL;
}

static bool is_on(const cJSON *json, const char *name, bool usually) {
    const char *value = json_string_member(json, name);
    return value ? !string_equal(value, "off") : usually;
}

bool profiler_options_read(ProfilerOptions *options, Error *error) {
    const char *text = environment_value("PROFILING_OPTIONS");
    bool has_words = text && !strchr(text, '{');
    cJSON *json = text && !has_words ? json_parse(text, strlen(text), error) : NULL;
    *options = (ProfilerOptions){
        .tasks = has_words ? strstr(text, "task_trace") != NULL : is_on(json, "task_trace", true),
        .steps = has_words ? strstr(text, "training_trace") != NULL
                           : is_on(json, "training_trace", true),
        .parent = copy_setting(json, "output", "PROFILING_DIR"),
        .forward_point = copy_setting(json, "fp_point", "FP_POINT"),
        .backward_point = copy_setting(json, "bp_point", "BP_POINT"),
    };
    if (text && !has_words && !json)
        return error_at(error, "PROFILING_OPTIONS");
    cJSON_Delete(json);
    return options->tasks || options->steps ||
           error_set(error, ERROR_USAGE,
                     "PROFILING_OPTIONS turns on neither task_trace nor training_trace");
}

void profiler_options_free(ProfilerOptions *options) {
    free(options->parent);
    free(options->forward_point);
    free(options->backward_point);
}
