#include "driver/debug_pack.h"

#include "backend/cann/debug/listing.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "package/manifest.h"
#include "package/writer.h"

typedef struct {
    const DebugBuild *build;
    const Toolkit *toolkit;
    PackageWriter *writer;
    DebugListing listing;
    Text bytes; // of the member in hand
    Error *error;
} Packer;

static bool add_member(Packer *packer, const char *member) {
    bool ok = interrupt_check(packer->error) &&
              package_add(packer->writer, member, text_string(&packer->bytes), packer->bytes.size,
                          packer->error);
    text_truncate(&packer->bytes, 0);
    return ok;
}

static bool add_manifest(Packer *packer) {
    const Toolkit *toolkit = packer->toolkit;
    Manifest manifest = {.kind = "debug",
                         .backend = "cann",
                         .soc = toolkit->soc,
                         .device = toolkit->chip,
                         .toolkit = toolkit->version,
                         .mode = "compile"};
    manifest_write(&manifest, &packer->bytes);
    return add_member(packer, MANIFEST_FILE);
}

static char *kernel_member(const Packer *packer, const InstalledKernel *kernel,
                           const char *suffix) {
    return string_format("%s/%s/%s%s", packer->toolkit->soc, kernel->folder, kernel->name, suffix);
}

static bool add_kernel(Packer *packer, const DebugJob *job) {
    const Spool *spool = &packer->build->spool;
    Text *bytes = &packer->bytes;
    char *object = kernel_member(packer, &job->kernel, ".o");
    char *description = kernel_member(packer, &job->kernel, ".json");
    bool ok = spool_get(spool, job->object, bytes, packer->error) && add_member(packer, object) &&
              spool_get(spool, job->description, bytes, packer->error) &&
              debug_listing_add(&packer->listing, &job->kernel, bytes, object, packer->error) &&
              add_member(packer, description);
    free(description);
    free(object);
    return ok;
}

static bool add_kernels(Packer *packer) {
    for (size_t i = 0; i < packer->build->jobs.count; i++)
        if (!add_kernel(packer, &packer->build->jobs.items[i]))
            return false;
    return true;
}

static void warn_of_unlisted(const Packer *packer) {
    for (size_t i = 0; i < packer->build->jobs.count; i++) {
        const InstalledKernel *kernel = &packer->build->jobs.items[i].kernel;
        if (!debug_listing_has(&packer->listing, kernel))
            log_warning("%s is in no installed index, so it is in none of the package's either, "
                        "and the runtime may not launch it",
                        kernel->name);
    }
}

static bool add_listing(Packer *packer) {
    if (!debug_listing_finish(&packer->listing, packer->error))
        return false;
    warn_of_unlisted(packer);
    bool ok = true;
    for (const cJSON *file = packer->listing.files->child; ok && file; file = file->next) {
        char *member = string_format("config/%s/%s", packer->toolkit->soc, file->string);
        json_write_tree(&(JsonWriter){&packer->bytes}, NULL, file);
        ok = add_member(packer, member);
        free(member);
    }
    return ok;
}

bool debug_pack_write(const DebugBuild *build, const Destination *destination, Error *error) {
    const Toolkit *toolkit = &build->compiler.toolkit;
    Packer packer = {build, toolkit, .listing = {&build->compiler.installation}, .error = error};
    packer.writer = package_begin(destination->path, PACKAGE_DEBUG, toolkit->version_line, error);
    if (!packer.writer)
        return false;
    bool ok = add_manifest(&packer) && add_kernels(&packer) && add_listing(&packer);
    if (ok)
        ok = package_finish(packer.writer, destination->signing_key, error);
    else
        package_abandon(packer.writer);
    debug_listing_free(&packer.listing);
    text_free(&packer.bytes);
    return ok;
}
