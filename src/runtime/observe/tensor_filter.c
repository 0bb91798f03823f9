#include "runtime/observe/tensor_filter.h"

#include "base/file.h"
#include "base/json.h"

#include <ctype.h>
#include <inttypes.h>

enum { CONFIG_LARGEST = 1 << 20 };

// At the top, or in the task's own object.
static const cJSON *setting(const cJSON *root, const char *name) {
    const cJSON *own = json_member(json_member(root, "tensor"), name);
    const cJSON *found = own ? own : json_member(root, name);
    return cJSON_IsNull(found) ? NULL : found;
}

// A setting may be a list, one number, or one string of several words.
static bool add_words(const cJSON *json, const char *separators, Strings *words) {
    int64_t number;
    if (cJSON_IsArray(json)) {
        for (const cJSON *item = json->child; item; item = item->next)
            if (!add_words(item, "", words))
                return false;
    } else if (json_integer(json, &number)) {
        strings_format(words, "%" PRId64, number);
    } else if (cJSON_IsString(json)) {
        strings_split(words, json->valuestring, separators);
    } else {
        return !json;
    }
    return true;
}

static bool read_words(const cJSON *root, const char *name, Strings *words, Error *error) {
    return add_words(setting(root, name), " ,|", words) ||
           error_set(error, ERROR_INVALID, "%s is not a list of names or numbers", name);
}

static bool parse_range(const char *word, NumberRange *range) {
    char *end;
    range->last = range->first = strtoull(word, &end, 10);
    if (end[0] == '-' && isdigit((unsigned char)end[1]))
        range->last = strtoull(end + 1, &end, 10);
    return isdigit((unsigned char)*word) && *end == '\0' && range->first <= range->last;
}

static bool read_ranges(const cJSON *root, const char *name, NumberRanges *ranges, Error *error) {
    Strings words = {0};
    bool ok = read_words(root, name, &words, error);
    for (size_t i = 0; ok && i < words.count; i++) {
        NumberRange range;
        ok = parse_range(words.items[i], &range) ||
             error_set(error, ERROR_INVALID,
                       "%s takes numbers and ranges such as \"4-6\", not "
                       "\"%.60s\"",
                       name, words.items[i]);
        ARRAY_PUSH(ranges, range);
    }
    strings_free(&words);
    return ok;
}

// msProbe calls it `data_mode`.
static bool read_mode(const cJSON *root, TensorFilter *filter, Error *error) {
    Strings words = {0};
    const char *name = setting(root, "dump_mode") ? "dump_mode" : "data_mode";
    bool ok = read_words(root, name, &words, error);
    bool all = false, input = false, output = false, forward = false, backward = false;
    for (size_t i = 0; ok && i < words.count; i++) {
        const char *word = words.items[i];
        if (string_equal(word, "all"))
            all = true;
        else if (string_equal(word, "input"))
            input = true;
        else if (string_equal(word, "output"))
            output = true;
        else if (string_equal(word, "forward"))
            forward = true;
        else if (string_equal(word, "backward"))
            backward = true;
        else
            ok = error_set(error, ERROR_INVALID,
                           "%s takes input, output, forward, backward or all, not \"%.60s\"", name,
                           word);
    }

    filter->inputs = all || input || !output;
    filter->outputs = all || output || !input;
    filter->forward = all || forward || !backward;
    strings_free(&words);
    return ok;
}

static bool expect(const cJSON *root, const char *name, const char *wanted, Error *error) {
    const char *given = json_string_member(root, name);
    return !json_member(root, name) || (given && string_equal(given, wanted)) ||
           error_set(error, ERROR_UNSUPPORTED, "only the %s \"%s\" is supported", name, wanted);
}

static bool read_filter(const cJSON *root, TensorFilter *filter, Error *error) {
    const char *folder = json_string_member(root, "dump_path");
    if (!folder || !*folder)
        return error_set(error, ERROR_INVALID, "there is no dump_path");
    filter->folder = path_absolute(folder);
    return expect(root, "task", "tensor", error) && expect(root, "level", "L2", error) &&
           read_ranges(root, "step", &filter->steps, error) &&
           read_ranges(root, "dump_token", &filter->tokens, error) &&
           read_ranges(root, "rank", &filter->ranks, error) &&
           read_words(root, "list", &filter->operators, error) &&
           read_words(root, "dump_layer", &filter->layers, error) && read_mode(root, filter, error);
}

bool tensor_filter_load(TensorFilter *filter, const char *path, Error *error) {
    *filter = (TensorFilter){0};
    cJSON *root = json_load(path, CONFIG_LARGEST, error);
    bool ok = root && (read_filter(root, filter, error) || error_at(error, "%s", path));
    cJSON_Delete(root);
    return ok;
}

void tensor_filter_free(TensorFilter *filter) {
    free(filter->folder);
    free(filter->steps.items);
    free(filter->tokens.items);
    free(filter->ranks.items);
    strings_free(&filter->operators);
    strings_free(&filter->layers);
}

static bool ranges_pass(const NumberRanges *ranges, uint64_t number) {
    bool passes = ranges->count == 0;
    for (size_t i = 0; i < ranges->count; i++)
        passes |= number >= ranges->items[i].first && number <= ranges->items[i].last;
    return passes;
}

static bool names_pass(const Strings *patterns, const Launch *launch) {
    bool passes = patterns->count == 0;
    for (size_t i = 0; i < patterns->count && !passes; i++)
        passes = launch_is_like(launch, patterns->items[i]);
    return passes;
}

bool tensor_filter_has_rank(const TensorFilter *filter, uint64_t rank) {
    return ranges_pass(&filter->ranks, rank);
}

bool tensor_filter_passes(const TensorFilter *filter, const Launch *launch) {
    return filter->forward && ranges_pass(&filter->steps, launch->step) &&
           ranges_pass(&filter->tokens, launch->step) && names_pass(&filter->operators, launch) &&
           names_pass(&filter->layers, launch);
}
