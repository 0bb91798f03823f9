// What we check of a kernel's object without loading it.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

// A linker puts the table of sections last, so a file that is cut short loses it first.
static inline bool elf_is_whole(const Elf64_Ehdr *header, size_t file_size) {
    return header->e_shoff <= file_size &&
           (size_t)header->e_shnum * header->e_shentsize <= file_size - header->e_shoff;
}

// For a file in memory. Its segments are checked too, since a linker may leave the sections out.
static inline bool elf_image_is_whole(const char *bytes, size_t size) {
    Elf64_Ehdr header;
    if (size < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    if (!elf_is_whole(&header, size))
        return false;

    Elf64_Phdr segment;
    if (header.e_phoff > size || header.e_phnum * sizeof segment > size - header.e_phoff)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        memcpy(&segment, bytes + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset)
            return false;
    }
    return true;
}
