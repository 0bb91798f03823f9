"""A kill or a full disk at every step of a package's own scripts.

Starting Python afresh for each step would be slow, so the scripts are compiled once and run in this
process, or in a fork of it if they are to be killed. Each call that changes the disk is a step.
"""
import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import traceback
from contextlib import contextmanager
from unittest import mock

from packages import INDEX, InstallerCase, key, members_of, snapshot

CHANGES = ("open", "write", "mkdir", "rename", "unlink", "rmdir")
NO_FAULT = 99  # the exit status of a run that ended before its step came


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def takes_space(call, target, flags=0, *_):
    creates = call == "mkdir" or (call == "open" and flags & os.O_CREAT)
    return (call == "write" and target > 2) or (creates and not os.path.exists(target))


def injected(fault, first_step, steps):
    """Calls `fault` before every step from `first_step` on."""
    def wrap(call, real):
        def step(*arguments):
            if (fault is kill or takes_space(call, *arguments)) and next(steps) >= first_step:
                fault()
            return real(*arguments)
        return step
    return mock.patch.multiple(os, **{call: wrap(call, getattr(os, call)) for call in CHANGES})


@contextmanager
def as_a_process(arguments):
    """Silences stderr, and afterwards restores what an exit would discard."""
    errors, umask = os.dup(2), os.umask(0o022)
    with open(os.devnull, "w") as null:
        os.dup2(null.fileno(), 2)
    try:
        with mock.patch("sys.argv", arguments):
            yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)
        os.umask(umask)


class Script:
    def __init__(self, package, script, *arguments):
        self.package, self.arguments = package, list(arguments)
        self.offset = package.read_bytes().index(b"\x1f\x8b")
        with package.open("rb") as file:
            file.seek(self.offset)
            with tarfile.open(fileobj=file, mode="r|gz") as tar:
                source = next(tar.extractfile(m).read() for m in tar if m.name.endswith(script))
        self.code = compile(source, script, "exec")

    def execute(self, fault, step):
        steps = itertools.count()
        with self.package.open("rb") as file, as_a_process(self.arguments):
            try:
                with injected(fault, step, steps):
                    exec(self.code,
                         {"PACKAGE": (file, self.offset, "", 1, "static", self.package.stem)})
            except SystemExit as end:
                return end.code
        return NO_FAULT if next(steps) <= step else 0

    def run(self, fault=None, step=sys.maxsize):
        if fault is not kill:
            return self.execute(fault, step)
        child = os.fork()
        if child == 0:
            try:
                os._exit(self.execute(fault, step))
            finally:
                traceback.print_exc()
                os._exit(70)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


