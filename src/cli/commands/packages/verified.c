#include "cli/commands/packages/verified.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "package/signature.h"

#include <string.h>

enum { FAULTS_MOST_SHOWN = 20 };

void faults_log(const AuditFaults *faults) {
    for (size_t i = 0; i < MIN(faults->count, FAULTS_MOST_SHOWN); i++)
        log_error("%s", faults->messages.items[i]);
    if (faults->count > FAULTS_MOST_SHOWN)
        log_note("and %zu more; verify --json lists up to %d", faults->count - FAULTS_MOST_SHOWN,
                 FAULTS_MOST_KEPT);
}

static bool take_copy(Verified *package, const char *path, const SignatureKeys *keys,
                      Error *error) {
    Text bytes = {0};
    bool ok = file_read(path, SIGNED_LARGEST, &bytes, error);
    if (ok && keys->count > 0)
        ok = signature_check(keys, path, &bytes, error);
    if (ok && scratch_open(&package->scratch, error))
        package->copy = path_join(package->scratch.path, "package.run");

    ok = package->copy && file_write(package->copy, text_string(&bytes), bytes.size, error);
    text_free(&bytes);
    return ok;
}

// The user knows the file by its own path.
static void rename_in_faults(AuditFaults *faults, const char *copy, const char *path) {
    for (size_t i = 0; i < faults->messages.count; i++) {
        char *message = faults->messages.items[i];
        if (string_starts_with(message, copy)) {
            faults->messages.items[i] = string_format("%s%s", path, message + strlen(copy));
            free(message);
        }
    }
}

int verified_open(Verified *package, const char *path, const Strings *key_paths) {
    *package = (Verified){0};
    SignatureKeys keys;
    Error error;
    interrupt_catch();
    bool ok = signature_public_keys_load(&keys, key_paths, &error) || error_at(&error, "--key");
    ok = ok && take_copy(package, path, &keys, &error);
    signature_keys_free(&keys);
    if (!ok)
        return command_fail(&error);

    AuditFaults faults = {0};
    package_audit(&package->contents, package->copy, &faults);
    rename_in_faults(&faults, package->copy, path);
    faults_log(&faults);
    strings_free(&faults.messages);
    return faults.count > 0 || interrupt_pending() ? EXIT_FAILED : EXIT_DONE;
}

void verified_close(Verified *package) {
    package_contents_free(&package->contents);
    scratch_close(&package->scratch);
    free(package->copy);
}
