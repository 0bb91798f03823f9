#include "driver/weights/fused.h"

static ProfileTensor print_tensor(const Tensor *tensor, Arena *arena) {
    int64_t *dims = arena_allocate(arena, tensor->shape.count, sizeof *dims);
    size_t rank = 0;
    for (size_t i = 0; i < tensor->shape.count; i++)
        if (tensor->shape.items[i] != 0)
            dims[rank++] = tensor->shape.items[i];
    return (ProfileTensor){.dtype = dtype_name(tensor->dtype),
                           .shape = {dims, rank},
                           .is_constant = tensor->value_depend};
}

static ProfileTensors print_slots(const Slot *slots, size_t count, Arena *arena) {
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += slots[i].count;

    ProfileTensors printed = {.items = arena_allocate(arena, room, sizeof(ProfileTensor))};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < slots[i].count; j++)
            if (slots[i].tensors[j].present)
                printed.items[printed.count++] = print_tensor(&slots[i].tensors[j], arena);
    return printed;
}

Candidate *fused_candidates(const Scan *scan, Arena *arena) {
    Candidate *candidates = arena_allocate(arena, scan->calls.count, sizeof *candidates);
    for (size_t i = 0; i < scan->calls.count; i++) {
        const Call *call = &scan->calls.items[i]->call;
        candidates[i] = (Candidate){
            .type = call->type,
            .inputs = print_slots(call->slots, call->input_count, arena),
            .outputs = print_slots(call->slots + call->input_count, call->output_count, arena)};
    }
    return candidates;
}

static double count_elements(const ProfileTensors *tensors) {
    double sum = 0;
    for (size_t i = 0; i < tensors->count; i++) {
        Integers shape = tensors->items[i].shape;
        double elements = shape.count > 0;
        for (size_t j = 0; j < shape.count; j++)
            elements = MIN(elements * (double)MAX(shape.items[j], 1), 1e30);
        sum += elements;
    }
    return sum;
}

static double size_of(const Member *member, const Candidate *candidates) {
    const Candidate *call = &candidates[member->candidate];
    return member->calls * (count_elements(&call->inputs) + count_elements(&call->outputs));
}

void fused_share(const Signature *super, const Candidate *candidates, size_t count,
                 double *shares) {
    Members members = members_find(super, candidates, count);
    double whole = 0;
    for (size_t i = 0; i < members.found.count; i++)
        whole += size_of(&members.found.items[i], candidates);
    whole = MAX(whole, count_elements(&super->inputs) + count_elements(&super->outputs));

    for (size_t i = 0; i < members.found.count; i++) {
        const Member *member = &members.found.items[i];
        shares[member->candidate] += size_of(member, candidates) / whole;
    }
    free(members.found.items);
}
