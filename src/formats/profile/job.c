// The JOB* folders of 2020: two text files describe operators and their tasks, and a binary log
// has each task's start and end. Each is cut into slices, anywhere.
#include "base/encoding.h"
#include "base/file.h"
#include "formats/profile/readers.h"
#include "formats/profile/signature.h"

#include <string.h>

#define LOG_PREFIX "hwts.log.data."
#define FIRST_SLICE ".slice_0"
#define LARGEST_SLICE ((size_t)1 << 31)

enum { RECORD_SIZE = 64, RECORD_MARK = 0x6bd3, TICKS_PER_MICROSECOND = 100 };
enum { KIND_START, KIND_END };

// The stream of a task that is known by its id alone.
#define ANY_STREAM UINT64_MAX

typedef struct {
    uint64_t task, stream;
} TaskId;

typedef struct {
    uint64_t start;
    bool is_running;
} Launch;

typedef struct {
    Profile *profile;
    Map operators; // signatures by name
    Map tasks;     // signatures by TaskId
    Map launches;  // by TaskId
    Arena arena;
    size_t unknown_count; // launches of tasks that nothing describes
    double unknown_microseconds;
} Job;

bool profile_is_job_log(const char *name) {
    return string_starts_with(name, LOG_PREFIX) && string_ends_with(name, FIRST_SLICE);
}

// `first` ends in FIRST_SLICE.
static bool read_slices(const char *first, Text *whole, Error *error) {
    Text slice = {0};
    bool ok = file_read(first, LARGEST_SLICE, whole, error), more = ok;
    for (int number = 1; more; number++) {
        char *path = string_format("%.*s%d", (int)strlen(first) - 1, first, number);
        more = file_exists(path) && (ok = file_read(path, LARGEST_SLICE, &slice, error));
        if (more)
            text_append(whole, text_string(&slice), slice.size);
        free(path);
    }
    text_free(&slice);
    return ok;
}

// It lies beside the log, or across the boundary of `data/`.
static char *find_description(const char *log_path, const char *kind) {
    static const char *const folders[] = {"", "data/", "../"};
    const char *name = path_name(log_path), *device = name + strlen(name) - strlen(FIRST_SLICE);
    do
        device--;
    while (*device != '.');
    for (size_t i = 0;; i++) {
        char *path = string_format("%.*s%sFramework.host.vm.%s%s", (int)(name - log_path), log_path,
                                   folders[i % COUNT_OF(folders)], kind, device);
        if (i == COUNT_OF(folders) || file_exists(path))
            return path;
        free(path);
    }
}

static const char *dtype_of_number(const char *number) {
    static const char *const names[] = {
        [27] = "bool",   [29] = "int8",    [30] = "int16",  [31] = "int32",
        [32] = "int64",  [34] = "uint8",   [35] = "uint16", [36] = "uint32",
        [37] = "uint64", [39] = "float16", [40] = "float",  [41] = "double"};
    size_t index = strtoul(number, NULL, 10);
    return index < COUNT_OF(names) && names[index] ? names[index] : "";
}

// Adds to a list of shapes, dtypes or formats, in that order.
static void add_tensor_field(Text lists[3], const char *key, const char *value) {
    static const char *const keys[] = {"shape", "data_type", "format"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (string_equal(key, keys[i]))
            text_format(&lists[i], "%s%s", lists[i].bytes ? ";" : "",
                        i == 1 ? dtype_of_number(value) : value);
}

static bool read_operator(Job *job, char *line, Error *error) {
    Text in[3] = {0}, out[3] = {0};
    KernelCells cells = {0};
    for (char *value; (value = strsep(&line, " "));) {
        const char *key = strsep(&value, ":");
        if (!value)
            continue;
        if (string_equal(key, "op_name"))
            cells.name = value;
        else if (string_equal(key, "op_type"))
            cells.type = value;
        else if (string_starts_with(key, "input_"))
            add_tensor_field(in, key + strlen("input_"), value);
        else if (string_starts_with(key, "output_"))
            add_tensor_field(out, key + strlen("output_"), value);
    }
    cells.inputs = (TensorCells){in[0].bytes, in[1].bytes, in[2].bytes};
    cells.outputs = (TensorCells){out[0].bytes, out[1].bytes, out[2].bytes};
    Signature *signature = cells.name ? signature_place(job->profile, &cells, error) : NULL;
    if (signature)
        *map_place(&job->operators, cells.name, strlen(cells.name)) = signature;
    for (size_t i = 0; i < COUNT_OF(in); i++) {
        text_free(&in[i]);
        text_free(&out[i]);
    }
    return cells.name ? signature != NULL : error_set(error, ERROR_INVALID, "it has no op_name");
}

static bool read_task(Job *job, char *line, Error *error) {
    const char *name = strsep(&line, " ");
    uint64_t numbers[3]; // block_dim, task_id, stream_id
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const char *start = line;
        numbers[i] = line ? strtoull(start, &line, 10) : 0;
        if (line == start)
            return error_set(error, ERROR_INVALID, "it is not a name and three numbers");
    }
    Signature *signature = map_find(&job->operators, name, strlen(name));
    if (!signature &&
        !(signature = signature_place(job->profile, &(KernelCells){.name = name}, error)))
        return false;
    *map_place(&job->tasks, &(TaskId){numbers[1], numbers[2]}, sizeof(TaskId)) = signature;
    *map_place(&job->tasks, &(TaskId){numbers[1], ANY_STREAM}, sizeof(TaskId)) = signature;
    return true;
}

