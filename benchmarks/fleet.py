#!/usr/bin/env python3
"""Builds through a remote cache on loopback, with a stand-in for opc that compiles nothing."""
import http.client
import http.server
import shutil
import tempfile
import threading
import time
from pathlib import Path

from common import PROCESSORS, Run, argument_parser, best_seconds, print_table, race
from rebuild import BURN_MILLISECONDS, Bench

DELAY_MILLISECONDS, KERNEL_KIB = 20, 100
FETCH_GOAL, UPLOAD_GOAL, MEMORY_GOAL_MIB = 0.1, 1.05, 256


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Store"

    def reply(self, status: int, body: bytes = b"") -> None:
        time.sleep(DELAY_MILLISECONDS / 1000)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        body = self.server.entries.get(self.path)
        self.reply(200 if body else 404, body or b"")

    def do_PUT(self) -> None:
        self.server.entries[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(201)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


class Store(http.server.ThreadingHTTPServer):
    """Keeps entries in memory, and delays each reply."""
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.entries: dict[str, bytes] = {}
        self.url = f"http://127.0.0.1:{self.server_port}/kernels"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def fetch_one_by_one(self) -> float:
        """Seconds, over one kept connection, with nothing checked or stored."""
        connection = http.client.HTTPConnection("127.0.0.1", self.server_port, timeout=30)
        start = time.perf_counter()
        for path in self.entries:
            connection.request("GET", path)
            connection.getresponse().read()
        connection.close()
        return time.perf_counter() - start


def new_pod(bench: Bench, dumps: Path, compiles: int, **environment: str) -> Run:
    cache = bench.new_folder()
    result = bench.build(dumps, cache, compiles, OBJECT_KIB=str(KERNEL_KIB), **environment)
    shutil.rmtree(cache)
    return result


def print_fetching(bench: Bench, store: Store, kernels: int, rounds: int) -> None:
    dumps, remote = bench.write_dumps(kernels), {"OP_COMPILER_REMOTE_CACHE": store.url}
    store.entries.clear()
    new_pod(bench, dumps, kernels, **remote)
    serial = store.fetch_one_by_one()
    fetches, builds = race([lambda: new_pod(bench, dumps, 0, OP_COMPILER_SHARD="0/1", **remote),
                            lambda: new_pod(bench, dumps, 0, **remote)], rounds)

    def row(label: str, runs: list[Run], goal: str) -> list[str]:
        seconds, peak = best_seconds(runs), max(each.peak_bytes for each in runs) / 2 ** 20
        return [f"{label}, best of {rounds}", f"{seconds:.2f} s", f"{serial:.2f} s",
                f"{seconds / serial:.3f}x", f"{peak:.0f} MiB", goal]
    print_table([f"{kernels:,} stand-in kernels of {KERNEL_KIB} KiB, {DELAY_MILLISECONDS} ms a "
                 "request", "new pod", "one by one", "ratio", "peak memory", "goal"],
                [row("fetch, check and store", fetches, f"{FETCH_GOAL}x, {MEMORY_GOAL_MIB} MiB"),
                 row("and write the package", builds, "")])


def print_uploading(bench: Bench, store: Store, kernels: int, rounds: int) -> None:
    dumps = bench.write_dumps(kernels)

    def upload() -> Run:
        store.entries.clear()
        result = new_pod(bench, dumps, kernels, OP_COMPILER_REMOTE_CACHE=store.url)
        if len(store.entries) != kernels:
            raise SystemExit(f"only {len(store.entries)} of {kernels} kernels were uploaded")
        return result
    uploading, plain = map(best_seconds,
                           race([upload, lambda: new_pod(bench, dumps, kernels)], rounds))
    print_table([f"{kernels} kernels, stand-in of {BURN_MILLISECONDS} ms, `-j {bench.jobs}`",
                 "cold, uploading", "cold, no remote", "ratio", "goal"],
                [[f"wall time, best of {rounds}", f"{uploading:.2f} s", f"{plain:.2f} s",
                  f"{uploading / plain:.2f}x", f"{UPLOAD_GOAL}x"]])


def main() -> None:
    parser = argument_parser(__doc__, rounds=3)
    parser.add_argument("--fetched", type=int, default=1000, metavar="KERNELS",
                        help="that the new pod gets (default: %(default)s)")
    parser.add_argument("--compiled", type=int, default=200, metavar="KERNELS",
                        help="in the cold builds (default: %(default)s)")
    parser.add_argument("-j", "--jobs", type=int, default=PROCESSORS)
    options = parser.parse_args()
    program, jobs = options.build / "op_compiler", options.jobs
    with tempfile.TemporaryDirectory() as folder, Store() as store:
        print_fetching(Bench(Path(folder, "free"), program, jobs, 0), store, options.fetched,
                       options.rounds)
        print()
        print_uploading(Bench(Path(folder, "slow"), program, jobs, BURN_MILLISECONDS), store,
                        options.compiled, options.rounds)
        store.shutdown()


if __name__ == "__main__":
    main()
