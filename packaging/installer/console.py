"""Options, messages and exit status."""
from __future__ import annotations

import errno
import getopt
import itertools
import os
import sys
import threading

TYPE_CHECKING = False  # importing typing would take longer than installing a small package
if TYPE_CHECKING:
    from typing import Callable

SHORT_OPTIONS = {"-h": "--help", "-q": "--quiet"}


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
    known = [*SHORT_OPTIONS, *flags.split(), *paths.split()]
    for word in itertools.takewhile("--".__ne__, arguments):  # getopt would take --a for --all
        if word.startswith("-") and word.partition("=")[0] not in known:
            raise Misuse(f"unknown option {word}; see --help")

    os.environ.pop("POSIXLY_CORRECT", None)  # it would make a name of an option that follows one
    names = [name[2:] for name in flags.split()] + [name[2:] + "=" for name in paths.split()]
    try:
        pairs, words = getopt.gnu_getopt(arguments, "hq", names)
    except getopt.GetoptError as error:
        if f"--{error.opt}" in paths.split():
            raise _no_folder(f"--{error.opt}") from None
        raise Misuse(f"{error}; see --help") from None

    options = {}
    for name, value in pairs:
        if name in paths.split():
            value = _path_value(name, value, attached=f"{name}={value}" in arguments)
        options[SHORT_OPTIONS.get(name, name)] = value
    return options, words


def _no_folder(option: str) -> Misuse:
    return Misuse(f"{option} needs a folder, as in {option}=DIR")


def _path_value(option: str, value: str, attached: bool) -> str:
    if not value or (value.startswith("-") and not attached):
        raise _no_folder(option)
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