class Interruptions(InstallerCase):
    parent = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # several times faster

    def installer(self, name, kernels, **options):
        return Script(self.package(name, kernels, **options), "/install.py",
                      *[""] * 8, "-q", f"--install-path={self.root}")

    def uninstaller(self, *arguments):
        return Script(self.package("any", [1]), "/uninstall.py",
                      "", "-q", f"--install-path={self.root}", *arguments)

    def reset(self, scripts):
        shutil.rmtree(self.core.parent, ignore_errors=True)
        for script in scripts:
            self.assertEqual(script.run(), NO_FAULT)
        return snapshot(self.root)

    def interrupt(self, earlier, script, fault, kept=()):
        """Yields after each interrupted run, once the tree has been seen to work."""
        self.reset(earlier)
        saved = shutil.copytree(self.root, tempfile.mkdtemp(dir=self.folder), dirs_exist_ok=True)
        for step in itertools.count():
            shutil.rmtree(self.root)
            shutil.copytree(saved, self.root)
            status = script.run(fault, step)
            if status == NO_FAULT:
                return self.assertGreater(step, 20 if fault is kill else 5)
            self.assertIn(status, [-signal.SIGKILL] if fault is kill else [0, 1], step)
            self.assert_index_is_true()
            self.assertLessEqual({key(number) for number in kept}, set(self.winners()), step)
            yield step

    def check(self, earlier, script, kept=()):
        """The same command finishes the job; any other finds it either done or not begun."""
        other = self.installer("other", [9])
        outcomes = [self.reset([*earlier, other]), self.reset([*earlier, script, other])]
        for fault in (kill, fill_disk):
            for step in self.interrupt(earlier, script, fault, kept):
                interrupted = shutil.copytree(self.root, self.folder / "interrupted")
                self.assertEqual(other.run(), NO_FAULT)
                self.assertTrue(snapshot(self.root) in outcomes, (fault, step))
                shutil.rmtree(self.root)
                interrupted.rename(self.root)
                gone = "b" in script.arguments and not (self.core / "b").exists()
                self.assertEqual((script.run(), other.run()), (1 if gone else NO_FAULT, NO_FAULT))
                self.assertTrue(snapshot(self.root) == outcomes[1], (fault, step))

    def test_the_first_install(self):
        self.check([], self.installer("a", [1]))

    def test_an_install_over_another_package(self):
        self.check([self.installer("a", [1, 2])], self.installer("b", [2]), kept=[1, 2])

    def test_a_reinstall_with_the_same_kernels(self):
        self.check([self.installer("a", [1, 2])], self.installer("a", [2, 3]), kept=[2])

    def test_a_reinstall_with_other_kernels_in_the_same_files(self):
        self.check([self.installer("a", [1]), self.installer("b", [2])],
                   self.installer("a", [1], build="again"), kept=[2])

    def test_an_uninstall(self):
        self.check([self.installer("a", [1]), self.installer("b", [1, 2])], self.uninstaller("b"),
                   kept=[1])

    def test_uninstalling_everything(self):
        earlier = [self.installer("a", [1]), self.installer("b", [2])]
        script = self.uninstaller("--all")
        for _ in self.interrupt(earlier, script, kill):
            if self.core.exists():
                self.assertTrue((self.core / "uninstall.sh").exists())
                self.assertTrue(list(self.core.glob("[ab]/scripts/uninstall.py")))
            self.assertEqual(script.run(), NO_FAULT)
            self.assert_nothing_is_installed()

    def test_kernels_are_on_the_disk_before_the_index_names_them(self):
        synced, checked, rename = set(), [], os.rename

        def check_rename(source, target):
            if target == str(self.core / "config/ascend910b" / INDEX):
                kernels = self.core / "a/ascend910b/Add"
                needed = [source, *kernels.iterdir(), *kernels.parents][:-len(self.core.parents)]
                checked.append({os.stat(path).st_ino for path in [kernels, *needed]} <= synced)
            rename(source, target)
        script = self.installer("a", range(40))
        with mock.patch.multiple(os, rename=check_rename,
                                 fsync=lambda file: synced.add(os.fstat(file).st_ino)):
            self.assertEqual(script.run(), NO_FAULT)
        self.assertEqual(checked, [True])

    def test_a_disk_that_is_really_full(self):
        isolated = ["unshare", "--map-root-user", "--mount", "sh", "-exc"]
        mount = "mount -t tmpfs -o size=512k none opp\n"
        if not shutil.which("unshare") or subprocess.run(
                [*isolated, mount], cwd=self.folder, capture_output=True).returncode:
            self.skipTest("cannot mount a small file system")
        large = self.pack("large", {**members_of("large", [3]), "weight": "w" * 600_000})
        output = self.call(*isolated, mount + """
            sh "$1"; sh "$2"; sh "$3" && exit 3
            cat /dev/zero >opp/filler || true
            cd opp/static_kernel/ai_core
            b/uninstall.sh
            echo "left:" $(ls -A) $(grep -o '"./asc' config/*/*.json)
            """, "sh", self.package("a", [1]), self.package("b", [2]), large)
        self.assertRegex(output, "error: .*weight: No space left on device")
        self.assertIn('left: a config config.ini uninstall.sh version.info "a/asc\n', output)
