#include "base/census.h"

#include "base/clock.h"
#include "base/file.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

// Places in /proc/PID/stat, counted from the word after the program's name.
enum { PARENT_WORD = 1, GROUP_WORD = 2, RESIDENT_WORD = 21 };

// On a machine with very many processes, readings take at most one part in this many of the time.
enum { REST_FACTOR = 20, STAT_LARGEST = 4096 };

typedef struct {
    long id, parent, group;
    uint64_t pages; // resident
} Process;

static struct {
    pthread_mutex_t mutex;    // for the rest
    ARRAY(Process) processes; // by id
    double expiry;            // of this reading
} census = {PTHREAD_MUTEX_INITIALIZER};

static int by_id(const void *left, const void *right) {
    const Process *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void add_process(long id) {
    char *path = string_format("/proc/%ld/stat", id);
    Text line = {0};
    Strings words = {0};
    Error ignored;
    if (file_read(path, STAT_LARGEST, &line, &ignored) && strchr(text_string(&line), ')'))
        strings_split(&words, strrchr(line.bytes, ')') + 1, " ");
    if (words.count > RESIDENT_WORD)
        ARRAY_PUSH(&census.processes, (Process){id, strtol(words.items[PARENT_WORD], NULL, 10),
                                                strtol(words.items[GROUP_WORD], NULL, 10),
                                                strtoull(words.items[RESIDENT_WORD], NULL, 10)});
    strings_free(&words);
    text_free(&line);
    free(path);
}

static double thread_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static void take_reading(void) {
    double start = thread_seconds();
    Strings names = {0};
    Error ignored;
    folder_list("/proc", &names, &ignored);
    census.processes.count = 0;
    for (size_t i = 0; i < names.count; i++) {
        long id = strtol(names.items[i], NULL, 10);
        if (id > 0)
            add_process(id);
    }
    ARRAY_SORT(&census.processes, by_id);
    strings_free(&names);

    double rest = (thread_seconds() - start) * REST_FACTOR;
    census.expiry = clock_seconds() + MAX(rest, CENSUS_PERIOD);
}

// Bounded, since ids that are reused during a reading could form a cycle.
static bool is_in_tree(const Process *process, pid_t leader) {
    for (size_t step = 0; process && step < census.processes.count; step++) {
        if (process->id == leader || process->group == leader)
            return true;
        process = bsearch(&(Process){process->parent}, census.processes.items,
                          census.processes.count, sizeof *process, by_id);
    }
    return false;
}

uint64_t census_tree_memory(pid_t leader) {
    uint64_t pages = 0;
    pthread_mutex_lock(&census.mutex);
    if (clock_seconds() >= census.expiry)
        take_reading();
    for (size_t i = 0; i < census.processes.count; i++)
        if (is_in_tree(&census.processes.items[i], leader))
            pages += census.processes.items[i].pages;
    pthread_mutex_unlock(&census.mutex);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}
