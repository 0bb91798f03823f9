#include "cache/remote/server.h"

#include "base/log.h"

void server_warn(Server *server, const char *format, ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format(&message, "remote cache %s: ", server->address.label);
    text_vformat(&message, format, arguments);
    va_end(arguments);

    if (atomic_exchange(&server->warned, true))
        log_debug("%s", message.bytes);
    else
        log_warning("%s", message.bytes);
    text_free(&message);
}

void server_give_up(Server *server, const char *reason) {
    if (!atomic_exchange(&server->dead, true))
        server_warn(server, "%s; going on without it", reason);
}
