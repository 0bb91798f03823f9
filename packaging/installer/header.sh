#!/bin/sh
{ # The braces make a header that is cut short a syntax error, which exits 2.
header_sha256=@header_sha256@
format_version=@format_version@
kind=@kind@
name=@name@
payload_offset=@payload_offset@
payload_size=@payload_size@
payload_sha256=@payload_sha256@

# A package of kernels made by op_compiler. Run it to install it, or see --help.
# shellcheck disable=SC3028,SC2128 # only bash finds a script by PATH, and then $0 lacks the folder
[ "$({ sed '3d;/^} # The payload/q' <"${BASH_SOURCE:-$0}" | sha256sum; } 2>/dev/null)" = "$header_sha256  -" ] || {
    self=${BASH_SOURCE:-$0}
    if ! command -v sed >/dev/null || ! command -v sha256sum >/dev/null; then
        echo "error: $self needs sed and sha256sum on the PATH" >&2
    elif [ -f "$self" ] && [ -n "$(sed -n '/^payload_[a-z]*=/p;12q' <"$self")" ]; then
        echo "error: $self is damaged: its header has the wrong SHA-256. Copy or build it again." >&2
    else
        echo "error: a package reads its own file, so it cannot be piped. Save it, and run it by its path." >&2
    fi
    exit 2
}
command -v python3 >/dev/null || {
    echo "error: $0 needs python3, 3.7 or later, on the PATH" >&2
    exit 2
}
# shellcheck disable=SC3028,SC2128
exec python3 -ISc '
@bootstrap@' "${BASH_SOURCE:-$0}" "$payload_offset" "$payload_size" "$payload_sha256" "$format_version" "$kind" "$name" "$@"
} # The payload, a gzipped tar, follows.
