#include "runtime/observe/launch.h"

#include <fnmatch.h>
#include <string.h>

#define FUSED "Fused"

static bool matches(const char *word, bool is_pattern, const char *name) {
    return string_equal(word, name) || (is_pattern && fnmatch(word, name, 0) == 0);
}

// Replaces `path`. A pass names the calls that it adds after their cause, as in `mm.part0`.
static void find_module(const Launch *launch, const char *member, Text *path) {
    const char *module = NULL;
    for (size_t size = strlen(member); launch->modules && !module && size > 0; size--)
        if (member[size] == '\0' || member[size] == '.')
            module = map_find(launch->modules, member, size);

    text_truncate(path, 0);
    text_add(path, launch->scope ? launch->scope : "");
    if (module && *module)
        text_format(path, "%s%s", path->size > 0 ? "." : "", module);
}

// Whether the member's module matches, or one that holds it.
static bool is_within(const Launch *launch, const char *member, const char *word, bool is_pattern) {
    Text path = {0};
    find_module(launch, member, &path);
    bool found = false;
    for (size_t size = path.size; !found && size > 0; size--) {
        if (path.bytes[size] == '\0' || path.bytes[size] == '.') {
            text_truncate(&path, size);
            found = matches(word, is_pattern, path.bytes);
        }
    }
    text_free(&path);
    return found;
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
    for (size_t i = 0; !found && i < members.count; i++)
        found = matches(word, is_pattern, members.items[i]) ||
                is_within(launch, members.items[i], word, is_pattern);
    strings_free(&members);
    return found;
}

bool launch_is(const Launch *launch, const char *word) {
    return answers_to(launch, word, false);
}

bool launch_is_like(const Launch *launch, const char *pattern) {
    return answers_to(launch, pattern, true);
}

void launch_find_module(const Launch *launch, Text *path) {
    char *first = string_format("%.*s", (int)strcspn(launch->name, "+"), launch->name);
    find_module(launch, first, path);
    free(first);
}

void launch_add_title(const Launch *launch, Text *title) {
    if (!launch->scope && (!launch->modules || launch->modules->count == 0)) {
        text_add(title, launch->name);
        return;
    }

    Strings members = {0};
    Text module = {0}, previous = {0};
    strings_split(&members, launch->name, "+");
    for (size_t i = 0; i < members.count; i++) {
        find_module(launch, members.items[i], &module);
        text_add(title, i > 0 ? "+" : "");
        if (!string_equal(text_string(&module), text_string(&previous)))
            text_format(title, "%s/", text_string(&module));
        text_add(title, members.items[i]);
        SWAP(module, previous);
    }
    text_free(&previous);
    text_free(&module);
    strings_free(&members);
}
