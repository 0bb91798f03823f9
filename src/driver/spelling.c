#include "driver/spelling.h"

#include "base/log.h"
#include "call/identity.h"
#include "call/key.h"

static const struct {
    unsigned spelling;
    const char *cause;
} doubts[] = {
    {KEY_LIST_SHARES_TYPE | KEY_OPTIONAL_PLACES, "a list of several tensors"},
    {KEY_STRING_TERMINATED, "a string attribute of a multiple of 8 bytes"},
    {KEY_EMPTY_STRING_WORD, "an empty string attribute"},
    {KEY_NO_FALSE_VIEW, "is_view: false"},
};

// Whether this spelling gives the item another key, which is then in `key`.
static bool respell(const Plan *plan, const Item *item, unsigned spelling, Text *key) {
    Call call = request_call(&item->request);
    Error ignored;
    spelling &= plan->backend->other_spellings;
    return spelling && key_write(&call, plan->backend->key_spelling | spelling, key, &ignored) &&
           !string_equal(key->bytes, item->key);
}

static void warn_of_doubts(const Plan *plan) {
    Text key = {0};
    const ScanCall *previous = NULL;
    for (size_t i = 0; i < plan->items.count; i++) {
        const Item *item = &plan->items.items[i];
        if (!item->job || item->source == previous || !respell(plan, item, ~0U, &key))
            continue;
        previous = item->source;
        for (size_t j = 0; j < COUNT_OF(doubts); j++)
            if (respell(plan, item, doubts[j].spelling, &key))
                log_warning("%s: its key may not match on the device, because of %s; "
                            "--second-keys adds the runtime's spelling",
                            previous->paths[0], doubts[j].cause);
    }
    text_free(&key);
}

// Returns false if the key's bytes, on this platform, lead to a kernel already.
static bool claim(Map *taken, const char *key, const char *platform) {
    Text bytes = {0};
    key_bytes(key, &bytes);
    text_add(&bytes, platform);
    void **place = map_place(taken, bytes.bytes, bytes.size);
    bool is_new = !*place;
    *place = taken;
    text_free(&bytes);
    return is_new;
}

// The calls that some engine would spell with one key's bytes.
typedef struct {
    const Call *first;
    bool is_contested; // another needs a different kernel
} Claimants;

static Claimants *add_claimant(Map *claimants, Arena *arena, const char *key, const Item *item) {
    Text bytes = {0};
    key_bytes(key, &bytes);
    void **place = map_place(claimants, bytes.bytes, bytes.size);
    text_free(&bytes);

    const Call *call = &item->source->call;
    if (!*place)
        *place = arena_copy(arena, &(Claimants){call}, sizeof(Claimants));
    Claimants *found = *place;
    found->is_contested |= !calls_share_kernel(found->first, call);
    return found;
}

// A second key says less than the first, so different calls can share one. Then none gets it.
static void add_second_keys(Plan *plan) {
    Map taken = {0}, claimants = {0};
    Arena arena = {0};
    Text key = {0};
    for (size_t i = 0; i < plan->items.count; i++) {
        const Item *item = &plan->items.items[i];
        if (!item->key)
            continue;
        claim(&taken, item->key, item->platform);
        add_claimant(&claimants, &arena, item->key, item);
        for (size_t engine = 0; engine < KEY_ENGINE_COUNT; engine++)
            if (respell(plan, item, key_engine_spellings[engine], &key))
                add_claimant(&claimants, &arena, key.bytes, item);
    }

    for (size_t i = 0; i < plan->items.count; i++) {
        Item *item = &plan->items.items[i];
        for (size_t engine = 0; item->job && engine < KEY_ENGINE_COUNT; engine++) {
            if (!respell(plan, item, key_engine_spellings[engine], &key) ||
                add_claimant(&claimants, &arena, key.bytes, item)->is_contested)
                continue;
            if (claim(&taken, key.bytes, item->platform))
                item->second_keys[engine] = arena_string(&plan->arena, key.bytes);
        }
    }
    text_free(&key);
    arena_free(&arena);
    map_free(&claimants);
    map_free(&taken);
}

void spellings_review(Plan *plan) {
    if (plan->options.second_keys)
        add_second_keys(plan);
    else
        warn_of_doubts(plan);
}
