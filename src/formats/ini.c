#include "formats/ini.h"

#include "base/file.h"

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

void ini_add_load_priority(const char *path, Strings *names) {
    Text content = {0}, list = {0};
    Error ignored;
    if (file_read(path, CONFIG_LARGEST, &content, &ignored) &&
        ini_find(text_string(&content), NULL, "load_priority", &list))
        strings_split(names, text_string(&list), ", ");
    text_free(&list);
    text_free(&content);
}
