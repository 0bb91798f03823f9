#include "backend/toolchain.h"

#include "cache/explain.h"

// Raise it when the same inputs start to give other bytes for a reason that is in our own code.
#define KERNEL_ENTRY_VERSION "1"

void toolchain_list(const Backend *backend, Fingerprint *fingerprint) {
    fingerprint->variables = backend->variables;
    fingerprint_add_text(fingerprint, backend->name, KERNEL_ENTRY_VERSION);
    backend->fingerprint(backend, fingerprint);
}

void toolchain_explain_miss(const Backend *backend, const Fingerprint *fingerprint) {
    char *subject = string_format("%s %s %s", backend->name, backend->soc, backend->mode);
    explain_change(fingerprint, subject);
    free(subject);
}
