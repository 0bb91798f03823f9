"""Does opc's imports once, and forks each compile from there. For Python 3.7 and later.

op_compiler has opc's own launcher start this in place of the interpreter, through HI_PYTHON:

    python3 server.py probe|serve set|unset ENTRY_SCRIPT ARGUMENT

So it has the very environment of a compile. The second word says whether the user had a HI_PYTHON.
`probe` only records what the launcher gave it; `serve`, started in another folder, must be given
the same. To refuse, either prints its reason and exits. The other end, and the protocol, are in
src/backend/cann/fork_server.h.
"""
import array
import ast
import builtins
import fcntl
import gc
import os
import socket
import stat
import sys
import time
import types
import zlib
from typing import List, Optional, Set, Tuple

ENTRY_SCRIPTS = ("/opc_tool/opc.py", "/asc_opc_tool/opc.py")
PROBE_ARGUMENTS = ["--help"]
PROBE_RECORD = "../probed"
FOLDER_VARIABLES = ("PWD", "OLDPWD", "PYENV_DIR")  # shells and pyenv put the working folder here
REQUEST_LARGEST = 1 << 16


def restore_interpreter(was_set: bool) -> None:
    words = os.environ.pop("HI_PYTHON", "")
    if was_set:
        os.environ["HI_PYTHON"] = words.rsplit(" ", 3)[0]


def find_entry(words: List[str]) -> str:
    if not words or not ("/" + words[0]).endswith(ENTRY_SCRIPTS):
        sys.exit(f"opc runs {' '.join(words[:1])}, which is not a known entry script")
    if words[1:] != PROBE_ARGUMENTS:
        sys.exit("opc's launcher changes its arguments")
    return words[0]


def describe_launch(entry: str) -> Set[str]:
    """Values may be secrets, so each is only a checksum."""
    values = {**os.environb, b"the entry script": os.fsencode(entry)}
    return {f"{zlib.crc32(value)} {ascii(os.fsdecode(name))}" for name, value in values.items()
            if os.fsdecode(name) not in FOLDER_VARIABLES}


def check_launch(entry: str) -> None:
    with open(PROBE_RECORD, encoding="ascii") as file:
        changed = describe_launch(entry) ^ set(file.read().splitlines())
    if changed:
        sys.exit(f"opc's launcher gives each run its own {min(changed).partition(' ')[2]}")


def is_main_guard(statement: ast.stmt) -> bool:
    guard = ast.parse("__name__ == '__main__'", mode="eval")
    return isinstance(statement, ast.If) and ast.dump(statement.test) == ast.dump(guard.body)


def split_script(entry: str) -> Tuple[types.CodeType, types.CodeType]:
    """What comes before the guard of its main, and the rest."""
    with open(entry, "rb") as file:
        script = ast.parse(file.read(), entry)
    statements = script.body
    guards = [place for place, statement in enumerate(statements) if is_main_guard(statement)]
    if not guards:
        sys.exit(f"the main of {entry} is not guarded")

    script.body = statements[:guards[0]]
    imports = compile(script, entry, "exec")
    script.body = statements[guards[0]:]
    return imports, compile(script, entry, "exec")


def become_script(entry: str) -> types.ModuleType:
    """Sets the interpreter up as if it had been given the script, and returns its empty module."""
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        sys.path[0] = os.path.dirname(os.path.realpath(entry))
    sys.argv[:] = [entry]
    module = types.ModuleType("__main__")
    vars(module).update(__file__=entry, __builtins__=builtins)
    sys.modules["__fork_server__"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    return module


def check_forkable() -> None:
    threads = len(os.listdir("/proc/self/task"))
    if threads > 1:
        sys.exit(f"opc has {threads} threads after its imports, and a fork would keep only one")
    # They read the core count as they are imported, and it differs between kernels.
    if any(name.startswith("impl.") and "dynamic" in name.split(".") for name in sys.modules):
        sys.exit("opc imports the operators before it has read its arguments")
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return
    sys.exit("opc's imports start a process, which all compiles would share")


def take_control_socket() -> socket.socket:
    control = socket.socket(fileno=os.dup(0))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return control


def replace_descriptor(old: int, new: int) -> None:
    os.dup2(new, old, inheritable=os.get_inheritable(old))


def own_descriptors(output: int) -> None:
    """Every copy of the server's output becomes ours, and every open file gets its own position."""
    shared_output = os.fstat(1)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            status = os.fstat(descriptor)
        except OSError:  # that of the listing itself
            continue
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
        if descriptor in (1, 2) or os.path.samestat(status, shared_output):
            replace_descriptor(descriptor, output)
        elif stat.S_ISREG(status.st_mode) and flags == os.O_RDONLY:
            again = os.open(f"/proc/self/fd/{descriptor}", flags)
            os.lseek(again, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
            replace_descriptor(descriptor, again)
            os.close(again)
    os.close(output)


def enter_folder(folder: str) -> None:
    left = os.getcwd()
    os.chdir(folder)
    for name in FOLDER_VARIABLES:
        if os.environ.get(name) == left:
            os.environ[name] = os.getcwd()


def fork_orphan() -> bool:
    """True in the new process. Its parent has gone, so op_compiler can wait for it as its own."""
    middle = os.fork()
    if middle:
        os.waitpid(middle, 0)
        return False

    middle = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == middle:
        time.sleep(0.0002)
    return True


def await_adoption(line: int) -> None:
    """Nothing is compiled until op_compiler has tied our group to its own life."""
    os.setpgid(0, 0)
    os.write(line, str(os.getpid()).encode())
    if not os.read(line, 1):
        os._exit(1)
    os.close(line)


def serve(control: socket.socket) -> Optional[List[str]]:
    """Returns in each new process, with its request, and in the server when there are no more."""
    while True:
        request, rights, _, _ = control.recvmsg(REQUEST_LARGEST, socket.CMSG_SPACE(8))
        if not request:
            return None
        output, line = array.array("i", rights[0][2])
        check_forkable()
        if fork_orphan():
            control.close()
            await_adoption(line)
            own_descriptors(output)
            return [os.fsdecode(word) for word in request.split(b"\0")[:-1]]
        os.close(output)
        os.close(line)


def main() -> None:
    role, interpreter, *words = sys.argv[1:]
    restore_interpreter(interpreter == "set")
    entry = find_entry(words)
    if role == "probe":
        with open(PROBE_RECORD, "w", encoding="ascii") as file:
            file.write("\n".join(describe_launch(entry)))
        return

    check_launch(entry)
    control = take_control_socket()
    imports, rest = split_script(entry)
    module = become_script(entry)
    exec(imports, vars(module))
    check_forkable()

    sys.stdout.flush()
    sys.stderr.flush()
    gc.freeze()  # or the collector would touch, and so copy, every page in each compile
    control.send(b"ready")
    request = serve(control)
    if request is None:
        return

    folder, *sys.argv[1:] = request
    enter_folder(folder)
    exec(rest, vars(module))


if __name__ == "__main__":
    main()
