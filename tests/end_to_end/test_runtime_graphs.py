"""Graphs with real packages, dumps and profiles, through graph_tool."""
import json
import re
import subprocess
from pathlib import Path

import numpy as np

from evidence import BUILD, DECODER, EvidenceTest, read_dumps, read_rows
from harness import SANITIZED, attribute, call, tensor

SOURCE = Path(__file__).resolve().parents[2]
TOOL = BUILD / "tests/graph_tool"
OK, FAILED = range(2)
ROWS, WIDTH, LAYERS = 48, 128, 3
ALL_OFF = {"Switch": {"GraphFusion": {"ALL": "off"}, "UBFusion": {"ALL": "off"}}}

X, MATRIX = tensor([ROWS, WIDTH]), tensor([WIDTH, WIDTH])
UNTRANSPOSED = [attribute(name, "bool", False) for name in ("transpose_x1", "transpose_x2")]


class Network(EvidenceTest):
    """Equal layers of x = relu(x @ -weights), on small whole numbers, so that sums are exact."""

    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)
        self.buffers, self.calls, self.data = [], [], {}
        x = self.add_buffer("input", "x", X)
        for layer in range(LAYERS):
            kind = "output" if layer == LAYERS - 1 else "temporary"
            x = self.add_layer(f"layer{layer}.", x, kind)
        self.output = x
        self.write("graph.json", {"buffers": self.buffers, "calls": self.calls})

    def add_buffer(self, kind, name, described):
        self.buffers.append({"kind": kind, "name": name, "shape": described["shape"],
                             "bytes": 4 * int(np.prod(described["shape"]))})
        if kind in ("input", "constant"):
            self.randomise(len(self.buffers) - 1)
        return len(self.buffers) - 1

    def randomise(self, number):
        buffer = self.buffers[number]
        self.data[number] = self.random.integers(-1, 2, buffer["shape"]).astype(np.float32)
        buffer["file"] = str(self.write(buffer["name"], self.data[number].tobytes()))

    def add_call(self, name, record, *buffers):
        self.calls.append({"name": name, "json": self.write("call", record).read_text(),
                           "buffers": buffers})

    def add_layer(self, scope, x, kind):
        weights = self.add_buffer("constant", scope + "weights", MATRIX)
        negated = self.add_buffer("temporary", scope + "negated", MATRIX)
        product = self.add_buffer("temporary", scope + "product", X)
        y = self.add_buffer(kind, scope + "y", X)
        self.add_call(scope + "negate", call("Neg", [MATRIX], [MATRIX]), weights, negated)
        self.add_call(scope + "linear", call("MatMul", [X, MATRIX, None], [X], UNTRANSPOSED),
                      x, negated, -1, product)
        self.add_call(scope + "relu", call("Relu", [X], [X]), product, y)
        return y

    def expected(self):
        x, *matrices = self.data.values()
        for matrix in matrices:
            x = np.maximum(x @ -matrix, 0)
        return x

    def open(self, *switches, status=OK, **variables):
        """Starts the tool, and returns what preparing said."""
        self.tool = self.start("graph.json", "opp", 2, *switches, program=TOOL,
                               stdin=subprocess.PIPE, env=variables)
        return self.answer(status)

    def answer(self, status):
        line = self.tool.stdout.readline()
        if not line:
            self.fail(f"the tool died: {self.tool.stderr.read()}")
        given, _, detail = line.rstrip("\n").partition(" ")
        self.assertEqual(int(given), status, detail)
        return detail

    def ask(self, *words, status=OK):
        print(*words, file=self.tool.stdin, flush=True)
        return self.answer(status)

    def numbers(self, *words):
        return tuple(map(int, self.ask(*words).split()))

    def text(self, command="text"):
        self.ask(command, "text")
        return (self.work / "text").read_text()

    def assert_launches_right(self):
        """Returns the number of allocations."""
        (allocations,) = self.numbers("launch")
        self.ask("save")
        result = np.fromfile(self.work / f"buffer{self.output}.out", np.float32)
        np.testing.assert_array_equal(result.reshape(ROWS, WIDTH), self.expected())
        return allocations

    def close(self):
        return self.finish(self.tool).stderr


