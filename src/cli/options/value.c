#include "base/units.h"
#include "cli/options/options.h"

#include <strings.h>

static int place_among(const char *word, const char *const *choices) {
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(word, choices[i]) == 0)
            return i;
    return -1;
}

static bool parse_truth(const char *word, bool *truth) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on", NULL};
    int place = place_among(word, words);
    *truth = place % 2 == 1;
    return place >= 0;
}

static bool parse_integer(const char *word, int64_t *integer) {
    char *end;
    *integer = strtoll(word, &end, 10);
    return end > word && *end == '\0';
}

static bool parse_number(const char *word, bool percent, double *number) {
    const char *rest = units_parse_number(word, number);
    if (!rest)
        return false;
    return percent ? *number <= 100 && (!*rest || string_equal(rest, "%")) : !*rest;
}

static bool parse_shard(const char *word, Shard *shard) {
    char *slash;
    int64_t index = strtoll(word, &slash, 10), count;
    if (slash == word || *slash != '/' || !parse_integer(slash + 1, &count))
        return false;
    *shard = (Shard){(size_t)index, (size_t)count};
    return index >= 0 && index < count;
}

static bool store(const Option *option, void *field, const char *value) {
    switch (option->kind) {
    case VALUE_NONE:
    case VALUE_TRUTH: return parse_truth(value, field);
    case VALUE_TEXT: *(const char **)field = value; return true;
    case VALUE_PATHS: strings_add(field, value); return *value;
    case VALUE_WORDS: strings_split(field, value, ", "); return true;
    case VALUE_CHOICE: return (*(int *)field = place_among(value, option->choices)) >= 0;
    case VALUE_INTEGER: return parse_integer(value, field);
    case VALUE_COUNT: return parse_integer(value, field) && *(int64_t *)field >= 0;
    case VALUE_NUMBER:
    case VALUE_PERCENT: return parse_number(value, option->kind == VALUE_PERCENT, field);
    case VALUE_SIZE: return units_parse_size(value, field);
    case VALUE_DURATION: return units_parse_duration(value, field);
    case VALUE_SHARD: return parse_shard(value, field);
    }
    return false;
}

static void describe_values(const Option *option, Text *text) {
    static const char *const kinds[] = {
        [VALUE_NONE] = "true or false",
        [VALUE_TRUTH] = "true or false",
        [VALUE_PATHS] = "a path",
        [VALUE_CHOICE] = "one of",
        [VALUE_INTEGER] = "a whole number, such as 16",
        [VALUE_COUNT] = "a whole number, 0 or more",
        [VALUE_NUMBER] = "a number, such as 0.99",
        [VALUE_PERCENT] = "a percentage from 0 to 100",
        [VALUE_SIZE] = "a size, such as 512M or 5G",
        [VALUE_DURATION] = "seconds, or a time such as 15m, 2h or 7d",
        [VALUE_SHARD] = "I/N with I from 0 to N-1, such as 0/4",
    };
    text_add(text, kinds[option->kind]);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        if (*option->choices[i])
            text_format(text, " %s%s", option->choices[i], option->choices[i + 1] ? "," : "");
}

bool option_set(Options *options, const Option *option, const char *shown, const char *value,
                Error *error) {
    if (store(option, (char *)options + option->field, value))
        return true;
    Text wanted = {0};
    describe_values(option, &wanted);
    error_set(error, ERROR_USAGE, "%s takes %s, not \"%.100s\"", shown, wanted.bytes, value);
    text_free(&wanted);
    return false;
}
