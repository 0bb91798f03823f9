"""What the stand-ins for opc and aoe share: their log, their scripted faults and their kernels.

They compile nothing. An object is an ELF header and the request, so a test can tell what a packed
kernel was built from. The environment steers them:

STAND_IN_RELEASE  the toolkit's release, such as 8.1
STAND_IN_LOG      a file that gains a line of JSON at each start and end
STAND_IN_ACTIONS  words TARGET=ACTION[:VALUE], done in order. Without it they are read from the
                  log's path plus `.actions`, which no cache key sees. TARGET is a type, a type
                  with a twin's suffix (Add_d1), or *.

    fail[:TEXT]           print an error and leave no kernel, with the release's status for that
    status:N              leave a sound kernel, but exit with N
    hang                  never end; with hang:deaf, ignore SIGTERM and SIGINT too
    child                 start a process that never ends, and log its pid
    signal:NAME           die of a signal, such as KILL
    signal_once:NAME      the same, but only at the first start for this kernel
    only:.o, only:.json   leave one file
    damage:HOW            cut, empty or text (the .o); json (cut short)
    omit:MEMBER           leave a member out of the JSON, such as supportInfo
    set:MEMBER:JSON       replace a member of the JSON
    sleep:SECONDS, burn:SECONDS (of CPU), hold:MEBIBYTES (until the end)
    wait:PATH             go on once the file exists
    noise:BYTES           print this much that is not UTF-8
"""
import hashlib
import json
import os
import struct
import sys
import time

RELEASE = tuple(int(part) for part in os.environ.get("STAND_IN_RELEASE", "9.0").split(".")[:2])


def parse_flags(known):
    """The vendor's parsers answer an unknown flag with their usage and status 0."""
    flags = dict(word.lstrip("-").partition("=")[::2] for word in sys.argv[1:])
    if not flags.keys() <= set(known):
        print(f"usage: {os.path.basename(sys.argv[0])}", *(f"--{name}" for name in known))
        sys.exit(0)
    return flags


def require(condition, complaint):
    if not condition:
        sys.exit(f"[ERROR] {complaint}")


def read_actions():
    path = os.environ.get("STAND_IN_LOG", "") + ".actions"
    if "STAND_IN_ACTIONS" in os.environ or not os.path.exists(path):
        return os.environ.get("STAND_IN_ACTIONS", "")
    with open(path, encoding="utf-8") as file:
        return file.read()


def describe_platform(request):
    """What opc writes for an Ascend C operator."""
    settings = {item["key"]: item["value"] for item in request.get("extra_settings", [])}
    if "_op_aicore_num" not in settings:
        return {}
    platform = {"cubeCoreCnt": int(settings["_op_aicore_num"]),
                "vectorCoreCnt": int(settings["_op_vectorcore_num"])}
    if "deterministic_level" in request:
        platform["deterministicLevel"] = request["deterministic_level"]
    return {"platformInfo": platform}


def make_object(request):
    body = json.dumps(request, sort_keys=True).encode()
    section_table = bytes(64)
    header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 2, 0x1029, 1, 0, 0, 64 + len(body),
                         0, 64, 0, 0, len(section_table), 1, 0)
    return header + body + section_table


class Job:
    """One kernel, from the logged start to the logged end."""

    def __init__(self, op_type, name, request, flags):
        self.op_type, self.name, self.flags = op_type, name, flags
        self.request, self.status, self.held = request, 0, []
        self.object = make_object(request)
        self.description = {
            "binFileName": name, "binFileSuffix": ".o", "kernelName": name, "blockDim": 8,
            "coreType": "VectorCore", "sha256": hashlib.sha256(self.object).hexdigest(),
            "workspace": {"num": 1, "size": [4096], "type": [0]},
            "supportInfo": {"opMode": "static", **{
                member: request[member] for member in ("inputs", "outputs", "attrs")
                if member in request}},
            **describe_platform(request)}
        self.suffixes, self.description_size = [".json", ".o"], None

    def log(self, event, **details):
        record = {"event": event, "program": os.path.basename(sys.argv[0]), "pid": os.getpid(),
                  "time": time.monotonic(), "op_type": self.op_type, "name": self.name, **details}
        with open(os.environ.get("STAND_IN_LOG", os.devnull), "ab", buffering=0) as log:
            log.write(json.dumps(record).encode() + b"\n")

    def run(self, output):
        self.log("start", flags=self.flags, request=self.request, folder=os.getcwd(),
                 found=sorted(os.listdir()), environment=dict(os.environ))
        for word in read_actions().split():
            target, _, action = word.partition("=")
            if target in ("*", self.op_type, self.op_type + self.name[-3:]):
                verb, *values = action.split(":", 2)
                getattr(self, f"do_{verb}")(*values)
        self.write(output)
        self.log("end", status=self.status)
        sys.exit(self.status)

    def write(self, output):
        contents = {".json": json.dumps(self.description).encode()[:self.description_size],
                    ".o": self.object}
        for suffix in self.suffixes:
            with open(os.path.join(output, self.name + suffix), "wb") as file:
                os.fchmod(file.fileno(), 0o640)
                file.write(contents[suffix])

    def do_fail(self, text="no_tiling_fits"):
        print(f"[INFO] compiling\n[ERROR] {self.op_type}: {text}\n[INFO] cleaning up")
        self.suffixes, self.status = [], int(RELEASE >= (9, 0))

    def do_status(self, status):
        self.status = int(status)

    def do_hang(self, deaf=None):
        import signal
        for number in (signal.SIGTERM, signal.SIGINT) if deaf else ():
            signal.signal(number, signal.SIG_IGN)
        self.log("hang")
        # Bounded, so that a failed test leaves nothing behind for long.
        time.sleep(600)

    def do_child(self):
        self.log("child", child=os.posix_spawnp("sleep", ["sleep", "600"], os.environ))

    def do_signal(self, name):
        import signal
        os.kill(os.getpid(), getattr(signal, f"SIG{name}"))

    def do_signal_once(self, name):
        marker = f"{os.environ['STAND_IN_LOG']}.{self.name}.died"
        if not os.path.exists(marker):
            open(marker, "w").close()
            self.do_signal(name)

    def do_only(self, suffix):
        self.suffixes = [suffix]

    def do_damage(self, how):
        if how == "json":
            self.description_size = 40
        else:
            self.object = {"cut": self.object[:-70], "empty": b"", "text": b"no object\n"}[how]

    def do_omit(self, member):
        self.description.pop(member, None)

    def do_set(self, member, value):
        self.description[member] = json.loads(value)

    def do_sleep(self, seconds):
        time.sleep(float(seconds))

    def do_burn(self, seconds):
        end = time.process_time() + float(seconds)
        while time.process_time() < end:
            pass

    def do_hold(self, mebibytes):
        self.held.append(b"\1" * (int(mebibytes) << 20))

    def do_wait(self, path):
        end = time.monotonic() + 600
        while not os.path.exists(path) and time.monotonic() < end:
            time.sleep(0.01)

    def do_noise(self, size):
        sys.stdout.flush()
        sys.stdout.buffer.write(b"\xff" * int(size) + b"\n")
