#include "formats/dump/fields.h"

#include <inttypes.h>
#include <math.h>

const cJSON *dump_member(const cJSON *object, const char *name) {
    const cJSON *member = json_member(object, name);
    return cJSON_IsNull(member) ? NULL : member;
}

bool dump_read_string(DumpReader *reader, const cJSON *object, const char *name,
                      const char **value) {
    const cJSON *member = dump_member(object, name);
    if (!member)
        return true;
    if (!cJSON_IsString(member))
        return dump_invalid(reader, "%s is not a string", name);
    *value = arena_string(reader->arena, member->valuestring);
    return true;
}

bool dump_read_integer(DumpReader *reader, const cJSON *object, const char *name, int64_t most,
                       int64_t *value) {
    const cJSON *member = dump_member(object, name);
    return !member || (json_integer(member, value) && *value >= 0 && *value <= most) ||
           dump_invalid(reader, "%s is not a whole number from 0 to %" PRId64, name, most);
}

bool dump_read_flag(DumpReader *reader, const cJSON *object, const char *name, bool *value) {
    const cJSON *member = dump_member(object, name);
    if (member)
        *value = cJSON_IsTrue(member);
    return !member || cJSON_IsBool(member) ||
           dump_invalid(reader, "%s is neither true nor false", name);
}

bool dump_real(const cJSON *number, bool narrow, int64_t *bits) {
    // From here on a double rounds to an infinite float, which no dump can hold.
    const double float_overflow = 0x1.ffffffp127;
    if (cJSON_IsNull(number)) {
        *bits = real_to_bits(NAN);
        return true;
    }
    if (!cJSON_IsNumber(number) ||
        fabs(number->valuedouble) >= (narrow ? float_overflow : (double)INFINITY))
        return false;
    *bits = real_to_bits(narrow ? (double)(float)number->valuedouble : number->valuedouble);
    return true;
}
