"""libstatic_kernel with real packages, in a process that outlives installs and uninstalls."""
import json
import os
import platform
import re
import shutil
import subprocess
import time
from collections import namedtuple
from pathlib import Path

from harness import PATIENCE, ProgramTest, add, attribute, call, read_index, tensor, view

TOOL = Path(os.environ["OP_COMPILER_BUILD"]) / "tests/runtime_tool"
OK, FAILED, INVALID = range(3)

Launch = namedtuple("Launch", "route digest allocations")
Counts = namedtuple("Counts", "hits misses crowd_launches crowd_errors allocations")

# Several blocks, and more scratch than a stack takes.
PRODUCT = call("MatMul", [tensor([256, 64]), tensor([64, 256]), None], [tensor([256, 256])],
               [attribute("transpose_x1", "bool", False), attribute("transpose_x2", "bool", False)])
MIXED = (add(8), add(65536), PRODUCT)


def blocked_move(origin):
    blocked = tensor([1, 1, 16, 16], format="FRACTAL_NZ", origin_shape=origin)
    return call("TensorMove", [blocked], [blocked])


def on_one_line(numbers):
    return json.dumps(json.loads(numbers[0]))


class Client:
    """A running runtime_tool."""

    def __init__(self, test, threads=2, **options):
        self.test, self.kernel_count = test, 0
        self.process = test.start(test.root, threads, program=TOOL, stdin=subprocess.PIPE,
                                  **options)
        test.addCleanup(self.close)
        self.opened = self.read()

    def read(self):
        line = self.process.stdout.readline()
        if not line:
            self.test.fail(f"the client died: {self.process.stderr.read()}")
        status, _, detail = line.rstrip("\n").partition(" ")
        return int(status), detail

    def ask(self, *words, status=OK):
        print(*words, file=self.process.stdin, flush=True)
        answer, detail = self.read()
        self.test.assertEqual(answer, status, detail)
        return detail

    def prepare(self, record, status=OK):
        self.kernel_count += 1
        return self.ask("prepare", self.test.write("call.json", record), status=status)

    def launch(self, number=0):
        route, digest, allocations = self.ask("launch", number).split()
        self.test.assertNotEqual(digest, "0")
        return Launch(route, digest, int(allocations))

    def run(self, record):
        self.prepare(record)
        return self.launch(self.kernel_count - 1)

    def counts(self):
        return Counts(*map(int, self.ask("counts").split()))

    def close(self):
        return self.test.finish(self.process) if self.process.returncode is None else None


class RuntimeTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.root = self.work / "opp"
        self.core = self.root / "static_kernel/ai_core"

    def package(self, *calls, name="package", **options):
        return self.build("--strict", dumps=self.write_dumps(*calls, folder=f"{name}_dumps"),
                          output=f"{name}.run", **options).package

    def uninstall(self, name="package"):
        self.run_program(program=self.core / name / "uninstall.sh")


