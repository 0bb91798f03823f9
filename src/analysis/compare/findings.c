#include "analysis/compare/findings.h"

const char *findings_describe(const StoredTensor *tensor, Arena *arena) {
    if (!tensor)
        return NULL;
    Text text = {0};
    if (tensor->dtype == DTYPE_UNDEFINED && tensor->type_number != 0)
        text_format(&text, "type %d", tensor->type_number);
    else
        text_add(&text, dtype_name(tensor->dtype));
    Format format;
    bool known = format_from_number(tensor->format, &format);
    bool blocked = !known || !format_is_plain(format);
    integers_describe(blocked && tensor->origin_shape.count ? tensor->origin_shape : tensor->shape,
                      &text);
    if (!known)
        text_format(&text, " format %d", tensor->format);
    else if (blocked)
        text_format(&text, " %s", format_name(format));
    const char *description = arena_string(arena, text.bytes);
    text_free(&text);
    return description;
}

Deviation findings_unreadable(Comparison *comparison, const Error *error) {
    strings_add(&comparison->problems, error->message);
    return (Deviation){VERDICT_UNREADABLE, arena_string(&comparison->arena, error->message)};
}

void findings_add(Comparison *comparison, Finding finding) {
    comparison->counts[finding.deviation.verdict]++;
    ARRAY_PUSH(&comparison->findings, finding);
}
