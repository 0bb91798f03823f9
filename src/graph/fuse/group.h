// A group is nodes that will run as one call: element-wise ones, or an anchor (a product, a
// reduction or a norm) with a prologue and an epilogue.
#pragma once

#include "graph/fuse/stage.h"
#include "ops/target.h"

enum { PROLOGUE, BODY, GROUP_STAGES }; // an anchor's body is its epilogue

typedef struct {
    const Node *anchor;          // or NULL
    const Origin *origins;       // of the anchor's tensors
    Stage *stages[GROUP_STAGES]; // NULL where it takes none. An anchor's start as plain copies
    bool is_fused[GROUP_STAGES]; // the stage has taken in another
    const char *name;
} Group;

typedef ARRAY(Port) Ports;

// A group of one node, which has no stage if the node cannot fuse.
Group group_of_node(const Node *node, const Origin *origins);
void group_free(Group *group);
// Whether an output of its body may be one of the body's inputs.
bool group_works_in_place(const Group *group);
// Replaces `ports` with all that the group reads and writes. Those of a stage are left out if it is
// `except`, which may be NULL.
void group_list_ports(const Group *group, const Stage *except, Ports *ports);

// Whether a fused group is a call that has a kernel and a key, and is no slower than its members.
bool group_is_viable(const Group *group, const Target *target);
// For a viable group.
Node group_make_node(const Group *group, Graph *graph);
