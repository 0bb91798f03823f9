#include "driver/scan.h"

#include "backend/choose.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "call/identity.h"
#include "package/contents.h"

#include <pthread.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

// What became of some bytes: a call or a complaint.
typedef struct {
    ScanCall *call;
    unsigned ran; // as in its DumpNotes
    const char *complaint;
    bool names_file; // the complaint is about one file, not about bytes
    bool irregular;  // a FIFO, a device or a dangling link
} Content;

typedef struct {
    Scan *scan;
    ARRAY(const Content *) files; // for each path of the walk
    pthread_mutex_t mutex;        // for the rest, and the scan's calls
    Map by_bytes, by_identity;
    const char *package; // the one being read, or NULL
    Arena arena;
} Scanner;

// macOS leaves `._NAME` beside each file that it copies to a foreign disk or archive.
static bool is_dump_name(const char *name) {
    const char *suffix = strrchr(name, '.');
    return suffix && strcasecmp(suffix, ".json") == 0 && !string_starts_with(name, "._");
}

static void merge_notes(DumpNotes *merged, const DumpNotes *notes, Arena *arena) {
    merged->tune_only &= notes->tune_only;
    merged->ran |= notes->ran;
    graph_use_merge(&merged->use, notes->use);
    if (notes->bin_info && (!merged->bin_info || strcmp(notes->bin_info, merged->bin_info) < 0))
        merged->bin_info = arena_string(arena, notes->bin_info);
}

// Takes the call. The result does not depend on the order in which copies arrive.
static ScanCall *merge_call(Scanner *scanner, ScanCall *copy) {
    Arena *arena = &scanner->scan->walk.arena;
    void **place = map_place(&scanner->by_identity, &copy->identity, sizeof copy->identity);
    ScanCall *known = *place;
    bool first = !known;
    if (first) {
        *place = known = arena_allocate(arena, 1, sizeof *known);
        *known = (ScanCall){.notes.tune_only = true, .identity = copy->identity};
        ARRAY_PUSH(&scanner->scan->calls, known);
    }
    merge_notes(&known->notes, &copy->notes, arena);
    if (first || digest_compare(&copy->spelling, &known->spelling) < 0) {
        call_free(&known->call);
        known->call = copy->call;
        known->spelling = copy->spelling;
    } else {
        call_free(&copy->call);
    }
    return known;
}

static void parse_content(Scanner *scanner, const Text *bytes, Content *content) {
    ScanCall copy = {0};
    Error error;
    bool ok = dump_parse(text_string(bytes), bytes->size, &copy.call, &copy.notes, &error);
    if (ok) {
        // The vendor's copies say how a call ran before its package existed.
        if (scanner->package)
            copy.notes.ran = 0;
        content->ran = copy.notes.ran;
        copy.identity = call_digest(&copy.call, SAME_CALL);
        copy.spelling = call_digest(&copy.call, SAME_TEXT);
    }
    pthread_mutex_lock(&scanner->mutex);
    if (ok)
        content->call = merge_call(scanner, &copy);
    else
        content->complaint = arena_string(&scanner->arena, error.message);
    pthread_mutex_unlock(&scanner->mutex);
}

// The first thread to meet these bytes parses them; the others need only know where that goes.
static const Content *content_of(Scanner *scanner, const Text *bytes) {
    Digest digest = digest_of(bytes->bytes, bytes->size);
    pthread_mutex_lock(&scanner->mutex);
    void **place = map_place(&scanner->by_bytes, &digest, sizeof digest);
    bool first = !*place;
    if (first)
        *place = arena_allocate(&scanner->arena, 1, sizeof(Content));
    Content *content = *place;
    pthread_mutex_unlock(&scanner->mutex);
    if (first)
        parse_content(scanner, bytes, content);
    return content;
}

static const Content *unreadable(Scanner *scanner, const char *path, const Error *error) {
    struct stat status;
    bool irregular = stat(path, &status) != 0 || !S_ISREG(status.st_mode);
    pthread_mutex_lock(&scanner->mutex);
    Content *content = arena_allocate(&scanner->arena, 1, sizeof *content);
    *content = (Content){.complaint = arena_string(&scanner->arena, error->message),
                         .names_file = true,
                         .irregular = irregular};
    pthread_mutex_unlock(&scanner->mutex);
    return content;
}

// Fails, and leaves the file without content, only for a fault of the machine.
static bool read_file(Scanner *scanner, size_t index, Error *error) {
    const char *path = scanner->scan->walk.paths.items[index];
    Text bytes = {0};
    if (file_read(path, DUMP_LARGEST, &bytes, error))
        scanner->files.items[index] = content_of(scanner, &bytes);
    else if (error->kind != ERROR_MACHINE)
        scanner->files.items[index] = unreadable(scanner, path, error);
    text_free(&bytes);
    return scanner->files.items[index] != NULL;
}

static void try_file(void *context, size_t index) {
    Error ignored;
    if (!interrupt_pending())
        read_file(context, index, &ignored);
}