class Lookup(RuntimeTest):
    def test_a_reload_follows_an_install_and_an_uninstall(self):
        client = Client(self)
        self.assertEqual(client.opened, (OK, ""))
        before = client.run(add(8))
        self.install(self.package(add(8)))
        self.assertEqual(client.launch(), before)
        client.ask("reload")
        self.assertEqual(client.launch(), before._replace(route="static"))
        self.uninstall()
        self.assertEqual(client.launch(), before._replace(route="static"))
        client.ask("reload")
        self.assertEqual(client.launch(), before._replace(route="fallback"))
        self.assertEqual(client.counts()[:2], (2, 3))

    def test_a_reload_follows_a_new_package_of_the_same_name(self):
        self.install(self.package(add(8)))
        client = Client(self)
        self.assertEqual([client.run(add(n)).route for n in (8, 9)], ["static", "fallback"])
        self.install(self.package(add(9)))
        client.ask("reload")
        self.assertEqual([client.launch(n).route for n in (0, 1)], ["fallback", "static"])

    def test_a_reload_loads_a_file_that_replaced_a_loaded_one(self):
        self.install(self.package(add(8)))
        client = Client(self)
        before = client.run(add(8))
        entry = read_index(self.root)["Add"][0]
        source = f"int {entry['binDesc']['kernelName']}(void) {{ return 0; }}\n"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.work / "idle.so",
                        self.write("idle.c", source)], cwd=self.work, check=True)
        (self.work / "idle.so").rename(self.core / entry["binPath"])
        self.assertEqual(client.launch(), before)
        client.ask("reload")
        idle = client.launch()
        self.assertEqual(idle.route, "static")
        self.assertNotEqual(idle.digest, before.digest)

    def test_whatever_builds_loads(self):
        row = tensor([2 ** 28 + 64])
        vast = call("SoftmaxV2", [row], [row], [attribute("axes", "list_int", [0])])
        self.install(self.package(vast, add(8), name="dots.."))
        client = Client(self)
        self.assertEqual(client.run(add(8)).route, "static")
        self.assertEqual(client.prepare(vast), "")

    def test_a_root_that_cannot_be_searched_is_no_empty_one(self):
        self.root.symlink_to(self.root)
        client = Client(self)
        self.assertEqual(client.opened[0], FAILED)
        self.assertIn(str(self.root), client.opened[1])
        self.assertEqual(client.run(add(8)).route, "fallback")

    def test_only_the_same_call_hits(self):
        def scale(value, **layout):
            x = view([4, 8], **layout) if layout else tensor([4, 8])
            y = view([4, 8]) if layout else tensor([4, 8])
            return call("Muls", [x], [y], [attribute("value", "float", value)])
        self.install(self.package(scale(2), scale(3, stride=[16, 1])))
        client = Client(self)
        for record, route in ((scale(2), "static"), (scale(2, stride=[8, 1]), "static"),
                              (scale(3, stride=[16, 1]), "static"), (scale(3), "fallback"),
                              (scale(2, stride=[16, 1]), "fallback"),
                              (scale(2, offset=1), "fallback"), (scale(4), "fallback")):
            self.assertEqual(client.run(record).route, route, record)

    def test_another_origin_shape_under_the_same_key_misses(self):
        self.install(self.package(blocked_move([16, 16])))
        client = Client(self)
        self.assertEqual(client.run(blocked_move([16, 16])).route, "static")
        self.assertEqual(client.run(blocked_move([15, 16])).route, "fallback")

    def test_an_attribute_out_of_its_place_takes_no_other_calls_kernel(self):
        def product(name):
            square = tensor([4, 4])
            return call("MatMul", [square, square], [square], [attribute(name, "bool", True)])
        client, names = Client(self), ("transpose_x1", "transpose_x2")
        before = [client.run(product(name)) for name in names]
        self.assertNotEqual(before[0].digest, before[1].digest)
        for built in names:
            self.install(self.package(product(built), name=built))
            client.ask("reload")
            for number, name in enumerate(names):
                route = "static" if name == built else "fallback"
                self.assertEqual(client.launch(number), before[number]._replace(route=route))

    def test_a_level_that_this_processor_lacks_is_never_loaded(self):
        if platform.machine() != "x86_64" or "avx512vl" in Path("/proc/cpuinfo").read_text():
            self.skipTest("needs an x86-64 processor without AVX-512")
        self.install(self.package(add(64), soc="x86-64-v4"))
        client = Client(self)
        self.assertEqual((client.opened, client.run(add(64)).route), ((OK, ""), "fallback"))
        (self.core / "config/x86-64-v4").rename(self.core / "config/x86-64-v2")
        self.assertIn("not a kernel for this processor", client.ask("reload", status=FAILED))
        self.assertEqual(client.launch().route, "fallback")
        self.assertNotIn(str(self.core), Path(f"/proc/{client.process.pid}/maps").read_text())

    def test_a_lower_level_serves(self):
        if platform.machine() != "x86_64":
            self.skipTest("only x86-64 has several levels")
        self.install(self.package(add(64), soc="x86-64-v2"))
        self.assertEqual(Client(self).run(add(64)).route, "static")


class Launches(RuntimeTest):
    def test_no_launch_allocates_and_all_agree(self):
        package, digests = self.package(*MIXED), set()
        for route in ("fallback", "static"):
            for threads in (1, 3):
                client = Client(self, threads)
                launches = [client.run(record) for record in MIXED]
                self.assertEqual({(each.route, each.allocations) for each in launches},
                                 {(route, 0)})
                self.assertGreater(client.counts().allocations, 0, "the counter is not connected")
                digests.add(tuple(each.digest for each in launches))
            self.install(package)
        self.assertEqual(len(digests), 1)

    def await_growth(self, client, field):
        goal, deadline = getattr(client.counts(), field) + 20, time.monotonic() + PATIENCE
        while getattr(client.counts(), field) < goal:
            self.assertLess(time.monotonic(), deadline, f"{field} stopped growing")
            client.ask("reload")
            time.sleep(0.002)

    def test_reloads_and_dumps_while_threads_launch(self):
        package, client = self.package(*MIXED), Client(self, 3)
        for record in MIXED:
            client.run(record)
        client.ask("crowd", "on")
        for _ in range(2):
            client.ask("start_dump", "recorded")
            self.install(package)
            self.await_growth(client, "hits")
            client.ask("stop_dump")
            self.uninstall()
            self.await_growth(client, "misses")
        client.ask("crowd", "off")
        counts = client.counts()
        self.assertEqual(counts.crowd_errors, 0)
        self.assertEqual(counts.hits + counts.misses, counts.crowd_launches + len(MIXED))


