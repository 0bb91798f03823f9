# CPack runs this on the staged files. Debian compresses manual pages, and its zsh looks for a
# package's completion in a folder of another name.
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
if(CPACK_GENERATOR STREQUAL "DEB" AND EXISTS "${share}/zsh")
    file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
    execute_process(COMMAND gzip -9n "${share}/man/man1/op_compiler.1" COMMAND_ERROR_IS_FATAL ANY)
endif()
