#include "ops/abi.h"

#include "ops/attribute.h"

void abi_describe_origins(const Call *call, Text *text) {
    attributes_describe_moves(call, text);
    CALL_EACH_TENSOR (call, tensor) {
        if (tensor->present && !format_is_plain(tensor->format)) {
            text_add(text, format_name(tensor->origin_format));
            integers_describe(tensor->origin_shape, text);
        }
    }
}
