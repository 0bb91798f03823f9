#include "runtime/observe/profiler_options.h"

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/guest.h"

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

static void read_members(ProfilerOptions *options, const cJSON *json) {
    options->kernels_alone = is_on(json, "op_trace", false);
    options->tasks = is_on(json, "task_trace", !options->kernels_alone);
    options->steps = is_on(json, "training_trace", !options->kernels_alone);
}

// CANN has other words, which are said to do nothing here.
static void read_words(ProfilerOptions *options, const char *text) {
    Strings words = {0};
    strings_split(&words, text, ":,; \t\"'");
    options->tasks = strings_contain(&words, "task_trace");
    options->steps = strings_contain(&words, "training_trace");
    options->kernels_alone = strings_contain(&words, "op_trace");

    bool any = options->tasks || options->steps || options->kernels_alone;
    for (size_t i = 0; any && i < words.count; i++) {
        const char *word = words.items[i];
        if (!string_equal(word, "task_trace") && !string_equal(word, "training_trace") &&
            !string_equal(word, "op_trace"))
            guest_complain("PROFILING_OPTIONS: %.200s is unknown, and ignored", word);
    }
    strings_free(&words);
}

static bool check(const ProfilerOptions *options, Error *error) {
    bool follows_run = options->tasks || options->steps;
    if (options->kernels_alone && follows_run)
        return error_set(error, ERROR_USAGE,
                         "PROFILING_OPTIONS: op_trace cannot be combined with %s, whose times it "
                         "would spoil; profile in two runs",
                         options->tasks ? "task_trace" : "training_trace");
    if (!options->kernels_alone && !follows_run)
        return error_set(
            error, ERROR_USAGE,
            "PROFILING_OPTIONS turns on neither task_trace nor training_trace nor op_trace");
    if (!options->steps && (options->forward_point || options->backward_point))
        guest_complain("FP_POINT and BP_POINT do nothing without training_trace");
    return true;
}

bool profiler_options_read(ProfilerOptions *options, Error *error) {
    const char *text = environment_value("PROFILING_OPTIONS");
    bool has_words = text && !strchr(text, '{');
    cJSON *json = text && !has_words ? json_parse(text, strlen(text), error) : NULL;
    *options = (ProfilerOptions){
        .parent = copy_setting(json, "output", "PROFILING_DIR"),
        .forward_point = copy_setting(json, "fp_point", "FP_POINT"),
        .backward_point = copy_setting(json, "bp_point", "BP_POINT"),
    };
    if (text && !has_words && !json)
        return error_at(error, "PROFILING_OPTIONS");

    if (has_words)
        read_words(options, text);
    else
        read_members(options, json);
    cJSON_Delete(json);
    return check(options, error);
}

void profiler_options_free(ProfilerOptions *options) {
    free(options->parent);
    free(options->forward_point);
    free(options->backward_point);
}
