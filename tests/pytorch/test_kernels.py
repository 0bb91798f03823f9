"""Building and installing from Python, with the real program."""
import io
import json
import os
import pty
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from static_kernel import kernels, roots


def dumps(*lengths, op_type="Neg", bin_type=1):
    def dump(folder):
        (folder / "1_debug").mkdir(exist_ok=True)
        for length in lengths:
            x = {"index": 0, "dtype": "float", "format": "ND", "shape": [length],
                 "origin_format": "ND", "origin_shape": [length], "param_type": "required"}
            call = {"op_type": op_type, "inputs": [x], "outputs": [x], "bin_type": bin_type}
            (folder / f"1_debug/{op_type}_{length}.json").write_text(json.dumps(call))
    return dump


def run(*arguments):
    return subprocess.check_output([roots.PROGRAM, *arguments], text=True)


def installed(root):
    """The packages' names, the newest first."""
    listing = json.loads(run("list", "--json", f"--install-path={root}"))
    return [package["name"] for package in listing["packages"]]


def use_compiler(monkeypatch, path, before):
    """A compiler that runs the shell code `before` for each kernel."""
    path.write_text(f'#!/bin/sh\ncase "$*" in *-shared*) {before} ;; esac\nexec cc "$@"\n')
    path.chmod(0o755)
    monkeypatch.setenv("CC", str(path))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def root(tmp_path, cache, monkeypatch):
    """The default root of a new home. No test may leave anything in its other folders."""
    work, scratch = tmp_path / "work", tmp_path / "scratch"
    work.mkdir()
    scratch.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a home"))
    monkeypatch.setenv("OP_COMPILER_CACHE_DIR", str(cache))
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "dynamo"))
    yield kernels.default_root()
    assert [*work.iterdir(), *scratch.iterdir()] == []


def test_a_build_installs_quietly(root, tmp_path, capfd):
    kernels.build(root, dumps(), False)
    assert not root.exists()

    kernels.build(root, dumps(1, 2), False)
    assert capfd.readouterr() == ("", "")
    assert root.is_relative_to(tmp_path / "a home")
    assert json.loads(run("verify", root, "--json"))["ok"]
    assert [package.calls for package in roots.own_packages(root)] == [2]


def test_a_terminal_shows_progress(root, monkeypatch):
    screen, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(terminal, "w") as stderr, io.FileIO(screen) as shown, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)
        kernels.build(root, dumps(11), False)
        print("end", file=stderr, flush=True)
        text = b""
        while b"end" not in text:
            text += shown.read(4096)
    assert b"/1 compiled" in text


def test_builds_at_once_compile_each_kernel_once(root, tmp_path, monkeypatch):
    use_compiler(monkeypatch, tmp_path / "counting", f"echo >> {tmp_path}/compiles")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda lengths: kernels.build(root, dumps(*lengths), False),
                      [(21, 22), (21, 22), (21, 22), (22, 23)]))
    assert len((tmp_path / "compiles").read_text()) == 3
    assert len(installed(root)) == 2


@pytest.mark.parametrize("tune", [False, 0.1])
def test_a_damaged_package_is_installed_again(root, tune):
    kernels.build(root, dumps(1), tune)
    (kernel,) = root.rglob("*.o")
    kernel.unlink()
    kernels.build(root, dumps(1), tune)
    assert kernel.exists()


def test_a_failure_names_its_cause_and_spares_the_other_kernels(root):
    def dump(folder):
        dumps(1)(folder)
        dumps(1, op_type="Unheard")(folder)

    with pytest.raises(kernels.BuildError, match="1 of the kernels.*Unheard"):
        kernels.build(root, dump, False)
    assert len(list(root.rglob("*.o"))) == 1


def test_faults_of_the_machine_are_build_errors(root, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(kernels.BuildError, match="file is not a folder"):
        kernels.build(tmp_path / "file", dumps(1), False)

    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(kernels.BuildError, match="no-such-compiler"):
        kernels.build(root, dumps(1), False)


def test_an_interrupt_stops_the_compiler(root, tmp_path, monkeypatch):
    use_compiler(monkeypatch, tmp_path / "stuck",
                 f"echo $$ > {tmp_path}/pid; kill -INT {os.getpid()}; exec sleep 600")
    with pytest.raises(KeyboardInterrupt):
        kernels.build(root, dumps(31), False)
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()
    assert not root.exists()


def test_untuned_kernels_do_not_satisfy_tuning(root, monkeypatch):
    kernels.build(root, dumps(1), False)
    kernels.build(root, dumps(1), 0.1)
    newest = installed(root)[0]
    assert json.loads((root / roots.CORE / newest / "manifest.json").read_text())["mode"] == "tune"

    with monkeypatch.context() as patch:
        patch.setenv("CC", "no-such-compiler")
        kernels.build(root, dumps(1, bin_type=0), 0.1)

    kernels.build(root, dumps(1, 2), False)
    kernels.build(root, dumps(1, bin_type=0), 0.1)
    assert installed(root)[0] == newest


def test_a_model_is_tuned_once_though_it_has_kernels(root):
    def compile_and_run(tune):
        torch.compiler.reset()
        torch.compile(lambda x: -x, backend="static_kernel", options={"tune": tune})(torch.ones(9))
        return {package: roots.install_time(root, package) for package in roots.own_packages(root)}

    compile_and_run(False)
    packages = compile_and_run(0.1)
    assert [(package.tuned, package.calls) for package in packages] == [(False, 1), (True, 1)]
    assert compile_and_run(0.1) == packages


def test_a_full_root_drops_its_oldest_packages_but_not_the_users(root, tmp_path, monkeypatch):
    (tmp_path / "dumps").mkdir()
    dumps(1)(tmp_path / "dumps")
    run("-p", tmp_path / "dumps", "-v", "host", "-o", tmp_path / "mine.run")
    run("install", tmp_path / "mine.run", f"--install-path={root}")

    monkeypatch.setattr(roots, "MOST_CALLS", 3 * roots.LEAST_CALLS)
    names = []
    for lengths in [1], [2], [1, 2], [11]:
        kernels.build(root, dumps(*lengths), False)
        names.append(installed(root)[0])
    assert installed(root) == [names[3], names[2], "mine"]


def test_each_release_has_a_root_and_old_ones_go(root, tmp_path, monkeypatch, request):
    kernels.build(root, dumps(1), False)

    release = Path(shutil.copy(roots.PROGRAM, tmp_path))
    with release.open("ab") as file:
        file.write(b"another release")
    monkeypatch.setattr(roots, "PROGRAM", release)
    monkeypatch.setattr(roots, "MOST_ROOTS", 1)
    roots.platform.cache_clear()
    request.addfinalizer(roots.platform.cache_clear)

    assert kernels.default_root() != root
    kernels.build(kernels.default_root(), dumps(1), False)
    assert list(root.parent.iterdir()) == [kernels.default_root()]
