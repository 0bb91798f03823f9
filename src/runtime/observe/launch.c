#include "runtime/observe/launch.h"

#include <fnmatch.h>
#include <string.h>

#define FUSED "Fused"

static bool matches(const char *word, bool is_pattern, const char *name) {
    return string_equal(word, name) || (is_pattern && fnmatch(word, name, 0) == 0);
}

static bool answers_to(const Launch *launch, const char *word, bool is_pattern) {
    const char *type = launch->call->type;
    if (matches(word, is_pattern, launch->name) || matches(word, is_pattern, type))
        return true;
    if (!launch->in_graph)
        return false;

    bool found = string_starts_with(type, FUSED) && matches(word, is_pattern, type + strlen(FUSED));
    Strings members = {0};
    strings_split(&members, launch->name, "+");
    for (size_t i = 0; i < members.count; i++)
        found |= matches(word, is_pattern, members.items[i]);
    strings_free(&members);
    return found;
}

bool launch_is(const Launch *launch, const char *word) {
    return answers_to(launch, word, false);
}

bool launch_is_like(const Launch *launch, const char *pattern) {
    return answers_to(launch, pattern, true);
}
