// A graph as text:
//
//     input x: 128 bytes
//     temporary sum: 128 bytes at 0
//     add: Add(x float[4,8], bias float[8] offset 8) -> sum float[4,8]
#include "graph/graph.h"

#include "ops/describe.h"

#include <inttypes.h>

static void describe_buffer(const Buffer *buffer, bool is_planned, Text *text) {
    text_format(text, "%s ", buffer_kind_name(buffer->kind));
    text_add_printable(text, buffer->name);
    text_format(text, ": %" PRId64 " bytes", buffer->size);
    if (is_planned && buffer->kind >= BUFFER_TEMPORARY)
        text_format(text, " at %" PRId64, buffer->offset);
    text_add(text, "\n");
}

static void describe_values(Integers values, bool are_reals, Text *text) {
    for (size_t i = 0; i < values.count; i++) {
        text_add(text, i ? "," : "");
        if (are_reals)
            text_format(text, "%.9g", real_from_bits(values.items[i]));
        else
            text_format(text, "%" PRId64, values.items[i]);
    }
}

static void describe_tensor(const Graph *graph, const Tensor *tensor, int buffer, Text *text) {
    if (!tensor->present) {
        text_add(text, "none");
        return;
    }
    if (tensor->constants.count > 0) {
        text_add(text, "{");
        describe_values(tensor->constants, dtype_is_float(tensor->dtype), text);
        text_add(text, "} ");
    }
    if (buffer >= 0 && (size_t)buffer < graph->buffers.count) {
        text_add_printable(text, graph->buffers.items[buffer].name);
        text_add(text, " ");
    }

    text_add(text, dtype_name(tensor->dtype));
    integers_describe(tensor->shape, text);
    if (tensor->format != FORMAT_ND)
        text_format(text, " %s", format_name(tensor->format));
    if (tensor->stride.count > 0) {
        text_add(text, " stride ");
        integers_describe(tensor->stride, text);
    }
    if (tensor->offset != 0)
        text_format(text, " offset %" PRId64, tensor->offset);
}

static void describe_tensors(const Graph *graph, const Node *node, Text *text) {
    const Call *call = &node->call;
    const int *buffer = node->buffers;
    const char *separator = "";
    text_add(text, "(");
    for (size_t i = 0; i < call_slot_count(call); i++) {
        if (i == call->input_count) {
            text_add(text, ") -> ");
            separator = "";
        }
        for (size_t member = 0; member < call->slots[i].count; member++) {
            text_add(text, separator);
            describe_tensor(graph, &call->slots[i].tensors[member], *buffer++, text);
            separator = ", ";
        }
    }
    if (call->output_count == 0)
        text_add(text, ")");
}

static void describe_attribute(const Call *call, size_t index, Text *text) {
    const Attribute *attribute = &call->attributes[index];
    bool is_expression = operator_expression_role(call, index) != NULL;
    if (is_expression && attribute->values.count == 0)
        return;

    text_add(text, "; ");
    text_add_printable(text, attribute->name ? attribute->name : "");
    text_add(text, " = ");
    if (is_expression && operator_describe_expression(attribute->values, text))
        return;
    if (attribute->kind == ATTRIBUTE_STRING) {
        text_add_printable(text, attribute->string ? attribute->string : "");
        return;
    }

    bool is_real = attribute->kind == ATTRIBUTE_FLOAT || attribute->kind == ATTRIBUTE_DOUBLE;
    text_add(text, attribute->nesting ? "[" : "");
    describe_values(attribute->values, is_real, text);
    text_add(text, attribute->nesting ? "]" : "");
}

static void describe_node(const Graph *graph, const Node *node, Text *text) {
    text_add(text, node->is_constant ? "once " : "");
    text_add_printable(text, node->name);
    text_format(text, ": %s", node->call.type);
    describe_tensors(graph, node, text);
    for (size_t i = 0; i < node->call.attribute_count; i++)
        describe_attribute(&node->call, i, text);
    text_add(text, "\n");
}

void graph_describe(const Graph *graph, Text *text) {
    bool is_planned = graph->temporary_size + graph->derived_size + graph->interim_size > 0;
    for (size_t i = 0; i < graph->buffers.count; i++)
        if (graph->buffers.items[i].kind != BUFFER_UNUSED)
            describe_buffer(&graph->buffers.items[i], is_planned, text);
    if (is_planned)
        text_format(text, "arena: %" PRId64 " bytes; derived: %" PRId64 " bytes\n",
                    graph->temporary_size, graph->derived_size);

    text_add(text, "\n");
    for (size_t i = 0; i < graph->nodes.count; i++)
        describe_node(graph, &graph->nodes.items[i], text);
}
