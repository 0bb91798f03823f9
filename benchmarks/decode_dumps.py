#!/usr/bin/env python3
"""Writes the dumps of one decode step of a mixture-of-experts language model, for many batch sizes.

The step has 25 calls: the embedding, one attention layer, one expert layer and the choice of token.
"""
import argparse
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Optional

Record = dict[str, Any]

BATCH_SIZES = (1, 2, 4, 8, 12, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128)
VOCABULARY, HIDDEN, CONTEXT = 151936, 2048, 256
HEADS, KEY_HEADS, HEAD_SIZE = 32, 4, 128
EXPERTS, CHOSEN_EXPERTS, EXPERT_SIZE = 128, 8, 768
EPSILON = 1e-6
DTYPE_CODES = {"float": 0, "int8": 2, "int64": 9, "bfloat16": 27}


def tensor(name: str, *shape: int, dtype: str = "bfloat16") -> Record:
    return {"name": name, "dtype": dtype, "shape": shape, "origin_shape": shape,
            "format": "ND", "origin_format": "ND", "is_view": True, "offset": 0,
            "stride": [math.prod(shape[axis + 1:]) for axis in range(len(shape))],
            "param_type": "required", "value_depend": False}


def constant(name: str, *values: int) -> Record:
    return {**tensor(name, len(values), dtype="int64"), "const_data": values, "value_depend": True}


def call(op_type: str, inputs: Sequence[Optional[Record]], outputs: Sequence[Record],
         **attributes: object) -> Record:
    def numbered(records: Sequence[Optional[Record]]) -> list[Optional[Record]]:
        return [record and {**record, "index": index} for index, record in enumerate(records)]
    attrs = [{"name": name, "value": value,
              "dtype": "list_int" if isinstance(value, list) else type(value).__name__}
             for name, value in attributes.items()]
    return {"op_type": op_type, "inputs": numbered(inputs), "outputs": numbered(outputs),
            "attrs": numbered(attrs), "deterministic": "false", "deterministic_level": 0,
            "impl_mode": "", "tune_mode": "all",
            "platform_info": {"cube_core_cnt": 20, "vector_core_cnt": 40}}


def cast(source: str, target: str, *shape: int) -> Record:
    return call("Cast", [tensor("x", *shape, dtype=source)], [tensor("y", *shape, dtype=target)],
                dst_type=DTYPE_CODES[target])


def rms_norm(*shape: int) -> Record:
    return call("RmsNorm", [tensor("x", *shape), tensor("gamma", shape[-1])],
                [tensor("y", *shape), tensor("rstd", *shape[:-1], 1, dtype="float")],
                epsilon=EPSILON)


def linear(batch: int, depth: int, width: int) -> Record:
    return call("MatMulV2", [tensor("x1", batch, depth), tensor("x2", width, depth), None, None],
                [tensor("y", batch, width)], transpose_x1=False, transpose_x2=True, offset_x=0)


def columns(batch: int, width: int, first: int, count: int) -> Record:
    return call("Slice", [tensor("x", batch, width), constant("offsets", 0, first),
                          constant("size", batch, count)], [tensor("y", batch, count)])


def rotary(batch: int, heads: int) -> Record:
    shape = (batch, 1, heads, HEAD_SIZE)
    angles = [tensor(name, batch, 1, 1, HEAD_SIZE) for name in ("cos", "sin")]
    return call("RotaryPositionEmbedding", [tensor("x", *shape), *angles], [tensor("y", *shape)],
                mode=0)


def embedding_calls(batch: int) -> list[Record]:
    return [
        cast("int32", "int64", batch),
        call("GatherV2", [tensor("x", VOCABULARY, HIDDEN), tensor("indices", batch, dtype="int64"),
                          constant("axis", 0)],
             [tensor("y", batch, HIDDEN)], batch_dims=0, negative_index_support=False),
    ]


def projection_calls(batch: int) -> list[Record]:
    queries, keys = HEADS * HEAD_SIZE, KEY_HEADS * HEAD_SIZE
    fused = queries + 2 * keys
    return [rms_norm(batch, HIDDEN), linear(batch, HIDDEN, fused),
            columns(batch, fused, 0, queries), columns(batch, fused, queries, keys),
            rms_norm(batch, HEADS, HEAD_SIZE), rotary(batch, HEADS), rotary(batch, KEY_HEADS)]


