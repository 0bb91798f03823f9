#include "backend/host/host.h"

#include "backend/host/compiler.h"
#include "backend/host/emit.h"
#include "base/file.h"
#include "base/log.h"
#include "ops/abi.h"

#include <string.h>

typedef struct {
    Backend backend;
    Compiler compiler;
    const char *headers;
} Host;

// A request, lowered and printed.
typedef struct {
    Call call;
    Lowering lowering;
    Text source;
    char *name;
} Program;

static bool program_make(Program *program, const Host *host, const Request *request, Error *error) {
    *program = (Program){request_call(request)};
    if (!lowering_run(&program->lowering, &program->call, host->compiler.target, NULL, error))
        return false;
    program->name = emit_kernel(&program->lowering, &program->source);
    return true;
}

static void program_free(Program *program) {
    lowering_free(&program->lowering);
    text_free(&program->source);
    free(program->name);
}

static void write_description(const Host *host, const Program *program, Text *text) {
    JsonWriter writer = {text};
    json_open_object(&writer, NULL);
    json_write_integer(&writer, "abiVersion", KERNEL_ABI_VERSION);
    json_write_string(&writer, "binFileName", program->name);
    json_write_string(&writer, "binFileSuffix", ".o");
    json_write_integer(&writer, "blockDim", lowering_block_count(&program->lowering));
    json_write_string(&writer, "coreType", "VectorCore");
    json_write_string(&writer, "kernelName", program->name);
    json_write_string(&writer, "level", host->backend.soc);
    json_open_object(&writer, "workspace");
    json_write_integer(&writer, "num", 1);
    json_write_integers(&writer, "size", &program->lowering.scratch_size, 1);
    json_close_object(&writer);
    json_close_object(&writer);
}

static bool host_describe(const Backend *backend, const Request *request, Recipe *recipe,
                          Error *error) {
    Program program;
    bool ok = program_make(&program, (const Host *)backend, request, error);
    if (ok) {
        Text description = {0};
        write_description((const Host *)backend, &program, &description);
        Hasher hasher = hasher_start();
        hasher_add_string(&hasher, program.source.bytes);
        hasher_add_string(&hasher, description.bytes);
        *recipe = (Recipe){string_copy(program.name), hasher_finish(&hasher),
                           (double)program.source.size};
        text_free(&description);
    }
    program_free(&program);
    return ok;
}

static void host_fingerprint(const Backend *backend, Fingerprint *fingerprint) {
    compiler_fingerprint(&((const Host *)backend)->compiler, fingerprint);
}

static bool host_prepare(Backend *backend, const char *folder, Error *error) {
    ((Host *)backend)->headers = folder;
    return compiler_write_headers(folder, error);
}

static bool read_object(Attempt *attempt, Error *error) {
    char *path = path_join(attempt->folder, COMPILER_OUTPUT);
    bool ok = file_read(path, KERNEL_FILE_LARGEST, &attempt->files.object, error) &&
              string_starts_with(text_string(&attempt->files.object), "\177ELF");
    free(path);
    return ok || error_set(error, ERROR_FAILED, "the C compiler wrote no shared object");
}

static bool host_compile(const Backend *backend, const Request *request, const Recipe *recipe,
                         Attempt *attempt, Error *error) {
    (void)recipe;
    const Host *host = (const Host *)backend;
    Program program;
    bool ok = program_make(&program, host, request, error);
    if (ok) {
        Compilation compilation = {program.source.bytes, program.lowering.needs_libm, host->headers,
                                   attempt->folder, attempt->timeout};
        write_description(host, &program, &attempt->files.description);
        ok = compiler_run(&host->compiler, &compilation, &attempt->command, &attempt->result,
                          error) &&
             read_object(attempt, error);
    }
    program_free(&program);
    return ok;
}

static void host_close(Backend *backend) {
    compiler_free(&((Host *)backend)->compiler);
    free(backend);
}

void host_add_names(Strings *names) {
    strings_add(names, "host");
    for (size_t i = 0; i < target_count; i++)
        strings_add(names, targets[i].name);
}

Backend *host_open(const BackendOptions *options, Error *error) {
    const Target *target = target_find(options->soc_version);
    if (!target) {
        error_set(error, ERROR_USAGE,
                  "this processor is below x86-64-v2 and armv8-a; name the "
                  "level to build for, such as -v x86-64-v3");
        return NULL;
    }
    if (options->super_kernel)
        log_warning("super kernels exist only on Ascend; building ordinary ones");
    Host *host = memory_allocate(1, sizeof *host);
    if (!compiler_find(&host->compiler, target, error)) {
        host_close(&host->backend);
        return NULL;
    }
    host->backend = (Backend){
        .name = "host",
        .soc = target->name,
        .device = target->name,
        .toolkit = host->compiler.version,
        .version_line = "op_compiler_version=" OP_COMPILER_VERSION "\n",
        .mode = "compile",
        .program = path_name(host->compiler.words.items[0]),
        .assumed_peak = UINT64_C(96) << 20,
        .describe = host_describe,
        .fingerprint = host_fingerprint,
        .prepare = host_prepare,
        .compile = host_compile,
        .close = host_close,
    };
    return &host->backend;
}
