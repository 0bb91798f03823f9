#include "backend/host/compiler.h"

#include "backend/host/compiler_inputs.h"
#include "base/embedded.h"
#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

// ISO mode would turn FMA off. The rest keeps the objects small, quick to link and free of paths.
#define KERNEL_FLAGS                                                                   \
    "-std=gnu11 -O2 -ffp-contract=fast -fno-math-errno -fno-strict-aliasing -w -pipe " \
    "-fno-asynchronous-unwind-tables -fno-stack-protector -fno-ident -fPIC -shared "   \
    "-nostdlib -s -Wl,--build-id=none,-z,noseparate-code"

// Kernels rely on infinities, NaNs and the order of their sums, so these undo any liberties that
// $CC takes. The -O2 above undoes -Ofast, and -nostdlib keeps out the start-up code that would
// flush subnormals in the process that loads the kernel.
#define EXACT_FLAGS "-fno-fast-math"
#define GCC_EXACT_FLAGS "-fno-single-precision-constant"

// For a wrapper that puts its own flags after ours.
#define EXACT_GUARD                                                                 \
    "#if __FAST_MATH__ || __FINITE_MATH_ONLY__ || __ASSOCIATIVE_MATH__ || "         \
    "__RECIPROCAL_MATH__ || __NO_SIGNED_ZEROS__\n"                                  \
    "#error the C compiler forces -ffast-math or a part of it; set CC to another\n" \
    "#endif\n"

// The same machine code, sooner: gcc reads its own <stdint.h> rather than the C library's two
// dozen headers, and keeps no history of macro expansions for diagnostics. The linker loads no
// plugin for link-time optimisation.
#define GCC_FLAGS "-ffreestanding -fbuiltin -ftrack-macro-expansion=0 -fno-use-linker-plugin"

// These passes take 4% of the compile, and kernels run no faster for them. Turning off -fgcse or
// -fipa-cp as well would cost speed, in transcendental functions and in products.
#define GCC_IDLE_PASSES "-fno-tree-pta -fno-thread-jumps"

static bool is_native(const Target *target) {
    struct utsname system;
    return uname(&system) == 0 && string_equal(system.machine, target->machine);
}

static bool find_program(Compiler *compiler, Error *error) {
    const char *chosen = environment_value("CC");
    if (chosen && file_exists(chosen))
        strings_add(&compiler->words, chosen);
    else if (chosen)
        strings_split(&compiler->words, chosen, " \t");
    if (compiler->words.count == 0 && is_native(compiler->target))
        strings_add(&compiler->words, "cc");
    else if (compiler->words.count == 0)
        strings_format(&compiler->words, "%s-linux-gnu-gcc", compiler->target->machine);
    char *path = program_find(compiler->words.items[0]);
    if (!path)
        return error_set(error, ERROR_USAGE,
                         "cannot find the C compiler \"%s\" for %s; install gcc or set CC",
                         compiler->words.items[0], compiler->target->name);
    free(compiler->words.items[0]);
    compiler->words.items[0] = path;
    return true;
}

static void add_words(const Compiler *compiler, Strings *arguments) {
    for (size_t i = 0; i < compiler->words.count; i++)
        strings_add(arguments, compiler->words.items[i]);
}

static bool read_banner(Compiler *compiler, Error *error) {
    Command command = {.timeout = 60};
    ProcessResult result = {0};
    add_words(compiler, &command.arguments);
    strings_add(&command.arguments, "-v");
    strings_add(&command.environment, "LC_ALL=C");
    bool ok = process_run(&command, &result, error);
    if (!ok && !errno_is_of_machine(errno))
        error->kind = ERROR_USAGE;
    // The banner chooses flags, so one that the machine cut short must not pass for another's.
    if (ok && (result.timed_out || process_was_killed(&result) || process_shortage(&result))) {
        ok = process_check(&result, path_name(compiler->words.items[0]), error);
        error->kind = ERROR_MACHINE;
    }

    compiler->banner = result.output;
    command_free(&command);
    return ok;
}

static char *version_line(const char *banner) {
    const char *start = strstr(banner, " version ");
    if (!start)
        return string_copy("unknown compiler");
    while (start > banner && start[-1] != '\n')
        start--;
    return string_trim(string_format("%.*s", (int)strcspn(start, "\n"), start));
}

