"""No command deletes, overwrites or shows what is not its to touch."""
import subprocess
from xml.etree import ElementTree

from harness import ProgramTest, add, call, read_keys, tensor

GIB = 1 << 30


class SparedTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write_dumps(add())

    def make_key(self):
        for command in ("genpkey -algorithm ed25519 -out k.pem",
                        "pkey -in k.pem -pubout -out k.pub"):
            subprocess.run(["openssl", *command.split()], cwd=self.work, check=True)
        return (self.work / "k.pem").read_text()


class Cache(SparedTest):
    def plant(self, size):
        """A sparse entry, with the counters gone so that its size is found."""
        entry = self.write(self.cache / "v1/kernels/00" / ("0" * 62), "")
        subprocess.run(["truncate", "-s", str(size), entry], check=True)
        (self.cache / "v1/state").unlink(missing_ok=True)
        return entry

    def test_the_cap_stays_with_the_cache(self):
        self.build("--cache-size=20G")
        entry = self.plant(6 * GIB)
        self.build()
        self.assertEqual(self.run_json("cache", "--trim")["limit_bytes"], 20 * GIB)
        self.run_program("cache", "--cache-size=1G")
        self.assertTrue(entry.exists())
        self.build()
        self.assertFalse(entry.exists())

    def test_a_new_cache_has_the_default_cap(self):
        self.build()
        entry = self.plant(6 * GIB)
        self.build()
        self.assertFalse(entry.exists())

    def test_a_large_cache_that_stores_no_cap_is_not_trimmed(self):
        entry = self.plant(6 * GIB)
        self.assertIn("--cache-size", self.build().stderr)
        self.assertIsNone(self.run_json("cache", "--trim")["limit_bytes"])
        self.assertTrue(entry.exists())

    def test_clearing_takes_only_entries(self):
        name = "a" * 62
        theirs = [self.write(path, "mine") for path in (
            f"store/{name}", self.cache / f"v1/kernels/{name}",
            self.cache / f"v1/kernels/backup/aa/{name}")]
        (self.cache / "v1/kernels/aa").symlink_to(self.work / "store")
        self.assertEqual(self.run_json("cache", "--clear")["evicted"], 0)
        self.assertEqual([path for path in theirs if not path.exists()], [])

    def test_a_dry_run_removes_nothing(self):
        root = self.install(self.build().package)
        before = self.run_json("cache")
        dry = {"OP_COMPILER_DRY_RUN": 1}
        for options in (["--clear"], ["--trim", "--cache-size=1"]):
            self.assertGreater(self.run_json("cache", *options, env=dry)["would_evict"], 0)
            self.assertEqual(self.run_json("cache"), before)
        result = self.run_program("uninstall", "package", "--install-path", root, env=dry)
        self.assertEqual(result.stdout, "would remove package\n")
        self.assertTrue(read_keys(root))


class Reports(SparedTest):
    def test_a_report_overwrites_nothing_of_value(self):
        self.make_key()
        root = self.install(self.build("--sign=k.pem").package)
        (index,) = root.glob("static_kernel/ai_core/config/*/*.json")
        (self.work / "to_package").symlink_to("out/package.run")
        (self.work / "to_dump").symlink_to("dumps/0.json")
        for name in ("out/package.run", "out/../out/package.run.sig", "to_package", "dumps/0.json",
                     "to_dump", "k.pem", index):
            with self.subTest(name):
                before = (self.work / name).read_bytes()
                result = self.build("--sign=k.pem", "--report", name, status=2)
                self.assert_line(result.stderr, "--report", name)
                if name != "k.pem":
                    self.run_program("drift", "-p", "dumps", root, "--report", name, status=2)
                self.assertEqual((self.work / name).read_bytes(), before)
        self.build("--report=new.run", output="new", status=2)

    def test_a_report_that_has_no_place_fails_every_kind_of_run(self):
        for option in ("--strict", "--dry-run", "--shard=0/1"):
            self.assertIn("is a folder", self.build(option, "--report=dumps", status=2).stderr)

    def test_a_report_among_the_dumps_can_be_written_again(self):
        for _ in range(2):
            self.build("--report=dumps/report.json")

    def test_a_junit_failure_has_its_reason_as_text(self):
        self.write_dumps(add(), call("Unheard", [tensor([1])], [tensor([1])]))
        self.build("--report=r.xml")
        failure = ElementTree.parse(self.work / "r.xml").find(".//failure")
        self.assertTrue(failure.text)
        self.assertEqual(failure.text, failure.get("message"))


class Signing(SparedTest):
    def test_a_key_in_place_of_a_path_is_not_shown(self):
        key = self.make_key()
        body = key.splitlines()[1]
        results = [self.build(env={"OP_COMPILER_SIGN": text}, status=2) for text in (key, body)]
        results += [self.build(*words, status=2) for words in (["--sign", key], [key])]
        results.append(self.run_program("verify", "x.run", "--key", body, status=2))
        for result in results:
            self.assertNotIn(body[24:40], result.stdout + result.stderr)

    def test_racing_builds_leave_a_matching_pair(self):
        self.make_key()
        for number in range(6):
            self.write_dumps(add(8 + number), folder=f"dumps{number}")
        for _ in range(10):
            builds = [self.start("-p", f"dumps{number}", "-v", "host", "-o", "out/s.run",
                                 *["--sign=k.pem"] * (number > 0)) for number in range(6)]
            for build in builds:
                self.finish(build)
            verdict = self.run_json("verify", "out/s.run", "--key=k.pub", status=None)
            self.assertIn(verdict["signature"], ("good", "none"))
            self.assertEqual(list(self.work.glob("out/.*")), [])
