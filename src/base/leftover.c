#include "base/leftover.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { TAG_DIGITS = 8, FOREIGN_LIFE = 7 * 24 * 3600 };

#define UNKNOWN_NODE "00000000-"

static char node_tag[] = UNKNOWN_NODE;

static bool starts_with_tag(const char *text) {
    return strspn(text, "0123456789abcdef") == TAG_DIGITS && text[TAG_DIGITS] == '-';
}

static void read_node_tag(void) {
    char start[sizeof node_tag] = "";
    int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (file_read_some(descriptor, start, sizeof start - 1) > 0 && starts_with_tag(start))
        memcpy(node_tag, start, sizeof node_tag);
    close(descriptor);
}

const char *leftover_node_tag(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_node_tag);
    return node_tag;
}

bool leftover_is_named(const char *name, const char *prefix) {
    return string_starts_with(name, prefix) && starts_with_tag(name + strlen(prefix));
}

static bool is_of_this_node(const char *tag) {
    return string_starts_with(tag, leftover_node_tag()) && !string_starts_with(tag, UNKNOWN_NODE);
}

bool leftover_seize(const char *name, const char *prefix, int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (!is_of_this_node(name + strlen(prefix)) && status.st_mtime > time(NULL) - FOREIGN_LIFE)
        return false;
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0;
}

int leftover_create_locked(const char *path, unsigned mode) {
    int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    struct stat status;
    if (descriptor < 0 || flock(descriptor, LOCK_EX) != 0 || fstat(descriptor, &status) != 0 ||
        status.st_nlink > 0)
        return descriptor;
    close(descriptor);
    errno = EEXIST;
    return -1;
}
