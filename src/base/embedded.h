// Files that the build copies into the program (cmake/embed.cmake), so that it needs nothing
// beside it. Each table is sorted by name and ends with a NULL name.
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;  // relative
    const char *bytes; // followed by a NUL
    size_t size;
} EmbeddedFile;

extern const EmbeddedFile embedded_kernels[];     // src/kernels/, as "kernels/..."
extern const EmbeddedFile embedded_installer[];   // packaging/installer/*
extern const EmbeddedFile embedded_fork_server[]; // packaging/fork_server/*

// NULL if there is no such file.
const EmbeddedFile *embedded_find(const EmbeddedFile *table, const char *name);
