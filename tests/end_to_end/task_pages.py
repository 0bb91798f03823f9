"""Runs a page of docs/tasks/ as a reader would, and holds it to the output that it shows.

The `$ command` lines of its `console` blocks run in order in one shell, in a folder that has only
`examples`. A command goes on after a line that ends with a backslash. It must succeed, unless the
next one is `echo $?`. Any other block is saved as a file if the line that introduces it ends with
the file's name in backticks and a colon.

What a command prints, on both streams, must be the lines below it, except that:
- `...` stands for any text in a line, and alone on its line for any number of lines;
- a number stands for any number, but `0` and an exit status stand for themselves;
- the width of a gap, and empty lines, do not matter.
"""
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(?:`(?P<file>[\w./-]+)`:\n+)?^```(?P<language>\w*)\n(?P<body>.*?)^```$",
                   re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)
NUMBER = r"-?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
SHOW_STATUS = "echo $?"
PATIENCE = 500  # seconds; only a hang takes this long


class Step(NamedTuple):
    command: str
    shown: str


def pages(pytorch):
    """The task pages that need PyTorch, or all the others."""
    return [page for page in sorted((REPOSITORY / "docs/tasks").glob("*.md"))
            if ("import torch" in page.read_text()) == pytorch]


def read_steps(text):
    steps = []
    for block in BLOCK.finditer(text):
        if block["language"] == "console":
            before, *parts = COMMAND.split(block["body"])
            assert not before, f"a console block must start with a command:\n{before}"
            steps += map(Step, parts[::2], parts[1::2])
        elif block["file"]:
            steps.append(Step(f"printf %s {shlex.quote(block['body'])} >{block['file']}", ""))
        else:
            assert block["language"] != "sh", f"no test would run this:\n{block['body']}"
    return steps


def _lines(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def _line_pattern(line):
    if line == "...":
        return r"(?:.*\n)*?"

    pattern = ""
    for part in re.split(rf"(\.\.\.|{NUMBER})", line):
        if part == "...":
            pattern += ".*"
        elif part != "0" and re.fullmatch(NUMBER, part):
            pattern += NUMBER
        else:
            pattern += re.escape(part)
    return pattern + r"\n"


def matches(step, printed):
    if step.command == SHOW_STATUS:
        return printed == step.shown
    pattern = "".join(map(_line_pattern, _lines(step.shown)))
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in _lines(printed))))


def _execute(steps, folder, environment):
    """Returns what each step printed, and its exit status."""
    with tempfile.TemporaryDirectory() as records:
        script = ["set -o pipefail"]
        for number, step in enumerate(steps):
            record = shlex.quote(f"{records}/{number}")
            script.append(f"{{ {step.command}\n}} >{record} 2>&1")
            script.append(f"set -- $?; echo $1 >{record}.status; (exit $1)")
        subprocess.run(["bash", "-c", "\n".join(script)], cwd=folder, env=environment,
                       stdin=subprocess.DEVNULL, timeout=PATIENCE)
        return [(Path(records, str(number)).read_text(),
                 int(Path(records, f"{number}.status").read_text()))
                for number in range(len(steps))]


def run(text, folder, environment):
    """Fails with the real output of each command that departs from the page. Otherwise returns
    the whole transcript."""
    steps = read_steps(text)
    assert steps, "the page has no command"
    Path(folder, "examples").symlink_to(REPOSITORY / "examples")

    transcript, faults = [], []
    following = [step.command for step in steps[1:]] + [None]
    for step, after, (printed, status) in zip(steps, following,
                                              _execute(steps, folder, environment)):
        transcript.append(f"$ {step.command}\n{printed}")
        failed = status != 0 and after != SHOW_STATUS
        # A `...` must not hide a sanitizer's report.
        reported = re.search(r"Sanitizer|\.[ch]:\d+:\d+: runtime error", printed)
        if failed or reported or not matches(step, printed):
            faults.append(f"{transcript[-1]}(exit status {status})")
    assert not faults, "the page does not show this:\n" + "\n\n".join(faults)
    return "".join(transcript)
