# Script: writes OUTPUT, a C table named TABLE of the files in FOLDER (see src/base/embedded.h).
file(GLOB names LIST_DIRECTORIES false RELATIVE "${FOLDER}" "${FOLDER}/[a-z]*")
set(rows "")
foreach(name IN LISTS names)
    file(READ "${FOLDER}/${name}" hex HEX)
    file(SIZE "${FOLDER}/${name}" size)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND rows "    {\"${name}\", \"${escaped}\", ${size}},\n")
endforeach()
file(WRITE "${OUTPUT}"
     "#include \"base/embedded.h\"\n\nconst EmbeddedFile ${TABLE}[] = {\n${rows}    {0},\n};\n")
