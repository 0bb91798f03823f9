#include "cache/tiers.h"

#include "base/interrupt.h"
#include "base/parallel.h"
#include "cache/parcel.h"

#include <assert.h>

typedef enum {
    HELD_NOT,
    HELD_OWN,    // made by a build that used this local cache
    HELD_PARCEL, // from a remote
} Holding;

// Where one entry of a look-up is.
typedef struct {
    Holding holding; // in the local cache
    bool is_remote;  // the remote has it, in a form that need not be replaced
} Whereabouts;

typedef struct {
    Tiers *tiers;
    const Lookup *lookup;
    Whereabouts *entries; // one for each key
    ARRAY(size_t) asked;  // the index of the key of each name in the batch
} Gathering;

bool tiers_exist(const Tiers *tiers) {
    return tiers->local->root || tiers->remote;
}

void tiers_disconnect(Tiers *tiers) {
    tiers->unsent += remote_close(tiers->remote);
    tiers->remote = NULL;
    tiers->uploads = false;
}

void tiers_free(Tiers *tiers) {
    tiers_disconnect(tiers);
    signature_keys_free(&tiers->trusted);
}

// The version is in the name, so that releases with different formats can share a remote.
static char *remote_name(Shelf shelf, const Digest *key) {
    assert(shelf != SHELF_NOTES);
    return string_format("v1-%s-%s", shelf_names[shelf], digest_hex(key).text);
}

static bool is_trusted(const Tiers *tiers, const Parcel *parcel) {
    for (size_t i = 0; i < tiers->trusted.count; i++)
        if (parcel_is_signed_by(parcel, tiers->trusted.items[i]))
            return true;
    return tiers->trusted.count == 0;
}

// Replaces both `bytes` and `value`.
static bool load_parcel(const Tiers *tiers, Shelf shelf, const Digest *key, Text *bytes,
                        Text *value) {
    Parcel parcel;
    if (!cache_load_verbatim(tiers->local, shelf, key, bytes))
        return false;
    if (!parcel_open(shelf, key, bytes->bytes, bytes->size, &parcel) || !is_trusted(tiers, &parcel))
        return false;

    text_truncate(value, 0);
    text_append(value, parcel.value, parcel.size);
    return true;
}

// Replaces `value`, and for HELD_PARCEL `bytes` too.
static Holding load(const Tiers *tiers, Shelf shelf, const Digest *key, Text *bytes, Text *value) {
    if (cache_load(tiers->local, shelf, key, value))
        return HELD_OWN;
    return load_parcel(tiers, shelf, key, bytes, value) ? HELD_PARCEL : HELD_NOT;
}

bool tiers_load(const Tiers *tiers, Shelf shelf, const Digest *key, Text *value) {
    Text bytes = {0};
    Holding holding = load(tiers, shelf, key, &bytes, value);
    text_free(&bytes);
    return holding != HELD_NOT;
}

static void upload_parcel(Tiers *tiers, Shelf shelf, const Digest *key, const Text *bytes) {
    char *name = remote_name(shelf, key);
    remote_put(tiers->remote, name, bytes->bytes, bytes->size);
    free(name);
}

static void upload_own(Tiers *tiers, Shelf shelf, const Digest *key, const Text *value) {
    Text bytes = {0};
    if (parcel_seal(shelf, key, value, tiers->signer, &bytes)) {
        upload_parcel(tiers, shelf, key, &bytes);
    } else {
        remote_warn(tiers->remote, "OpenSSL cannot sign an entry");
        tiers->unsent++;
    }
    text_free(&bytes);
}

void tiers_store(Tiers *tiers, Shelf shelf, const Digest *key, const Text *value) {
    cache_store(tiers->local, shelf, key, value);
    if (tiers->uploads)
        upload_own(tiers, shelf, key, value);
}

static void offer_local(void *context, size_t index) {
    const Gathering *gathering = context;
    const Lookup *lookup = gathering->lookup;
    if (interrupt_pending())
        return;

    Text bytes = {0}, value = {0};
    Holding holding =
        load(gathering->tiers, lookup->shelf, &lookup->keys.items[index], &bytes, &value);
    if (holding != HELD_NOT && lookup->take(lookup->context, index, &value, false))
        gathering->entries[index].holding = holding;
    text_free(&value);
    text_free(&bytes);
}

