"""include/static_kernel/, for ctypes. Every function releases the GIL while it runs."""
import ctypes
import enum
import functools
from ctypes import POINTER, c_char, c_char_p, c_float, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

NO_BUFFER = -1


class Status(enum.IntEnum):
    OK = 0
    FAILED = 1
    INVALID = 2
    UNSUPPORTED = 3
    BAD_DATA = 4


class BufferKind(enum.IntEnum):
    INPUT = 0
    OUTPUT = 1
    STATE = 2
    TEMPORARY = 3
    EXCLUSIVE_STATE = 4


class Role(enum.IntEnum):
    SINGLE = 0
    ABSENT = 1
    LIST_FIRST = 2
    LIST_NEXT = 3


class AttributeKind(enum.IntEnum):
    BOOL = 0
    INTEGER = 1
    FLOAT = 2
    STRING = 3
    INTEGERS = 4


class Stage(enum.IntEnum):
    DESCRIBED = 0
    PREPARED = 1
    WRITES = 2


class Sides(enum.IntFlag):
    INPUTS = 1
    OUTPUTS = 2


class SkError(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1024)]

    def __str__(self) -> str:
        return bytes(self.message).decode(errors="replace")


class SkIntegers(ctypes.Structure):
    _fields_ = [("items", POINTER(c_int64)), ("count", c_size_t)]


class SkTensor(ctypes.Structure):
    _fields_ = [("dtype", c_int), ("shape", SkIntegers), ("stride", SkIntegers),
                ("offset", c_int64), ("role", c_int), ("values", c_char_p), ("format", c_char_p),
                ("origin_format", c_char_p), ("origin_shape", SkIntegers)]


class SkAttribute(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("kind", c_int), ("integer", c_int64), ("real", c_float),
                ("string", c_char_p), ("integers", SkIntegers)]


class SkTensors(ctypes.Structure):
    _fields_ = [("items", POINTER(SkTensor)), ("count", c_size_t)]


class SkAttributes(ctypes.Structure):
    _fields_ = [("items", POINTER(SkAttribute)), ("count", c_size_t)]


class SkCall(ctypes.Structure):
    _fields_ = [("type", c_char_p), ("inputs", SkTensors), ("outputs", SkTensors),
                ("attributes", SkAttributes), ("name", c_char_p)]


class SkOptions(ctypes.Structure):
    _fields_ = [("install_path", c_char_p), ("threads", c_int)]


class SkCounts(ctypes.Structure):
    _fields_ = [("hits", c_uint64), ("misses", c_uint64)]


class SkTrace(ctypes.Structure):
    _fields_ = [("step", c_uint64), ("scope", c_char_p), ("start", c_void_p), ("end", c_void_p)]


class SkSwitches(ctypes.Structure):
    _fields_ = [("off", c_uint64)]


class SkTensorDump(ctypes.Structure):
    _fields_ = [("folder", c_char_p), ("sides", c_char_p), ("stream", c_uint64)]


_ERROR = POINTER(SkError)

# The result, then the arguments.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "sk_open": (c_void_p, POINTER(SkOptions), _ERROR),
    "sk_reload": (c_int, c_void_p, _ERROR),
    "sk_counts": (SkCounts, c_void_p),
    "sk_ignore_dump_config": (None, c_void_p),
    "sk_switches_load": (c_int, POINTER(SkSwitches), c_char_p, _ERROR),
    "sk_switches_turn_off": (c_int, POINTER(SkSwitches), c_char_p, _ERROR),
    "sk_graph_create": (c_void_p, c_void_p),
    "sk_graph_release": (None, c_void_p),
    "sk_graph_buffer": (c_int, c_void_p, c_int, c_size_t, c_char_p),
    "sk_graph_constant": (c_int, c_void_p, c_void_p, c_size_t, c_char_p),
    "sk_graph_add": (c_int, c_void_p, POINTER(SkCall), POINTER(c_int)),
    "sk_graph_check_call": (c_int, POINTER(SkCall), _ERROR),
    "sk_graph_set_switches": (None, c_void_p, SkSwitches),
    "sk_graph_prepare": (c_int, c_void_p, _ERROR),
    "sk_graph_launch": (c_int, c_void_p, c_char_p, _ERROR),
    "sk_graph_launch_traced": (c_int, c_void_p, c_char_p, POINTER(SkTrace), _ERROR),
    "sk_graph_set_module": (c_int, c_void_p, c_char_p, c_char_p, _ERROR),
    "sk_graph_launch_dumping": (c_int, c_void_p, c_char_p, POINTER(SkTrace),
                                POINTER(SkTensorDump), c_size_t, _ERROR),
    "sk_graph_compute_constants": (c_int, c_void_p, _ERROR),
    "sk_graph_update_constant": (c_int, c_void_p, c_int, c_void_p, _ERROR),
    "sk_graph_set_threads": (None, c_void_p, c_int),
    "sk_graph_text": (c_char_p, c_void_p, c_int),
    "sk_graph_call_count": (c_size_t, c_void_p),
    "sk_graph_call_name": (c_char_p, c_void_p, c_size_t),
    "sk_graph_call_type": (c_char_p, c_void_p, c_size_t),
    "sk_graph_coverage": (SkCounts, c_void_p),
    "sk_graph_dump_calls": (c_int, c_void_p, c_char_p, _ERROR),
    "sk_graph_dump_misses": (c_int, c_void_p, c_char_p, _ERROR),
}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(Path(__file__).parent / "native" / "libstatic_kernel.so"))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded
