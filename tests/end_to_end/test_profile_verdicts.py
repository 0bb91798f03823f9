"""`profile A B`: what counts as a change, and where the time of static and super kernels goes."""
import unittest

from captures import DETAILS, add_launch, launch, sheet, statistic
from harness import ProgramTest, call, tensor

PRODUCT = ("MatMulV3", "8,512;512,256", "8,256")
NORM = ("RmsNorm", "8,256;256", "8,256;8,1")
SMALL = ("Abs", "16", "16")


def static_name(op_type):
    return f"static_kernel_{op_type}_{'5e' * 32}_4242_d0__kernel0"


def alone(member, duration):
    return launch(member[0], duration, *member[1:])


def fused(duration, *members, shapes=True):
    name = f"sk_7_none_start_{static_name(members[0][0])}_end_{static_name(members[-1][0])}"
    sides = [";".join(each[side] for each in members) if shapes else None for side in (1, 2)]
    return launch("SuperKernel", duration, *sides, name=name)


def dump_of(member):
    return call(member[0], *([tensor([int(dim) for dim in shape.split(",")])
                              for shape in side.split(";")] for side in member[1:]))


class VerdictTest(ProgramTest):
    def compare(self, before, after, steps=1):
        for name, rows in (("a.csv", before), ("b.csv", after)):
            self.write(name, rows if isinstance(rows, str) else sheet(*rows * steps))
        return self.run_json("profile", "a.csv", "b.csv")


class Noise(VerdictTest):
    def test_a_change_must_pass_the_spread(self):
        for spread, expected in [(1, ["Add"]), (30, [])]:
            times = [100 - spread, 100, 100 + spread] * 10
            answer = self.compare([add_launch(8, time) for time in times],
                                  [add_launch(8, time + 5) for time in times])
            self.assertEqual(answer["exclude"], expected)
            self.assertAlmostEqual(answer["ratio"], 1.05)

    def test_an_outlier_neither_makes_nor_hides_a_change(self):
        usual, outlier = [add_launch(8, 60)] * 29, [add_launch(8, 70000)]
        answer = self.compare(usual, usual + outlier)
        self.assertEqual((answer["ratio"], answer["verdict"], answer["outliers"]), (1, None, 1))
        answer = self.compare(usual + outlier, [add_launch(8, 90)] * 30)
        self.assertEqual((answer["ratio"], answer["exclude"]), (1.5, ["Add"]))

    def test_a_lone_call_needs_others_to_agree(self):
        before = [add_launch(length, 300) for length in range(1, 6)]
        answer = self.compare(before, [add_launch(1, 9000)] + before[1:])
        self.assertEqual((answer["verdict"], answer["exclude"]), (None, []))
        answer = self.compare(before, [add_launch(length, 330) for length in range(1, 6)])
        self.assertEqual((answer["verdict"], answer["exclude"]), ("slower", ["Add"]))

    def test_totals_show_an_outlier_by_their_slowest_call(self):
        header = ["OP Type", "Count", "Total Time(us)", "Min Time(us)", "Max Time(us)"]
        answer = self.compare(
            sheet(["Add", 50, 500, 10, 10], ["Mul", 50, 500, 9.8, 10.2], header=header),
            sheet(["Add", 50, 9490, 10, 9000], ["Mul", 50, 550, 10.8, 11.2], header=header))
        self.assertEqual((answer["exclude"], answer["after"]["calls"]), (["Mul"], 100))

    def test_waiting_for_other_ranks_is_apart(self):
        def rows(add, wait):
            return [add_launch(8, add)] * 20 + [
                launch(op_type, wait, start=start) for start in range(20)
                for op_type in ("hcom_allReduce_", "MoeDistributeDispatchV2")]
        answer = self.compare(rows(100, 900), rows(80, 1800))
        self.assertEqual([answer[key] for key in ("ratio", "communication_ratio", "exclude")],
                         [0.8, 2, []])

    def test_leftovers_give_no_ratio(self):
        answer = self.compare([add_launch(8, 99), alone(SMALL, 1)],
                              [add_launch(9, 300), alone(SMALL, 0.5)], steps=20)
        self.assertEqual((answer["ratio"], answer["verdict"]), (None, None))
        self.assert_line(self.run_program("profile", "a.csv", "b.csv").stdout, "no verdict", "0.2%")

    def test_only_types_that_a_build_has_are_suggested(self):
        kernels = [(op_type, "AI_CORE") for op_type in
                   ("Add", "MemSet", "SuperKernel", "FlashAttentionScore", "triton_fused_0")]
        kernels.append(("Index", "AI_CPU"))
        before, after = (sheet(*[[*kernel, time] for kernel in kernels] * 20,
                               header=["Type", "Accelerator Core", "Duration(us)"])
                         for time in (10, 20))
        self.assertEqual(self.compare(before, after)["exclude"], ["Add"])


