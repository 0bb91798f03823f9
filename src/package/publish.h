// Puts a package and its signature in place as a pair.
//
// That takes two renames, so builds of one path take turns: each holds `.<name>.run.lock` for its
// two. The file's existence is the lock, since shared file systems may refuse other kinds.
#pragma once

#include "base/file.h"
#include "package/signature.h"

// With a NULL key, an earlier signature is removed. After a failure the earlier pair is as it was.
// Releases the draft.
bool package_publish(Draft *draft, SignatureKey *key, Error *error);
// Gives the package at `path` the signature of `copy`, and fails if it is no longer the same.
bool package_sign(const char *path, const char *copy, SignatureKey *key, Error *error);
