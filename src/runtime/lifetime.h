// Takes the open runtimes through what happens to their process.
//
// A fork waits until no thread is halfway through changing one, and the child's copy then drops the
// parent's threads and files. An exit writes what their profiles still hold.
#pragma once

#include "static_kernel/static_kernel.h"

void lifetime_enter(SkRuntime *runtime);
void lifetime_leave(SkRuntime *runtime);
