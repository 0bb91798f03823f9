// Drives a remote store: `remote_tool URL FOLDER put|get NAME... [put|get NAME...]...`.
// `put` uploads files of the folder. `get` looks its names up as one batch, and prints the name and
// SHA-256 of each that arrives. The last line counts the uploads that failed.
#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "cache/remote/remote.h"

#include <stdint.h>
#include <stdio.h>

static void print_arrival(void *context, size_t index, const char *bytes, size_t size) {
    char **names = context;
    Digest digest = digest_of(bytes, size);
    printf("%s %s\n", names[index], digest_hex(&digest).text);
}

static void put_file(Remote *remote, const char *folder, const char *name) {
    Text bytes = {0};
    Error error;
    char *path = path_join(folder, name);
    if (file_read(path, (size_t)2 * REMOTE_LARGEST, &bytes, &error))
        remote_put(remote, name, text_string(&bytes), bytes.size);
    else
        log_error("%s", error.message);
    free(path);
    text_free(&bytes);
}

static size_t count_names(char **words) {
    size_t count = 0;
    while (words[count] && !string_equal(words[count], "get") && !string_equal(words[count], "put"))
        count++;
    return count;
}

int main(int count, char **words) {
    if (count < 3)
        return 2;
    interrupt_catch();
    Error error;
    Remote *remote = remote_open(words[1], &error);
    if (!remote) {
        log_error("%s", error.message);
        return 2;
    }

    for (char **verb = words + 3; *verb; verb += 1 + count_names(verb + 1)) {
        char **names = verb + 1;
        size_t name_count = count_names(names);
        if (string_equal(*verb, "get"))
            remote_get(remote, (const char *const *)names, name_count, print_arrival, names);
        else
            for (size_t i = 0; i < name_count; i++)
                put_file(remote, words[2], names[i]);
    }
    printf("%zu\n", remote_close(remote));
    return 0;
}
