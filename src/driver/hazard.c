#include "driver/hazard.h"

#include <string.h>

// For each number of an input, a call of one type that it would harm, or NULL.
typedef struct {
    const ScanCall *victims[CALL_MOST_TENSORS];
} Hazards;

static bool overflows_key(const Tensor *tensor) {
    double words = 1;
    for (size_t axis = 0; axis < tensor->shape.count; axis++)
        words *= (double)tensor->shape.items[axis];
    return words * 8 > KEY_MOST_BYTES;
}

static void add_hazards(Hazards *hazards, const ScanCall *source) {
    const Call *call = &source->call;
    size_t place = 0;
    for (size_t number = 0; number < call->input_count; number++) {
        const Slot *slot = &call->slots[number];
        for (size_t i = 0; i < slot->count; i++, place++) {
            const Tensor *tensor = &slot->tensors[i];
            bool is_displaced = place != number;
            bool is_data = !tensor->value_depend && overflows_key(tensor);
            if (!hazards->victims[place] && (is_displaced || is_data))
                hazards->victims[place] = source;
        }
        // After an empty list, the last numbers lead beyond the inputs.
        if (place <= number && !hazards->victims[number])
            hazards->victims[number] = source;
    }
}

static void check_item(Plan *plan, Item *item, const Hazards *hazards) {
    const Call *call = &item->source->call;
    for (const Slot *slot = call->slots; slot < call->slots + call->input_count; slot++) {
        if (slot->count == 0 || !slot->tensors->value_depend)
            continue;
        int32_t number = slot->tensors->index;
        if (number >= CALL_MOST_TENSORS || !hazards->victims[number])
            continue;

        char *reason = string_format(
            "its kernel could crash the runtime, which would take input %d of every %s for a "
            "constant; in %s that place, with lists flattened, holds another tensor",
            number, call->type, hazards->victims[number]->paths[0]);
        item_leave_out(item, &plan->arena, OUTCOME_UNSUPPORTED, reason);
        free(reason);
        return;
    }
}

void hazards_leave_out(Plan *plan) {
    Map by_type = {0};
    Arena arena = {0};
    for (size_t i = 0; i < plan->scan->calls.count; i++) {
        const ScanCall *source = plan->scan->calls.items[i];
        void **hazards = map_place(&by_type, source->call.type, strlen(source->call.type));
        if (!*hazards)
            *hazards = arena_copy(&arena, &(Hazards){0}, sizeof(Hazards));
        add_hazards(*hazards, source);
    }

    for (size_t i = 0; i < plan->items.count; i++) {
        Item *item = &plan->items.items[i];
        const char *type = item->request.call->type;
        if (item->omission == OUTCOME_PLANNED || item->omission == OUTCOME_DUPLICATE)
            check_item(plan, item, map_find(&by_type, type, strlen(type)));
    }
    arena_free(&arena);
    map_free(&by_type);
}
