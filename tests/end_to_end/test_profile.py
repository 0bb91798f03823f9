"""`profile`: reading captures, ranking them and comparing two."""
import csv
import unittest

from captures import SUMMARY, add_launch, job_record, launch, sheet, side, statistic
from evidence import EvidenceTest, read_rows
from harness import ProgramTest

ADD = "Add(float[8], float[8]) -> float[8]"
CAST = "Cast(float[4096,1024]) -> float[4096,1024]"
JOB_LOG = "JOB1/data/hwts.log.data.45.dev.profiler_default_tag.1.slice_"


def sample(first="1892.92", second="7.125"):
    return [launch("Cast", first, "4096,1024", "4096,1024"), add_launch(8, second),
            add_launch(8, second)]


class ProfileTest(ProgramTest):
    def sums(self, path):
        return {each["signature"]: (each["calls"], round(each["microseconds"], 6))
                for each in self.run_json("profile", path)["signatures"]}

    def sums_of(self, content):
        return self.sums(self.write("capture.csv", content))


class Files(ProfileTest):
    def test_the_table_ranks_with_bars(self):
        self.write("a.csv", sheet(add_launch(4, 25), add_launch(8, 50), add_launch(8, 50)))
        lines = self.run_program("profile", "a.csv", "--top", 1).stdout.splitlines()
        self.assertEqual(lines[1].split(None, 8),
                         ["100", "us", "80.0%", "80.0%", "2", "50.0", "us", "#" * 20, ADD])
        self.assertIn("and 1 more", lines[2])
        self.assertIn("125.000 us", lines[-2])

    def test_a_spreadsheet_changes_no_sum(self):
        plain = sheet(*sample())
        forms = {
            "summary": sheet(*sample(), header=SUMMARY),
            "bom and crlf": "\ufeff" + plain.replace("\n", "\r\n"),
            "cr": plain.replace("\n", "\r"),
            "tabs": sheet(*sample(), delimiter="\t"),
            "bom before a quote": "\ufeff" + sheet(*sample(), quoting=csv.QUOTE_ALL),
            "spaces in numbers": sheet(*sample("1\u202f892,92", "7,125"), delimiter=";"),
            "decimal commas": "sep=;\n" + sheet(*sample("1.892,92", "7,125"), delimiter=";"),
            "groups": sheet(*sample("1,892.92")),
            "exponents": sheet(*sample("1.89292E+03", "7125e-3")),
            "all quoted": sheet(*sample(), quoting=csv.QUOTE_ALL),
            "one pair of quotes": plain.replace('"""', '"'),
            "doubled quotes": plain.replace('"""', '"""""""'),
            "shape as a number": plain.replace('"""4096,1024"""', "4096.1024"),
            "title and empty rows": "Run 3\n\n" + plain + ",,,,,,,,,,\n\n",
            "no last newline": plain.rstrip(),
            "a note of two lines": plain.replace("kernel", '"two\nlines"'),
        }
        for name, content in forms.items():
            with self.subTest(name):
                self.assertEqual(self.sums_of(content), {CAST: (1, 1892.92), ADD: (2, 14.25)})

    def test_versions_spell_one_signature(self):
        rows = [launch("Abs", 1, side("2", dtype, layout)) for dtype, layout in
                [("FLOAT", "ND"), ("FLOAT", "FORMAT_ND"), ("FLOAT32_", "DEFAULT_"), ("FLOAT", "2")]]
        self.assertEqual(self.sums_of(sheet(*rows)), {"Abs(float[2])": (4, 4)})

    def test_rows_span_many_reads(self):
        self.assertEqual(self.sums_of(sheet(*[add_launch(8, 0.5)] * 40000)), {ADD: (40000, 20000)})

    def test_a_number_with_two_readings_is_named(self):
        for clear, unclear, cause in [("2.5", "1,234", "1234 or 1.234"),
                                      ("2.500", "1,234", "ambiguous"),
                                      ("2,5", "1.234", "ambiguous"), ("2.5", "1?234", "not a")]:
            for delimiter in ",;":
                self.assertEqual(self.sums_of(sheet(add_launch(8, clear), add_launch(8, unclear),
                                                    delimiter=delimiter)), {ADD: (1, 2.5)})
                self.assert_line(self.run_program("profile", "capture.csv").stderr,
                                 "capture.csv: line 3 ", unclear, cause)

    def test_other_cells_settle_a_number(self):
        self.assertEqual(self.sums_of("Type;Duration(us);Wait Time(us)\nAdd;1,234;0,5\n"),
                         {"Add": (1, 1.234)})
        self.assertEqual(self.sums_of(statistic(["Add", "1,234", 7.5])), {"Add": (1234, 7.5)})

    def test_a_row_in_another_encoding_is_named(self):
        self.write("a.csv", sheet(add_launch(8, 1), launch("加", 1)).encode("gb18030"))
        self.assert_line(self.run_program("profile", "a.csv").stderr, "a.csv: line 3 ", "iconv")

    def test_a_repeated_communication_counts_once(self):
        rows = [launch("hcom_allReduce_", 5, start=start) for start in (1, 1, 9)]
        self.assertEqual(self.sums_of(sheet(*rows)), {"hcom_allReduce": (2, 10)})

    def test_names_stand_in_for_types(self):
        names = {"aclnnMatmul_MatMulCommon_MatMulV2": "MatMulV2", "MatMul91": "MatMul",
                 "GatherV2": "GatherV2", "trans_TransData_0": "TransData", "Conv2D1": "Conv2D",
                 "atomic_memset-1_67": "MemSet", f"Add_{'5f' * 16}_1": "Add"}
        self.assertEqual(self.sums_of(sheet(*(launch("N/A", 1, name=name) for name in names))),
                         {name: (1, 1) for name in names.values()})
        self.assert_line(self.run_program("profile", "capture.csv").stderr, "no shapes", "guessed")

    def test_bad_rows_are_named_and_cost_only_themselves(self):
        good = sheet(add_launch(8, 1)).splitlines()[1]
        content = sheet(add_launch(8, 1), add_launch(8, "nan"), add_launch(8, -1),
                        add_launch("x", 1)) + f'a,"b\n{good}\n{good}\n'
        for end in ("\n", "\r\n", "\r"):
            for last, last_cause in [(good[:-8], "cells"), ('"a', "quote is not closed")]:
                self.write("a.csv", (content + last).replace("\n", end).encode())
                errors = self.run_program("profile", "a.csv").stderr
                for place, cause in [("line 3", "duration"), ("line 4", "duration"),
                                     ("line 5", "shapes"), ("lines 6 to 7", "quote"),
                                     ("line 9", last_cause)]:
                    self.assert_line(errors, f"a.csv: {place}", cause)
                self.assertEqual(self.sums("a.csv"), {ADD: (2, 2)})

    def test_a_stray_quote_shifts_no_column(self):
        rows = 'Name,Type,Duration(us),Note,A,B\n"a,Add,1,x,7,7\nb,Add,2,"y",7,7\nc,Add,4,z,7,7\n'
        self.assertEqual(self.sums_of(rows), {"Add": (1, 4)})
        self.assert_line(self.run_program("profile", "capture.csv").stderr, "lines 2 to 3")

    def test_what_is_no_profile_is_refused(self):
        for content, cause in [("", "empty"), ("a,b\n1,2\n", "no header"), (sheet(), "no timed"),
                               (b"PK\3\4", "workbook"), ("x" * 300000, "longer than"),
                               (sheet(*sample()).encode("utf-16"), "iconv -f UTF-16 -t UTF-8"),
                               (sheet(sample()[0]).replace('"', ""), "13 cells")]:
            self.write("a.csv", content)
            self.assert_line(self.run_program("profile", "a.csv", status=1).stderr, "a.csv", cause)
        self.assertIn("holds no", self.run_program("profile", ".", status=1).stderr)
        self.run_program("profile", "absent", status=2)


