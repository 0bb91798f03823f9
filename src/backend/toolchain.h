// A backend's share of every cache key.
#pragma once

#include "backend/backend.h"

// Adds all that decides a kernel's bytes and is not in its recipe.
void toolchain_list(const Backend *backend, Fingerprint *fingerprint);
// Call it when kernels must be compiled. If a changed toolchain is why, says what changed.
void toolchain_explain_miss(const Backend *backend, const Fingerprint *fingerprint);
