#include "formats/profile/unfuse.h"

#include "formats/profile/members.h"
#include "formats/profile/signature.h"

#include <math.h>
#include <string.h>

// In microseconds, so that members which took no time alone still share.
#define LEAST_WEIGHT 1e-3

typedef struct {
    const Signature *signature;
    double weight; // its median time alone
} Model;

// The calls that ran alone. The arrays go in step.
typedef struct {
    ARRAY(Candidate) candidates;
    ARRAY(Model) models;
    Map seen; // by text
} Catalog;

// The first profile to have a call sets its weight, so that all split a super kernel alike.
static void catalog_add(Catalog *catalog, const Signature *signature) {
    void **place = map_place(&catalog->seen, signature->text, strlen(signature->text));
    if (*place || signature->is_super)
        return;
    *place = catalog;

    double median = timings_longest(&signature->timings, (double)signature->calls / 2);
    ARRAY_PUSH(&catalog->models, (Model){signature, fmax(median, LEAST_WEIGHT)});
    ARRAY_PUSH(&catalog->candidates,
               (Candidate){signature->type, signature->inputs, signature->outputs});
}

static void split(Profile *profile, Signature *super, const Members *members,
                  const Catalog *catalog) {
    const Member *first = members->found.items, *end = first + members->found.count;
    double whole = 0;
    for (const Member *member = first; member < end; member++)
        whole += member->calls * catalog->models.items[member->candidate].weight;

    for (const Member *member = first; member < end; member++) {
        const Model *model = &catalog->models.items[member->candidate];
        Signature *signature = signature_adopt(profile, model->signature);
        double share = model->weight / whole;
        signature->calls +=
            (uint64_t)fmin(fmax(round(member->calls * (double)super->calls), 1), 1e18);
        signature->microseconds += member->calls * share * super->microseconds;
        timings_merge(&signature->timings, &super->timings, share, member->calls);
    }
    super->calls = 0;
}

static void unfuse(Profile *profile, const Catalog *catalog) {
    for (size_t i = 0; i < profile->signatures.count; i++) {
        Signature *signature = profile->signatures.items[i];
        if (!signature->is_super)
            continue;
        Members members =
            members_find(signature, catalog->candidates.items, catalog->candidates.count);
        if (members.is_complete)
            split(profile, signature, &members, catalog);
        free(members.found.items);
    }
    profile_rank(profile);
}

void profiles_unfuse(Profile *profiles, size_t count) {
    Catalog catalog = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < profiles[i].signatures.count; j++)
            catalog_add(&catalog, profiles[i].signatures.items[j]);

    for (size_t i = 0; i < count; i++)
        unfuse(&profiles[i], &catalog);
    free(catalog.candidates.items);
    free(catalog.models.items);
    map_free(&catalog.seen);
}