// On one thread, since the others may have taken all the descriptors.
static bool read_remaining(Scanner *scanner, Error *error) {
    for (size_t i = 0; i < scanner->scan->walk.paths.count; i++)
        if (!scanner->files.items[i] && !read_file(scanner, i, error))
            return false;
    return true;
}

static void take_member(void *context, const PackageContents *contents, const PackageFile *file,
                        const Text *bytes) {
    static const Content oversized = {.complaint = "too large for a dump"};
    (void)contents;
    if (file->role != ROLE_DUMP)
        return;

    Scanner *scanner = context;
    Walk *walk = &scanner->scan->walk;
    char *path = string_format("%s(%s)", scanner->package, path_name(file->path));
    ARRAY_PUSH(&walk->paths, arena_string(&walk->arena, path));
    ARRAY_PUSH(&scanner->files,
               bytes->size > DUMP_LARGEST ? &oversized : content_of(scanner, bytes));
    free(path);
}

// A damaged package fails the scan, since it would cost any number of calls.
static bool read_package(Scanner *scanner, const char *path, Error *error) {
    PackageContents contents;
    scanner->package = path;
    bool ok = package_contents_visit(&contents, path, take_member, scanner, error);
    if (ok && contents.totals[ROLE_DUMP].count == 0)
        ok = error_set(error, ERROR_INVALID, "%s: this package holds no dumps", path);
    package_contents_free(&contents);
    return ok && interrupt_check(error);
}

// Moves a root that is a package from the walk, which drops repeats, to `packages`.
static bool add_root(Walk *walk, const char *root, Strings *packages, Error *error) {
    size_t count = walk->paths.count;
    if (!walk_add(walk, root, error))
        return false;
    if (walk->paths.count > count && package_is_at(root)) {
        walk->paths.count = count;
        strings_add(packages, root);
    }
    return true;
}

static void assign_paths(Scan *scan, const Content *const *files) {
    for (size_t i = 0; i < scan->walk.paths.count; i++)
        if (files[i]->call)
            files[i]->call->path_count++;
    for (size_t i = 0; i < scan->calls.count; i++) {
        ScanCall *call = scan->calls.items[i];
        call->paths = arena_allocate(&scan->walk.arena, call->path_count, sizeof *call->paths);
        call->path_count = 0;
    }
    for (size_t i = 0; i < scan->walk.paths.count; i++) {
        const char *path = scan->walk.paths.items[i];
        ScanCall *call = files[i]->call;
        scan->file_count += !files[i]->irregular;
        if (call) {
            call->paths[call->path_count++] = path;
            call->static_count += files[i]->ran == RAN_STATIC;
        } else if (files[i]->names_file) {
            strings_add(&scan->problems, files[i]->complaint);
        } else {
            strings_format(&scan->problems, "%s: %s", path, files[i]->complaint);
        }
    }
}

static int by_type_and_identity(const void *left, const void *right) {
    const ScanCall *a = *(const ScanCall *const *)left, *b = *(const ScanCall *const *)right;
    int order = strcmp(a->call.type, b->call.type);
    return order ? order : digest_compare(&a->identity, &b->identity);
}

static bool read_roots(Scanner *scanner, const Strings *roots, size_t threads, Error *error) {
    Walk *walk = &scanner->scan->walk;
    Strings packages = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < roots->count; i++)
        ok = add_root(walk, roots->items[i], &packages, error);
    for (size_t i = 0; i < walk->problems.count; i++)
        strings_add(&scanner->scan->problems, walk->problems.items[i]);

    if (ok) {
        for (size_t i = 0; i < walk->paths.count; i++)
            ARRAY_PUSH(&scanner->files, NULL);
        parallel_for(walk->paths.count, threads, try_file, scanner);
        ok = interrupt_check(error) && read_remaining(scanner, error);
    }
    for (size_t i = 0; ok && i < packages.count; i++)
        ok = read_package(scanner, packages.items[i], error);
    strings_free(&packages);
    return ok;
}

bool scan_run(Scan *scan, const Strings *roots, size_t threads, Error *error) {
    *scan = (Scan){.walk = {is_dump_name, .most_files = SCAN_MOST_FILES}};
    Scanner scanner = {scan, .mutex = PTHREAD_MUTEX_INITIALIZER};
    bool ok = read_roots(&scanner, roots, threads, error);
    if (ok)
        assign_paths(scan, scanner.files.items);
    ARRAY_SORT(&scan->calls, by_type_and_identity);
    free(scanner.files.items);
    map_free(&scanner.by_bytes);
    map_free(&scanner.by_identity);
    arena_free(&scanner.arena);
    return ok;
}

void scan_free(Scan *scan) {
    for (size_t i = 0; i < scan->calls.count; i++)
        call_free(&scan->calls.items[i]->call);
    free(scan->calls.items);
    strings_free(&scan->problems);
    walk_free(&scan->walk);
}

const char *scan_skip_reason(const ScanCall *call, const char *chip) {
    if (backend_skips_type(chip, call->call.type))
        return "this type is never compiled statically";
    return call->notes.tune_only ? "its tune_mode is neither all nor static_kernel" : NULL;
}