class Folders(ProfileTest):
    def test_each_rank_counts_once(self):
        summary = sheet(add_launch(8, 10), header=SUMMARY)
        self.write("c/0_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv", sheet(add_launch(8, 1)))
        self.write("c/0_pt/ASCEND_PROFILER_OUTPUT/op_statistic.csv", statistic(["Add", 1, 1]))
        self.write("c/0_pt/PROF_1/mindstudio_profiler_output/op_summary_1.csv", summary)
        for name in ("slice_0_20250101000000", "slice_1_20250101000000", "slice_1_20250102000000"):
            self.write(f"c/PROF_2/mindstudio_profiler_output/op_summary_{name}.csv", summary)
        self.write("c/PROF_3/device_0/summary/op_statistic_1.csv", statistic(["Mul", 3, 7]))
        self.assertEqual(self.sums("c"), {ADD: (3, 21), "Mul": (3, 7)})

    def test_the_next_best_file_stands_in_for_a_broken_one(self):
        self.write("c/kernel_details.csv", "")
        self.write("c/op_statistic.csv", statistic(["Mul", 3, 7]))
        self.assertEqual(self.sums("c"), {"Mul": (3, 7)})

    def write_job(self):
        self.write("JOB1/Framework.host.vm.graph_desc_info.1.slice_0",
                   "op_name:Default/Mul-op1 op_type:Mul input_id:0 input_format:DefaultFormat "
                   'input_data_type:39 input_shape:"1,2" input_id:1 input_format:DefaultFormat '
                   'input_data_type:40 input_shape:"" output_id:0 output_format:FRACTAL_NZ '
                   'output_data_type:39 output_shape:"1,2"\n')
        self.write("JOB1/Framework.host.vm.task_desc_info.1.slice_0", "Default/Mul-op1 1 30092 3\n")
        log = b"".join(job_record(*record) for record in [
            (0, 30092, 100), (0, 7, 150), (3, 30092, 160), (1, 30092, 350), (1, 7, 400),
            (0, 30092, 1000), (1, 30092, 1100), (0, 30092, 2000)])
        self.write(JOB_LOG + "0", log[:100])
        self.write(JOB_LOG + "1", log[100:] + b"cut")

    def test_a_job_folder_joins_its_log_to_its_graph(self):
        self.write_job()
        self.assertEqual(self.sums("JOB1"),
                         {"Mul(float16[1,2], float[]) -> float16[1,2] FRACTAL_NZ": (2, 3.5)})
        errors = self.run_program("profile", "JOB1").stderr
        self.assert_line(errors, "damaged", "byte 512")
        self.assert_line(errors, "does not name", "1, of 2.50 us")

    def test_a_summary_in_a_job_folder_wins(self):
        self.write_job()
        self.write("JOB1/op_summary_1.csv", sheet(add_launch(8, 1), header=SUMMARY))
        self.assertEqual(self.sums("JOB1"), {ADD: (1, 1)})


