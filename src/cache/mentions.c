#include "cache/mentions.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/map.h"
#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_WORD = 100, // of a longer one, the end is kept
    SHORTEST_STEM = 6,  // shorter ones turn up by chance in machine code
};

typedef struct {
    const char *const *paths;
    size_t count;
    atomic_size_t next; // the first file that no thread has taken
    atomic_bool failed;
    pthread_mutex_t mutex; // for the rest
    Map seen;
    Text *mentions;
} Collection;

// One thread's place in a file.
typedef struct {
    Collection *collection;
    Map seen; // spares most words the lock
    char word[LONGEST_WORD];
    size_t length;
    bool has_small_letter;
    bool after_dollar;
    bool names_module; // the next word does
    bool in_import;    // the line has had `import`
} Scanner;

static bool is_small_letter(char c) {
    return c >= 'a' && c <= 'z';
}

static bool is_word_character(char c) {
    return is_small_letter(c) || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

static bool is_new(Map *seen, const char *entry, size_t size) {
    void **place = map_place(seen, entry, size);
    bool was_absent = !*place;
    *place = seen;
    return was_absent;
}

static void record(Scanner *scanner, const char *opening, char closing) {
    char entry[LONGEST_WORD + 3];
    char *end = mempcpy(stpcpy(entry, opening), scanner->word, scanner->length);
    *end++ = closing;
    size_t size = (size_t)(end - entry);
    if (!is_new(&scanner->seen, entry, size))
        return;

    Collection *collection = scanner->collection;
    pthread_mutex_lock(&collection->mutex);
    if (is_new(&collection->seen, entry, size))
        text_append(collection->mentions, entry, size);
    pthread_mutex_unlock(&collection->mutex);
}

static bool word_is(const Scanner *scanner, const char *word) {
    return scanner->length == strlen(word) && memcmp(scanner->word, word, scanner->length) == 0;
}

// Leaves out numbers, and the bulk of sources and libraries: identifiers and C++ symbols.
static bool may_be_variable(const Scanner *scanner, char next) {
    if (next != '\0' && scanner->word[0] <= '9')
        return false;
    if (!scanner->has_small_letter || scanner->after_dollar)
        return true;
    if (next == '\0')
        return scanner->length < LONGEST_WORD && memcmp(scanner->word, "_Z", 2) != 0;
    return next == '"' || next == '\'';
}

static void end_word(Scanner *scanner, char next) {
    if (scanner->names_module)
        record(scanner, " <", ' ');
    if (may_be_variable(scanner, next))
        record(scanner, " ", next == '\0' ? '\0' : ' ');

    bool is_import = word_is(scanner, "import");
    scanner->in_import |= is_import;
    scanner->names_module = is_import || word_is(scanner, "from");
    scanner->has_small_letter = scanner->after_dollar = false;
    scanner->length = 0;
}

static void take(Scanner *scanner, char c) {
    if (is_word_character(c)) {
        if (scanner->length == LONGEST_WORD)
            memmove(scanner->word, scanner->word + 1, --scanner->length);
        scanner->word[scanner->length++] = c;
        scanner->has_small_letter |= is_small_letter(c);
        return;
    }

    if (scanner->length > 0)
        end_word(scanner, c);
    if (c != '{')
        scanner->after_dollar = c == '$';
    if (c == '\n' || c == '\0')
        scanner->in_import = false;
    if (c != ' ')
        scanner->names_module = c == ',' && scanner->in_import;
}

static bool scan_file(Scanner *scanner, const char *path) {
    Error ignored;
    struct stat status;
    int descriptor = file_open_regular(path, NULL, &ignored);
    if (descriptor < 0)
        return access(path, R_OK) != 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode);

    char buffer[64 * 1024];
    ssize_t size;
    while ((size = file_read_some(descriptor, buffer, sizeof buffer)) > 0)
        for (ssize_t i = 0; i < size; i++)
            take(scanner, buffer[i]);
    take(scanner, '\n');
    close(descriptor);
    return size == 0;
}

static void scan_files(void *context) {
    Collection *collection = context;
    Scanner scanner = {collection};
    for (size_t i = collection->next++; i < collection->count; i = collection->next++)
        if (interrupt_pending() || !scan_file(&scanner, collection->paths[i]))
            collection->failed = true;
    map_free(&scanner.seen);
}

bool mentions_collect(const char *const *paths, size_t count, Text *mentions) {
    Collection collection = {paths, count, .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .mentions = mentions};
    parallel_run(MAX(MIN(count, processor_count()), 1), scan_files, &collection);
    map_free(&collection.seen);
    return !collection.failed;
}

static bool have_entry(const Text *mentions, const char *opening, const char *word, size_t length,
                       char closing) {
    Text entry = {0};
    text_add(&entry, opening);
    text_append(&entry, word, length);
    text_append(&entry, &closing, 1);
    bool found = memmem(text_string(mentions), mentions->size, entry.bytes, entry.size);
    text_free(&entry);
    return found;
}

static bool have_word(const Text *mentions, const char *word, size_t length) {
    size_t kept = MIN(length, (size_t)LONGEST_WORD);
    word += length - kept;
    return have_entry(mentions, " ", word, kept, ' ') || have_entry(mentions, "", word, kept, '\0');
}

bool mentions_have_variable(const Text *mentions, const char *name) {
    // Of a name such as a.b, only the last word is beside the quote.
    const char *end = name + strlen(name), *word = end;
    while (word > name && is_word_character(word[-1]))
        word--;
    if (word < end && have_word(mentions, word, (size_t)(end - word)))
        return true;

    // A name may be put together, as in "TILING_" + type.
    for (const char *at = strchr(name, '_'); at; at = strchr(at + 1, '_')) {
        size_t length = (size_t)(at + 1 - name);
        if (length >= SHORTEST_STEM && have_word(mentions, name, length))
            return true;
    }
    return false;
}

bool mentions_have_module(const Text *mentions, const char *name) {
    return have_entry(mentions, " <", name, strlen(name), ' ');
}
