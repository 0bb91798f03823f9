#include "cache/explain.h"

#include "base/log.h"

#include <string.h>

enum { SHOWN_DIGITS = 16, MOST_NAMED = 8 };

static Digest digest_of_name(const Fingerprint *fingerprint, const char *name) {
    Hasher hasher = hasher_start();
    for (size_t i = 0; i < fingerprint->parts.count; i++)
        if (string_equal(fingerprint->parts.items[i].name, name))
            hasher_add(&hasher, &fingerprint->parts.items[i].digest, sizeof(Digest));
    return hasher_finish(&hasher);
}

void explain_parts(const Fingerprint *fingerprint, Strings *lines) {
    for (size_t i = 0; i < fingerprint->parts.count; i++) {
        const char *name = fingerprint->parts.items[i].name;
        Digest digest = digest_of_name(fingerprint, name);
        Text line = {0};
        text_add_printable(&line, name);
        text_format(&line, " %.*s", SHOWN_DIGITS, digest_hex(&digest).text);
        if (!strings_contain(lines, line.bytes))
            strings_add(lines, line.bytes);
        text_free(&line);
    }
    strings_sort(lines);
}

static size_t name_length(const char *line) {
    const char *space = strrchr(line, ' ');
    return space ? (size_t)(space - line) : 0;
}

static bool has_name_of(const Strings *lines, const char *line) {
    size_t length = name_length(line);
    for (size_t i = 0; i < lines->count; i++)
        if (name_length(lines->items[i]) == length && memcmp(lines->items[i], line, length) == 0)
            return true;
    return false;
}

static void list_changes(const Strings *before, const Strings *now, Strings *changes) {
    for (size_t i = 0; i < now->count; i++) {
        const char *line = now->items[i];
        if (!strings_contain(before, line))
            strings_format(changes, "%.*s %s", (int)name_length(line), line,
                           has_name_of(before, line) ? "changed" : "is new");
    }
    for (size_t i = 0; i < before->count; i++) {
        const char *line = before->items[i];
        if (!has_name_of(now, line))
            strings_format(changes, "%.*s is gone", (int)name_length(line), line);
    }
}

static void log_changes(const Text *last, const Strings *now) {
    Strings before = {0}, changes = {0};
    strings_split(&before, text_string(last), "\n");
    list_changes(&before, now, &changes);

    Text line = {0};
    for (size_t i = 0; i < changes.count && i < MOST_NAMED; i++)
        text_format(&line, "%s%s", i > 0 ? ", " : "", changes.items[i]);
    if (changes.count > MOST_NAMED)
        text_format(&line, ", and %zu more", changes.count - MOST_NAMED);
    if (changes.count > 0)
        log_warning("cached kernels do not fit this toolchain: %s", line.bytes);

    text_free(&line);
    strings_free(&changes);
    strings_free(&before);
}

static Digest note_key(const char *subject, const char *content) {
    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, "fingerprint 1");
    hasher_add_string(&hasher, subject);
    hasher_add_string(&hasher, content);
    return hasher_finish(&hasher);
}

void explain_change(const Fingerprint *fingerprint, const char *subject) {
    Cache *cache = fingerprint->cache;
    Strings lines = {0};
    Text now = {0}, note = {0};
    explain_parts(fingerprint, &lines);
    strings_join(&lines, "\n", &now);

    // Under a toolchain that the cache has known, a miss is only a new call.
    Digest known = note_key(subject, text_string(&now)), last = note_key(subject, "");
    if (!cache_load(cache, SHELF_NOTES, &known, &note)) {
        if (cache_load(cache, SHELF_NOTES, &last, &note))
            log_changes(&note, &lines);
        cache_store(cache, SHELF_NOTES, &known, &now);
    }
    cache_store(cache, SHELF_NOTES, &last, &now);

    text_free(&note);
    text_free(&now);
    strings_free(&lines);
}
