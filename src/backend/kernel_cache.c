// An entry is the kernel's description, a NUL, and its object.
#include "backend/kernel_cache.h"

#include "backend/toolchain.h"

#include <assert.h>
#include <string.h>

KernelCache kernel_cache_make(Tiers *tiers, const Backend *backend) {
    Fingerprint fingerprint = fingerprint_start(tiers->local);
    if (tiers_exist(tiers))
        toolchain_list(backend, &fingerprint);
    return (KernelCache){tiers, fingerprint_finish(&fingerprint)};
}

static void list_toolchain(const void *toolchain, Fingerprint *fingerprint) {
    toolchain_list(toolchain, fingerprint);
}

bool kernel_cache_watch(KernelCache *kernels, const Backend *backend, ToolchainWatch *watch,
                        Error *error) {
    toolchain_watch_start(watch, list_toolchain, backend);
    kernels->watch = watch;
    if (!tiers_exist(kernels->tiers))
        return true;

    Fingerprint fingerprint = fingerprint_start(kernels->tiers->local);
    toolchain_list(backend, &fingerprint);
    toolchain_explain_miss(backend, &fingerprint);
    Digest now = fingerprint_finish(&fingerprint);
    return digest_compare(&now, &kernels->toolchain) == 0 || toolchain_changed(error);
}

Digest kernel_cache_key(const KernelCache *kernels, const Recipe *recipe) {
    const Digest both[] = {kernels->toolchain, recipe->digest};
    return digest_of(both, sizeof both);
}

bool kernel_cache_unpack(const Text *value, KernelFiles *files) {
    size_t length = strlen(text_string(value));
    if (length == value->size)
        return false;
    text_append(&files->description, value->bytes, length);
    text_append(&files->object, value->bytes + length + 1, value->size - length - 1);
    return true;
}

bool kernel_cache_load(const KernelCache *kernels, const Recipe *recipe, KernelFiles *files) {
    Digest key = kernel_cache_key(kernels, recipe);
    Text entry = {0};
    bool hit = tiers_load(kernels->tiers, SHELF_KERNELS, &key, &entry) &&
               kernel_cache_unpack(&entry, files);
    text_free(&entry);
    return hit;
}

bool kernel_cache_has(const KernelCache *kernels, const Recipe *recipe) {
    KernelFiles files = {0};
    bool hit = kernel_cache_load(kernels, recipe, &files);
    kernel_files_free(&files);
    return hit;
}

bool kernel_cache_store(const KernelCache *kernels, const Recipe *recipe,
                        const KernelFiles *files) {
    assert(kernels->watch);
    Error ignored;
    if (!tiers_exist(kernels->tiers))
        return true;
    if (!toolchain_watch_check(kernels->watch, &ignored))
        return false;

    Digest key = kernel_cache_key(kernels, recipe);
    Text entry = {0};
    text_append(&entry, files->description.bytes, files->description.size + 1);
    text_append(&entry, files->object.bytes, files->object.size);
    tiers_store(kernels->tiers, SHELF_KERNELS, &key, &entry);
    text_free(&entry);
    return true;
}
