#include "backend/host/tune/tuner.h"

#include "backend/host/tune/schedule.h"
#include "base/clock.h"
#include "base/interrupt.h"

#include <string.h>

// For planning before any compile has been timed.
#define COMPILE_SECONDS 0.1

// Takes the task's choices.
static void adopt(Tuner *tuner, const Task *task) {
    Variant variant = {task->usual_name, task->result.choices};
    ARRAY_PUSH(&tuner->variants, arena_copy(&tuner->arena, &variant, sizeof variant));
    *map_place(&tuner->by_usual_name, task->usual_name, strlen(task->usual_name)) =
        tuner->variants.items[tuner->variants.count - 1];
    task->subject->gain = task->result.gain;
}

bool tuner_run(Tuner *tuner, Tuning *tuning, const Compiler *compiler, Error *error) {
    double end = clock_seconds() + tuning->seconds;
    Workshop workshop = {tuning, compiler, COMPILE_SECONDS, .compile_count = 1};
    Tasks tasks = {0};
    for (size_t i = 0; i < tuning->subjects.count; i++) {
        Task task;
        if (task_make(&task, &tuning->subjects.items[i], &workshop, &tuner->arena))
            ARRAY_PUSH(&tasks, task);
    }

    tasks_recall(&tasks, &workshop, &tuner->arena);
    if (!tuning->only_cached)
        schedule_run(&tasks, &workshop, end, &tuner->arena);
    for (size_t i = 0; i < tasks.count; i++)
        adopt(tuner, &tasks.items[i]);
    free(tasks.items);
    move_book_free(&workshop.book);
    return interrupt_check(error);
}

const Variant *tuner_find(const Tuner *tuner, const char *usual_name) {
    const Variant *variant = map_find(&tuner->by_usual_name, usual_name, strlen(usual_name));
    return variant && variant->choices.count > 0 ? variant : NULL;
}

void tuner_free(Tuner *tuner) {
    for (size_t i = 0; i < tuner->variants.count; i++)
        free(tuner->variants.items[i]->choices.items);
    free(tuner->variants.items);
    map_free(&tuner->by_usual_name);
    arena_free(&tuner->arena);
}