class StaticKernels(VerdictTest):
    def test_the_name_gives_the_type_in_any_column(self):
        rows = [launch(static_name("Add"), 1), launch("N/A", 2, name=static_name("Add")),
                launch("Other", 4, name=static_name("Add")), launch("static_kernel_Add_7", 8),
                launch("Add", 16), launch("N/A", 32, name=static_name("Add") + "_MemSet")]
        answer = self.run_json("profile", self.write("a.csv", sheet(*rows)))
        self.assertEqual({each["op_type"]: each["microseconds"] for each in answer["signatures"]},
                         {"Add": 31, "MemSet": 32})
        self.assertEqual(answer["static_microseconds"], 15)
        self.assert_line(self.run_program("profile", "a.csv").stdout, "in static kernels", "23.8%")

    def test_only_the_hosts_state_shows_a_static_kernel(self):
        rows = [add_launch(8, 1) + ["HOST_CPU", "static"], add_launch(8, 2) + ["AI_CORE", "static"],
                add_launch(8, 4) + ["HOST_CPU", "dynamic"]]
        self.write("a.csv", sheet(*rows, header=DETAILS + ["Task Type", "OP State"]))
        self.assertEqual(self.run_json("profile", "a.csv")["static_microseconds"], 1)


class SuperKernels(VerdictTest):
    def times(self, *rows):
        answer = self.run_json("profile", self.write("a.csv", sheet(*rows)))
        return {each["op_type"]: round(each["microseconds"], 6) for each in answer["signatures"]}

    def weights(self, members, content):
        self.write_dumps(*map(dump_of, members))
        answer = self.run_json("drift", "-p", "dumps", "dumps", "--profile",
                               self.write("a.csv", content))
        return {each["op_type"]: round(each["microseconds"], 6) for each in answer["covered"]}

    def test_one_member_is_that_call(self):
        self.assertEqual(self.times(fused(9, NORM), fused(5, NORM, SMALL, NORM)),
                         {"RmsNorm": 9, "SuperKernel": 5})

    def test_members_share_as_they_ran_alone(self):
        self.assertEqual(self.times(alone(PRODUCT, 6), alone(NORM, 1), alone(SMALL, 2),
                                    fused(100, NORM, PRODUCT, SMALL, NORM)),
                         {"MatMulV3": 66, "RmsNorm": 21, "Abs": 22})

    def test_members_meet_their_unfused_selves(self):
        apart = [alone(PRODUCT, 100), alone(NORM, 20), alone(SMALL, 2)]
        together = [fused(240, PRODUCT, NORM), alone(SMALL, 1.5)]
        answer = self.compare(apart, together, steps=20)
        self.assertAlmostEqual(answer["ratio"], 241.5 / 122)
        self.assertEqual(answer["exclude"], ["MatMulV3", "RmsNorm"])
        self.assertAlmostEqual(self.compare(together, apart, steps=20)["ratio"], 122 / 241.5)

    def test_unknown_members_give_no_verdict(self):
        answer = self.compare(statistic(["MatMulV3", 20, 300], ["Abs", 20, 700]),
                              statistic(["SuperKernel", 20, 600], ["Abs", 20, 900]))
        self.assertEqual((answer["ratio"], answer["exclude"]), (None, []))

    def test_dumps_share_by_size_and_an_undumped_member_keeps_its_part(self):
        first, middle, unknown, last = (("Exp", "4", "4"), ("Neg", "8", "8"), ("Sin", "3", "3"),
                                        ("Cos", "5", "5"))
        twin_of_first = ("Log", "4", "4")
        self.assertEqual(self.weights([first, middle, last, twin_of_first],
                                      sheet(fused(20, first, middle, unknown, last))),
                         {"Exp": 4, "Neg": 8, "Cos": 5, "Log": 0})

    def test_without_shapes_the_members_are_those_that_ran_nowhere_else(self):
        rows = [fused(90, PRODUCT, PRODUCT, SMALL, shapes=False), launch("Abs", 1),
                launch("Neg", 2)]
        self.assertEqual(self.weights([PRODUCT, NORM, SMALL, ("Neg", "8", "8")], sheet(*rows)),
                         {"MatMulV3": 30, "RmsNorm": 30, "Abs": 31, "Neg": 2})

    def test_hot_keeps_every_member(self):
        members = [("Exp", "4096", "4096"), ("Neg", "8", "8")]
        self.write_dumps(*map(dump_of, members + [SMALL]))
        self.write("a.csv", sheet(fused(84, *members), alone(SMALL, 16)))
        kernels = self.run_json("-p", "dumps", "-v", "host", "--dry-run", "--profile", "a.csv",
                                "--hot", 80)["kernels"]
        self.assertEqual({each["op_type"] for each in kernels if each["outcome"] == "planned"},
                         {"Exp", "Neg"})


if __name__ == "__main__":
    unittest.main()
