#include "cache/environment.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

// Even the digest of a weak secret gives it away, so these count only if named in full.
#define CREDENTIALS                                                                       \
    "OP_COMPILER_* AWS_* *_proxy *_PROXY *_TOKEN *_PASSWORD *_PASSWD *_SECRET *_API_KEY " \
    "*_ACCESS_KEY *_SECRET_KEY *_PRIVATE_KEY *_CREDENTIALS TOKEN PASSWORD SECRET API_KEY"

static bool matches_any(const Strings *patterns, const char *name) {
    for (size_t i = 0; patterns && i < patterns->count; i++)
        if (fnmatch(patterns->items[i], name, 0) == 0)
            return true;
    return false;
}

bool environment_name_matches(const char *name, const char *patterns) {
    Strings list = {0};
    strings_split(&list, patterns, " ");
    bool matches = matches_any(&list, name);
    strings_free(&list);
    return matches;
}

bool environment_ignores(const Fingerprint *fingerprint, const char *name) {
    return matches_any(fingerprint->variables.ignored, name);
}

static bool is_chosen(const Fingerprint *fingerprint, VariableRule *counts, const char *name) {
    const Strings *keyed = fingerprint->variables.keyed;
    if (!getenv(name) || environment_ignores(fingerprint, name))
        return false;
    if (environment_name_matches(name, CREDENTIALS))
        return keyed && strings_contain(keyed, name);
    return matches_any(keyed, name) || counts(fingerprint, name);
}

void environment_choose(const Fingerprint *fingerprint, VariableRule *counts, Strings *names) {
    // A process's own variables do not change under it.
    if (fingerprint->stamping)
        return;

    for (char **variable = environ; *variable; variable++) {
        char *name = string_format("%.*s", (int)strcspn(*variable, "="), *variable);
        if (is_chosen(fingerprint, counts, name))
            strings_add(names, name);
        free(name);
    }
    strings_sort(names);
}
