#include "graph/optimise.h"

#include "base/json.h"
#include "graph/passes/table.h"

#include <strings.h>

#define refuse(error, ...) error_set(error, ERROR_INVALID, __VA_ARGS__)

enum { MOST_WARNINGS = 16 };

static const char *const group_names[] = {
    [GROUP_GRAPH_FUSION] = "GraphFusion", [GROUP_UB_FUSION] = "UBFusion"};

static uint64_t passes_in(PassGroup group) {
    uint64_t bits = 0;
    for (size_t i = 0; i < pass_count; i++)
        if (passes[i].group == group)
            bits |= (uint64_t)1 << i;
    return bits;
}

static void list_passes(uint64_t bits, Text *list) {
    Strings known = {0};
    for (size_t i = 0; i < pass_count; i++)
        if (bits >> i & 1 && !strings_contain(&known, passes[i].name))
            strings_add(&known, passes[i].name);
    strings_join(&known, ", ", list);
    strings_free(&known);
}

static void warn_of_pass(const char *name, PassGroup group, Strings *warnings) {
    if (warnings->count == MOST_WARNINGS)
        strings_add(warnings, "more names are unknown, and have no effect");
    if (warnings->count > MOST_WARNINGS)
        return;

    Text list = {0};
    list_passes(passes_in(group), &list);
    strings_format(warnings, "%s has no pass \"%.100s\", so that has no effect; it has %s",
                   group_names[group], name, text_string(&list));
    text_free(&list);
}

// The bits that a file turns on or off, by name and as ALL.
typedef struct {
    uint64_t on, off, all_on, all_off;
} Votes;

static bool read_entry(const cJSON *entry, PassGroup group, Votes *votes, Strings *warnings,
                       Error *error) {
    const char *value = json_string(entry);
    bool is_on = value && strcasecmp(value, "on") == 0;
    if (!is_on && (!value || strcasecmp(value, "off") != 0))
        return refuse(error, "\"%.100s\" must be \"on\" or \"off\"", entry->string);

    if (strcasecmp(entry->string, "ALL") == 0) {
        *(is_on ? &votes->all_on : &votes->all_off) |= passes_in(group);
    } else {
        uint64_t bits = passes_named(entry->string) & passes_in(group);
        if (!bits)
            warn_of_pass(entry->string, group, warnings);
        *(is_on ? &votes->on : &votes->off) |= bits;
    }

    if ((votes->on & votes->off) || (votes->all_on & votes->all_off))
        return refuse(error, "\"%.100s\" is both on and off", entry->string);
    return true;
}

static bool read_group(const cJSON *object, Votes *votes, Strings *warnings, Error *error) {
    size_t group = 0;
    while (group < COUNT_OF(group_names) && !string_equal(object->string, group_names[group]))
        group++;
    if (group == COUNT_OF(group_names))
        return refuse(error, "\"Switch\" holds GraphFusion and UBFusion, not \"%.100s\"",
                      object->string);
    if (!cJSON_IsObject(object))
        return refuse(error, "%s must be an object, such as {\"ALL\": \"off\"}", object->string);

    for (const cJSON *entry = object->child; entry; entry = entry->next)
        if (!read_entry(entry, (PassGroup)group, votes, warnings, error))
            return error_at(error, "%s", object->string);
    return true;
}

static bool read_switches(const cJSON *root, Switches *switches, Strings *warnings, Error *error) {
    const cJSON *groups = json_member(root, "Switch");
    if (!cJSON_IsObject(groups))
        return refuse(error, "it needs an object \"Switch\", as in "
                             "{\"Switch\": {\"UBFusion\": {\"ALL\": \"off\"}}}");

    Votes votes = {0};
    for (const cJSON *group = groups->child; group; group = group->next)
        if (!read_group(group, &votes, warnings, error))
            return false;
    switches->off = (votes.all_off & ~votes.on) | votes.off;
    return true;
}

bool switches_parse(const char *bytes, size_t size, Switches *switches, Strings *warnings,
                    Error *error) {
    cJSON *root = json_parse(bytes, size, error);
    bool is_read = root && read_switches(root, switches, warnings, error);
    cJSON_Delete(root);
    return is_read;
}

bool switches_turn_off(Switches *switches, const char *name, Error *error) {
    uint64_t bits = passes_named(name);
    switches->off |= bits;
    if (bits)
        return true;

    Text list = {0};
    list_passes(UINT64_MAX, &list);
    bool ok = refuse(error, "there is no pass \"%.100s\"; there are %s", name, text_string(&list));
    text_free(&list);
    return ok;
}

bool switches_load(const char *path, Switches *switches, Strings *warnings, Error *error) {
    cJSON *root = json_load(path, SWITCHES_LARGEST_FILE, error);
    if (!root)
        return false;
    bool is_read = read_switches(root, switches, warnings, error);
    cJSON_Delete(root);
    return is_read || error_at(error, "%s", path);
}
