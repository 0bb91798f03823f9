// graph_tool GRAPH.json INSTALL_PATH THREADS [SWITCHES.json]
// Prepares a graph, on data in files. It answers that, and then each line of stdin, with
// "STATUS DETAIL". A buffer has exactly its bytes, so that a sanitizer sees any stray access.
//
//     {"buffers": [{"kind": "state", "bytes": 64, "name": "x", "file": "x.bin"},
//                  {"kind": "state", "bytes": 32, "inside": 0, "at": 32}],
//      "calls": [{"name": "relu", "json": "<the text of a dump>", "buffers": [0, 1]}]}
//
//     launch              the detail is the number of allocations that it made
//     save                writes each output and state to its FILE.out, or else to bufferN.out
//     load N              reads a buffer's file again, into new memory if it is a constant
//     threads N, reload, dump_misses FOLDER, dump_calls FOLDER
//     coverage, counts    the detail is "HITS MISSES"
//     text FILE, described FILE
#include "allocations.h"
#include "base/file.h"
#include "base/json.h"
#include "static_kernel/graph.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST = 1 << 30, UNWRITTEN = 0xa5, CONSTANT = SK_BUFFER_TEMPORARY + 1 };

typedef struct {
    int kind; // an SkBufferKind, or CONSTANT
    size_t bytes;
    const char *file; // or NULL
    char *data;
    bool owns_data;
} Storage;

typedef struct {
    SkRuntime *runtime;
    SkGraph *graph;
    ARRAY(Storage) buffers;
    ARRAY(void *) externals;
} Tool;

static int64_t number_of(const cJSON *json, int64_t otherwise) {
    int64_t number;
    return json_integer(json, &number) ? number : otherwise;
}

static int kind_of(const char *name) {
    static const char *const kinds[] = {"input", "output", "state", "temporary", "constant"};
    for (size_t kind = 0; name && kind < COUNT_OF(kinds); kind++)
        if (string_equal(name, kinds[kind]))
            return (int)kind;
    errx(2, "a buffer is of no known kind");
}

static void allocate(Storage *storage) {
    storage->data = memset(memory_resize(NULL, storage->bytes, 1), UNWRITTEN, storage->bytes);
    storage->owns_data = true;
}

static void fill(const Storage *storage) {
    Text content = {0};
    Error error;
    if (!file_read(storage->file, LARGEST, &content, &error))
        errx(2, "%s", error.message);
    memcpy(storage->data, text_string(&content), MIN(content.size, storage->bytes));
    text_free(&content);
}

static void add_buffer(Tool *tool, const cJSON *json) {
    const char *name = json_string_member(json, "name");
    Storage storage = {.kind = kind_of(json_string_member(json, "kind")),
                       .bytes = (size_t)number_of(json_member(json, "bytes"), 0),
                       .file = json_string_member(json, "file")};
    size_t host = (size_t)number_of(json_member(json, "inside"), -1);
    if (host < tool->buffers.count)
        storage.data = tool->buffers.items[host].data + number_of(json_member(json, "at"), 0);
    else if (storage.kind != SK_BUFFER_TEMPORARY)
        allocate(&storage);
    if (storage.file && storage.data)
        fill(&storage);
    ARRAY_PUSH(&tool->buffers, storage);

    if (storage.kind == CONSTANT)
        sk_graph_constant(tool->graph, storage.data, storage.bytes, name);
    else
        sk_graph_buffer(tool->graph, (SkBufferKind)storage.kind, storage.bytes, name);
    if (storage.kind < SK_BUFFER_TEMPORARY)
        ARRAY_PUSH(&tool->externals, storage.data);
}

static void add_call(Tool *tool, const cJSON *json) {
    ARRAY(int) buffers = {0};
    const cJSON *number;
    cJSON_ArrayForEach (number, json_member(json, "buffers")) {
        ARRAY_PUSH(&buffers, (int)number_of(number, SK_NO_BUFFER));
    }
    sk_graph_add_json(tool->graph, json_string_member(json, "json"),
                      json_string_member(json, "name"), buffers.items, buffers.count);
    free(buffers.items);
}

static void write_whole(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        err(2, "%s", path);
}

