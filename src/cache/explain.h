// Tells people what is in a fingerprint, and how it differs from the last. Values are never shown.
#pragma once

#include "cache/fingerprint.h"

// Adds a line for each name among the parts, sorted: the name, a space, and a short digest.
void explain_parts(const Fingerprint *fingerprint, Strings *lines);
// Remembers the fingerprint in its cache. If that has had others of `subject`, and never this one,
// says on one line what differs from the last.
void explain_change(const Fingerprint *fingerprint, const char *subject);
