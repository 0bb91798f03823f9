// The local cache with a remote one behind it. Either may be absent. Notes never come this way.
//
// What arrives is kept locally as the very parcel that came. So each later build judges its
// signature by that build's own keys, and no build signs a value that was made elsewhere.
#pragma once

#include "cache/local.h"
#include "cache/remote/remote.h"
#include "cache/signing.h"

typedef struct {
    Cache *local;          // never NULL, but it may hold nothing
    Remote *remote;        // NULL if there is none
    bool uploads;          // new entries go to the remote too
    SignatureKey *signer;  // of uploads; borrowed, and may be NULL
    SignatureKeys trusted; // if there are any, a parcel counts only if one of them signed it
    atomic_size_t unsent;  // uploads that failed; complete after tiers_disconnect()
} Tiers;

// Whether anything that is stored could be found again.
bool tiers_exist(const Tiers *tiers);
// Waits for the uploads, and leaves only the local cache. May be repeated.
void tiers_disconnect(Tiers *tiers);
void tiers_free(Tiers *tiers);

// Looks only locally, since a round trip for each entry would be too slow. Replaces `value`.
bool tiers_load(const Tiers *tiers, Shelf shelf, const Digest *key, Text *value);
// The upload goes on in the background. Thread-safe.
void tiers_store(Tiers *tiers, Shelf shelf, const Digest *key, const Text *value);

// Entries that are looked up together.
typedef struct {
    Shelf shelf;
    ARRAY(Digest) keys;
    size_t threads; // that may call `take` at once
    // Is offered the value of keys[index]. Returns false if that is of no use.
    bool (*take)(void *context, size_t index, const Text *value, bool from_remote);
    void *context;
} Lookup;

// Offers what the local cache has, and then what only the remote has, which is asked in one batch.
// Uploads what only the local cache has.
void tiers_gather(Tiers *tiers, const Lookup *lookup);
