// One kernel of a tuning run: what it is worth, and what the cache and the search say of it.
#pragma once

#include "backend/host/tune/search.h"

typedef struct {
    TuningSubject *subject;
    const char *usual_name;
    const char *family; // of its first part
    Digest usual_digest;
    Digest key;        // of its result
    double cold_bytes; // that a launch reads

    TuningResult result; // as it stands
    bool settled;        // no search is to change that
    Search search;
    double spent; // seconds, on its batches
} Task;

typedef ARRAY(Task) Tasks;

// Fails if the call does not lower. Names go in `arena`, here and below.
bool task_make(Task *task, TuningSubject *subject, Workshop *workshop, Arena *arena);
// Gives the tasks their stored results, from the remote cache too.
void tasks_recall(Tasks *tasks, const Workshop *workshop, Arena *arena);
// Looks in the local cache again, which other processes may share.
void task_refresh(Task *task, Arena *arena);
// Closes the search and stores its result, which only a budget above `budget` will reopen. But if
// another process has settled the task meanwhile, its result stands, so that both build alike.
void task_settle(Task *task, double budget, Arena *arena);
