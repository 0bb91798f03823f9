#include "formats/profile/names.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define STATIC_PREFIX "static_kernel_"
#define FIRST_MARK "_start_"
#define LAST_MARK "_end_"

enum { SHORTEST_HASH = 8 };

bool name_is_static(const char *name) {
    return name && string_starts_with(name, STATIC_PREFIX) && !string_ends_with(name, "_MemSet");
}

bool name_is_super(const char *name) {
    if (!name || !string_starts_with(name, "sk_"))
        return false;
    const char *first = strstr(name, FIRST_MARK);
    return first && strstr(first + strlen(FIRST_MARK), LAST_MARK);
}

bool kernel_name_matters(const char *name) {
    return name_is_static(name) || name_is_super(name);
}

bool name_has_static(const char *name) {
    return name_is_static(name) || (name_is_super(name) && strstr(name, STATIC_PREFIX));
}

static char *find_hash(char *name) {
    for (char *at = strchr(name, '_'); at; at = strchr(at + 1, '_')) {
        size_t size = strspn(at + 1, DIGITS "abcdef");
        if (size >= SHORTEST_HASH && (at[size + 1] == '_' || at[size + 1] == '\0'))
            return at;
    }
    return NULL;
}

// `MatMul91`, `TransData_0` and `Mul-op29` lose their counters, and `MatMulV2` stays whole.
static void cut_counter(char *name) {
    name[strcspn(name, "-")] = '\0';
    size_t size = strlen(name), end = size;
    while (end > 1 && strchr(DIGITS "_", name[end - 1]))
        end--;
    name[end + (end < size && name[end - 1] == 'V' && name[end] != '_')] = '\0';
}

const char *name_guess_type(const char *name, Arena *arena) {
    if (string_ends_with(name, "_MemSet") || string_starts_with(name, "atomic_memset"))
        return "MemSet";

    bool is_static = name_is_static(name);
    char *type = arena_string(arena, is_static ? name + strlen(STATIC_PREFIX) : name);
    char *end = find_hash(type);
    if (!end && is_static)
        end = type + strcspn(type, "_");
    if (end) {
        *end = '\0';
        return type;
    }

    if (string_starts_with(type, "aclnn") && strchr(type, '_'))
        return strrchr(type, '_') + 1;
    if (strchr(type, '/'))
        type = strrchr(type, '/') + 1;
    else if (string_starts_with(type, "trans_"))
        type += strlen("trans_");
    cut_counter(type);
    return type;
}

void name_split_super(const char *name, const char **first, const char **last, Arena *arena) {
    char *both = arena_string(arena, strstr(name, FIRST_MARK) + strlen(FIRST_MARK));
    char *mark = strstr(both, LAST_MARK);
    *mark = '\0';
    *first = both;
    *last = mark + strlen(LAST_MARK);
}

bool type_communicates(const char *type) {
    static const char *const parts[] = {"AllReduce", "AllGather",     "ReduceScatter",
                                        "AllToAll",  "MoeDistribute", "DistributeBarrier"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcasestr(type, parts[i]))
            return true;
    return strncasecmp(type, "hcom", strlen("hcom")) == 0;
}
