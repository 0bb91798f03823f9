// What the reader and the writer share: names and the numbers of types.
#include "formats/tensor/dump.h"

#include <inttypes.h>
#include <string.h>

static const Dtype first_dtypes[] = {
    DTYPE_UNDEFINED, DTYPE_FLOAT,  DTYPE_FLOAT16, DTYPE_INT8,  DTYPE_UINT8,
    DTYPE_INT16,     DTYPE_UINT16, DTYPE_INT32,   DTYPE_INT64, DTYPE_UINT32,
    DTYPE_UINT64,    DTYPE_BOOL,   DTYPE_DOUBLE,
};

Dtype tensor_dump_dtype(int32_t number) {
    if (number >= 0 && number < (int32_t)COUNT_OF(first_dtypes))
        return first_dtypes[number];
    // The rest are in the graph engine's order, without its DTYPE_UNDEFINED.
    Dtype dtype;
    int64_t shifted = (int64_t)number + (number >= DTYPE_UNDEFINED);
    return dtype_from_number(shifted, &dtype) ? dtype : DTYPE_UNDEFINED;
}

int32_t tensor_dump_type_number(Dtype dtype) {
    for (int32_t number = 0; number <= DTYPE_LAST; number++)
        if (tensor_dump_dtype(number) == dtype)
            return number;
    return 0;
}

static void add_field(Text *text, const char *field) {
    for (; *field; field++)
        text_append(text, strchr(" ./\\", *field) ? "_" : field, 1);
    text_add(text, ".");
}

char *tensor_dump_file_name(const char *type, const char *name, uint64_t task, uint64_t stream,
                            uint64_t time) {
    Text text = {0};
    add_field(&text, type);
    add_field(&text, name);
    text_format(&text, "%" PRIu64 ".%" PRIu64 ".%" PRIu64, task, stream, time);
    return text_release(&text);
}
