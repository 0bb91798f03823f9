#include "call/dtype.h"

#include "base/text.h"

static const struct {
    const char *name;
    int size;
    enum { OTHER, FLOATING, SIGNED, UNSIGNED } kind;
    const char *alias;
} dtypes[DTYPE_LAST + 1] = {
    [0] = {"float", 4, FLOATING, "float32"},
    [1] = {"float16", 2, FLOATING, "half"},
    [2] = {"int8", 1, SIGNED},
    [3] = {"int32", 4, SIGNED},
    [4] = {"uint8", 1, UNSIGNED},
    [6] = {"int16", 2, SIGNED},
    [7] = {"uint16", 2, UNSIGNED},
    [8] = {"uint32", 4, UNSIGNED},
    [9] = {"int64", 8, SIGNED},
    [10] = {"uint64", 8, UNSIGNED},
    [11] = {"double", 8, FLOATING, "float64"},
    [12] = {"bool", 1, OTHER},
    [13] = {"string", 0, OTHER},
    [14] = {"dual_sub_int8", 1, OTHER},
    [15] = {"dual_sub_uint8", 1, OTHER},
    [16] = {"complex64", 8, OTHER},
    [17] = {"complex128", 16, OTHER},
    [18] = {"qint8", 1, OTHER},
    [19] = {"qint16", 2, OTHER},
    [20] = {"qint32", 4, OTHER},
    [21] = {"quint8", 1, OTHER},
    [22] = {"quint16", 2, OTHER},
    [23] = {"resource", 0, OTHER},
    [24] = {"string_ref", 0, OTHER},
    [25] = {"dual", 0, OTHER},
    [26] = {"variant", 0, OTHER},
    [27] = {"bfloat16", 2, FLOATING, "bf16"},
    [28] = {"undefined", 0, OTHER},
    [29] = {"int4", 0, OTHER},
    [30] = {"uint1", 0, OTHER},
    [31] = {"int2", 0, OTHER},
    [32] = {"uint2", 0, OTHER},
    [33] = {"complex32", 4, OTHER},
    [34] = {"hifloat8", 1, OTHER},
    [35] = {"float8_e5m2", 1, OTHER},
    [36] = {"float8_e4m3fn", 1, OTHER},
    [37] = {"float8_e8m0", 1, OTHER},
    [38] = {"float6_e3m2", 0, OTHER},
    [39] = {"float6_e2m3", 0, OTHER},
    [40] = {"float4_e2m1", 0, OTHER},
    [41] = {"float4_e1m2", 0, OTHER},
    [42] = {"hifloat4", 0, OTHER},
};

bool dtype_parse(const char *name, Dtype *dtype) {
    for (int i = 0; i <= DTYPE_LAST; i++)
        if ((dtypes[i].name && string_equal(name, dtypes[i].name)) ||
            (dtypes[i].alias && string_equal(name, dtypes[i].alias)))
            return dtype_from_number(i, dtype);
    return false;
}

bool dtype_from_number(int64_t number, Dtype *dtype) {
    if (number < 0 || number > DTYPE_LAST || !dtypes[number].name)
        return false;
    *dtype = (Dtype)number;
    return true;
}

const char *dtype_name(Dtype dtype) {
    return dtypes[dtype].name;
}

int dtype_size(Dtype dtype) {
    return dtypes[dtype].size;
}

bool dtype_is_float(Dtype dtype) {
    return dtypes[dtype].kind == FLOATING;
}

bool dtype_computes_as_float(Dtype dtype) {
    return dtype_is_float(dtype) && dtype != DTYPE_DOUBLE;
}

bool dtype_is_integer(Dtype dtype) {
    return dtypes[dtype].kind == SIGNED || dtypes[dtype].kind == UNSIGNED;
}

bool dtype_is_unsigned(Dtype dtype) {
    return dtypes[dtype].kind == UNSIGNED;
}
