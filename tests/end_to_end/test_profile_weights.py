"""--profile and --hot: which dump gets a signature's time, and what a build does with it."""
import unittest
from pathlib import Path

from captures import add_launch, launch, sheet, side, statistic
from harness import ProgramTest, add, attribute, call, tensor


def unary(shape, **fields):
    return call("Op", [tensor(shape, **fields)], [tensor([1])])


def by_dump(records, dump, value):
    return [value(each) for each in sorted(records, key=lambda each: int(Path(dump(each)).stem))]


class Matching(ProgramTest):
    def weights(self, dumps, *rows):
        self.write_dumps(*dumps)
        self.write("a.csv", sheet(*rows))
        covered = self.run_json("drift", "-p", "dumps", "dumps", "--profile", "a.csv")["covered"]
        return by_dump(covered, lambda each: each["dump"], lambda each: each["microseconds"])

    def test_every_spelling_of_an_absent_tensor(self):
        dumps = [call("Op", [tensor([4]), None, tensor([2])], [tensor([4])])]
        rows = [launch("Op", 1, "4;2", "4"), launch("Op", 2, "4;;2", "4"),
                launch("Op", 4, side("4;;2", "FLOAT;DT_UNDEFINED;FLOAT", "ND;NULL;ND"), "4"),
                launch("Op", 8, "4;2", None), launch("Op", 16, "4;3;2", "4")]
        self.assertEqual(self.weights(dumps, *rows), [15])

    def test_a_scalar_is_told_from_an_absent_tensor_where_it_can_be(self):
        dumps = [call("Op", [tensor([4]), second], []) for second in (tensor([]), None)]
        rows = [launch("Op", 2, "4;"), launch("Op", 8, side("4;", "FLOAT;DT_UNDEFINED"))]
        self.assertEqual(self.weights(dumps, *rows), [1, 9])

    def test_zero_dims_labels_and_layouts(self):
        dumps = [unary([0, 128]), unary([12, 256]), unary([12, 256], format="FRACTAL_NZ"),
                 unary([12, 256], dtype="bfloat16"), unary([256, 12])]
        rows = [launch("Op", 1, "128"), launch("Op", 2, side("12,256", "FLOAT", "NCHW")),
                launch("Op", 4, side("12,256", "FLOAT", "FRACTAL_NZ:1")),
                launch("Op", 8, side("12,256", "DT_BF16"))]
        self.assertEqual(self.weights(dumps, *rows), [1, 2, 4, 8, 0])

    def test_a_flattened_shape_goes_to_a_call_without_its_own(self):
        rows = [launch("Op", 1, "4,8"), launch("Op", 2, "32")]
        self.assertEqual(self.weights([unary([4, 8]), unary([2, 16])], *rows), [1, 2])

    def test_shapes_that_became_numbers(self):
        dumps = [unary([4096, 1024]), unary([32, 1000]), unary([375815680]), unary([7, 7])]
        rows = [launch("Op", 2 ** i, [cell, "FLOAT", "ND"])
                for i, cell in enumerate(["40,961,024", "32.1", "3.76E+08"])]
        self.assertEqual(self.weights(dumps, *rows), [1, 2, 4, 0])

    def test_lists_are_flattened_and_attributes_unseen(self):
        dumps = [call("Op", [[tensor([2]), tensor([3])]], [], [attribute("axis", "int", axis)])
                 for axis in (0, 1)]
        self.assertEqual(self.weights(dumps, launch("Op", 6, "2;3")), [3, 3])


class Hot(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write_dumps(add(1), add(2), add(3), add(4))
        self.write("a.csv", sheet(add_launch(1, 10), add_launch(2, 60), add_launch(3, 30),
                                  launch("Other", 900, "1")))

    def outcomes(self, *arguments, **options):
        kernels = self.run_json("-p", "dumps", "-v", "host", "-f", "true", "--dry-run", "--strict",
                                *arguments, **options)["kernels"]
        return by_dump(kernels, lambda each: each["sources"][0], lambda each: each["outcome"])

    def test_the_share_is_of_the_matched_time(self):
        for share, hot in [(1, {1}), (60, {1}), (61, {1, 2}), (90, {1, 2}), (100, {0, 1, 2})]:
            self.assertEqual(self.outcomes("--profile", "a.csv", "--hot", share),
                             ["planned" if i in hot else "cold" for i in range(4)], share)
        self.assertEqual(self.outcomes("--profile", "a.csv"), ["planned"] * 4)

    def test_without_shapes_a_type_is_hot_as_a_whole(self):
        self.write("dumps/4.json", call("Abs", [tensor([1])], [tensor([1])]))
        self.write("b.csv", statistic(["Add", 4, 8], ["Abs", 1, 3]))
        variables = {"OP_COMPILER_PROFILE": "b.csv", "OP_COMPILER_HOT": 10}
        self.assertEqual(self.outcomes(env=variables), ["planned"] * 4 + ["cold"])

    def test_drift_tolerates_cold_calls(self):
        package = self.build("--profile", "a.csv", "--hot", 50, "--strict").package
        answer = self.run_json("drift", "-p", "dumps", package)
        self.assertEqual([len(answer[state]) for state in ("covered", "missing", "apart")],
                         [1, 3, 0])

    def test_drift_weighs_by_time(self):
        self.write_dumps(add(2), folder="old")
        answer = self.run_json("drift", "-p", "dumps", "old", "--profile", "a.csv",
                               "--min-coverage", 50)
        self.assertEqual((answer["coverage"], answer["coverage_by"]), (60, "time"))

    def test_a_profile_of_something_else_selects_nothing(self):
        self.write("b.csv", sheet(add_launch(9, 1)))
        self.assert_line(self.build("--profile", "b.csv", "--hot", 50, status=1).stderr,
                         "b.csv", "any dump")
        self.run_program("drift", "-p", "dumps", "dumps", "--profile", "b.csv", status=1)
        self.assertEqual(self.outcomes("--profile", "b.csv"), ["planned"] * 4)

    def test_wrong_calls(self):
        self.assertIn("needs --profile", self.build("--hot", 50, status=2).stderr)
        for share in (0, 101):
            self.build("--profile", "a.csv", "--hot", share, status=2)


if __name__ == "__main__":
    unittest.main()
