# bash completion for op_compiler. It does not need the bash-completion package.

# Sets levels, commands, and for the command `first` its operand and options. Each option maps to
# what to offer for its value, or to nothing if it takes none.
_op_compiler_tables() {
    # %TABLES%
    return
}

# Adds to COMPREPLY those of a kind of value that start with `current`.
_op_compiler_offer() {
    local kind=$1 path
    shift
    case $kind in
    words) mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$*" -- "$current") ;;
    chip)
        for path in "${ASCEND_HOME_PATH:-}"/*/data/platform_config/*.ini; do
            [[ ${ASCEND_HOME_PATH:-} && -f $path ]] && path=${path##*/} && levels+=("${path%.ini}")
        done
        _op_compiler_offer words "${levels[@]}"
        ;;
    folder) compopt -o dirnames ;;
    file) compopt -o default ;;
    package)
        compopt -o filenames -o plusdirs
        mapfile -t COMPREPLY < <(compgen -f -X '!*.run' -- "$current")
        ;;
    esac
}

_op_compiler() {
    local current=$2 previous=$3 first='' operand='' offer
    local -a levels=() commands=()
    local -A options=()
    COMPREPLY=()
    # shellcheck disable=SC2034 # the tables read it
    ((COMP_CWORD == 1)) || first=${COMP_WORDS[1]}
    _op_compiler_tables
    # Readline takes --name=value for three words.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    read -ra offer <<<"${options[${previous:-none}]:-$operand}"

    if [[ $current == -* ]]; then
        _op_compiler_offer words "${!options[@]}"
    elif ((COMP_CWORD == 1)); then
        _op_compiler_offer words "${commands[@]}"
    else
        _op_compiler_offer "${offer[@]}"
    fi
}

complete -F _op_compiler op_compiler
