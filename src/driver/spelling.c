#include "driver/spelling.h"

#include "base/log.h"
#include "base/units.h"
#include "call/key.h"

static const struct {
    unsigned spelling;
    const char *cause;
} doubts[] = {
    {KEY_LIST_SHARES_TYPE, "a list of several tensors"},
    {KEY_STRING_TERMINATED, "a string attribute of a multiple of 8 bytes"},
    {KEY_EMPTY_STRING_WORD, "an empty string attribute"},
    {KEY_EVERY_IMPL_MODE, "an impl_mode that the vendor's key cannot express"},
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
        if (!item->job || item->request.source == previous || !respell(plan, item, ~0U, &key))
            continue;
        previous = item->request.source;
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

static void add_second_keys(Plan *plan) {
    Map taken = {0};
    Text key = {0};
    for (size_t i = 0; i < plan->items.count; i++)
        if (plan->items.items[i].key)
            claim(&taken, plan->items.items[i].key, plan->items.items[i].platform);
    for (size_t i = 0; i < plan->items.count; i++) {
        Item *item = &plan->items.items[i];
        for (size_t engine = 0; item->job && engine < KEY_ENGINE_COUNT; engine++)
            if (respell(plan, item, key_engine_spellings[engine], &key) &&
                claim(&taken, key.bytes, item->platform))
                item->second_keys[engine] = arena_string(&plan->arena, key.bytes);
    }
    text_free(&key);
    map_free(&taken);
}

static void warn_of_twins(const Plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->items.count; i++) {
        const Item *item = &plan->items.items[i];
        const Call *call = &item->request.source->call;
        count += item->job && item->request.deterministic && !call->deterministic &&
                 call->has_deterministic_level && call->deterministic_level == 0;
    }
    if (count > 0)
        log_warning("the _d1 twins of %s keep deterministic_level 0, and may not match in a "
                    "deterministic run; dump such a run too, or leave twins out with -f true",
                    units_count(count, "call").text);
}

void spellings_review(Plan *plan) {
    if (plan->options.second_keys)
        add_second_keys(plan);
    else
        warn_of_doubts(plan);
    if (plan->backend->checks_platform)
        warn_of_twins(plan);
}