static bool check_machine(const Compiler *compiler, Error *error) {
    const char *line = strstr(text_string(&compiler->banner), "Target: ");
    const char *triple = line ? line + strlen("Target: ") : NULL;
    return !triple || string_starts_with(triple, compiler->target->machine) ||
           error_set(error, ERROR_USAGE, "%s compiles for %.*s; for %s set CC=%s-linux-gnu-gcc",
                     compiler->words.items[0], (int)strcspn(triple, "\n"), triple,
                     compiler->target->name, compiler->target->machine);
}

bool compiler_find(Compiler *compiler, const Target *target, Error *error) {
    *compiler = (Compiler){.target = target};
    if (!find_program(compiler, error) || !read_banner(compiler, error))
        return false;
    compiler->version = version_line(text_string(&compiler->banner));
    return check_machine(compiler, error);
}

void compiler_free(Compiler *compiler) {
    strings_free(&compiler->words);
    text_free(&compiler->banner);
    free(compiler->version);
}

bool compiler_write_headers(const char *folder, Error *error) {
    bool ok = true;
    for (const EmbeddedFile *file = embedded_kernels; ok && file->name; file++) {
        char *path = path_join(folder, file->name), *parent = path_parent(path);
        ok = folder_create(parent, error) && file_write(path, file->bytes, file->size, error);
        free(parent);
        free(path);
    }
    return ok;
}

static void add_flags(const Compiler *compiler, Strings *arguments) {
    strings_split(arguments, compiler->target->flags, " ");
    strings_split(arguments, EXACT_FLAGS " " KERNEL_FLAGS, " ");
    if (string_equal(compiler->target->machine, "x86_64"))
        strings_add(arguments, "-mfpmath=sse");
    if (string_starts_with(compiler->version, "gcc version "))
        strings_split(arguments, GCC_EXACT_FLAGS " " GCC_FLAGS " " GCC_IDLE_PASSES, " ");
}

static void add_binutil(const Compiler *compiler, const char *name, Fingerprint *fingerprint) {
    char *cross_name = string_format("%s-linux-gnu-%s", compiler->target->machine, name);
    fingerprint_add_program(fingerprint, is_native(compiler->target) ? name : cross_name);
    free(cross_name);
}

// The banner's version stands for the programs behind the driver.
void compiler_fingerprint(const Compiler *compiler, Fingerprint *fingerprint) {
    Strings words = {0};
    add_words(compiler, &words);
    add_flags(compiler, &words);
    for (size_t i = 0; i < words.count; i++) {
        fingerprint_add_text(fingerprint, "word",
                             i == 0 ? path_name(words.items[i]) : words.items[i]);
        if (words.items[i][0] != '-')
            fingerprint_add_program(fingerprint, words.items[i]);
    }
    strings_free(&words);
    fingerprint_add_text(fingerprint, "banner", text_string(&compiler->banner));
    add_binutil(compiler, "as", fingerprint);
    add_binutil(compiler, "ld", fingerprint);
    compiler_inputs_add(fingerprint, &compiler->words);
    for (const EmbeddedFile *file = embedded_kernels; file->name; file++)
        fingerprint_add_text(fingerprint, file->name, file->bytes);
}

bool compiler_run(const Compiler *compiler, const Compilation *compilation, Command *command,
                  ProcessResult *result, Error *error) {
    *command = (Command){.folder = compilation->folder, .timeout = compilation->timeout};
    add_words(compiler, &command->arguments);
    add_flags(compiler, &command->arguments);
    strings_format(&command->arguments, "-I%s", compilation->headers);
    // The process that loads a kernel may not have the helpers that compilers call.
    strings_split(&command->arguments, "kernel.c -o " COMPILER_OUTPUT " -lgcc", " ");
    if (compilation->needs_libm)
        strings_add(&command->arguments, "-lm");
    // A compiler that is killed then leaves its temporary files where they are cleared.
    strings_format(&command->environment, "TMPDIR=%s", compilation->folder);

    char *path = path_join(compilation->folder, "kernel.c");
    char *source = string_format(EXACT_GUARD "%s", compilation->source);
    bool ok = file_write(path, source, strlen(source), error) &&
              process_run(command, result, error) &&
              process_check(result, path_name(compiler->words.items[0]), error);
    free(source);
    free(path);
    return ok;
}
