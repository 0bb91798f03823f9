"""The pages of docs/tasks/ that need PyTorch. With `-s`, pytest prints their transcripts."""
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

RUNNER = Path(__file__).resolve().parents[1] / "end_to_end/task_pages.py"
task_pages = SimpleNamespace(**runpy.run_path(str(RUNNER)))


@pytest.mark.parametrize("page", task_pages.pages(pytorch=True), ids=lambda page: page.stem)
def test_it_prints_what_it_shows(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    print(task_pages.run(page.read_text(), tmp_path, os.environ | {"PATH": path}))
