// Takes one dump through the host backend, with chosen knobs, for the kernel tests.
//
//   kernel_tool describe DUMP LEVEL KNOBS                  prints the lowering as JSON
//   kernel_tool build DUMP LEVEL KNOBS FOLDER              also leaves kernel.c and kernel.so there
//   kernel_tool fallback DUMP LEVEL KNOBS TENSOR_FILE...   runs the dynamic form
//
// KNOBS is `name=value,...` or empty.
#include "backend/host/compiler.h"
#include "backend/host/emit.h"
#include "base/file.h"
#include "formats/dump/dump.h"
#include "guarded.h"
#include "runtime/fallback.h"

static void print_lowering(const Lowering *lowering, const char *name) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "name", name);
    json_write_integer(&writer, "blocks", lowering_block_count(lowering));
    json_write_integer(&writer, "scratch", lowering->scratch_size);
    json_open_object(&writer, "knobs");
    for (size_t i = 0; i < lowering->knobs.count; i++) {
        const Knob *knob = &lowering->knobs.items[i];
        json_write_integers(&writer, knob->name, knob->candidates.items, knob->candidates.count);
    }
    json_close_object(&writer);
    json_close_object(&writer);
    fputs(text.bytes, stdout);
    text_free(&text);
}

static bool compile(const Lowering *lowering, const char *source, const char *relative_folder,
                    Error *error) {
    Compiler compiler;
    Command command = {0};
    ProcessResult result = {0};
    char *folder = path_absolute(relative_folder);
    Compilation compilation = {source, lowering->needs_libm, ".", folder};
    bool ok = compiler_find(&compiler, lowering->target, error) && folder_create(folder, error) &&
              compiler_write_headers(folder, error) &&
              compiler_run(&compiler, &compilation, &command, &result, error);
    fputs(text_string(&result.output), stderr);
    free(folder);
    text_free(&result.output);
    command_free(&command);
    compiler_free(&compiler);
    return ok;
}

static bool build(const Lowering *lowering, const char *folder, Error *error) {
    Text source = {0};
    char *name = emit_kernel(lowering, &source);
    bool ok = !folder || compile(lowering, source.bytes, folder, error);
    if (ok)
        print_lowering(lowering, name);
    free(name);
    text_free(&source);
    return ok;
}

static int run_fallback(const void *fallback, void *const args[], void *scratch, uint32_t block) {
    return fallback_run(fallback, args, scratch, block);
}

static Settings parse_knobs(char *list) {
    Settings choices = {0};
    for (char *name, *value; (name = strsep(&list, "=")) && (value = strsep(&list, ","));)
        ARRAY_PUSH(&choices, (Setting){name, strtoll(value, NULL, 10)});
    return choices;
}

// Returns an exit status, or -1 with the error set.
static int run(char **argv, const Call *call, const Target *target, Error *error) {
    Settings choices = parse_knobs(argv[4]);
    Fallback fallback = {0};
    const Lowering *lowering = &fallback.lowering;
    int status = -1;
    if (!string_equal(argv[1], "fallback")) {
        if (lowering_run(&fallback.lowering, call, target, &choices, error) &&
            build(lowering, argv[5], error))
            status = 0;
    } else if (fallback_prepare(&fallback, call, target, &choices, error)) {
        status = guarded_run(run_fallback, &fallback, lowering_block_count(lowering),
                             (size_t)lowering->scratch_size, argv + 5);
    }
    fallback_free(&fallback);
    free(choices.items);
    return status;
}

// As in the runtime, the host's fallback is the best that was built, which may be below its level.
static const Target *find_level(const char *verb, const char *name) {
    if (!string_equal(name, "host"))
        return target_find(name);
    return string_equal(verb, "fallback") ? fallback_level() : target_best();
}

int main(int argc, char **argv) {
    const Target *target = argc < 5 ? NULL : find_level(argv[1], argv[3]);
    if (!target) {
        fputs("usage: kernel_tool describe|build|fallback DUMP LEVEL KNOBS ...\n", stderr);
        return 2;
    }
    Call call = {0};
    Error error;
    Text dump = {0};
    int status = -1;
    if (file_read(argv[2], DUMP_LARGEST, &dump, &error) &&
        dump_parse(text_string(&dump), dump.size, &call, NULL, &error))
        status = run(argv, &call, target, &error);
    text_free(&dump);
    call_free(&call);
    if (status >= 0)
        return status;
    const char *kind = error.kind == ERROR_INVALID ? "invalid" : "failed";
    fprintf(stderr, "%s: %s\n", error.kind == ERROR_UNSUPPORTED ? "unsupported" : kind,
            error.message);
    return 1;
}
