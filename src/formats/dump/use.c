#include "formats/dump/use.h"

void graph_use_add(GraphUse *use, GraphUse more) {
    if (use->launches == 0)
        use->cold_inputs = more.cold_inputs;
    else if (more.launches > 0)
        use->cold_inputs &= more.cold_inputs;
    use->launches += more.launches;
}

void graph_use_merge(GraphUse *use, GraphUse copy) {
    double most = MAX(use->launches, copy.launches);
    graph_use_add(use, copy);
    use->launches = most;
}

GraphUse graph_use_read(const cJSON *dump) {
    const cJSON *member = json_member(dump, "graph_use");
    const cJSON *inputs = json_member(member, "cold_inputs");
    int64_t launches;
    if (!json_integer(json_member(member, "launches"), &launches) || launches < 1 ||
        launches > INT32_MAX || !cJSON_IsArray(inputs))
        return (GraphUse){0};

    GraphUse use = {.launches = (double)launches};
    for (const cJSON *input = inputs->child; input; input = input->next) {
        uint64_t place;
        if (!json_unsigned(input, &place) || place >= GRAPH_USE_MOST_INPUTS)
            return (GraphUse){0};
        use.cold_inputs |= UINT64_C(1) << place;
    }
    return use;
}

void graph_use_write(JsonWriter *writer, GraphUse use) {
    if (use.launches == 0)
        return;

    int64_t places[GRAPH_USE_MOST_INPUTS];
    size_t count = 0;
    for (int place = 0; place < GRAPH_USE_MOST_INPUTS; place++)
        if (use.cold_inputs >> place & 1)
            places[count++] = place;

    json_open_object(writer, "graph_use");
    json_write_integers(writer, "cold_inputs", places, count);
    json_write_integer(writer, "launches", (int64_t)use.launches);
    json_close_object(writer);
}
