// The peer of streaming.py. Each thread copies its own share again and again without meeting the
// others, so this is what the memory allows, with no cost of handing out work.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LINE_SIZE = 64 };

typedef struct {
    char *target;
    const char *source;
    size_t size;
    int64_t copies;
    clockid_t clock;
    atomic_int *absent; // threads that have yet to reach the start
    double start, end;
    pthread_t thread;
} Share;

double time_memmove(char *target, const char *source, size_t size, int64_t copies, int threads,
                    clockid_t clock);

static double seconds_now(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *copy_share(void *argument) {
    // Through a volatile pointer, so that the compiler keeps every copy.
    void *(*volatile move)(void *, const void *, size_t) = memmove;
    Share *share = argument;
    // A new thread's cache is cold, which matters when a share fits in it.
    if (share->copies > 1)
        move(share->target, share->source, share->size);
    --*share->absent;
    while (*share->absent > 0)
        continue;
    share->start = seconds_now(share->clock);
    for (int64_t i = 0; i < share->copies; i++)
        move(share->target, share->source, share->size);
    share->end = seconds_now(share->clock);
    return NULL;
}

// The seconds from the first thread's start to the last one's end.
double time_memmove(char *target, const char *source, size_t size, int64_t copies, int threads,
                    clockid_t clock) {
    Share *shares = calloc((size_t)threads, sizeof *shares);
    if (!shares || threads < 1)
        abort();
    atomic_int absent = threads;
    size_t step = size / (size_t)threads / LINE_SIZE * LINE_SIZE;
    for (int i = threads - 1; i >= 0; i--) {
        size_t offset = (size_t)i * step, length = i == threads - 1 ? size - offset : step;
        shares[i] = (Share){target + offset, source + offset, length, copies, clock, &absent};
        if (i > 0 && pthread_create(&shares[i].thread, NULL, copy_share, &shares[i]) != 0)
            abort();
    }
    copy_share(shares);
    double start = shares->start, end = shares->end;
    for (int i = 1; i < threads; i++) {
        pthread_join(shares[i].thread, NULL);
        start = shares[i].start < start ? shares[i].start : start;
        end = shares[i].end > end ? shares[i].end : end;
    }
    free(shares);
    return end - start;
}