class Packages(Network):
    def test_a_reload_moves_a_graph_to_the_kernels_of_its_misses_and_back(self):
        self.open()
        hits, calls = self.numbers("coverage")
        self.ask("dump_misses", "dumps")
        self.assertEqual((hits, self.numbers("counts")), (0, (0, 0)))
        self.assertEqual(len(list(self.work.glob("dumps/*_debug/*"))), calls // LAYERS)
        self.assert_launches_right()
        self.assertEqual(self.numbers("counts"), (0, calls))

        root = self.install(self.build("--strict").package)
        self.ask("reload")
        self.assertEqual(self.numbers("coverage"), (calls, 0))
        self.assertEqual(self.assert_launches_right(), 0)
        self.ask("dump_misses", "none")
        self.assertEqual(list(self.work.glob("none/*")), [])
        self.ask("dump_calls", "all")
        self.assertEqual(len(list(self.work.glob("all/*_debug/*"))), calls // LAYERS)
        (product,) = self.work.glob("all/*_debug/*")
        self.assertEqual(json.loads(product.read_text())["graph_use"],
                         {"launches": LAYERS, "cold_inputs": [1]})

        self.randomise(1)
        self.ask("load", 1)
        self.assert_launches_right()
        hits, misses = self.numbers("counts")
        self.assertEqual((hits, misses), (2 * calls, calls))

        self.run_program("uninstall", "package", "--install-path", root)
        self.ask("reload")
        self.assertEqual(self.numbers("coverage"), (0, calls))
        self.assertEqual(self.assert_launches_right(), 0)
        self.assertEqual(self.close(), "")

        self.install("out/package.run")
        for path in root.rglob("*.o"):
            path.write_bytes(b"")
        self.assertRegex(self.open(status=FAILED), r"call layer0\.\S+: .*\.o: the file is cut")
        self.assert_launches_right()

    def test_launches_allocate_nothing_on_any_number_of_threads(self):
        self.open()
        self.assert_launches_right()
        for threads in (1, 2, 0):
            self.ask("threads", threads)
            self.assertEqual(self.assert_launches_right(), 0)
        self.assertEqual(self.close(), "")

    def test_switches_and_texts(self):
        self.open()
        self.assertEqual(re.findall(r"^(\S+): (\w+)\(", self.text("described"), re.M)[:3],
                         [("layer0.negate", "Neg"), ("layer0.linear", "MatMul"),
                          ("layer0.relu", "Relu")])
        self.assertIn("\nonce layer0.negate", self.text())
        self.assertIn("\nlayer0.linear+layer0.relu: FusedMatMul(", self.text())
        self.close()

        self.open(self.write("off.json", ALL_OFF))
        self.assertIn("\nlayer0.relu: Relu(", self.text())
        self.assert_launches_right()
        self.assertEqual(self.close(), "")

        self.open(self.write("typo.json", {"Switch": {"UBFusion": {"NoSuchPass": "off"}}}))
        self.assert_line(self.close(), "typo.json", "NoSuchPass")

    def test_a_lack_of_memory_is_an_answer_and_never_the_end(self):
        if SANITIZED:
            self.skipTest("a sanitizer has its own allocator")
        faults = {"LD_PRELOAD": BUILD / "tests/libfail_nth.so", "FAULT_KIND": "allocation",
                  "FAULT_FIRST": 0, "FAULT_LAST": 0, "FAULT_TALLY": "tally"}
        arguments = ("--batch", 1, "--steps", 1, "--threads", 1)
        clean = self.run_program(*arguments, program=DECODER, env=faults)
        total = int((self.work / "tally").read_text())
        for first in np.unique(np.geomspace(1, total, 25).astype(int).tolist()
                               + list(range(1, total, total // 25))):
            result = self.run_program(*arguments, program=DECODER, status=None,
                                      env={**faults, "FAULT_FIRST": first, "FAULT_LAST": first})
            if result.returncode == 0:
                self.assertEqual(result.stdout.splitlines()[0], clean.stdout.splitlines()[0], first)
            else:
                self.assertEqual(result.returncode, 1, first)
                self.assertRegex(result.stderr, r"^decoder: .*(memory|NULL)", first)


class Manual(EvidenceTest):
    def test_the_worked_example_prints_the_calls_that_the_page_shows(self):
        if SANITIZED:
            self.skipTest("a program needs the sanitizer's flags to link the library")
        page = (SOURCE / "docs/graphs.md").read_text()
        source, shown = (re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("c", "text"))
        self.run_program(self.write("example.c", source), f"-I{SOURCE}/include", f"-L{BUILD}",
                         f"-Wl,-rpath,{BUILD}", "-lstatic_kernel", program="cc")
        printed = self.run_program(program=self.work / "a.out").stdout
        calls = re.compile(r"^.*?: \w+\(", re.M)
        self.assertEqual(calls.findall(printed), calls.findall(shown))


class Evidence(Network):
    def test_arguments_are_dumped_as_they_are_launched(self):
        self.open(STATIC_KERNEL_DUMP_ARGS="dumps")
        self.assertEqual(list(self.work.glob("dumps/*")), [])
        self.assert_launches_right()
        self.assertEqual(self.assert_launches_right(), 0)
        self.ask("dump_misses", "misses")
        use = re.compile(r' *"graph_use": \{.*?\},\n', re.S)  # which only a whole graph knows
        launched, missed = ({use.sub("", path.read_text())
                             for path in self.work.glob(f"{folder}/*_debug/*")}
                            for folder in ("dumps", "misses"))
        self.assertEqual((launched, len(launched)), (missed, 1), "the packing is not dumped")

    def test_a_tensor_dump_finds_a_call_by_the_users_name(self):
        self.open(**self.dumping(step=[1], list=["layer2.relu"]))
        for _ in range(3):
            self.assert_launches_right()
        self.assertEqual(self.close(), "")
        (dump,) = read_dumps(self.work / "out")
        self.assertEqual((dump.step, dump.name.split("+")[-1]), (1, "layer2.relu"))
        np.testing.assert_array_equal(dump.outputs[0], self.expected())

    def test_an_update_in_place_is_dumped_before_and_after(self):
        self.buffers[0]["kind"] = "state"
        self.add_call("double", call("Add", [X, X], [X]), 0, 0, 0)
        self.write("graph.json", {"buffers": self.buffers, "calls": self.calls})
        self.open(**self.dumping(list=["double"]))
        self.assert_launches_right()
        (dump,) = read_dumps(self.work / "out")
        np.testing.assert_array_equal([dump.inputs[0], dump.outputs[0]],
                                      [self.data[0], 2 * self.data[0]])

    def test_a_launch_is_a_step_of_the_profile(self):
        self.open(PROFILING_MODE="true", FP_POINT="MatMul", BP_POINT="layer1.relu")
        for _ in range(3):
            self.assert_launches_right()
        self.assertEqual(self.close(), "")
        (job,) = self.work.glob("JOB*")
        self.assertEqual([row["Iteration ID"] for row in read_rows(job, "step_trace")],
                         ["0", "1", "2"])
        names = [[name for row in read_rows(job, "op_summary") if row["Infer ID"] == step
                  for name in row["Op Name"].split("+")] for step in "012"]
        every_time = [each["name"] for each in self.calls if "negate" not in each["name"]]
        self.assertEqual(names, [every_time] * 3)
