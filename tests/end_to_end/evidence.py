"""Runs programs with the runtime's tensor dump or profile on, and reads what they write."""
import csv
import math
import os
import struct
from collections import defaultdict, namedtuple
from pathlib import Path

import numpy as np

from harness import ProgramTest

BUILD = Path(os.environ["OP_COMPILER_BUILD"])
DECODER, TOOL = BUILD / "examples/decoder/decoder", BUILD / "tests/runtime_tool"
CALLS = 69  # in a step of the decoder, before fusion
DTYPES = {1: "<f4", 2: "<f2", 7: "<i4", 27: "<u2"}

Dump = namedtuple("Dump", "path step device type name task inputs outputs")


def take_varint(stream, first=None):
    byte = next(stream) if first is None else first
    return byte if byte < 128 else byte - 128 + (take_varint(stream) << 7)


def fields_of(message):
    """{number: [value, ...]} of a protobuf message."""
    fields, stream = defaultdict(list), iter(message)
    for first in stream:
        tag, value = take_varint(stream, first), take_varint(stream)
        fields[tag >> 3].append(bytes(next(stream) for _ in range(value)) if tag & 7 else value)
    return fields


def read_tensor(file, message, size_field):
    """An array, or for a dtype that NumPy lacks, bytes."""
    fields = fields_of(message)
    dims = iter(b"".join(fields_of(fields[3][0])[1]))
    shape = [take_varint(dims, first) for first in dims]
    payload = file.read(sum(fields[size_field]))
    if fields[1][0] not in DTYPES:
        return payload
    return np.frombuffer(payload, DTYPES[fields[1][0]], math.prod(shape)).reshape(shape)


def read_dump(path):
    with open(path, "rb") as file:
        header = fields_of(file.read(*struct.unpack("<Q", file.read(8))))
        inputs = [read_tensor(file, message, 5) for message in header[4]]
        outputs = [read_tensor(file, message, 6) for message in header[3]]
        assert header[1] == [b"2.0"] and not file.read(), path
    op_type, _, task, _, _ = path.name.split(".")
    return Dump(path, int(path.parts[-4][len("step"):]), int(path.parts[-2]), op_type,
                header[6][0].decode(), int(task), inputs, outputs)


def read_dumps(folder):
    """In the order of launch."""
    return sorted((read_dump(path) for path in folder.rglob("*") if path.is_file()),
                  key=lambda dump: dump.task)


def read_rows(job, kind):
    (path,) = job.glob(f"{kind}_*.csv")
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def members(names):
    """The names of the users' calls that these launches ran, fused or not."""
    return [member for name in names for member in name.split("+")]


class EvidenceTest(ProgramTest):
    def decode(self, steps=3, **variables):
        return self.run_program("--batch", 2, "--steps", steps, "--threads", 1, program=DECODER,
                                env=variables)

    def dumping(self, folder="out", **settings):
        """The variable that turns the dump on."""
        return {"STATIC_KERNEL_DUMP_CONFIG": self.write("config.json", {
            "task": "tensor", "level": "L2", "dump_path": folder, **settings})}

    def steer(self, commands, threads=1, **variables):
        """Runs runtime_tool, which must carry out each command."""
        with open(self.write("commands", "\n".join(commands) + "\n")) as file:
            result = self.run_program("opp", threads, program=TOOL, stdin=file, env=variables)
        self.assertEqual([line[0] for line in result.stdout.splitlines()],
                         ["0"] * (len(commands) + 1), result.stdout)
        return result

    def launch(self, calls, order=None, **variables):
        """Prepares the calls, and launches them by number. Argument `a` holds (i + a) % 13."""
        lines = [f"prepare {self.write(f'call{n}.json', call)}" for n, call in enumerate(calls)]
        lines += [f"launch {n}" for n in order or range(len(calls))]
        return self.steer(lines, **variables)
