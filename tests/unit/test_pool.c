#include "base/clock.h"
#include "checks.h"
#include "jobs/pool.h"
#include "jobs/resources.h"

#include <pthread.h>
#include <string.h>

enum { TASK_COUNT = 12 };

// What the tasks answer, and what they saw.
typedef struct {
    PoolResult first_answers[TASK_COUNT]; // a second turn is always POOL_DONE
    size_t company;                       // each task waits until this many have run at once
    pthread_mutex_t mutex;
    size_t running, most_running;
    bool loner_had_company;
    Text order; // a letter for each turn, in capitals if it is a second one
} Script;

static Script script_make(uint64_t peak_memory) {
    Script script = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < TASK_COUNT; i++)
        script.first_answers[i] = (PoolResult){POOL_DONE, peak_memory};
    return script;
}

static void linger(Script *script, PoolTurn turn) {
    size_t company = turn.index == 0 ? 0 : script->company;
    double deadline = clock_seconds() + 60;
    do {
        pthread_mutex_unlock(&script->mutex);
        clock_sleep(0.003);
        pthread_mutex_lock(&script->mutex);
    } while (script->most_running < company && clock_seconds() < deadline);
}

static PoolResult play(void *context, PoolTurn turn) {
    Script *script = context;
    pthread_mutex_lock(&script->mutex);
    text_format(&script->order, "%c", (turn.postponed ? 'A' : 'a') + (int)turn.index);
    script->running++;
    script->most_running = MAX(script->most_running, script->running);
    linger(script, turn);
    script->loner_had_company |= turn.alone && script->running > 1;
    script->running--;
    pthread_mutex_unlock(&script->mutex);
    return turn.postponed ? (PoolResult){POOL_DONE} : script->first_answers[turn.index];
}

static void assert_most_at_once(Script *script, PoolLimits limits, size_t expected) {
    script->company = MIN(expected, resources_read("").cgroup_cpus);
    pool_run(&limits, TASK_COUNT, play, script);
    assert_int_equal(script->order.size, TASK_COUNT);
    assert_int_equal(script->most_running, script->company);
    text_free(&script->order);
}

TEST(the_ceiling_is_reached_and_kept) {
    Script script = script_make(100);
    assert_most_at_once(&script, (PoolLimits){3}, 3);
}

TEST(one_runs_whatever_the_budget) {
    Script script = script_make(100);
    assert_most_at_once(&script, (PoolLimits){128, .max_memory = 1, .assumed_peak = 100}, 1);
}

TEST(a_measured_peak_replaces_the_assumed_one) {
    Script script = script_make(100);
    assert_most_at_once(&script, (PoolLimits){128, .max_memory = 499, .assumed_peak = 1000}, 4);
}

TEST(a_small_task_does_not_undo_the_peak_of_earlier_runs) {
    Script script = script_make(1);
    assert_most_at_once(&script, (PoolLimits){128, .max_memory = 200, .known_peak = 100}, 2);
}

TEST(a_failure_can_raise_the_peak_but_not_lower_it) {
    PoolLimits limits = {128, .max_memory = 200, .assumed_peak = 200};
    Script script = script_make(1);
    script.first_answers[0] = (PoolResult){POOL_FAILED, 150};
    assert_most_at_once(&script, limits, 1);
    script = script_make(1);
    for (size_t i = 0; i < TASK_COUNT; i++)
        script.first_answers[i].verdict = POOL_FAILED;
    assert_most_at_once(&script, limits, 1);
}

TEST(second_turns_come_last) {
    Script script = script_make(1);
    script.first_answers[0].verdict = POOL_AGAIN_ALONE;
    script.first_answers[2].verdict = POOL_LATER;
    pool_run(&(PoolLimits){1}, 5, play, &script);
    assert_owned_equal(text_release(&script.order), "abcdeCA");
}

TEST(a_retry_runs_alone) {
    Script script = script_make(1);
    for (size_t i = 0; i < TASK_COUNT; i++)
        script.first_answers[i].verdict = i % 2 ? POOL_AGAIN_ALONE : POOL_LATER;
    pool_run(&(PoolLimits){8}, TASK_COUNT, play, &script);
    assert_int_equal(script.order.size, 2 * TASK_COUNT);
    assert_false(script.loner_had_company);
    text_free(&script.order);
}

TEST(a_starved_task_runs_again_at_once_and_a_stop_ends_the_pool) {
    Script script = script_make(1);
    script.first_answers[1].verdict = POOL_STARVED;
    script.first_answers[3].verdict = POOL_STOP;
    pool_run(&(PoolLimits){1}, 6, play, &script);
    assert_owned_equal(text_release(&script.order), "abBcd");
}

TEST(starvation_narrows_the_pool_down_to_one) {
    Script script = script_make(1);
    script.first_answers[0].verdict = POOL_STARVED;
    pool_run(&(PoolLimits){8}, TASK_COUNT, play, &script);
    for (int i = 1; i < TASK_COUNT; i++)
        assert_non_null(strchr(script.order.bytes, 'a' + i));
    assert_non_null(strchr(script.order.bytes, 'A'));
    assert_false(script.loner_had_company);
    text_free(&script.order);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ceiling_is_reached_and_kept),
        cmocka_unit_test(one_runs_whatever_the_budget),
        cmocka_unit_test(a_measured_peak_replaces_the_assumed_one),
        cmocka_unit_test(a_small_task_does_not_undo_the_peak_of_earlier_runs),
        cmocka_unit_test(a_failure_can_raise_the_peak_but_not_lower_it),
        cmocka_unit_test(second_turns_come_last),
        cmocka_unit_test(a_retry_runs_alone),
        cmocka_unit_test(a_starved_task_runs_again_at_once_and_a_stop_ends_the_pool),
        cmocka_unit_test(starvation_narrows_the_pool_down_to_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
