"""Options, messages and exit status."""
from __future__ import annotations

import errno
import os
import sys
import threading

TYPE_CHECKING = False  # importing typing would take longer than installing a small package
if TYPE_CHECKING:
    from typing import Callable


class Failure(Exception):
    """The work cannot be done. The message says why, and what to do."""
    status = 1


class Misuse(Failure):
    """A wrong call or environment."""
    status = 2


def say(line: str, descriptor: int = 2) -> None:
    """Text from a file stays text. A caller that has stopped listening must not stop the work."""
    escapes = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
    try:
        os.write(descriptor, os.fsencode(line.translate(escapes) + "\n"))
    except OSError:
        pass


def show(lines: list[str]) -> None:
    for line in lines:
        say(line, 1)


def warn(line: str) -> None:
    say("warning: " + line)


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename2 or error.filename}: {error.strerror}"
    return str(error)


def parse_options(arguments: list[str], flags: str,
                  paths: str) -> tuple[dict[str, str], list[str]]:
    """Returns the options by their long names, and the other words."""
    options: dict[str, str] = {}
    words: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = {"-h": "--help", "-q": "--quiet"}.get(
            argument, argument).partition("=")
        if argument == "--":
            words.extend(rest)
        elif not argument.startswith("-"):
            words.append(argument)
        elif name in flags.split() and not equals:
            options[name] = ""
        elif name in paths.split():
            options[name] = _path_value(name, value if equals else next(rest, "-"), bool(equals))
        else:
            raise Misuse(f"unknown option {argument}; see --help")
    return options, words


def _path_value(option: str, value: str, attached: bool) -> str:
    if not value or (value.startswith("-") and not attached):
        raise Misuse(f"{option} needs a folder, as in {option}=DIR")
    if value.startswith("~/"):  # a shell leaves it alone after `=`
        value = os.path.expanduser(value)
    return os.path.realpath(value)


def start_thread(work: Callable[[], None]) -> threading.Thread | None:
    """None at the limit on processes, which must not stop the work."""
    thread = threading.Thread(target=work, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread


def run(command: Callable[[], None]) -> None:
    try:
        command()
    except (Failure, OSError) as error:
        advice = "; make room, and run this again" if is_disk_full(error) else ""
        say("error: " + explain(error) + advice)
        sys.exit(error.status if isinstance(error, Failure) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
