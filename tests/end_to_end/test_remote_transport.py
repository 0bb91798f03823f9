"""Getting and putting bytes by name: against real servers, and against ones that misbehave."""
import hashlib
import os
import random
import signal
import socket
import threading
import time
from pathlib import Path

from harness import PATIENCE, SANITIZED, ProgramTest
from servers import S3, Mock, Nginx

TOOL = Path(os.environ["OP_COMPILER_BUILD"]) / "tests/remote_tool"
LANES = 32
MIB = 1 << 20
KEYS = {"AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": "hidden"}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def numbered(count):
    return [f"entry-{number}" for number in range(count)]


class TransportTest(ProgramTest):
    """Every secret here has the word "hidden" in it."""

    def launch(self, url, *words, **env):
        return self.start(url, self.work, *words, program=TOOL, env=env)

    def collect(self, process):
        """The result also has `found`, a digest by name, and `failed`, a count of uploads."""
        result = self.finish(process)
        self.assertNotIn("hidden", result.stderr)
        *arrivals, failed = result.stdout.splitlines()
        result.found, result.failed = dict(line.split() for line in arrivals), int(failed)
        self.assertEqual(len(result.found), len(arrivals))
        return result

    def transfer(self, url, *words, **env):
        return self.collect(self.launch(url, *words, **env))

    def assert_one_warning(self, result, *parts):
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        self.assert_line(result.stderr, "warning: remote cache", *parts)

    def assert_round_trip(self, url, count=3, **env):
        generator = random.Random(count)
        sizes = [0, 3 * MIB] + [generator.randrange(20000) for _ in range(count - 2)]
        entries = dict(zip(numbered(count), map(generator.randbytes, sizes)))
        for name, content in entries.items():
            self.write(name, content)
        stored = self.transfer(url, "put", *entries, **env)
        fetched = self.transfer(url, "get", "absent", *entries, **env)
        self.assertEqual((stored.failed, stored.stderr, fetched.stderr), (0, "", ""))
        self.assertEqual(fetched.found, {name: sha256(entries[name]) for name in entries})


class RealServers(TransportTest):
    def test_webdav_over_kept_connections(self):
        server = Nginx(self)
        self.assert_round_trip(server.url + "/", count=200)
        self.assertEqual(len(list(server.folder.iterdir())), 200)
        self.assertLessEqual(server.count_connections(), 2 * LANES)

    def test_a_missing_folder_loses_uploads_and_says_so(self):
        self.write("a", "text")
        result = self.transfer(Nginx(self).url + "/absent", "put", "a", "a")
        self.assertEqual(result.failed, 2)
        self.assert_one_warning(result, "an upload got HTTP")

    def test_basic_credentials(self):
        server = Nginx(self, credentials=("user", "hidden@/ word"))
        self.assert_round_trip(server.url.replace("//", "//user:hidden%40%2F%20word@"))
        result = self.transfer(server.url.replace("//", "//user:hidden@"), "get", "entry-0", "put",
                               "entry-0")
        self.assertEqual((result.found, result.failed), ({}, 1))
        self.assert_one_warning(result, server.url, "401", "credentials")

    def test_tls_is_verified(self):
        server = Nginx(self, tls=True)
        self.assert_round_trip(server.url, SSL_CERT_FILE=server.certificate)
        self.assertTrue(self.transfer(server.url, "get", "entry-0",
                                      CURL_CA_BUNDLE=server.certificate).found)
        self.assertTrue(self.transfer("s3://kernels", "get", "entry-0",
                                      AWS_ENDPOINT_URL=server.url.removesuffix("/kernels"),
                                      AWS_CA_BUNDLE=server.certificate).found)

        misnamed = Nginx(self, tls=True, certified="127.0.0.2")
        for url, env in ((server.url, {}), (misnamed.url, {"SSL_CERT_FILE": misnamed.certificate})):
            result = self.transfer(url, "get", "entry-0", "put", "entry-0", **env)
            self.assertEqual((result.found, result.failed), ({}, 1))
            self.assert_one_warning(result, "certificate", "SSL_CERT_FILE")

    def test_s3_checks_our_signatures(self):
        server = S3(self)
        # This server keeps a prefix as a folder, which uploads would otherwise race to make.
        (server.folder / "a b/ü+=").mkdir(parents=True)
        self.environment.update(server.environment)
        self.assert_round_trip("s3://bucket", count=40)
        self.assert_round_trip("s3://bucket/a b/ü+=/", AWS_REGION="eu-west-1",
                               AWS_SESSION_TOKEN="hidden/+=")
        self.assertTrue((server.folder / "a b/ü+=/entry-1").is_file())

        for url, env, code in (
                ("s3://bucket", {"AWS_SECRET_ACCESS_KEY": "hidden"}, "SignatureDoesNotMatch"),
                ("s3://bucket", {"AWS_ACCESS_KEY_ID": "OTHER"}, "InvalidAccessKeyId"),
                ("s3://absent", {}, "NoSuchBucket")):
            result = self.transfer(url, "get", "entry-0", "put", "entry-0", **env)
            self.assertEqual((result.found, result.failed), ({}, 1))
            self.assert_one_warning(result, url, code)