class Damage(RuntimeTest):
    """Whatever is broken, the fallback gives the right result and the error names the file."""

    def setUp(self):
        super().setUp()
        self.expected = Client(self).run(PRODUCT)
        self.install(self.package(PRODUCT))
        (self.index,) = self.core.glob("config/*/binary_info_config.json")
        self.object = self.core / read_index(self.root)["MatMul"][0]["binPath"]

    def assert_refused(self, *parts):
        client = Client(self)
        self.assertEqual(client.opened, (OK, ""))
        self.assert_line(client.prepare(PRODUCT, status=FAILED), *parts)
        self.assertEqual(client.launch(), self.expected)

    def test_a_broken_index(self):
        whole = self.index.read_bytes()
        for content in (b"", whole[:len(whole) // 2], b"[]", b"\xff\0", b"[" * 10000,
                        whole.replace(b'"binPath"', b'"other"')):
            with self.subTest(content=content[:20]):
                self.index.write_bytes(content)
                client = Client(self)
                self.assertEqual(client.opened[0], FAILED)
                self.assertIn(str(self.index), client.opened[1])
                self.assertEqual(client.run(PRODUCT), self.expected)
        self.index.write_bytes(whole)
        client.ask("reload")
        self.assertEqual(client.launch(), self.expected._replace(route="static"))

    def test_an_entry_that_disagrees_with_its_kernel(self):
        whole = self.index.read_text()
        for change in ({"blockDim": 999}, {"workspace": []}, {"workspace": [64]},
                       {"kernelName": "abort"}):
            with self.subTest(change=change):
                index = json.loads(whole)
                index["MatMul"]["staticList"][0]["binDesc"].update(change)
                self.index.write_text(json.dumps(index))
                self.assert_refused(self.object.stem, "disagree")

    def test_an_entry_that_leaves_the_tree(self):
        shutil.copytree(self.core / "package", self.core / "../package")
        self.index.write_text(self.index.read_text().replace('"package/', '"../package/'))
        self.assert_refused("../package/", "no kernel of it")

    def test_a_damaged_or_missing_file(self):
        for path in (self.object, self.object.with_suffix(".json")):
            whole = path.read_bytes()
            cuts = [whole[:size] for size in (0, 40, len(whole) // 2, len(whole) - 2)]
            for content in (*cuts, bytes(len(whole)), None):
                with self.subTest(file=path.suffix, size=content and len(content)):
                    path.unlink()
                    if content is not None:
                        path.write_bytes(content)
                    self.assert_refused(path)
            path.write_bytes(whole)


class ArgumentDump(RuntimeTest):
    def read_folder(self, client, suffix):
        folder = self.work / f"recorded/{client.process.pid}{suffix}"
        return {path.name: json.loads(path.read_text()) for path in folder.iterdir()}

    def test_the_folders_the_names_and_the_text(self):
        total = call("ReduceSumD", [tensor([])], [tensor([])], [attribute("axes", "list_int", [])])
        highest = call("ArgMaxWithValue", [tensor([1])], [tensor([], "int32"), tensor([])],
                       [attribute("dimension", "int", 0)])
        self.install(self.package(add(8)))
        client = Client(self, env={"STATIC_KERNEL_DUMP_ARGS": "recorded"})
        for record in (total, PRODUCT, add(8), highest, add(8)):
            client.run(record)
        client.process.terminate()
        client.process.communicate()

        allowed, debug, compiled = (self.read_folder(client, suffix)
                                    for suffix in ("", "_debug", "_opcompile"))
        self.assertEqual(list(allowed), ["MatMul_float_ND_256_64_0.json"])
        stems, numbers = zip(*(name.rsplit("_", 1) for name in sorted(debug)))
        self.assertEqual(stems, ("Add_float_ND_8", "ArgMaxWithValue_float_ND_1",
                                 "MatMul_float_ND_256_64", "ReduceSumD_float_ND"))
        self.assertCountEqual(numbers, [f"{number}.json" for number in range(4)])
        self.assertCountEqual([each["op_type"] for each in compiled.values()],
                              ["Add", "MatMul", "ReduceSumD"])
        for record in compiled.values():
            self.assertFalse({"bin_type", "bin_info"} & set(record))
        by_type = {record["op_type"]: record for record in debug.values()}
        self.assertTrue(Path(by_type["Add"].pop("bin_info")).is_file())
        self.assertEqual(by_type["Add"], add(8, bin_type=0))
        numbered = [{**each, "index": place} for place, each in enumerate(PRODUCT["attrs"])]
        self.assertEqual(by_type["MatMul"], {**PRODUCT, "attrs": numbered})
        for path in self.work.glob("recorded/*/*"):
            text = path.read_text()
            indented = json.dumps(json.loads(text), indent=2, sort_keys=True)
            self.assertEqual(text, re.sub(r"\[[-\d,\s]+\]", on_one_line, indented))

    def test_a_round_holds_its_own_launches_and_numbers_carry_on(self):
        client = Client(self)
        client.run(add(1))
        for length in (2, 3):
            client.ask("start_dump", "recorded")
            client.run(add(length))
            client.prepare(add(9))
            client.ask("stop_dump")
            client.launch()
        self.assertCountEqual(self.read_folder(client, "_debug"),
                              ["Add_float_ND_2_0.json", "Add_float_ND_3_1.json"])

    def test_a_folder_that_cannot_be_made_stops_nothing(self):
        self.write("file", "")
        client = Client(self, env={"STATIC_KERNEL_DUMP_ARGS": "file/recorded"})
        self.assertIn("the folder file", client.ask("start_dump", "file/recorded", status=FAILED))
        self.assertEqual(client.run(add(8)).route, "fallback")
        self.assert_line(client.close().stderr, "cannot dump arguments", "the folder file")
