"""Random graphs agree with NumPy: fused and unfused, static and fallback, on any threads."""
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

from graphs import OUTPUT, STATE, TEMPORARY, Graph, oracle
from image_graphs import ImageGraph
from seeded import cases

SWITCHES = {"unfused.json": {"UBFusion": {"ALL": "off"}},
            "plain.json": {"GraphFusion": {"ALL": "off"}, "UBFusion": {"ALL": "off"}}}


class Graphs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        for name, switches in SWITCHES.items():
            (self.folder / name).write_text(json.dumps({"Switch": switches}))

    def run_here(self, *command, text=None):
        result = subprocess.run(command, cwd=self.folder, input=text, capture_output=True,
                                text=True, timeout=300)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def launch(self, graph, threads, *switches):
        """Checks the outputs and the states, and returns them."""
        for storage in graph.storages:
            if storage.kind != TEMPORARY:
                storage.initial.tofile(self.folder / str(storage.number))
        (self.folder / "graph.json").write_text(graph.description())
        storages = [storage for storage in graph.storages if storage.kind in (OUTPUT, STATE)]

        # The second launch finds the arena used, and the constants computed.
        commands = ["text prepared.txt", "dump_misses misses", "launch",
                    *(f"load {storage.number}" for storage in storages), "launch", "save", "counts"]
        answers = self.run_here(oracle.BUILD / "tests/graph_tool", "graph.json",
                                self.folder / "root", str(threads), *switches,
                                text="\n".join(commands)).splitlines()
        self.assertEqual([answer[0] for answer in answers], ["0"] * (len(commands) + 1), answers)
        self.printed = (self.folder / "prepared.txt").read_text()
        self.misses = int(answers[-1].split()[-1])

        results = []
        for storage in storages:
            stored = np.fromfile(self.folder / f"{storage.number}.out", storage.initial.dtype)
            got, wanted = oracle.decode(stored, storage.dtype), storage.elements
            wrong = np.flatnonzero(~(np.abs(got - wanted.real) <= wanted.imag))
            if wrong.size:
                self.fail(f"{switches}: {wrong.size} wrong in buffer {storage.number}; at "
                          f"{wrong[0]} {got[wrong[0]]}, not {wanted[wrong[0]]}\n{self.printed}")
            results.append(stored.tobytes())
        return results

    def assert_same_bits(self, first, second):
        self.assertTrue(first == second, f"the bits differ\n{self.printed}")

    @cases(60)
    def test_any_calls(self, random):
        graph = Graph(random)
        self.launch(graph, 2, random.choice(list(SWITCHES)))
        self.assert_same_bits(self.launch(graph, 1), self.launch(graph, 3))

    @cases(60)
    def test_convolutional_networks(self, random):
        graph = ImageGraph(random)
        self.launch(graph, 1, "unfused.json")
        self.launch(graph, 2)

    @cases(40)
    def test_fusing_elementwise_calls_changes_no_bit(self, random):
        graph = Graph(random, only_elementwise=True)
        self.assert_same_bits(self.launch(graph, 1, "plain.json"), self.launch(graph, 2))

    @cases(3)
    def test_static_kernels(self, random):
        graph = Graph(random)
        while not 10 < len(graph.calls) < 20:
            graph = Graph(random)
        for switches in [], ["unfused.json"]:
            self.launch(graph, 1, *switches)

        self.run_here(oracle.BUILD / "op_compiler", "-p", "misses", "-v", "host",
                      "-o", "kernels.run", "--no-cache")
        self.run_here("sh", "kernels.run", f"--install-path={self.folder}/root")

        self.launch(graph, 2, "unfused.json")
        self.assert_same_bits(self.launch(graph, 1), self.launch(graph, 3))
        self.assertEqual(self.misses, 0)
