"""`bench`: what it writes and prints. No test depends on how fast anything is."""
import csv
import json
import unittest
from pathlib import Path
from xml.etree import ElementTree

from harness import ProgramTest, add
from toolkit import ToolkitTest


class Bench(ProgramTest):
    def test_each_kernel_is_timed_and_profile_reads_the_result(self):
        self.write_dumps(add(1024), add(4096))
        answer = self.run_json("bench", self.build().package, "-o", "results")
        folder, kernels = self.work / answer["folder"], answer["kernels"]
        self.assertRegex(folder.name, r"^OPPROF_\d{14}_[A-Z]{16}$")
        self.assertTrue(ElementTree.parse(folder / "roofline.svg").getroot().tag.endswith("svg"))
        moved = sorted(round(each["gb_per_second"] * each["microseconds"] * 1e3)
                       for each in kernels)
        self.assertEqual(moved, [3 * 4 * 1024, 3 * 4 * 4096])
        ranked = self.run_json("profile", "results")["signatures"]
        self.assertEqual([each["op_type"] for each in ranked], ["Add", "Add"])
        for kernel in kernels:
            (found,) = [each for each in ranked if kernel["call"] in each["signature"]]
            self.assertAlmostEqual(found["microseconds"], kernel["microseconds"], places=5)

    def test_results_pair_by_call_whatever_the_kernels_are_named(self):
        self.write_dumps(add(1024), add(4096))
        self.run_program("bench", self.build().package, "-o", "before")
        for number, path in enumerate(self.work.glob("before/**/OpBasicInfo.csv")):
            header, row = path.read_text().splitlines()
            name, core, time, rest = row.split(",", 3)
            renamed = name.replace("_Add_", "_Add_0")
            self.write(f"after/{number}/OpBasicInfo.csv",
                       f"{header}\n{renamed},{core},{2 * float(time)},{rest}\n")
        answer = self.run_json("profile", "before", "after")
        self.assertEqual(sorted(each["signature"][:15] for each in answer["changes"]),
                         ["Add(float[1024]", "Add(float[4096]"])
        self.assertEqual((round(answer["ratio"], 6), answer["exclude"]), (2, ["Add"]))

    def test_a_report_has_the_gains_of_tuning(self):
        self.write_dumps(add(1 << 16))
        for _ in ("searched", "stored"):
            self.build("-m", "tune", "--tune-time", 20, "--report", "report.json")
            report = json.loads((self.work / "report.json").read_text())
            tuning = report["tuning"]
            self.assertEqual(tuning["searched"], 1)
            self.assertAlmostEqual(tuning["gain"],
                                   tuning["untuned_run_seconds"] / tuning["tuned_run_seconds"])
            self.assertEqual(report["kernels"][0]["gain"], tuning["gain"])

    def test_one_kernel_has_its_file_at_the_top(self):
        self.write_dumps(add(64))
        output = self.run_program("bench", self.build().package).stdout
        self.assert_line(output, "%", "Add(float[64], float[64])")
        (path,) = Path(self.work).glob("OPPROF_*/OpBasicInfo.csv")
        (row,) = csv.DictReader(path.read_text().splitlines())
        self.assertGreater(float(row["Task Duration(us)"]), 0)
        self.assertEqual(row["Op Type"], "vector")

    def test_a_file_that_is_no_package_is_named(self):
        self.write("broken.run", "#!/bin/sh\n")
        self.assertIn("broken.run", self.run_program("bench", "broken.run", status=1).stderr)
        self.assertEqual(list(self.work.glob("OPPROF_*")), [])


class Ascend(ToolkitTest):
    def test_it_points_to_the_vendors_tool(self):
        self.write_dumps(add())
        self.assertIn("msprof op", self.run_program("bench", self.build().package, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
