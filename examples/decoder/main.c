// Decodes greedily with a small transformer, on libstatic_kernel.
#include "model.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define USAGE                                                                               \
    "usage: decoder [--batch N] [--steps N] [--threads N] [--install-path DIR]\n"           \
    "Decodes N sequences (default 4) for N steps (64). Set STATIC_KERNEL_DUMP_ARGS=DIR to " \
    "dump its calls.\n"

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

enum { EXIT_USAGE = 2, MOST_SEQUENCES = 1024, MOST_STEPS = 1000000000, MOST_THREADS = 1024 };

typedef struct {
    int batch, steps;
    SkOptions runtime;
} Options;

static int parse_count(const char *option, const char *text, int most) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > most)
        errx(EXIT_USAGE, "%s takes a number from 1 to %d, not \"%s\"", option, most, text);
    return (int)count;
}

static Options parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"batch", required_argument, NULL, 'b'},   {"steps", required_argument, NULL, 's'},
        {"threads", required_argument, NULL, 't'}, {"install-path", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    Options options = {.batch = 4, .steps = MODEL_CONTEXT};
    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (letter) {
        case 'b': options.batch = parse_count("--batch", optarg, MOST_SEQUENCES); break;
        case 's': options.steps = parse_count("--steps", optarg, MOST_STEPS); break;
        case 't': options.runtime.threads = parse_count("--threads", optarg, MOST_THREADS); break;
        case 'i': options.runtime.install_path = optarg; break;
        case 'h': fputs(USAGE, stdout); exit(EXIT_SUCCESS);
        default: fputs(USAGE, stderr); exit(EXIT_USAGE);
        }
    }
    if (optind < argc)
        errx(EXIT_USAGE, "unexpected argument \"%s\"", argv[optind]);
    return options;
}

static double milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

// Returns a digest of all the tokens. When the cache is full, a sequence starts anew from its last.
static uint64_t decode(SkGraph *graph, Model *model, const Options *options) {
    const int32_t *tokens = model_tokens(model);
    uint64_t digest = FNV_BASIS;
    for (int step = 0; step < options->steps; step++) {
        SkError error;
        void *const *buffers = model_buffers(model, (size_t)step % MODEL_CONTEXT);
        if (sk_graph_launch(graph, buffers, &error) != SK_OK)
            errx(EXIT_FAILURE, "%s", error.message);
        for (int i = 0; i < options->batch; i++)
            digest = (digest ^ (uint64_t)tokens[i]) * FNV_PRIME;
    }
    return digest;
}

int main(int argc, char **argv) {
    Options options = parse_options(argc, argv);
    SkError error;
    SkRuntime *runtime = sk_open(&options.runtime, &error);
    if (!runtime)
        errx(EXIT_FAILURE, "%s", error.message);
    if (error.status != SK_OK)
        warnx("%s", error.message);

    SkGraph *graph = sk_graph_create(runtime);
    Model *model = model_build(graph, options.batch);
    if (sk_graph_prepare(graph, &error) != SK_OK)
        errx(EXIT_FAILURE, "%s", error.message);
    if (error.status != SK_OK)
        warnx("a call uses the fallback: %s", error.message);
    if (sk_graph_compute_constants(graph, &error) != SK_OK)
        errx(EXIT_FAILURE, "%s", error.message);

    double start = milliseconds_now();
    uint64_t digest = decode(graph, model, &options);
    double elapsed = milliseconds_now() - start;

    SkCounts counts = sk_counts(runtime);
    printf("tokens    %d x %d, digest %016" PRIx64 "\n", options.batch, options.steps, digest);
    printf("time      %.3f ms a step\n", elapsed / options.steps);
    printf("launches  %" PRIu64 " hits, %" PRIu64 " misses\n", counts.hits, counts.misses);
    sk_close(runtime);
    model_free(model);
    return EXIT_SUCCESS;
}
