"""The installer that every package carries. It needs only Python 3.7's standard library.

src/package/script.c joins these modules into the two scripts of a package, install.py and
uninstall.py, so that each is read in one piece even while another process removes its folder.
It drops the lines that start `from .`: keep each on one line, and top-level names unique.

The tests are in tests/installer/; $OP_COMPILER_INSTALLER_PYTHON runs them with another Python.
"""
