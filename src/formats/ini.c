#include "formats/ini.h"

#include "base/file.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { CONFIG_LARGEST = 16 << 20 };

static char *unquote(char *value) {
    size_t length = strlen(value);
    if (length < 2 || value[0] != '"' || value[length - 1] != '"')
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

bool ini_find(const char *text, const char *section, const char *key, Text *value) {
    char *copy = string_copy(text + (string_starts_with(text, "\xef\xbb\xbf") ? 3 : 0));
    bool inside = !section, found = false;
    for (char *rest = copy; rest && !found;) {
        char *line = string_trim(strsep(&rest, "\n"));
        if (line[0] == '[') {
            line++;
            inside = !section || strcasecmp(string_trim(strsep(&line, "]")), section) == 0;
        } else if (inside && strcasecmp(string_trim(strsep(&line, "=")), key) == 0 && line) {
            text_truncate(value, 0);
            text_add(value, unquote(string_trim(line)));
            found = true;
        }
    }
    free(copy);
    return found;
}

// The vendor's installer appends ",NAME", even after the newline that an editor has added.
static void add_continued(Text *text, const char *content) {
    for (const char *at = content; *at; at++) {
        while (*at == ',' && text->size > 0 && isspace((unsigned char)text->bytes[text->size - 1]))
            text_truncate(text, text->size - 1);
        if (*at != '"')
            text_append(text, at, 1);
    }
}

void ini_add_load_priority(const char *path, Strings *names) {
    Text content = {0}, joined = {0}, list = {0};
    Error ignored;
    if (file_read(path, CONFIG_LARGEST, &content, &ignored))
        add_continued(&joined, text_string(&content));

    ini_find(text_string(&joined), NULL, "load_priority", &list);
    for (char *rest = list.bytes; rest;) {
        const char *name = string_trim(strsep(&rest, ","));
        if (*name)
            strings_add(names, name);
    }

    text_free(&list);
    text_free(&joined);
    text_free(&content);
}
