// All of a toolkit and its environment that can change the bytes of a kernel.
#pragma once

#include "backend/cann/toolkit.h"
#include "cache/fingerprint.h"

// Tuning writes the bank, so a tuned kernel cannot depend on it: it would never be found again.
void sources_add(Fingerprint *fingerprint, const Toolkit *toolkit, bool tuning);
