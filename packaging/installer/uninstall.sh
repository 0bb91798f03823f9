#!/bin/sh
# Removes this package. It is no failure if a concurrent run gets there first.
# shellcheck disable=SC3028,SC2128 # only bash finds a script by PATH, and then $0 lacks the folder
self=${BASH_SOURCE:-$0}
# Follows links to this file but not those among its folders, since ai_core may be one.
while [ "${self#/}" != "$self" ] || self=$PWD/$self; link=$(readlink -- "$self"); do
    case $link in /*) self=$link ;; *) self=${self%/*}/$link ;; esac
done
script=${self%/*}/scripts/uninstall.py
if [ -f "$script" ]; then
    python3 -IS -- "$script" "$@" && exit
    status=$?
    [ -e "$script" ] && exit "$status"
fi
[ "${self##*/}" = uninstall.sh ] && [ ! -e "$self" ] && exit 0
echo "error: nothing was removed: there is no $script; use op_compiler uninstall" >&2
exit 1