static void save(const Tool *tool) {
    for (size_t i = 0; i < tool->buffers.count; i++) {
        const Storage *storage = &tool->buffers.items[i];
        if (storage->kind != SK_BUFFER_OUTPUT && storage->kind != SK_BUFFER_STATE)
            continue;
        char *path = storage->file ? string_format("%s.out", storage->file)
                                   : string_format("buffer%zu.out", i);
        write_whole(path, storage->data, storage->bytes);
        free(path);
    }
}

static void load(Tool *tool, size_t number, SkError *answer) {
    if (number >= tool->buffers.count)
        errx(2, "there is no such buffer");
    Storage *storage = &tool->buffers.items[number];
    if (storage->kind == CONSTANT) {
        char *old = storage->data;
        allocate(storage);
        sk_graph_update_constant(tool->graph, (int)number, storage->data, answer);
        free(old);
    }
    fill(storage);
}

static void launch(Tool *tool, SkError *answer) {
    size_t before = allocations;
    if (sk_graph_launch(tool->graph, tool->externals.items, answer) == SK_OK)
        snprintf(answer->message, sizeof answer->message, "%zu", allocations - before);
}

static void write_text(const Tool *tool, SkGraphStage stage, const char *path, SkError *answer) {
    const char *text = sk_graph_text(tool->graph, stage);
    if (text)
        write_whole(path, text, strlen(text));
    else
        answer->status = SK_INVALID;
}

static void tell(SkCounts counts, SkError *answer) {
    snprintf(answer->message, sizeof answer->message, "%" PRIu64 " %" PRIu64, counts.hits,
             counts.misses);
}

static void obey(Tool *tool, const char *command, const char *operand, SkError *answer) {
    if (string_equal(command, "launch"))
        launch(tool, answer);
    else if (string_equal(command, "save"))
        save(tool);
    else if (string_equal(command, "load"))
        load(tool, strtoul(operand, NULL, 10), answer);
    else if (string_equal(command, "threads"))
        sk_graph_set_threads(tool->graph, (int)strtol(operand, NULL, 10));
    else if (string_equal(command, "reload"))
        sk_reload(tool->runtime, answer);
    else if (string_equal(command, "dump_misses"))
        sk_graph_dump_misses(tool->graph, operand, answer);
    else if (string_equal(command, "dump_calls"))
        sk_graph_dump_calls(tool->graph, operand, answer);
    else if (string_equal(command, "coverage"))
        tell(sk_graph_coverage(tool->graph), answer);
    else if (string_equal(command, "counts"))
        tell(sk_counts(tool->runtime), answer);
    else if (string_equal(command, "text"))
        write_text(tool, SK_GRAPH_PREPARED, operand, answer);
    else if (string_equal(command, "described"))
        write_text(tool, SK_GRAPH_DESCRIBED, operand, answer);
    else
        errx(2, "unknown command %s", command);
}

static void converse(Tool *tool, SkError answer) {
    for (char line[4096];;) {
        printf("%d %s\n", answer.status, answer.message);
        fflush(stdout);
        char command[32], operand[4096] = "";
        if (!fgets(line, sizeof line, stdin) || sscanf(line, "%31s %4095s", command, operand) < 1)
            return;
        answer = (SkError){0};
        obey(tool, command, operand, &answer);
    }
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5)
        errx(2, "usage: graph_tool GRAPH.json INSTALL_PATH THREADS [SWITCHES.json]");
    Error error;
    cJSON *root = json_load(argv[1], LARGEST, &error);
    if (!root)
        errx(2, "%s", error.message);

    Tool tool = {sk_open(&(SkOptions){argv[2], (int)strtol(argv[3], NULL, 10)}, NULL)};
    tool.graph = sk_graph_create(tool.runtime);
    SkError answer;
    SkSwitches switches = {0};
    if (argc == 5 && sk_switches_load(&switches, argv[4], &answer))
        errx(2, "%s", answer.message);
    sk_graph_set_switches(tool.graph, switches);

    const cJSON *item;
    cJSON_ArrayForEach (item, json_member(root, "buffers")) {
        add_buffer(&tool, item);
    }
    cJSON_ArrayForEach (item, json_member(root, "calls")) {
        add_call(&tool, item);
    }
    sk_graph_prepare(tool.graph, &answer);
    converse(&tool, answer);

    sk_close(tool.runtime);
    for (size_t i = 0; i < tool.buffers.count; i++)
        if (tool.buffers.items[i].owns_data)
            free(tool.buffers.items[i].data);
    free(tool.buffers.items);
    free(tool.externals.items);
    cJSON_Delete(root);
    return 0;
}
