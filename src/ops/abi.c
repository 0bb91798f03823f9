#include "ops/abi.h"

void abi_describe_origins(const Call *call, Text *text) {
    CALL_EACH_TENSOR (call, tensor) {
        if (tensor->present && !format_is_plain(tensor->format)) {
            text_add(text, format_name(tensor->origin_format));
            integers_describe(tensor->origin_shape, text);
        }
    }
}
