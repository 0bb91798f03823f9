#include "backend/host/program.h"

#include "backend/host/emit.h"
#include "base/file.h"
#include "formats/elf_file.h"
#include "ops/abi.h"

static void describe(Program *program, const Target *target, const Text *origins) {
    JsonWriter writer = {&program->description};
    json_open_object(&writer, NULL);
    json_write_integer(&writer, "abiVersion", KERNEL_ABI_VERSION);
    json_write_string(&writer, "binFileName", program->recipe.name);
    json_write_string(&writer, "binFileSuffix", ".o");
    json_write_integer(&writer, "blockDim", lowering_block_count(&program->lowering));
    json_write_string(&writer, "coreType", "VectorCore");
    json_write_string(&writer, "kernelName", program->recipe.name);
    json_write_string(&writer, "level", target->name);
    if (origins->size > 0)
        json_write_string(&writer, "origins", origins->bytes);
    json_open_object(&writer, "workspace");
    json_write_integer(&writer, "num", 1);
    json_write_integers(&writer, "size", &program->lowering.scratch_size, 1);
    json_close_object(&writer);
    json_close_object(&writer);
}

bool program_make(Program *program, const Request *request, const Target *target,
                  const Variant *variant, Error *error) {
    *program = (Program){request_call(request)};
    bool tuned = variant && variant->choices.count > 0;
    if (!lowering_run(&program->lowering, &program->call, target, tuned ? &variant->choices : NULL,
                      error))
        return false;
    // The name derives from the source, so all that tells kernels apart goes in there.
    Text origins = {0};
    abi_describe_origins(&program->call, &origins);
    if (origins.size > 0)
        text_format(&program->source, "// for %s\n", origins.bytes);
    if (tuned)
        text_format(&program->source, "// tuned from %s\n", variant->usual_name);
    program->recipe.name = emit_kernel(&program->lowering, &program->source);
    describe(program, target, &origins);
    text_free(&origins);

    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, program->source.bytes);
    hasher_add_string(&hasher, program->description.bytes);
    program->recipe.digest = hasher_finish(&hasher);
    program->recipe.cost = (double)program->source.size;
    return true;
}

void program_free(Program *program) {
    lowering_free(&program->lowering);
    text_free(&program->source);
    text_free(&program->description);
    free(program->recipe.name);
}

static bool read_object(Attempt *attempt, Error *error) {
    Text *object = &attempt->files.object;
    char *path = path_join(attempt->folder, COMPILER_OUTPUT);
    bool written = file_exists(path);
    bool read = written && file_read(path, KERNEL_FILE_LARGEST, object, error);
    free(path);
    if (written && !read)
        return false;

    if (!string_starts_with(text_string(object), ELFMAG))
        return error_set(error, ERROR_FAILED, "the C compiler wrote no shared object");
    if (!elf_image_is_whole(object->bytes, object->size))
        return error_set(error, ERROR_MACHINE, "the C compiler's output is cut short, at %zu bytes",
                         object->size);
    return true;
}

bool program_compile(const Program *program, const Compiler *compiler, Attempt *attempt,
                     Error *error) {
    Compilation compilation = {.source = program->source.bytes,
                               .needs_libm = program->lowering.needs_libm,
                               .headers = "..",
                               .folder = attempt->folder,
                               .timeout = attempt->timeout};
    text_add(&attempt->files.description, program->description.bytes);
    return compiler_run(compiler, &compilation, &attempt->command, &attempt->result, error) &&
           read_object(attempt, error);
}
