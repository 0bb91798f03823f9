// A request on its way to a host kernel: lowered, printed as C, and described.
#pragma once

#include "backend/backend.h"
#include "backend/host/compiler.h"

typedef struct {
    Call call;
    Lowering lowering;
    Text source, description;
    Recipe recipe;
} Program;

// A tuned program is marked with the name of its usual one, so that two never come out the same.
typedef struct {
    const char *usual_name;
    Settings choices;
} Variant;

// `variant` may be NULL. The program must not move. Free it whether or not this succeeds.
bool program_make(Program *program, const Request *request, const Target *target,
                  const Variant *variant, Error *error);
void program_free(Program *program);
// The attempt's folder must lie directly within the one that compiler_write_headers wrote.
bool program_compile(const Program *program, const Compiler *compiler, Attempt *attempt,
                     Error *error);
