"""Builders of the profiler's files."""
import csv
import io
import struct

TENSOR_COLUMNS = [f"{side} {part}" for side in ("Input", "Output")
                  for part in ("Shapes", "Data Types", "Formats")]
DETAILS = ["Name", "Type", "Start Time(us)", "Duration(us)", *TENSOR_COLUMNS, "aicore_time(us)"]
SUMMARY = ["Op Name", "OP Type", "Task Start Time(us)", "Task Duration(us)", *DETAILS[4:]]


def side(shapes, dtypes=None, formats=None):
    """The three cells of inputs or outputs. The default is float tensors in ND."""
    if shapes is None:
        return ["N/A"] * 3
    count = shapes.count(";") + 1
    return [f'"{shapes}"', dtypes or ";".join(["FLOAT"] * count),
            formats or ";".join(["ND"] * count)]


def launch(op_type, duration, inputs=None, outputs=None, name="kernel", start=1):
    """A row. A side is its shapes, or the result of side()."""
    cells = [each if isinstance(each, list) else side(each) for each in (inputs, outputs)]
    return [name, op_type, f"{start}.640\t", duration, *cells[0], *cells[1], 0.5]


def add_launch(length, duration):
    """A launch of harness.add(length)."""
    return launch("Add", duration, f"{length};{length}", f"{length}")


def sheet(*rows, header=DETAILS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return text.getvalue()


def statistic(*rows):
    """A row is a type, a count and a total."""
    return sheet(*rows, header=["OP Type", "Count", "Total Time(us)"])


def job_record(kind, task, ticks, stream=519):
    return struct.pack("<BBHHHQI", 0x30 | kind, 0, 0x6BD3, 0, task, ticks, stream).ljust(64, b"\0")
