"""Holds host kernels to NumPy.

    class Sums(KernelTest):
        def test_tails(self):
            for n in (7, 8, 9):
                x = Tensor("bfloat16", [3, n])
                self.check("Add", [x, x], [x], lambda a, b: a + b)

`check` writes a dump, fills the inputs, and runs both forms of the kernel between guard pages: the
static one (about 0.1 s, to compile) and the runtime's fallback (a few ms; `static=False` runs only
that, which suits wide sweeps). It fails on a wrong value, a changed input, or a byte written in the
gaps of a view. A reference gets each input as an array (floats as float64, None if absent, a list
for a list) and the attributes by name. It returns the outputs, with None for one not to compare.

The environment chooses what is tested:
    OP_COMPILER_BUILD    the build folder (default: build)
    KERNEL_LEVEL         the level (default: host); CC is the compiler
    KERNEL_FORMS         static, fallback, or both (the default). With static, a test's first
                         check is compiled whatever it asks, so that every test runs a kernel
    KERNEL_RUNNER        the command that stands for static_runner, as under an emulator
"""
import dataclasses
import json
import math
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("OP_COMPILER_BUILD", Path(__file__).parents[2] / "build")).resolve()
LEVEL = os.environ.get("KERNEL_LEVEL", "host")
FORMS = os.environ.get("KERNEL_FORMS", "both")
if FORMS not in ("static", "fallback", "both"):
    raise ValueError(f"KERNEL_FORMS is {FORMS!r}, not static, fallback or both")
RUNNER = shlex.split(os.environ.get("KERNEL_RUNNER", "")) or [BUILD / "tests/static_runner"]

FLOATS = ("float", "float16", "bfloat16")
STORAGE = {"float": "float32", "double": "float64", "bfloat16": "uint16", "bool": "uint8"}
# Relative to a value, plus the typical size of its tensor: a few roundings of each type.
TOLERANCE = {"float": 2e-6, "float16": 2 ** -10, "bfloat16": 2 ** -7, "double": 1e-13}
FILLER = 0xA5
KERNEL_REFUSED = 3


@dataclasses.dataclass
class Tensor:
    """`values` is an array that broadcasts to the shape; by default they are drawn from `span`."""
    dtype: str
    shape: list
    stride: list = None
    offset: int = 0
    values: object = None
    span: tuple = None
    constant: bool = False
    format: str = "ND"
    origin_shape: list = None
    origin_format: str = None

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    def record(self, index):
        shape = [int(dim) for dim in self.shape]
        record = {"name": f"t{index}", "index": index, "dtype": self.dtype, "shape": shape,
                  "format": self.format, "origin_format": self.origin_format or self.format,
                  "origin_shape": shape if self.origin_shape is None else list(self.origin_shape)}
        if self.stride is not None or self.offset:
            record.update(is_view=True, stride=list(self.stride or []), offset=self.offset)
        if self.constant:
            record.update(value_depend=True, const_data=np.ravel(self.values).tolist())
        return record


def constant(values, dtype="int64"):
    """A value-dependent input."""
    return Tensor(dtype, list(np.shape(values)), values=values, constant=True)


def encode(values, dtype):
    """Values as they are stored; floats round to nearest, ties to even."""
    with np.errstate(all="ignore"):
        if dtype != "bfloat16":
            values = np.asarray(values)
            return np.array(values != 0 if dtype == "bool" else values, STORAGE.get(dtype, dtype))
        single = np.array(values, "float32")
        bits = single.view("uint32").astype("uint64")
        upper = (bits + np.uint64(0x7FFF) + (bits >> np.uint64(16) & np.uint64(1))) >> np.uint64(16)
        return np.where(np.isnan(single), 0x7FC0, upper).astype("uint16")


def decode(stored, dtype):
    if dtype == "bfloat16":
        stored = np.array(stored.astype("uint32") << np.uint32(16), "uint32").view("float32")
    return np.array(stored, float if dtype in TOLERANCE else bool if dtype == "bool" else None)


def rounded(values, dtype):
    return decode(encode(values, dtype), dtype)


class Storage:
    """A tensor's bytes, from the start of its storage to its last element."""

    def __init__(self, tensor):
        self.tensor, shape = tensor, tensor.shape
        item = np.dtype(STORAGE.get(tensor.dtype, tensor.dtype))
        stride = tensor.stride or [math.prod(shape[axis + 1:]) for axis in range(len(shape))]
        last = tensor.offset + sum((dim - 1) * step for dim, step in zip(shape, stride))
        self.bytes = np.full((last + 1) * item.itemsize if all(shape) else 0, FILLER, "uint8")
        self.view = np.lib.stride_tricks.as_strided(
            self.bytes.view(item)[tensor.offset:], shape, [step * item.itemsize for step in stride])

    def fill(self, random):
        tensor, values = self.tensor, self.tensor.values
        if values is None and tensor.dtype in TOLERANCE:
            values = random.uniform(*(tensor.span or (-3, 3)), tensor.shape)
        elif values is None:
            usual = (0, 2) if tensor.dtype == "bool" else (-100 * (tensor.dtype[0] == "i"), 100)
            values = random.integers(*(tensor.span or usual), tensor.shape)
        self.view[...] = encode(values, tensor.dtype)
        return self

    def values(self):
        return decode(self.view, self.tensor.dtype)


def flatten(slots):
    return [member for slot in slots for member in (slot if isinstance(slot, list) else [slot])]


def for_each(slots, function):
    """Keeps the structure of the slots: lists stay lists, and None stays None."""
    def member(item, index):
        return None if item is None else function(item, index)
    return [[member(item, index) for item in slot] if isinstance(slot, list)
            else member(slot, index) for index, slot in enumerate(slots)]


def attribute_record(name, value):
    kinds = {bool: "bool", int: "int", float: "float", str: "str"}
    if isinstance(value, (list, tuple)):
        dtype = "list_" + kinds[type(value[0]) if value else int]
    else:
        dtype = kinds[type(value)]
    return {"name": name, "dtype": dtype, "value": value}


class KernelTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder, self.runs, self.refusals = Path(folder.name), 0, 0
        self.random = np.random.default_rng(1)

    def tearDown(self):
        self.assertTrue(self.runs or self.refusals, "the test ran no kernel")

    def check(self, op, inputs, outputs, reference, attrs=None, *, static=True, knobs=None,
              tolerance=None, relative=False, in_place=None, updated=()):
        """
        knobs      choices, by name
        tolerance  a number or one for each result, instead of the dtype's; for integers it is
                   absolute, and 0 asks for the correctly rounded value
        relative   judge each value by its own size alone
        in_place   {output: input}, by place in the flattened lists: they share a buffer
        updated    the flattened inputs that the kernel writes; the reference returns them last
        """
        self.write_dump(op, inputs, outputs, attrs)
        sources = for_each(inputs, lambda tensor, _: Storage(tensor).fill(self.random))
        with np.errstate(all="ignore"):
            wanted = reference(*for_each(sources, lambda s, _: s.values()), **(attrs or {}))
        wanted = flatten(wanted if isinstance(wanted, tuple) else [wanted])
        sources = flatten(sources)
        results = [sources[in_place[n]] if n in (in_place or {}) else tensor and Storage(tensor)
                   for n, tensor in enumerate(flatten(outputs))]
        written = results + [sources[n] for n in updated]
        self.assertEqual(len(wanted), len(written), "the number of results")
        if not isinstance(tolerance, (list, tuple)):
            tolerance = [tolerance] * len(written)
        for form, command in self.commands(knobs, static):
            where = f"{form} {op} {inputs} -> {outputs} {attrs or ''} {knobs or ''}"[:1500]
            status, after = self.launch(command, sources + results)
            self.assertEqual(status, 0, where)
            for storage, want, allowed in zip(written, wanted, tolerance):
                if storage and want is not None:
                    self.compare(after[storage], want, allowed, relative, where)
            for storage, changed in after.items():
                if storage in written:
                    changed.view[...] = storage.view
                self.assertTrue((changed.bytes == storage.bytes).all(), "stray write: " + where)

    def knobs(self, op, inputs, outputs, attrs=None):
        """The candidates for each of a call's knobs, by name."""
        self.write_dump(op, inputs, outputs, attrs)
        return self.lower("describe", "")["knobs"]

    def check_refused(self, kind, op, inputs, outputs, attrs=None, saying=""):
        """`kind` is "invalid" or "unsupported"; `saying` is a pattern for the message."""
        self.write_dump(op, inputs, outputs, attrs)
        result = subprocess.run(self.tool("describe", ""), capture_output=True, text=True)
        self.assertRegex(result.stderr, f"^{kind}: .*{saying}")
        self.refusals += 1

    def check_bad_data(self, op, inputs, outputs, attrs=None):
        """The kernel returns non-zero, and does not crash."""
        self.write_dump(op, inputs, outputs, attrs)
        storages = ([tensor and Storage(tensor).fill(self.random) for tensor in flatten(inputs)]
                    + [tensor and Storage(tensor) for tensor in flatten(outputs)])
        for form, command in self.commands(None, True):
            self.assertEqual(self.launch(command, storages)[0], KERNEL_REFUSED, form)

    def write_dump(self, op, inputs, outputs, attrs):
        (self.folder / "call.json").write_text(json.dumps({
            "op_type": op, "inputs": for_each(inputs, Tensor.record),
            "outputs": for_each(outputs, Tensor.record),
            "attrs": [attribute_record(*item) for item in (attrs or {}).items()]}))

    def tool(self, verb, knobs):
        return [BUILD / "tests/kernel_tool", verb, self.folder / "call.json", LEVEL, knobs]

    def lower(self, verb, knobs, *more):
        result = subprocess.run([*self.tool(verb, knobs), *more], capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def commands(self, knobs, static):
        knobs = ",".join(f"{name}={value}" for name, value in (knobs or {}).items())
        if FORMS != "static":
            yield "fallback", self.tool("fallback", knobs)
        if FORMS != "fallback" and (static or (FORMS == "static" and not self.runs)):
            kernel = self.lower("build", knobs, self.folder)
            yield "static", [*RUNNER, self.folder / "kernel.so", kernel["name"],
                             str(kernel["blocks"]), str(kernel["scratch"])]

    def launch(self, command, storages):
        """Returns the exit status, and what became of each storage."""
        paths = {storage: self.folder / f"{n}.bin" for n, storage in enumerate(storages) if storage}
        for storage, path in paths.items():
            storage.bytes.tofile(path)
        self.runs += 1
        guard = {"GUARD_FRONT": "1"} if self.runs % 3 == 0 else {}
        status = subprocess.run([*command, *(paths.get(storage, "-") for storage in storages)],
                                env={**os.environ, **guard}).returncode
        after = {storage: Storage(storage.tensor) for storage in paths}
        for storage, path in paths.items():
            after[storage].bytes[...] = np.fromfile(path, "uint8")
        return status, after

    def compare(self, storage, want, tolerance, relative, where):
        dtype, got = storage.tensor.dtype, storage.values()
        want = np.reshape(want, got.shape) if np.size(want) == got.size else want
        nearest = rounded(np.broadcast_to(want, got.shape), dtype)
        right = (got == nearest) | ((got != got) & (nearest != nearest))
        with np.errstate(all="ignore"):
            size = np.abs(nearest.astype(float))
            distance = np.abs(got.astype(float) - nearest.astype(float))
            if dtype in TOLERANCE:
                finite = np.isfinite(size)
                typical = 0 if relative or not finite.any() else np.mean(size[finite])
                tolerance = TOLERANCE[dtype] if tolerance is None else tolerance
                # Below this size, the steps between float16 values shrink no further.
                size = np.maximum(size, 2 ** -14) if dtype == "float16" else size
                right |= finite & (distance <= tolerance * (size + typical))
            elif tolerance:
                right |= distance <= tolerance
        if not right.all():
            at = tuple(np.argwhere(~right)[0]) if got.ndim else ()
            self.fail(f"{np.sum(~right)} of {got.size} wrong; at {at} {got[at]!r} "
                      f"instead of {nearest[at]!r}: {where}")
