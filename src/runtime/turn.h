// A lock that a thread cannot keep by taking it again at once. With a plain mutex, a loop of long
// launches would shut out every other thread, and a fork too.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t held;
    pthread_mutex_t next; // held by the thread whose turn comes next
    atomic_uint waiting;  // threads
} Turn;

static inline void turn_init(Turn *turn) {
    *turn = (Turn){PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
}

// Fails if anybody has the turn, or waits for it.
static inline bool turn_try(Turn *turn) {
    return turn->waiting == 0 && pthread_mutex_trylock(&turn->held) == 0;
}

static inline void turn_take(Turn *turn) {
    if (turn_try(turn))
        return;
    turn->waiting++;
    pthread_mutex_lock(&turn->next);
    pthread_mutex_lock(&turn->held);
    pthread_mutex_unlock(&turn->next);
    turn->waiting--;
}

static inline void turn_end(Turn *turn) {
    pthread_mutex_unlock(&turn->held);
}

// Ends a turn that was taken for a fork. Those who waited are not in the child.
static inline void turn_end_after_fork(Turn *turn, bool in_child) {
    if (in_child) {
        pthread_mutex_init(&turn->next, NULL);
        turn->waiting = 0;
    }
    turn_end(turn);
}
