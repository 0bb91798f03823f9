"""The pages of docs/tasks/ that need no PyTorch. tests/pytorch/test_tasks.py runs the others."""
import os
from pathlib import Path

import task_pages
from harness import PROGRAM, ProgramTest
from toolkit import ToolkitTest

BUILD = Path(PROGRAM).parent
DUMP_FORMAT = task_pages.REPOSITORY / "docs/dump-format.md"


class Pages(ToolkitTest):
    def test_each_prints_what_it_shows(self):
        path = os.pathsep.join([str(BUILD), str(BUILD / "examples/decoder"),
                                self.environment["PATH"]])
        for page in task_pages.pages(pytorch=False) + [DUMP_FORMAT]:
            with self.subTest(page.name):
                folder = self.work / page.stem
                folder.mkdir()
                own = {"PATH": path, "OP_COMPILER_CACHE_DIR": str(self.cache / page.stem)}
                task_pages.run(page.read_text(), folder, {**self.environment, **own})

    def test_no_page_is_left_out(self):
        self.assertCountEqual(task_pages.pages(pytorch=False) + task_pages.pages(pytorch=True),
                              task_pages.REPOSITORY.glob("docs/tasks/**/*.*"))


class Runner(ProgramTest):
    def run_page(self, console, before=""):
        (self.work / "examples").unlink(missing_ok=True)
        return task_pages.run(f"{before}\n```console\n{console}\n```\n", self.work,
                              self.environment)

    def test_files_variables_and_wild_text(self):
        transcript = self.run_page(
            "$ export A=7\n$ cat a.json; echo took \\\n  $A.5 s\n{'it': ...}\n...\ntook   1 s\n"
            "$ false\n$ echo $?\n1", before="Save `a.json`:\n\n```json\n{'it': $1}\nx\ny\n```\n")
        self.assertIn("{'it': $1}\nx\ny\ntook 7.5 s\n", transcript)

    def test_a_page_that_departs_fails(self):
        for console in ("$ echo one\ntwo", "$ echo one", "$ true\none", "$ echo one >&2",
                        "$ echo 10 misses\n0 misses", "$ false", "$ false | cat",
                        "$ (exit 2)\n$ echo $?\n1", "$ echo AddressSanitizer\n...", "no command"):
            with self.subTest(console), self.assertRaises(AssertionError):
                self.run_page(console)
