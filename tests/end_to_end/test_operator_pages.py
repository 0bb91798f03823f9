"""docs/operators/ agrees with the operator table."""
import os
import re
import subprocess
import unittest
from pathlib import Path

TOOL = Path(os.environ["OP_COMPILER_BUILD"]) / "tests/operator_table"
FOLDER = Path(__file__).resolve().parents[2] / "docs/operators"
TABLE = r"^\| operator \| tensors \| attributes \|.*\n.*\n((?:\|.*\n)+)"
TENSORS = r"\w+(\?|\*|\[v\])*(, \w+(\?|\*|\[v\])*)*"


def documented():
    """Each operator's type, tensors and attributes, as its page has them."""
    for page in FOLDER.glob("*.md"):
        for row in "".join(re.findall(TABLE, page.read_text(), re.M)).splitlines():
            types, tensors, attributes = (cell.strip() for cell in row.split("|")[1:4])
            for name in types.split(", "):
                yield name, tensors, attributes


class Pages(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        lines = subprocess.check_output([TOOL], text=True).splitlines()
        self.table = {name: attributes for name, *attributes in map(str.split, lines)}
        self.assertIn("MatMul", self.table)

    def test_each_operator_has_one_row_and_each_row_an_operator(self):
        self.assertCountEqual([name for name, _, _ in documented()], list(self.table))

    def test_rows_give_tensors_and_the_attributes_in_order(self):
        for name, tensors, attributes in documented():
            with self.subTest(name):
                self.assertRegex(tensors, rf"^`({TENSORS} )?->( {TENSORS})?`$")
                names = re.findall(r"([\w|]+):[a-z]", attributes.replace(" or ", "|"))
                self.assertEqual(names, self.table.get(name))

    def test_the_overview_lists_each_page(self):
        listed = re.findall(r"^\| \[.*?\]\((\w+\.md)\)", (FOLDER / "README.md").read_text(), re.M)
        self.assertCountEqual(listed + ["README.md"], [page.name for page in FOLDER.glob("*.md")])
