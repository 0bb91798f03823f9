"""Respelling a dump never changes its identity, and changing a compiled field always does."""
import copy
import json

import numpy as np

from seeded import cases, helper

harness = helper("end_to_end", "harness")

DTYPES = ("float", "float16", "bfloat16", "int8", "int32", "int64", "bool")
FORMATS = ("ND", "NCHW", "NCL", "FRACTAL_NZ")
SPELLINGS = (("str", "string"), ("int", "int32", "int64"), ("float", "float32"),
             ("list_int", "listInt"), ("list_bool", "listBool"))
ENCODINGS = ("utf-8", "utf-8", "utf-8-sig")


def random_integer(random):
    return random.choice([0, -1, 7, 2**53, 2**63 - 2, -2**63, random.getrandbits(62)])


def random_float(random):
    return float(np.float32(random.choice([0, 1, 1e-6, 3e38, 1e-42, random.uniform(-9, 9)])))


def random_tensor(random):
    shape = [random.randint(0, 99) for _ in range(random.randint(0, 4))]
    fields = {"dtype": random.choice(DTYPES), "format": random.choice(FORMATS)}
    if random.random() < 0.5:
        return harness.tensor(shape, **fields)
    return harness.view(shape, stride=[random.randint(0, 9) for _ in shape],
                        offset=random.randint(0, 9), **fields)


def random_call(random):
    def slot():
        return random.choice([None, random_tensor(random), [random_tensor(random), None]])
    values = [("str", "".join(random.choices('a/"\\ é说😀\n', k=4))),
              ("bool", random.random() < 0.5), ("int", random_integer(random)),
              ("float", random_float(random)), ("list_int", [random_integer(random), 1]),
              ("list_bool", [True]), ("list_float", [random_float(random)])]
    attrs = [harness.attribute(f"a{n}", *value) for n, value in enumerate(random.sample(values, 4))]
    inputs = [random_tensor(random), slot(), harness.constant([random_integer(random), 3]), slot()]
    return random.choice([harness.call, harness.call_9])("Custom", inputs, [random_tensor(random)],
                                                         attrs)


def tensors_of(call):
    slots = call["inputs"] + call["outputs"]
    members = [each for slot in slots for each in (slot if isinstance(slot, list) else [slot])]
    return list(filter(None, members))


def written(random, value):
    """JSON, with any order of members, white space, escapes and form of a float."""
    def space():
        return random.choice(["", " ", "\t", "\n  ", "\r\n", "\r"])
    if isinstance(value, dict):
        members = [f"{written(random, name)}{space()}:{written(random, member)}"
                   for name, member in random.sample(list(value.items()), len(value))]
        return "{" + ",".join(members) + space() + "}"
    if isinstance(value, list):
        return "[" + ",".join(written(random, item) for item in value) + space() + "]"
    if isinstance(value, float):
        return random.choice([repr(value), f"{value:.8E}", f"{value:.9g}", str(np.float32(value))])
    text = json.dumps(value, ensure_ascii=random.random() < 0.5)
    if isinstance(value, str) and random.random() < 0.3:
        text = text.replace("/", "\\/").replace("t", "\\u0074")
    return space() + text


def respelt(random, call):
    call = copy.deepcopy(call)
    call.update(bin_type=random.randint(0, 1), bin_info=f"/opp/{random.random()}.o",
                tune_mode=random.choice(["all", "tune"]), unknown=[random_integer(random), 1.5])
    for named in tensors_of(call):
        named["name"] += random.choice(["", "_renamed"])
    for attribute in call["attrs"]:
        for spellings in SPELLINGS:
            if attribute["dtype"] in spellings:
                attribute["dtype"] = random.choice(spellings)
    return written(random, call).encode(random.choice(ENCODINGS))


def nearest_other(value):
    if isinstance(value, list):
        return [nearest_other(value[0]), *value[1:]] if value else [1]
    if isinstance(value, float):
        return float(np.nextafter(np.float32(value), np.float32("inf")))
    return not value if isinstance(value, bool) else value + ("x" if isinstance(value, str) else 1)


def compiled_fields(call):
    """(object, member, another value) for each."""
    yield call, "op_type", "Custom2"
    yield call, "deterministic", "true"
    yield call, "impl_mode", "high_precision"
    yield call, "inputs", call["inputs"] + [None]
    for owner, members in [(call, ["deterministic_level"]),
                           (call.get("platform_info", {}), ["cube_core_cnt", "vector_core_cnt"]),
                           *((attribute, ["value"]) for attribute in call["attrs"]),
                           *((tensor, ["shape", "origin_shape", "stride", "offset", "const_data"])
                             for tensor in tensors_of(call))]:
        for member in members:
            if member in owner and (owner[member] or member not in ("shape", "stride")):
                yield owner, member, nearest_other(owner[member])
    for tensor in tensors_of(call):
        yield from ((tensor, member, "NHWC") for member in ("format", "origin_format"))
        if "const_data" not in tensor:
            yield tensor, "dtype", "uint16"


class Identity(harness.ProgramTest):
    def assert_distinct(self, dumps, count):
        report = self.run_json("--count", "-p", self.write_dumps(*dumps))
        self.assertEqual((report["distinct"], report["unreadable"]), (count, []), dumps[0])

    @cases(30)
    def test_respelling_changes_nothing(self, random):
        call = random_call(random)
        self.assert_distinct([call, *(respelt(random, call) for _ in range(8))], 1)

    @cases(15)
    def test_each_compiled_field_makes_another_call(self, random):
        call = random_call(random)
        dumps = [json.dumps(call)]
        for owner, member, other in list(compiled_fields(call)):
            original, owner[member] = owner[member], other
            dumps.append(respelt(random, call))
            owner[member] = original
        self.assert_distinct(dumps, len(dumps))
