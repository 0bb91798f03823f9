#compdef op_compiler

# Sets levels, commands, and for the command `first` its operand and options.
_op_compiler_tables() {
    # %TABLES%
}

# Offers a kind of value.
_op_compiler_offer() {
    local expl
    case $1 in
    words) _wanted values expl value compadd -- ${@[2,-1]} ;;
    chip)
        [[ -z $ASCEND_HOME_PATH ]] || levels+=($ASCEND_HOME_PATH/*/data/platform_config/*.ini(N:t:r))
        _wanted chips expl chip compadd -a levels
        ;;
    folder) _files -/ ;;
    file) _files ;;
    package) _files -g '*.run(-.)' ;;
    *) return 1 ;;
    esac
}

_op_compiler() {
    local first operand
    local -a levels commands options
    ((CURRENT == 2)) || first=$words[2]
    _op_compiler_tables

    if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
        _describe command commands
        return
    fi
    if [[ -n ${(M)commands:#$first:*} ]]; then
        shift words
        ((CURRENT--))
    fi
    [[ $operand == nothing ]] || options+=("*:operand:{_op_compiler_offer $operand}")
    _arguments -S : $options
}

_op_compiler "$@"
