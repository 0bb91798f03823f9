// Each group in turn takes in the producers of its inputs. The first round makes only mergers by
// which a tensor vanishes, since one that keeps it could stand in their way; the second makes any.
#include "graph/fuse/fuse.h"

#include "graph/access.h"
#include "graph/edit.h"
#include "graph/fuse/compose.h"
#include "graph/fuse/group.h"
#include "graph/region.h"

typedef struct {
    Graph *graph;
    const Target *target;
    Order order;
    Group *groups;   // for each leader; with a NULL name until it is needed
    bool keeps_none; // in the first round
    Ports ports;     // scratch
} Fuser;

// A merger that is being tried.
typedef struct {
    int producer, consumer; // leaders
    int stage;              // of the consumer
    // Which outputs of the producer's body are still to be stored.
    bool kept[EXPRESSION_MOST_OUTPUTS];
} Merger;

static bool has_stage(const Group *group) {
    return group->stages[PROLOGUE] || group->stages[BODY];
}

static void count_reads(Fuser *fuser, const Group *group, int change) {
    group_list_ports(group, NULL, &fuser->ports);
    for (size_t i = 0; i < fuser->ports.count; i++)
        if (!fuser->ports.items[i].writes)
            fuser->order.lives.items[fuser->ports.items[i].origin.life].reads += change;
}

static Group *group_of(Fuser *fuser, int leader) {
    Group *group = &fuser->groups[leader];
    if (group->name)
        return group;

    const Node *node = &fuser->graph->nodes.items[leader];
    const Origin *origins = fuser->order.vertices[leader].origins;
    *group = group_of_node(node, origins);
    if (!has_stage(group))
        return group;

    // From now on its ports count, of which a tensor may have two, or none.
    NODE_EACH_ACCESS (node, access)
        fuser->order.lives.items[origins[access.argument].life].reads -= access.reads;
    count_reads(fuser, group, 1);
    return group;
}

static int reads_of_life(const Stage *stage, int life) {
    int count = 0;
    for (int i = 0; i < stage->expression.input_count; i++)
        count += stage->ports[i].buffer != NO_BUFFER && stage->ports[i].origin.life == life;
    return count;
}

// No third group can read between the two writes, or the merger would have no position.
static bool is_overwritten(const Port *output, const Ports *later) {
    for (size_t i = 0; i < later->count; i++) {
        const Port *port = &later->items[i];
        if (!port->writes || port->buffer != output->buffer)
            continue;
        if (region_contains(&port->view, &output->view))
            return true;
    }
    return false;
}

// Returns how many outputs vanish.
static int choose_kept(Fuser *fuser, Merger *merger) {
    const Stage *body = fuser->groups[merger->producer].stages[BODY];
    const Group *consumer = &fuser->groups[merger->consumer];
    group_list_ports(consumer, NULL, &fuser->ports);

    int vanishing = 0;
    for (int i = 0; i < body->expression.output_count; i++) {
        const Port *output = &stage_outputs(body)[i];
        const Life *life = &fuser->order.lives.items[output->origin.life];
        int own_reads = reads_of_life(consumer->stages[merger->stage], output->origin.life) +
                        reads_of_life(body, output->origin.life);
        bool is_wanted = life->escapes || life->reads > own_reads;
        merger->kept[i] = is_wanted && !is_overwritten(output, &fuser->ports);
        vanishing += !merger->kept[i];
    }
    return vanishing;
}

// Only the stage that takes the producer in gets its values without going through memory.
static bool is_read_elsewhere(Fuser *fuser, const Merger *merger) {
    const Stage *body = fuser->groups[merger->producer].stages[BODY];
    const Group *consumer = &fuser->groups[merger->consumer];
    group_list_ports(consumer, consumer->stages[merger->stage], &fuser->ports);

    for (size_t i = 0; i < fuser->ports.count; i++) {
        const Port *port = &fuser->ports.items[i];
        for (int j = 0; j < body->expression.output_count; j++)
            if (!port->writes && ports_may_overlap(fuser->graph, port, &stage_outputs(body)[j]))
                return true;
    }
    return false;
}

// A kernel works through its indices in any order, so it must not touch what it writes, except that
// its body may load an element just before it stores there.
static bool has_hazard(Fuser *fuser, const Group *group) {
    const Stage *body = group_works_in_place(group) ? group->stages[BODY] : NULL;
    group_list_ports(group, body, &fuser->ports);
    size_t first_of_body = fuser->ports.count;
    for (int i = 0; body && i < stage_port_count(body); i++)
        ARRAY_PUSH(&fuser->ports, body->ports[i]);

    for (size_t i = 0; i < fuser->ports.count; i++) {
        for (size_t j = i + 1; j < fuser->ports.count; j++) {
            const Port *a = &fuser->ports.items[i], *b = &fuser->ports.items[j];
            if ((!a->writes && !b->writes) || !ports_may_overlap(fuser->graph, a, b))
                continue;
            if (i < first_of_body || a->writes == b->writes || !ports_agree(a, b))
                return true;
        }
    }
    return false;
}

