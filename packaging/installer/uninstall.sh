#!/bin/sh
# Removes this package. It is no failure if a concurrent run gets there first.
script="$(dirname -- "$0")/scripts/uninstall.py"
python3 -IS -- "$script" "$@" && exit
status=$?
[ -e "$script" ] || exit 0
exit "$status"
