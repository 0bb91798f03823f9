"""Builds with a remote cache: what travels, what is trusted, and what a shard promises."""
import hashlib
import http.server
import json
import shutil
import threading
from pathlib import Path

from backends import OnCann, OnHost
from harness import PROGRAM, add

SLURM_SCRIPT = Path(__file__).resolve().parents[2] / "scripts/op_compiler-slurm"
HEADER = 104
COUNT = 2


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.server.gets += 1
        body = self.server.entries.get(self.path[1:])
        self.reply(404 if body is None else 200, body or b"")

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.puts += 1
        if self.server.writable:
            self.server.entries[self.path[1:]] = body
        self.reply(201 if self.server.writable else 403)

    def log_message(self, *_):
        pass


def seal(name, value, signature=bytes(64)):
    """Version 1, as docs/remote-cache.md gives it."""
    _, shelf, key = name.split("-")
    statement = b"opparcl1" + hashlib.sha256(
        shelf.encode() + b"\0" + bytes.fromhex(key) + value).digest()
    return b"opparcl1" + hashlib.sha256(statement + signature).digest() + signature + value


class WithRemote:
    def setUp(self):
        super().setUp()
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.stored = self.server.entries = {}
        self.server.writable, self.server.gets, self.server.puts = True, 0, 0
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        self.remote = ("--remote-cache", f"http://127.0.0.1:{self.server.server_port}")

    def new_pod(self, *arguments, **options):
        shutil.rmtree(self.cache, ignore_errors=True)
        return self.rebuild(*self.remote, *arguments, **options)

    def make_key(self, name):
        self.run_program("genpkey", "-algorithm", "ed25519", "-out", f"{name}.pem",
                         program="openssl")
        self.run_program("pkey", "-in", f"{name}.pem", "-pubout", "-out", f"{name}.pub",
                         program="openssl")
        return ("--sign", f"{name}.pem"), ("--remote-key", f"{name}.pub")