def attention_calls(batch: int) -> list[Record]:
    heads, hidden = (batch, HEADS, HEAD_SIZE), (batch, HIDDEN)
    groups = (KEY_HEADS, batch * HEADS // KEY_HEADS)
    return [
        call("Muls", [tensor("x", *heads)], [tensor("y", *heads)], value=HEAD_SIZE ** -0.5),
        call("Transpose", [tensor("x", *heads), constant("perm", 1, 0, 2)],
             [tensor("y", HEADS, batch, HEAD_SIZE)]),
        call("BatchMatMulV2", [tensor("x1", *groups, HEAD_SIZE),
                               tensor("x2", KEY_HEADS, CONTEXT, HEAD_SIZE), None, None],
             [tensor("y", *groups, CONTEXT)], adj_x1=False, adj_x2=True, offset_x=0),
        call("SoftmaxV2", [tensor("x", *groups, CONTEXT)], [tensor("y", *groups, CONTEXT)],
             axes=[-1], half_to_float=False),
        linear(batch, HEADS * HEAD_SIZE, HIDDEN),
        call("AddRmsNormBias",
             [tensor("x1", *hidden), tensor("x2", *hidden), tensor("gamma", HIDDEN), None],
             [tensor("y", *hidden), tensor("rstd", batch, 1, dtype="float"), tensor("x", *hidden)],
             epsilon=EPSILON),
    ]


def expert_calls(batch: int) -> list[Record]:
    gated = 2 * EXPERT_SIZE
    token_scale = {**tensor("pertoken_scale", batch, dtype="float"), "param_type": "optional"}
    return [
        linear(batch, HIDDEN, EXPERTS),
        cast("bfloat16", "float", batch, EXPERTS),
        call("DynamicQuant", [tensor("x", batch, HIDDEN), None, None],
             [tensor("y", batch, HIDDEN, dtype="int8"), tensor("scale", batch, dtype="float")],
             dst_type=DTYPE_CODES["int8"]),
        call("QuantBatchMatmulV3",
             [tensor("x1", batch, HIDDEN, dtype="int8"), tensor("x2", HIDDEN, gated, dtype="int8"),
              tensor("scale", gated, dtype="float"), None, None, token_scale],
             [tensor("y", batch, gated)],
             dtype=DTYPE_CODES["bfloat16"], transpose_x1=False, transpose_x2=False),
        call("SwiGlu", [tensor("x", batch, gated)], [tensor("y", batch, EXPERT_SIZE)], dim=-1),
        linear(batch, EXPERT_SIZE, HIDDEN),
    ]


def output_calls(batch: int) -> list[Record]:
    chosen, hidden = (batch, CHOSEN_EXPERTS), (batch, HIDDEN)
    return [
        call("Mul", [tensor("x1", *chosen, HIDDEN), tensor("x2", *chosen, 1)],
             [tensor("y", *chosen, HIDDEN)]),
        call("ReduceSum", [tensor("x", *chosen, HIDDEN), constant("axes", 1)],
             [tensor("y", *hidden)], keep_dims=False),
        call("Add", [tensor("x1", *hidden), tensor("x2", *hidden)], [tensor("y", *hidden)]),
        call("ArgMaxWithValue", [tensor("x", batch, VOCABULARY, dtype="float")],
             [tensor("indice", batch, dtype="int32"), tensor("values", batch, dtype="float")],
             dimension=1, keep_dims=False),
    ]


def step_calls(batch: int) -> list[Record]:
    return [*embedding_calls(batch), *projection_calls(batch), *attention_calls(batch),
            *expert_calls(batch), *output_calls(batch)]


def dump_files(batch_sizes: Sequence[int] = BATCH_SIZES) -> dict[str, str]:
    """Each file's text by its name, both shaped as a framework's are."""
    files = {}
    for number, record in enumerate(each for batch in batch_sizes for each in step_calls(batch)):
        first = record["inputs"][0]
        words = [record["op_type"], first["dtype"], first["format"], *first["shape"], number]
        files["_".join(map(str, words)) + ".json"] = json.dumps(record, indent=2, sort_keys=True)
    return files


def write_dumps(folder: Path, batch_sizes: Sequence[int] = BATCH_SIZES, ranks: int = 1) -> int:
    """Returns the number of files. With several ranks, each has a copy in a subfolder."""
    files = dump_files(batch_sizes)
    for rank in range(ranks):
        place = folder / f"rank_{rank}" if ranks > 1 else folder
        place.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (place / name).write_text(text)
    return ranks * len(files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=BATCH_SIZES, metavar="N")
    parser.add_argument("--ranks", type=int, default=1, help="copies, each in a subfolder")
    options = parser.parse_args()
    count = write_dumps(options.folder, options.batch_sizes, options.ranks)
    print(f"{count} dumps in {options.folder}")


if __name__ == "__main__":
    main()