class Credentials(TransportTest):
    def test_a_bearer_token_from_a_variable_or_a_file(self):
        server = Mock(self, lambda request: request.reply(200))
        self.write("a", "text")
        self.transfer(server.url, "get", "a", OP_COMPILER_REMOTE_TOKEN="hidden")
        self.transfer(server.url, "put", "a",
                      OP_COMPILER_REMOTE_TOKEN_FILE=self.write("token", "hidden\r\n"))
        self.assertEqual([headers["Authorization"] for _, _, headers in server.requests],
                         ["Bearer hidden"] * 2)

    def test_a_redirect_takes_none_along(self):
        storage = Mock(self, lambda request: request.reply(200, b"content"))
        front = Mock(self, lambda request: request.reply(307, b"moved", Location=storage.url))
        for result in (self.transfer(front.url, "get", "a", OP_COMPILER_REMOTE_TOKEN="hidden"),
                       self.transfer(front.url.replace("//", "//user:hidden@"), "get", "a")):
            self.assertEqual(result.found, {"a": sha256(b"content")})

        self.write("a", "text")
        self.assert_one_warning(self.transfer(front.url, "put", "a"), "307")
        self.assert_one_warning(self.transfer("s3://bucket", "get", "a", AWS_ENDPOINT_URL=front.url,
                                              AWS_SESSION_TOKEN="hidden", **KEYS), "307")
        self.assertEqual([headers["Authorization"] for _, _, headers in storage.requests],
                         [None] * 2)

    def test_s3_without_the_right_to_list(self):
        denial = b"<Error><Code>AccessDenied</Code><Token>hidden</Token></Error>"
        server = Mock(self, lambda request: request.reply(403, denial))
        self.environment.update(KEYS, AWS_ENDPOINT_URL=server.url, AWS_SESSION_TOKEN="hidden")
        result = self.transfer("s3://bucket", "get", *numbered(100))
        self.assertEqual((result.found, result.stderr, len(server.requests)), ({}, "", 100))

        self.write("a", "text")
        self.assert_one_warning(self.transfer("s3://bucket", "put", "a"), "AccessDenied")
        headers = server.requests[-1][2]
        self.assertEqual(headers["x-amz-content-sha256"], sha256(b"text"))
        self.assertEqual(headers["x-amz-security-token"], "hidden")
        self.assertIn("x-amz-security-token", headers["Authorization"])


