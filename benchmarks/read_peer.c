// read_peer FOLDER THREADS: lists a tree, reads each file and prints how many there were.
// This is the least that a program which looks inside every dump must do.
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_FILES = 5000000, MOST_THREADS = 1024, STRIDE = 16 };

static char *paths[MOST_FILES];
static size_t path_count;
static atomic_size_t next_path;

// NOLINTNEXTLINE(misc-no-recursion): the tree is two levels deep
static void list_folder(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        err(1, "%s", folder);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char *path;
        if (entry->d_name[0] == '.')
            continue;
        if (path_count == MOST_FILES || asprintf(&path, "%s/%s", folder, entry->d_name) < 0)
            errx(1, "%s: too many files", folder);
        if (entry->d_type == DT_DIR) {
            list_folder(path);
            free(path);
        } else {
            paths[path_count++] = path;
        }
    }
    closedir(listing);
}

// A dump fits the buffer, so one read is enough.
static void read_file(const char *path) {
    char buffer[64 * 1024];
    int descriptor = open(path, O_RDONLY);
    if (descriptor < 0 || read(descriptor, buffer, sizeof buffer) < 0)
        err(1, "%s", path);
    close(descriptor);
}

static void *read_files(void *unused) {
    for (size_t first; (first = atomic_fetch_add(&next_path, STRIDE)) < path_count;)
        for (size_t i = first; i < first + STRIDE && i < path_count; i++)
            read_file(paths[i]);
    return unused;
}

int main(int argc, char **argv) {
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        errx(2, "usage: read_peer FOLDER THREADS (1 to %d)", MOST_THREADS);
    list_folder(argv[1]);
    pthread_t threads[MOST_THREADS];
    for (long i = 1; i < count; i++)
        if (pthread_create(&threads[i], NULL, read_files, NULL) != 0)
            errx(1, "cannot start a thread");
    read_files(NULL);
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%zu\n", path_count);
    return 0;
}