class BeforeAndAfter(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("before.csv", sheet(*[add_launch(8, 10), launch("Mul", 10, "4")] * 20,
                                       launch("Abs", 1, "4"), launch("hcom_send_", 10)))

    def test_single_calls_are_compared(self):
        self.write("after.csv", sheet(*[add_launch(8, 5)] * 30, *[launch("Mul", 12, "4")] * 20,
                                      launch("Neg", 1, "4"), launch("hcom_send_", 13)))
        output = self.run_program("profile", "before.csv", "after.csv").stdout
        for parts in [("-50.0%", ADD), ("+20.0%", "Mul"), ("gone", "Abs"), ("new", "Neg")]:
            self.assert_line(output, *parts)
        self.assertTrue(output.endswith("--exclude Mul\n"), output)

    def test_no_change_suggests_nothing(self):
        answer = self.run_json("profile", "before.csv", "before.csv")
        self.assertEqual((answer["ratio"], answer["exclude"]), (1, []))

    def test_without_shapes_types_are_compared(self):
        self.write("after.csv", statistic(["Add", 20, 400], ["Mul", 20, 100]))
        answer = self.run_json("profile", "before.csv", "after.csv")
        self.assertEqual((answer["ratio"], answer["exclude"]), (1.25, ["Add"]))


class Runtime(EvidenceTest):
    def test_the_runtimes_capture_is_read_whole(self):
        self.decode(PROFILING_MODE="true", PROFILING_OPTIONS="task_trace:training_trace")
        (job,) = self.work.glob("JOB*")
        times = [float(row["Task Duration(us)"]) for row in read_rows(job, "op_summary")]
        answer = self.run_json("profile", job)
        self.assertEqual((answer["calls"], answer["problems"]), (len(times), []))
        self.assertAlmostEqual(answer["microseconds"], sum(times), places=3)


if __name__ == "__main__":
    unittest.main()
