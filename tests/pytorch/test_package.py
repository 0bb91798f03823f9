"""What the installed wheel provides."""
import importlib.metadata
import shutil
import subprocess

import torch

from static_kernel import roots


def test_pytorch_finds_the_backend():
    assert "static_kernel" in torch.compiler.list_backends()


def test_the_program_on_path_is_the_packages_own():
    with open(shutil.which("op_compiler"), "rb") as program:
        assert program.read() == roots.PROGRAM.read_bytes()
    version = subprocess.check_output(["op_compiler", "--version"], text=True).split()[-1]
    assert version == importlib.metadata.version("static_kernel")


def test_the_library_links_no_pytorch_and_ignores_the_hosts_search_path():
    library = roots.PROGRAM.with_name("libstatic_kernel.so")
    section = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    assert "libtorch" not in section and "libpython" not in section
    assert "(RUNPATH)" in section
