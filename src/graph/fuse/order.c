#include "graph/fuse/order.h"

#include "graph/access.h"
#include "graph/region.h"

#include <math.h>

// These keep the work for each node bounded, and can only cost a merger.
enum { MOST_OPEN_WRITES = 16, MOST_FOLLOWERS = 512 };

typedef struct {
    int node;
    Access access;
} Touch;

typedef ARRAY(Touch) Touches;

// The recent past of one hazard class.
typedef struct {
    int fence;             // a writer that follows all earlier accesses, or NO_NODE
    Touches reads, writes; // since the fence
    int life;
} Track;

static void add_edge(Order *order, int first, int second) {
    if (first == NO_NODE || first == second)
        return;
    NodeNumbers *after = &order->vertices[first].after;
    if (after->count > 0 && after->items[after->count - 1] == second)
        return;
    ARRAY_PUSH(after, second);
    ARRAY_PUSH(&order->vertices[second].before, first);
}

// Returns the last node that it follows, or else `otherwise`.
static int follow_overlapping(Order *order, const Graph *graph, const Touches *earlier,
                              const Touch *touch, int otherwise) {
    int last = otherwise;
    for (size_t i = 0; i < earlier->count; i++) {
        if (!accesses_may_overlap(graph, &earlier->items[i].access, &touch->access))
            continue;
        last = earlier->items[i].node;
        add_edge(order, last, touch->node);
    }
    return last;
}

static void follow_all(Order *order, Touches *earlier, int node) {
    for (size_t i = 0; i < earlier->count; i++)
        add_edge(order, earlier->items[i].node, node);
    earlier->count = 0;
}

static bool fills_buffer(const Graph *graph, const Access *access) {
    const Buffer *buffer = &graph->buffers.items[access->buffer];
    View view = region_of(access->tensor);
    ByteRange range = region_range(&view);
    if (buffer->kind == BUFFER_STATE || range.end - range.first != buffer->size)
        return false;
    return region_is_solid(&view);
}

static void start_life(Order *order, Track *track) {
    track->life = (int)order->lives.count;
    ARRAY_PUSH(&order->lives, (Life){0});
}

static void track_write(Order *order, const Graph *graph, Track *track, const Touch *touch) {
    bool fills = fills_buffer(graph, &touch->access);
    if (fills)
        start_life(order, track);

    if (fills || track->writes.count == MOST_OPEN_WRITES) {
        follow_all(order, &track->reads, touch->node);
        follow_all(order, &track->writes, touch->node);
        track->fence = touch->node;
        return;
    }
    follow_overlapping(order, graph, &track->reads, touch, NO_NODE);
    follow_overlapping(order, graph, &track->writes, touch, NO_NODE);
    ARRAY_PUSH(&track->writes, *touch);
}

static void track_access(Order *order, const Graph *graph, Track *track, const Touch *touch) {
    Origin *origin = &order->vertices[touch->node].origins[touch->access.argument];
    add_edge(order, track->fence, touch->node);
    if (touch->access.reads) {
        origin->writer = follow_overlapping(order, graph, &track->writes, touch, track->fence);
        order->lives.items[track->life].reads++;
        ARRAY_PUSH(&track->reads, *touch);
    }
    if (touch->access.writes)
        track_write(order, graph, track, touch);
    origin->life = track->life;
}

void order_build(Order *order, const Graph *graph) {
    *order = (Order){memory_allocate(graph->nodes.count, sizeof(Vertex)), graph->nodes.count};
    size_t states = graph->buffers.count;
    Track *tracks = memory_allocate(states + 1, sizeof *tracks);
    for (size_t i = 0; i <= states; i++) {
        tracks[i].fence = NO_NODE;
        start_life(order, &tracks[i]);
    }

    for (int number = 0; number < (int)order->count; number++) {
        const Node *node = &graph->nodes.items[number];
        Origin *origins =
            arena_allocate(&order->arena, call_tensor_count(&node->call), sizeof *origins);
        order->vertices[number] = (Vertex){number, origins, number};
        NODE_EACH_ACCESS (node, access)
            track_access(order, graph, &tracks[graph_hazard_class(graph, access.buffer)],
                         &(Touch){number, access});
    }

    for (size_t i = 0; i <= states; i++) {
        BufferKind kind = i < states ? graph->buffers.items[i].kind : BUFFER_OUTPUT;
        if (kind == BUFFER_OUTPUT || kind == BUFFER_EXCLUSIVE)
            order->lives.items[tracks[i].life].escapes = true;
        free(tracks[i].reads.items);
        free(tracks[i].writes.items);
    }
    free(tracks);
}

void order_free(Order *order) {
    for (size_t i = 0; i < order->count; i++) {
        free(order->vertices[i].before.items);
        free(order->vertices[i].after.items);
    }
    free(order->vertices);
    free(order->lives.items);
    arena_free(&order->arena);
}

int order_leader(Order *order, int node) {
    Vertex *vertices = order->vertices;
    for (; vertices[node].merged_into != node; node = vertices[node].merged_into)
        vertices[node].merged_into = vertices[vertices[node].merged_into].merged_into;
    return node;
}

typedef struct {
    double least, greatest;
} Positions;

// Of the groups of these nodes, but for the two that merge.
static Positions positions_of(Order *order, const NodeNumbers *nodes, int producer, int consumer) {
    Positions positions = {INFINITY, -INFINITY};
    for (size_t i = 0; i < nodes->count; i++) {
        int leader = order_leader(order, nodes->items[i]);
        if (leader == producer || leader == consumer)
            continue;
        positions.least = MIN(positions.least, order->vertices[leader].position);
        positions.greatest = MAX(positions.greatest, order->vertices[leader].position);
    }
    return positions;
}

bool order_find_position(Order *order, int producer, int consumer, double *position) {
    const Vertex *first = &order->vertices[producer], *second = &order->vertices[consumer];
    double ready = positions_of(order, &second->before, producer, consumer).greatest;
    *position = first->position;
    if (ready < *position)
        return true;

    // The producer must sink.
    if (first->after.count > MOST_FOLLOWERS)
        return false;
    double needed = positions_of(order, &first->after, producer, consumer).least;
    *position = second->position;
    if (*position >= needed)
        *position = (ready + needed) / 2;
    return ready < *position && *position < needed;
}

static void take_nodes(NodeNumbers *into, NodeNumbers *from) {
    if (into->count < from->count)
        SWAP(*into, *from);
    for (size_t i = 0; i < from->count; i++)
        ARRAY_PUSH(into, from->items[i]);
    free(from->items);
    *from = (NodeNumbers){0};
}

void order_merge(Order *order, int producer, int consumer, double position) {
    Vertex *first = &order->vertices[producer], *second = &order->vertices[consumer];
    first->merged_into = consumer;
    second->position = position;
    take_nodes(&second->before, &first->before);
    take_nodes(&second->after, &first->after);
}
