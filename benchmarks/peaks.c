// Prints what THREADS threads can do in a second: float operations, and bytes read from memory.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

enum {
    MOST_THREADS = 1024,
    ROUNDS = 15,
    CHAINS = 12, // enough to hide the latency of a multiply-add
    STEPS = 4000000,
    STREAMS = 4,
    SHARE_BYTES = 128 << 20, // for each thread
};

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

static void *multiply(void *share) {
    Vector *data = share, sums[CHAINS], factor = data[CHAINS];
    memcpy(sums, data, sizeof sums);
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + factor;
    }
    memcpy(data, sums, sizeof sums);
    return NULL;
}

static void *stream(void *share) {
    enum { LENGTH = SHARE_BYTES / VECTOR_BYTES / STREAMS };
    Vector *data = share, sums[STREAMS] = {0};
    for (size_t step = 0; step < LENGTH; step++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < STREAMS; i++)
            sums[i] += data[i * LENGTH + step];
    }
    memcpy(data, sums, sizeof sums);
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// The most times in a second that one thread does `work`, summed over the threads.
static double rate(void *(*work)(void *), char *memory, size_t threads) {
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t running[MOST_THREADS];
        double start = now();
        for (size_t i = 0; i < threads; i++)
            if (pthread_create(&running[i], NULL, work, memory + i * SHARE_BYTES))
                abort();
        for (size_t i = 0; i < threads; i++)
            pthread_join(running[i], NULL);

        double reached = (double)threads / (now() - start);
        if (reached > best)
            best = reached;
    }
    return best;
}

int main(int argc, char **argv) {
    size_t threads = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS) {
        fputs("usage: peaks THREADS\n", stderr);
        return 2;
    }

    size_t size = threads * SHARE_BYTES;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        perror("peaks");
        return 1;
    }
    madvise(memory, size, MADV_HUGEPAGE);
    memset(memory, 0, size);

    double operations = 2.0 * STEPS * CHAINS * VECTOR_BYTES / sizeof(float);
    printf("%g ", operations * rate(multiply, memory, threads));
    printf("%g\n", SHARE_BYTES * rate(stream, memory, threads));
    return 0;
}
