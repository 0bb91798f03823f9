// What we check of a kernel's object without loading it.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

// A linker puts the table of sections last, so a file that is cut short loses it first.
static inline bool elf_is_whole(const Elf64_Ehdr *header, size_t file_size) {
    return header->e_shoff <= file_size &&
           (size_t)header->e_shnum * header->e_shentsize <= file_size - header->e_shoff;
}