static bool read_description(Job *job, const char *log_path, const char *kind,
                             bool (*read_line)(Job *, char *, Error *), Error *error) {
    char *path = find_description(log_path, kind);
    Text text = {0};
    bool ok = read_slices(path, &text, error);
    if (ok && !encoding_check(text.bytes, text.size, error))
        ok = error_at(error, "%s", path);
    char *rest = ok ? text.bytes + encoding_mark_size(text.bytes, text.size) : NULL;
    for (size_t number = 1; rest; number++) {
        char *line = string_trim(strsep(&rest, "\n"));
        if (*line && !read_line(job, line, error))
            strings_format(&job->profile->problems, "%s: line %zu is left out: %s", path, number,
                           error->message);
    }
    text_free(&text);
    free(path);
    return ok;
}

static uint64_t little_endian(const char *bytes, size_t size) {
    uint64_t value = 0;
    while (size-- > 0)
        value = value << 8 | (unsigned char)bytes[size];
    return value;
}

// The log and the task file seldom agree on the numbers of streams.
static void count_launch(Job *job, TaskId id, double microseconds) {
    Signature *signature = map_find(&job->tasks, &id, sizeof id);
    if (!signature)
        signature = map_find(&job->tasks, &(TaskId){id.task, ANY_STREAM}, sizeof id);
    if (signature) {
        profile_count(job->profile, signature, 1, microseconds);
    } else {
        job->unknown_count++;
        job->unknown_microseconds += microseconds;
    }
}

static void read_record(Job *job, const char *record) {
    int kind = *record & 7;
    if (kind != KIND_START && kind != KIND_END)
        return;
    TaskId id = {little_endian(record + 6, 2), little_endian(record + 16, 4)};
    uint64_t ticks = little_endian(record + 8, 8);
    void **place = map_place(&job->launches, &id, sizeof id);
    if (!*place)
        *place = arena_allocate(&job->arena, 1, sizeof(Launch));
    Launch *launch = *place;
    if (kind == KIND_END && launch->is_running && ticks >= launch->start)
        count_launch(job, id, (double)(ticks - launch->start) / TICKS_PER_MICROSECOND);
    *launch = (Launch){ticks, kind == KIND_START};
}

static void read_log(Job *job, const Text *log, const char *path) {
    static const char padding[RECORD_SIZE];
    size_t bad_count = 0, first_bad = 0;
    for (size_t at = 0; at < log->size; at += RECORD_SIZE) {
        const char *record = log->bytes + at;
        size_t size = MIN(log->size - at, RECORD_SIZE);
        if (size == RECORD_SIZE && little_endian(record + 2, 2) == RECORD_MARK)
            read_record(job, record);
        else if (memcmp(record, padding, size) != 0 && bad_count++ == 0)
            first_bad = at;
    }
    if (bad_count > 0)
        strings_format(&job->profile->problems,
                       "%s: cut or damaged records are left out: %zu, the first at byte %zu", path,
                       bad_count, first_bad);
    if (job->unknown_count > 0)
        strings_format(
            &job->profile->notes,
            "%s: launches that the task file does not name are left out: %zu, of %.2f us", path,
            job->unknown_count, job->unknown_microseconds);
}

bool profile_add_job(Profile *profile, const char *log_path, Error *error) {
    Job job = {profile};
    Text log = {0};
    // Without the graph, the names of tasks still give their types.
    if (!read_description(&job, log_path, "graph_desc_info", read_operator, error))
        strings_add(&profile->problems, error->message);
    bool ok = read_description(&job, log_path, "task_desc_info", read_task, error) &&
              read_slices(log_path, &log, error);
    if (ok)
        read_log(&job, &log, log_path);
    text_free(&log);
    map_free(&job.operators);
    map_free(&job.tasks);
    map_free(&job.launches);
    arena_free(&job.arena);
    return ok;
}
