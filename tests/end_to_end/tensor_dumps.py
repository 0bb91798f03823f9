"""Writes tensor dumps without the program's help, and computes the metrics with NumPy."""
import io
import struct

import numpy as np

TYPES = {"float32": 1, "float16": 2, "int8": 3, "uint8": 4, "int16": 5, "uint16": 6, "int32": 7,
         "int64": 8, "uint32": 9, "uint64": 10, "bool": 11, "float64": 12, "complex64": 16,
         "complex128": 17}
NCHW, NHWC, ND, NC1HWC0, FRACTAL_Z, FRACTAL_NZ = 0, 1, 2, 3, 4, 29
NDC1HWC0, FRACTAL_Z_3D = 32, 33


def varint(value):
    value &= 2 ** 64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, bytes):
        return varint(number << 3 | 2) + varint(len(value)) + value
    return varint(number << 3) + varint(value) if value else b""


class Stored:
    """An array as it lies on a device. The keywords override what the header says of it."""

    def __init__(self, array, layout=ND, origin=(), *, shape=None, number=None, data=None):
        self.layout, self.origin = layout, origin
        self.shape = array.shape if shape is None else shape
        self.number = TYPES[array.dtype.name] if number is None else number
        self.data = array.tobytes() if data is None else data

    def message(self, is_output, legacy):
        def shape(dimensions):
            return field(1, b"".join(map(varint, dimensions)))
        payload = (field(4 + is_output, self.data) if legacy
                   else field(5 + is_output, len(self.data)))
        return (field(1, self.number) + field(2, self.layout) + field(3, shape(self.shape))
                + payload + field(6 + is_output, shape(self.origin)))


def kernel_dump(inputs, outputs, name="", legacy=False, more=b""):
    inputs, outputs = ([each if isinstance(each, Stored) else Stored(each) for each in group]
                       for group in (inputs, outputs))
    header = b"".join([field(1, b"2.0"), *(field(3, each.message(1, legacy)) for each in outputs),
                       *(field(4, each.message(0, legacy)) for each in inputs),
                       field(6, name.encode()), more])
    if legacy:
        return header
    return b"".join([struct.pack("<Q", len(header)), header,
                     *(each.data for each in inputs + outputs)])


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


def split(array, axis, block):
    """Pads an axis to whole blocks, with ones so that misread padding shows, and makes it two."""
    widths = [(0, -size % block * (i == axis)) for i, size in enumerate(array.shape)]
    padded = np.pad(array, widths, constant_values=1)
    return padded.reshape(*array.shape[:axis], -1, block, *array.shape[axis + 1:])


def fractal_nz(array, c0=16):
    matrix = np.atleast_2d(array)
    blocks = split(split(matrix, matrix.ndim - 1, c0), matrix.ndim - 2, 16)
    return Stored(np.moveaxis(blocks, -2, -4), FRACTAL_NZ, array.shape)


def nc1hwc0(array, c0=16, origin=None):
    return Stored(np.moveaxis(split(array, 1, c0), 2, -1), NC1HWC0, origin or array.shape)


def ndc1hwc0(array, c0=16):
    return Stored(split(array, 1, c0).transpose(0, 3, 1, 4, 5, 2), NDC1HWC0, array.shape)


def fractal_z(array, c0=16, origin=None):
    blocks = split(split(array, 1, c0), 0, 16).transpose(2, 4, 5, 0, 1, 3)
    return Stored(blocks.reshape(-1, *blocks.shape[3:]), FRACTAL_Z, origin or array.shape)


def fractal_z_3d(array, c0=16):
    blocks = split(split(array, 1, c0), 0, 16).transpose(4, 2, 5, 6, 0, 1, 3)
    return Stored(blocks.reshape(-1, *blocks.shape[4:]), FRACTAL_Z_3D, array.shape)


def metrics(a, b):
    """Cosine, distance, and the largest absolute and relative errors."""
    a, b = (np.asarray(each, np.float64).ravel() for each in (a, b))
    counted = np.abs(b) > 2.0 ** -52
    cosine = a @ b / np.linalg.norm(a) / np.linalg.norm(b) if a.size > 1 else 1
    return (cosine, np.linalg.norm(a - b) / np.linalg.norm(b), np.abs(a - b).max(),
            np.abs(a[counted] / b[counted] - 1).max(initial=0))
