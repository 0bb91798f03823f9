# Script: writes OUTPUT, a C table named TABLE of FILES, named from FOLDER (see base/embedded.h).
set(rows "")
foreach(path IN LISTS FILES)
    file(RELATIVE_PATH name "${FOLDER}" "${path}")
    file(READ "${path}" hex HEX)
    file(SIZE "${path}" size)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND rows "    {\"${name}\", \"${escaped}\", ${size}},\n")
endforeach()
file(WRITE "${OUTPUT}"
     "#include \"base/embedded.h\"\n\nconst EmbeddedFile ${TABLE}[] = {\n${rows}    {0},\n};\n")
