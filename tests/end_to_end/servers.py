"""Servers for the remote cache, on loopback. Each lives as long as the test that starts it."""
import http.server
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from harness import PATIENCE


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start_daemon(test, command_for_port):
    """Returns the port, once it accepts. Another test may take a free port first."""
    for _ in range(3):
        port = free_port()
        process = test.start(*command_for_port(port), program="env", stdout=subprocess.DEVNULL)
        deadline = time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return port
            time.sleep(0.02)
    process.kill()
    test.fail(f"{process.args} did not start:\n{process.stderr.read()}")


class Nginx:
    """WebDAV at `url`, kept in `folder`. With `tls`, `certificate` is its own CA."""

    def __init__(self, test, tls=False, credentials=None, certified="127.0.0.1"):
        program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
        if not program:
            test.skipTest("nginx is missing; `scripts/install-packages test` installs it")
        self.home = home = Path(tempfile.mkdtemp(dir=test.sandbox))
        self.folder, self.certificate = home / "root/kernels", home / "certificate.pem"
        self.folder.mkdir(parents=True)

        settings = ""
        if tls:
            test.run_program("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                             "-nodes", "-subj", "/CN=test", "-addext",
                             f"subjectAltName=IP:{certified}", "-keyout", home / "key.pem",
                             "-out", self.certificate, program="openssl")
            settings += "ssl_certificate certificate.pem; ssl_certificate_key key.pem;"
        if credentials:
            (home / "users").write_text("%s:{PLAIN}%s\n" % credentials)
            settings += "auth_basic cache; auth_basic_user_file users;"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"):
            settings += f"{kind}_temp_path {kind};"

        def command(port):
            (home / "nginx.conf").write_text(f"""
                daemon off; master_process off; pid nginx.pid; error_log error.log; events {{}}
                http {{
                    log_format connections $connection;
                    access_log access.log connections;
                    root root; dav_methods PUT; client_max_body_size 0; {settings}
                    server {{ listen 127.0.0.1:{port} {"ssl" if tls else ""}; }}
                }}""")
            return program, "-p", home, "-c", home / "nginx.conf"
        self.url = f"http{'s' * tls}://127.0.0.1:{start_daemon(test, command)}/kernels"

    def count_connections(self):
        return len(set((self.home / "access.log").read_text().split()))


def find_rclone():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    program = shutil.which("rclone",
                           path=f"{cache}/op_compiler-tests/rclone/bin:{os.environ['PATH']}")
    if program and "\n  s3 " in subprocess.check_output([program, "serve", "--help"], text=True):
        return program
    return None


class S3:
    """s3://bucket, kept in `folder`. `environment` leads to it, with keys that it checks."""

    def __init__(self, test):
        program = find_rclone()
        if not program:
            test.skipTest("`rclone serve s3` is missing; scripts/install-s3-server installs it")
        self.folder = test.sandbox / "s3/bucket"
        self.folder.mkdir(parents=True)
        key, secret = "TESTKEY", "hidden/secret+key"
        port = start_daemon(test, lambda port: (
            program, "serve", "s3", self.folder.parent, "--addr", f"127.0.0.1:{port}",
            "--auth-key", f"{key},{secret}", "--log-file", test.sandbox / "s3.log"))
        self.environment = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                            "AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers))
        self.server.answer(self)

    do_PUT = do_GET

    def log_message(self, *_):
        pass


class Mock(http.server.ThreadingHTTPServer):
    """For what no real server does on demand. `answer` takes a Handler."""
    request_queue_size = 256

    def __init__(self, test, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.requests = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)

    def handle_error(self, *_):
        """Clients hang up on it, as they should."""
