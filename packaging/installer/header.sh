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
[ "$(sed '3d;/^} # The payload/q' <"$0" | sha256sum)" = "$header_sha256  -" ] || {
    echo "error: $0 is damaged: its header has the wrong SHA-256. Copy or build it again." >&2
    exit 2
}
command -v python3 >/dev/null || {
    echo "error: $0 needs python3, 3.7 or later, on the PATH" >&2
    exit 2
}
exec python3 -ISc '
@bootstrap@' "$0" "$payload_offset" "$payload_size" "$payload_sha256" "$format_version" "$kind" "$name" "$@"
} # The payload, a gzipped tar, follows.