class Kernels(WithRemote, OnCann):
    def setUp(self):
        super().setUp()
        self.write_adds(COUNT)

    def test_a_new_pod_compiles_nothing_and_says_why(self):
        first, second = self.new_pod(), self.new_pod("--json")
        self.assertEqual((first.compiled, second.compiled, second.bytes), (COUNT, 0, first.bytes))
        self.assertIn("2 kernels came from the remote cache", second.stderr)
        report = json.loads(second.stdout)
        self.assertEqual(report["from_remote"], COUNT)
        self.assertEqual({(each["outcome"], each["from_remote"]) for each in report["kernels"]},
                         {("cached", True)})
        self.assertEqual(self.rebuild().compiled, 0)

        self.assertEqual(self.server.puts, COUNT)
        for name, parcel in self.stored.items():
            self.assertRegex(name, "^v1-kernels-[0-9a-f]{64}$")
            self.assertEqual(parcel, seal(name, parcel[HEADER:]))

    def test_no_usable_local_cache_is_needed(self):
        homeless = {"HOME": None, "OP_COMPILER_CACHE_DIR": None}
        blocked = {"OP_COMPILER_CACHE_DIR": self.write("file", "") / "cache"}
        self.assertEqual(self.new_pod("--shard", "0/1", env=homeless).compiled, COUNT)
        for env in (homeless, blocked):
            self.assertEqual(self.new_pod(env=env).compiled, 0)

    def test_local_kernels_reach_an_empty_remote_once(self):
        self.rebuild()
        for _ in range(2):
            self.assertEqual((self.rebuild(*self.remote).compiled, self.server.puts), (0, COUNT))
        self.assertEqual(self.new_pod().compiled, 0)
        before = dict(self.stored)
        self.stored.clear()
        self.rebuild(*self.remote)
        self.assertEqual(self.stored, before)

    def test_damage_is_one_warning_and_is_replaced(self):
        first, good = self.new_pod(), dict(self.stored)
        a, b = good
        for bad in ({a: good[b], b: good[a]}, {a: b"", b: good[b][:-1]},
                    {a: seal(a, b"no NUL"), b: seal(b, b"not JSON\0object")}):
            self.stored.update(bad)
            result = self.new_pod()
            self.assertEqual((result.compiled, result.bytes), (COUNT, first.bytes))
            self.assertEqual(result.stderr.count("so it is not used"), 1)
            self.assertEqual(self.stored, good)

    def test_what_must_not_upload(self):
        self.new_pod("--no-cache")
        self.assertEqual(self.server.gets, 0)
        self.new_pod("--remote-read-only")
        self.rebuild(*self.remote, "--remote-read-only")
        self.assertEqual(self.server.gets, COUNT)
        self.rebuild(*self.remote, "--dry-run")
        self.assertEqual(self.server.puts, 0)

    def test_a_dry_run_sees_the_remote(self):
        self.new_pod()
        self.assertIn("would compile 0 kernels", self.new_pod("--dry-run").stdout)
        self.assertFalse(self.cache.exists())

    def test_only_the_named_keys_are_trusted(self):
        (sign, trust), (_, trust_other) = self.make_key("ours"), self.make_key("other")
        self.new_pod(*sign)
        signed = dict(self.stored)
        self.assertEqual(self.new_pod(*trust_other, *trust).compiled, 0)
        self.assertEqual(self.new_pod(*trust_other).compiled, COUNT)
        self.assertEqual(self.stored, signed)

        a, b = signed
        self.stored[a] = seal(a, signed[b][HEADER:], signed[b][40:HEADER])
        result = self.new_pod(*trust)
        self.assertEqual(result.compiled, 1)
        self.assert_line(result.stderr, a, "not signed")

    def test_the_local_cache_launders_nothing(self):
        sign, trust = self.make_key("ours")
        self.new_pod()
        unsigned = dict(self.stored)
        self.assertEqual(self.new_pod(*sign).compiled, 0)
        self.stored.clear()
        self.rebuild(*self.remote, *sign)
        self.assertEqual(self.stored, unsigned)
        self.assertEqual({each["outcome"] for each in self.plan(*trust)}, {"planned"})
        self.assertEqual(self.rebuild(*self.remote, *trust).compiled, COUNT)

        self.assertEqual(self.rebuild(*self.remote, *trust, *sign).compiled, 0)
        self.assertEqual(self.new_pod(*trust).compiled, 0)
        self.assertEqual(self.rebuild(*trust).compiled, 0)

    def test_a_shard_fails_unless_its_kernels_arrive(self):
        self.server.writable = False
        self.new_pod()
        for result in (self.rebuild(*self.remote, "--shard", "0/2", status=1),
                       self.new_pod("--shard", "0/2", status=1)):
            self.assertIn("not all in the remote cache", result.stderr)
        _, trust = self.make_key("ours")
        self.assertIn("needs --sign", self.new_pod("--shard", "0/2", *trust, status=2).stderr)
        self.assertIn("only in", self.new_pod("--shard", "0/2", "--remote-read-only").stderr)

    def test_slurm_jobs_need_no_shared_cache(self):
        self.write_script("slurm/sbatch", f"""cat >job
            case "$*" in *--array*) tasks='0 1' ;; *) tasks=pack ;; esac
            for task in $tasks; do
                rm -rf '{self.cache}'
                SLURM_ARRAY_TASK_ID=$task bash job >$task.log 2>&1 || exit
            done
            echo 7""")
        self.run_program("--program", PROGRAM, "-n2", "--", "-p", "dumps", "-v", self.SOC,
                         "-f", "true", *self.remote, program=SLURM_SCRIPT,
                         env={"PATH": f"{self.work}/slurm:{self.environment['PATH']}"})
        self.assertIn("0 compiled, 2 from the cache", (self.work / "pack.log").read_text())


class Tuning(WithRemote, OnHost):
    def test_results_travel_and_notes_do_not(self):
        self.write_dumps(add(100_003))
        tune = ("-m", "tune", "--tune-time", 2)
        first, second = self.new_pod(*tune), self.new_pod(*tune)
        self.assertEqual((second.compiled, second.bytes), (0, first.bytes))
        self.assertEqual({name.split("-")[1] for name in self.stored}, {"kernels", "tuning"})