// Returns what is wrong with the parcel, or NULL once it is taken.
static const char *offer_parcel(const Gathering *gathering, size_t index, const Parcel *parcel) {
    const Lookup *lookup = gathering->lookup;
    if (!is_trusted(gathering->tiers, parcel))
        return "not signed by a key of --remote-key";

    Text value = {0};
    text_append(&value, parcel->value, parcel->size);
    bool taken = lookup->take(lookup->context, index, &value, true);
    text_free(&value);
    return taken ? NULL : "unusable";
}

// Whether the remote's parcel serves the fleet as well as an upload of the local entry would.
static bool may_stay(const Tiers *tiers, const Parcel *parcel, Holding holding) {
    if (tiers->signer && parcel_is_signed_by(parcel, tiers->signer))
        return true;
    if (tiers->trusted.count > 0)
        return is_trusted(tiers, parcel);
    return !tiers->signer || holding == HELD_PARCEL;
}

static void receive(void *context, size_t turn, const char *reply, size_t size) {
    const Gathering *gathering = context;
    Tiers *tiers = gathering->tiers;
    size_t index = gathering->asked.items[turn];
    Shelf shelf = gathering->lookup->shelf;
    const Digest *key = &gathering->lookup->keys.items[index];
    Whereabouts *entry = &gathering->entries[index];

    Parcel parcel;
    const char *fault = NULL;
    if (!parcel_open(shelf, key, reply, size, &parcel)) {
        fault = "damaged";
    } else if (entry->holding != HELD_NOT) {
        entry->is_remote = may_stay(tiers, &parcel, entry->holding);
    } else {
        fault = offer_parcel(gathering, index, &parcel);
        if (!fault)
            cache_store_verbatim(tiers->local, shelf, key, reply, size);
    }

    if (fault) {
        char *name = remote_name(shelf, key);
        remote_warn(tiers->remote, "%s is %s, so it is not used", name, fault);
        free(name);
    }
}

// A build that uploads also asks for what it has, to learn what the remote lacks.
static void ask_remote(Gathering *gathering) {
    const Lookup *lookup = gathering->lookup;
    Strings names = {0};
    for (size_t i = 0; i < lookup->keys.count; i++) {
        if (gathering->entries[i].holding != HELD_NOT && !gathering->tiers->uploads)
            continue;
        char *name = remote_name(lookup->shelf, &lookup->keys.items[i]);
        strings_add(&names, name);
        ARRAY_PUSH(&gathering->asked, i);
        free(name);
    }

    if (names.count > 0)
        remote_get(gathering->tiers->remote, (const char *const *)names.items, names.count, receive,
                   gathering);
    strings_free(&names);
}

static void upload_local(Tiers *tiers, Shelf shelf, const Digest *key) {
    Text bytes = {0}, value = {0};
    Holding holding = load(tiers, shelf, key, &bytes, &value);
    if (holding == HELD_OWN)
        upload_own(tiers, shelf, key, &value);
    else if (holding == HELD_PARCEL)
        upload_parcel(tiers, shelf, key, &bytes);
    else
        tiers->unsent++; // evicted since it was offered
    text_free(&value);
    text_free(&bytes);
}

void tiers_gather(Tiers *tiers, const Lookup *lookup) {
    size_t count = lookup->keys.count;
    if (count == 0)
        return;

    Gathering gathering = {tiers, lookup, memory_allocate(count, sizeof(Whereabouts))};
    parallel_for(count, lookup->threads, offer_local, &gathering);
    if (tiers->remote && !interrupt_pending())
        ask_remote(&gathering);

    for (size_t i = 0; tiers->uploads && i < count && !interrupt_pending(); i++)
        if (gathering.entries[i].holding != HELD_NOT && !gathering.entries[i].is_remote)
            upload_local(tiers, lookup->shelf, &lookup->keys.items[i]);
    free(gathering.asked.items);
    free(gathering.entries);
}