class Misbehaviour(TransportTest):
    def test_look_ups_are_concurrent_on_one_processor(self):
        barrier = threading.Barrier(LANES)
        server = Mock(self, lambda request: (barrier.wait(PATIENCE), request.reply(200)))
        process = self.start("-c", min(os.sched_getaffinity(0)), TOOL, server.url, ".", "get",
                             *numbered(2 * LANES), program="taskset")
        self.assertEqual(len(self.collect(process).found), 2 * LANES)

    def test_a_put_does_not_wait_for_its_answer(self):
        asked = threading.Event()

        def answer(request):
            if request.command == "GET":
                asked.set()
            asked.wait(PATIENCE)
            request.reply(200)
        self.write("a", "text")
        self.assertEqual(self.transfer(Mock(self, answer).url, "put", "a", "get", "a").failed, 0)

    def test_a_dead_server_is_tried_once(self):
        def trickle(request):
            request.reply(200, **{"Content-Length": MIB})
            while True:
                request.wfile.write(b".")
                time.sleep(0.1)
        refusing = socket.socket()
        self.addCleanup(refusing.close)
        refusing.bind(("127.0.0.1", 0))
        silent, silent_to_puts = (Mock(self, lambda request: request.rfile.read()) for _ in "12")
        trickling = Mock(self, trickle)

        self.write("a", bytes(MIB))
        gets, puts = ("get", *numbered(200)), ("put", *["a"] * 100)
        processes = [self.launch(url, *gets, *puts, *gets) for url in (
            silent.url, trickling.url, f"http://127.0.0.1:{refusing.getsockname()[1]}")]
        processes.append(self.launch(silent_to_puts.url, *puts, *gets))
        for result in map(self.collect, processes):
            self.assertEqual((result.found, result.failed), ({}, 100))
            self.assert_one_warning(result, "going on without it")
        for server in (silent, silent_to_puts, trickling):
            self.assertEqual(len(server.requests), LANES)

    def test_an_error_costs_only_its_entry(self):
        def answer(request):
            if request.path == "/busy":
                request.reply(503)
            elif request.path == "/cut":
                request.reply(200, b"half", **{"Content-Length": 8})
                request.close_connection = True
            else:
                request.reply(200)
        result = self.transfer(Mock(self, answer).url, "get", "busy", "cut", *numbered(100))
        self.assertEqual(set(result.found), set(numbered(100)))
        self.assert_one_warning(result, "a look-up")

    def test_a_server_that_only_fails_is_left_alone(self):
        server = Mock(self, lambda request: request.reply(503))
        self.assert_one_warning(self.transfer(server.url, "get", *numbered(500)), "503")
        self.assertLessEqual(len(server.requests), 3 * LANES)

    def test_a_server_that_refuses_uploads_is_still_read(self):
        server = Mock(self, lambda request: request.reply(405 if request.command == "PUT" else 200))
        self.write("a", bytes(MIB))
        result = self.transfer(server.url, "put", *["a"] * 100, "get", "a")
        self.assertEqual((list(result.found), result.failed), (["a"], 100))
        self.assert_one_warning(result, "--remote-read-only")

    def test_replies_are_bounded(self):
        def answer(request):
            if request.path == "/announced":
                request.reply(200, **{"Content-Length": 1 << 40})
                return
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                request.wfile.write(bytes(MIB))
        server = Mock(self, answer)
        for name in ("announced", "endless"):
            result = self.transfer(server.url, "get", name)
            self.assertEqual(result.found, {})
            self.assert_one_warning(result, "larger than 128")

    def test_large_replies_take_turns_in_memory(self):
        content, peaks = bytes(8 * MIB), []

        def answer(request):
            if request.path == "/last":
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks.append(int(status.split("VmHWM:")[1].split()[0]) << 10)
            request.reply(200, content)
        process = self.launch(Mock(self, answer).url, "get", *numbered(LANES), "get", "last")
        self.assertEqual(list(self.collect(process).found.values()),
                         [sha256(content)] * (LANES + 1))
        if not SANITIZED:
            self.assertLess(peaks[0], 160 * MIB)

    def test_an_interrupt_ends_the_wait(self):
        def answer(request):
            process.send_signal(signal.SIGINT)
            request.rfile.read()
        self.write("a", "text")
        process = self.launch(Mock(self, answer).url, "get", "a", "put", "a")
        result = self.collect(process)
        self.assertEqual((result.failed, result.stderr), (1, ""))
