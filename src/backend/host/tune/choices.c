#include "backend/host/tune/choices.h"

#include "base/file.h"
#include "call/key.h"

#include <inttypes.h>
#include <string.h>

enum { TUNING_RESULT_VERSION = 1, CPUINFO_LARGEST = 16 << 20 };

static Digest processor_model;

// x86 names its model, and Arm numbers it. Speeds and serial numbers are left out.
static void read_processor_model(void) {
    static const char *const fields[] = {"vendor_id", "cpu family", "model", "CPU implementer",
                                         "CPU part"};
    Text content = {0};
    Strings lines = {0};
    Error ignored;
    file_read("/proc/cpuinfo", CPUINFO_LARGEST, &content, &ignored);
    const char *end = strstr(text_string(&content), "\n\n");
    text_truncate(&content, end ? (size_t)(end - content.bytes) : content.size);
    strings_split(&lines, text_string(&content), "\n");
    Hasher hasher = hasher_start();
    for (size_t i = 0; i < lines.count; i++)
        for (size_t field = 0; field < COUNT_OF(fields); field++)
            if (string_starts_with(lines.items[i], fields[field]))
                hasher_add_string(&hasher, lines.items[i]);
    processor_model = hasher_finish(&hasher);
    strings_free(&lines);
    text_free(&content);
}

// The call goes by its runtime key, whose form no release of ours can change.
Digest tuning_result_key(const Request *request, const Target *target,
                         const TuningConditions *conditions) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_processor_model);
    Call call = call_twin(request->call, false);
    Text key = {0};
    Error ignored;
    key_write(&call, 0, &key, &ignored);
    if (conditions)
        text_format(&key, "\non %zu threads, cold %" PRIx64, conditions->threads,
                    conditions->cold_inputs);

    Hasher hasher = hasher_start();
    hasher_add(&hasher, &processor_model, sizeof processor_model);
    hasher_add_string(&hasher, target->name);
    hasher_add_string(&hasher, text_string(&key));
    text_free(&key);
    return hasher_finish(&hasher);
}

static double number_member(const cJSON *json, const char *name) {
    const cJSON *member = json_member(json, name);
    return cJSON_IsNumber(member) ? member->valuedouble : 0;
}

// Without "out_of_time", an entry with no times may be of a search that could not run at all.
static bool is_conclusive(const cJSON *json) {
    return number_member(json, "usual_seconds") > 0 ||
           cJSON_IsTrue(json_member(json, "complete")) ||
           cJSON_IsTrue(json_member(json, "out_of_time"));
}

bool tuning_result_parse(const Text *entry, Arena *arena, TuningResult *result) {
    Error ignored;
    cJSON *json = json_parse(text_string(entry), entry->size, &ignored);
    const cJSON *choices = json_member(json, "choices");
    bool found = number_member(json, "format_version") == TUNING_RESULT_VERSION &&
                 cJSON_IsObject(choices) && is_conclusive(json);
    if (found) {
        *result = (TuningResult){
            .gain = {number_member(json, "usual_seconds"), number_member(json, "tuned_seconds")},
            .complete = cJSON_IsTrue(json_member(json, "complete")),
            .budget = number_member(json, "budget_seconds")};
        int64_t value;
        for (const cJSON *choice = choices->child; choice; choice = choice->next)
            if (json_integer(choice, &value))
                settings_put(&result->choices,
                             (Setting){arena_string(arena, choice->string), value});
    }
    cJSON_Delete(json);
    return found;
}

void tuning_result_store(Tiers *tiers, const Digest *key, const TuningResult *result) {
    Text entry = {0};
    JsonWriter writer = {&entry, .compact = true};
    json_open_object(&writer, NULL);
    json_write_integer(&writer, "format_version", TUNING_RESULT_VERSION);
    json_open_object(&writer, "choices");
    for (size_t i = 0; i < result->choices.count; i++)
        json_write_integer(&writer, result->choices.items[i].name, result->choices.items[i].value);
    json_close_object(&writer);
    json_write_double(&writer, "usual_seconds", result->gain.usual_seconds);
    json_write_double(&writer, "tuned_seconds", result->gain.tuned_seconds);
    json_write_bool(&writer, "complete", result->complete);
    json_write_bool(&writer, "out_of_time", !result->complete);
    json_write_double(&writer, "budget_seconds", result->budget);
    json_close_object(&writer);
    tiers_store(tiers, SHELF_TUNING, key, &entry);
    text_free(&entry);
}

void settings_put(Settings *settings, Setting setting) {
    for (size_t i = 0; i < settings->count; i++) {
        if (string_equal(settings->items[i].name, setting.name)) {
            settings->items[i] = setting;
            return;
        }
    }
    ARRAY_PUSH(settings, setting);
}

bool settings_contain(const Settings *settings, Setting setting) {
    for (size_t i = 0; i < settings->count; i++)
        if (string_equal(settings->items[i].name, setting.name))
            return settings->items[i].value == setting.value;
    return false;
}

void settings_describe(const Settings *settings, Text *text) {
    for (size_t i = 0; i < settings->count; i++)
        text_format(text, " %s=%" PRId64, settings->items[i].name, settings->items[i].value);
}

Settings settings_copy(const Settings *settings) {
    Settings copy = {0};
    for (size_t i = 0; i < settings->count; i++)
        ARRAY_PUSH(&copy, settings->items[i]);
    return copy;
}