// The stage is new, and the other is borrowed from whichever group has the anchor.
static Group merged_group(const Group *producer, const Group *consumer, int place, Stage *stage) {
    Group merged = producer->anchor ? *producer : *consumer;
    merged.stages[place] = stage;
    merged.is_fused[place] = true;
    return merged;
}

static void commit(Fuser *fuser, const Merger *merger, Group merged, double position) {
    Group *producer = &fuser->groups[merger->producer];
    Group *consumer = &fuser->groups[merger->consumer];
    count_reads(fuser, producer, -1);
    count_reads(fuser, consumer, -1);
    count_reads(fuser, &merged, 1);

    merged.name = graph_join_names(fuser->graph, producer->name, consumer->name);
    free(consumer->stages[merger->stage]);
    free(producer->stages[BODY]);
    producer->stages[PROLOGUE] = producer->stages[BODY] = NULL;
    *consumer = merged;
    order_merge(&fuser->order, merger->producer, merger->consumer, position);
}

static bool try_merger(Fuser *fuser, Merger *merger) {
    const Group *producer = &fuser->groups[merger->producer];
    const Group *consumer = &fuser->groups[merger->consumer];
    if (choose_kept(fuser, merger) == 0 && fuser->keeps_none)
        return false;
    double position;
    if (!order_find_position(&fuser->order, merger->producer, merger->consumer, &position))
        return false;
    if (is_read_elsewhere(fuser, merger))
        return false;

    Stage *stage = stage_compose(fuser->graph, producer->stages[BODY],
                                 consumer->stages[merger->stage], merger->kept);
    if (!stage)
        return false;
    Group merged = merged_group(producer, consumer, merger->stage, stage);
    if (has_hazard(fuser, &merged) || !group_is_viable(&merged, fuser->target)) {
        free(stage);
        return false;
    }

    commit(fuser, merger, merged, position);
    return true;
}

// The group that this input could take in, or NO_NODE.
static int producer_of(Fuser *fuser, int consumer, const Port *input) {
    if (input->buffer == NO_BUFFER || input->origin.writer == NO_NODE)
        return NO_NODE;
    int producer = order_leader(&fuser->order, input->origin.writer);
    const Node *nodes = fuser->graph->nodes.items;
    if (producer == consumer || nodes[producer].is_constant != nodes[consumer].is_constant)
        return NO_NODE;
    return group_of(fuser, producer)->stages[BODY] ? producer : NO_NODE;
}

// Takes in one producer that has an anchor, or one that has none.
static bool absorb(Fuser *fuser, int consumer, bool anchored) {
    const Group *group = group_of(fuser, consumer);
    if (anchored && group->anchor)
        return false;

    for (int place = 0; place < GROUP_STAGES; place++) {
        const Stage *stage = group->stages[place];
        for (int i = 0; stage && i < stage->expression.input_count; i++) {
            int producer = producer_of(fuser, consumer, &stage->ports[i]);
            if (producer == NO_NODE || (fuser->groups[producer].anchor != NULL) != anchored)
                continue;
            if (try_merger(fuser, &(Merger){producer, consumer, place}))
                return true;
        }
    }
    return false;
}

static void run_round(Fuser *fuser, bool keeps_none) {
    fuser->keeps_none = keeps_none;
    for (int node = 0; node < (int)fuser->order.count; node++) {
        bool grows = order_leader(&fuser->order, node) == node;
        while (grows)
            grows = absorb(fuser, node, false) || absorb(fuser, node, true);
    }
}

typedef struct {
    double position;
    int leader;
} Placed;

static int compare_placed(const void *left, const void *right) {
    const Placed *a = left, *b = right;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return a->leader - b->leader;
}

static Nodes nodes_in_order(Fuser *fuser) {
    ARRAY(Placed) placed = {0};
    for (int node = 0; node < (int)fuser->order.count; node++)
        if (order_leader(&fuser->order, node) == node)
            ARRAY_PUSH(&placed, (Placed){fuser->order.vertices[node].position, node});
    ARRAY_SORT(&placed, compare_placed);

    Nodes nodes = {0};
    for (size_t i = 0; i < placed.count; i++) {
        const Group *group = &fuser->groups[placed.items[i].leader];
        const Node *leader = &fuser->graph->nodes.items[placed.items[i].leader];
        Node node = *leader;
        if (group->is_fused[PROLOGUE] || group->is_fused[BODY])
            node = group_make_node(group, fuser->graph);
        node.is_constant = leader->is_constant;
        ARRAY_PUSH(&nodes, node);
    }
    free(placed.items);
    return nodes;
}

void pass_fuse(Graph *graph, const Target *target) {
    Fuser fuser = {graph, target, .groups = memory_allocate(graph->nodes.count, sizeof(Group))};
    order_build(&fuser.order, graph);
    run_round(&fuser, true);
    run_round(&fuser, false);
    graph_replace_nodes(graph, nodes_in_order(&fuser));

    for (size_t i = 0; i < fuser.order.count; i++)
        group_free(&fuser.groups[i]);
    free(fuser.groups);
    free(fuser.ports.items);
    order_free(&fuser.order);
}
