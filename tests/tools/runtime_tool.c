// runtime_tool INSTALL_PATH THREADS
// A program on libstatic_kernel that tests steer. It answers its start, and then each line of
// stdin, with "STATUS DETAIL". Every tensor is a buffer of small whole floats, so sums are exact.
#include "allocations.h"
#include "base/file.h"
#include "base/memory.h"
#include "static_kernel/static_kernel.h"

#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { ARGS = 4, ELEMENTS = 1 << 16, MOST_KERNELS = 8, CROWD = 4, JSON_LARGEST = 1 << 20 };

typedef float Buffers[ARGS][ELEMENTS];

typedef struct {
    SkRuntime *runtime;
    SkKernel *kernels[MOST_KERNELS];
    char *dumps[MOST_KERNELS];
    uint64_t digests[MOST_KERNELS]; // of each kernel's last `launch`
    size_t count;
    pthread_t crowd[CROWD];
    atomic_bool crowded;
    atomic_size_t launches, wrong; // by the crowd
} Tool;

// Returns a digest of all the buffers, or 0 for a failure.
static uint64_t launch(SkKernel *kernel, Buffers buffers) {
    void *args[ARGS];
    for (size_t arg = 0; arg < ARGS; arg++) {
        args[arg] = buffers[arg];
        for (size_t i = 0; i < ELEMENTS; i++)
            buffers[arg][i] = (float)((i + arg) % 13);
    }
    if (sk_launch(kernel, args) != SK_OK)
        return 0;
    uint64_t digest = 0;
    for (size_t arg = 0; arg < ARGS; arg++)
        for (size_t i = 0; i < ELEMENTS; i++)
            digest += (i + 1) * (uint64_t)buffers[arg][i];
    return digest;
}

// Launches the shared kernels, and ones of its own that come and go.
static void *jostle(void *argument) {
    Tool *tool = argument;
    Buffers *buffers = memory_allocate(1, sizeof *buffers);
    do {
        for (size_t i = 0; i < tool->count; i++) {
            SkKernel *own = sk_prepare_json(tool->runtime, tool->dumps[i], NULL);
            tool->wrong += launch(tool->kernels[i], *buffers) != tool->digests[i];
            tool->wrong += launch(own, *buffers) != tool->digests[i];
            tool->launches += 2;
            sk_release(own);
        }
    } while (tool->crowded);
    free(buffers);
    return NULL;
}

#define say(answer, ...) snprintf((answer)->message, sizeof(answer)->message, __VA_ARGS__)

static void prepare(Tool *tool, const char *path, SkError *answer) {
    Text dump = {0};
    Error error;
    if (tool->count == MOST_KERNELS || !file_read(path, JSON_LARGEST, &dump, &error))
        abort();
    tool->dumps[tool->count] = dump.bytes;
    tool->kernels[tool->count++] = sk_prepare_json(tool->runtime, dump.bytes, answer);
}

// A call in JSON has no name. This one's is the content of a file, so that it can be any bytes.
static void launch_named(Tool *tool, const char *path) {
    static Buffers buffers;
    Text name = {0};
    Error error;
    if (!file_read(path, JSON_LARGEST, &name, &error))
        abort();
    SkTensor x = {SK_FLOAT, SK_SHAPE(4)};
    SkCall call = {"Relu", SK_TENSORS(x), SK_TENSORS(x), .name = name.bytes};
    launch(sk_prepare(tool->runtime, &call, NULL), buffers);
    text_free(&name);
}

static void launch_and_tell(Tool *tool, size_t number, SkError *answer) {
    static Buffers buffers;
    size_t before = allocations;
    tool->digests[number] = launch(tool->kernels[number], buffers);
    size_t made = allocations - before;
    say(answer, "%s %" PRIu64 " %zu", sk_is_static(tool->kernels[number]) ? "static" : "fallback",
        tool->digests[number], made);
}

static void set_crowded(Tool *tool, bool crowded) {
    tool->crowded = crowded;
    for (pthread_t *thread = tool->crowd; thread < tool->crowd + CROWD; thread++)
        if (crowded ? pthread_create(thread, NULL, jostle, tool) : pthread_join(*thread, NULL))
            abort();
}

static void obey(Tool *tool, const char *command, const char *operand, SkError *answer) {
    if (string_equal(command, "prepare"))
        prepare(tool, operand, answer);
    else if (string_equal(command, "launch"))
        launch_and_tell(tool, strtoul(operand, NULL, 10), answer);
    else if (string_equal(command, "launch_named"))
        launch_named(tool, operand);
    else if (string_equal(command, "reload"))
        sk_reload(tool->runtime, answer);
    else if (string_equal(command, "start_dump"))
        sk_start_dump_args(tool->runtime, operand, answer);
    else if (string_equal(command, "stop_dump"))
        sk_stop_dump_args(tool->runtime, answer);
    else if (string_equal(command, "crowd"))
        set_crowded(tool, string_equal(operand, "on"));
    else if (string_equal(command, "counts")) {
        SkCounts counts = sk_counts(tool->runtime);
        say(answer, "%" PRIu64 " %" PRIu64 " %zu %zu %zu", counts.hits, counts.misses,
            (size_t)tool->launches, (size_t)tool->wrong, (size_t)allocations);
    } else
        abort();
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    setlocale(LC_ALL, ""); // as an interpreter that loads the library does
    SkError answer;
    Tool tool = {sk_open(&(SkOptions){argv[1], (int)strtol(argv[2], NULL, 10)}, &answer)};
    for (char line[4096], command[32], operand[4096];;) {
        printf("%d %s\n", answer.status, answer.message);
        fflush(stdout);
        if (!fgets(line, sizeof line, stdin) || sscanf(line, "%31s %4095s", command, operand) < 1)
            break;
        answer = (SkError){0};
        obey(&tool, command, operand, &answer);
    }
    sk_close(tool.runtime);
    for (size_t i = 0; i < tool.count; i++)
        free(tool.dumps[i]);
    return 0;
}
