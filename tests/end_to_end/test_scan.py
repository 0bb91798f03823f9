"""Reading folders of dumps, as --count shows it."""
import json
import os
import unittest

from harness import ProgramTest, add, attribute, call, call_9, constant, tensor, view


def with_input(slot):
    return call("Custom", [slot], [])


def with_attribute(dtype, value):
    return call("Custom", [tensor([1])], [], [attribute("a", dtype, value)])


def nested(depth):
    return [nested(depth - 1)] if depth else 0


class ScanTest(ProgramTest):
    def assert_counts(self, files, distinct, *arguments, unreadable=0):
        report = self.run_json("--count", "-p", "dumps", *arguments)
        self.assertEqual((report["files"], report["distinct"], len(report["unreadable"])),
                         (files, distinct, unreadable), report)

    def assert_refused(self, cases):
        """Each of {cause: content} is named with its cause, and a good dump is still read."""
        self.write("dumps/good.json", add())
        self.write_dumps(*cases.values())
        result = self.run_program("--count", "-p", "dumps", "--json")
        for number, cause in enumerate(cases):
            self.assert_line(result.stderr, f"dumps/{number}.json", cause)
        report = json.loads(result.stdout)
        self.assertEqual((report["by_type"], len(report["unreadable"])), ({"Add": 1}, len(cases)))


class Count(ScanTest):
    def test_stdout_is_the_vendors_line_and_stderr_has_the_types(self):
        self.write_dumps(add(1), add(1), add(2), with_input(tensor([1])))
        result = self.run_program("--count", "-p", "dumps")
        self.assertEqual(result.stdout, "json file numer: 4\n")
        rows = [line.split() for line in result.stderr.splitlines()]
        for row in (["Add", "2", "3"], ["Custom", "1", "1"], ["total", "3", "4"]):
            self.assertIn(row, rows)

    def test_json(self):
        self.write_dumps(add(1), add(1), add(2), with_input(tensor([1])))
        self.assertEqual(self.run_json("--count", "-p", "dumps"), {
            "files": 4, "distinct": 3, "by_type": {"Add": 2, "Custom": 1}, "unreadable": [],
            "ran_static": 0, "ran_dynamic": 4})

    def test_only_the_misses(self):
        unstated = add(1)
        del unstated["bin_type"]
        self.write_dumps(add(1, bin_type=0), unstated, add(2, bin_type=0), add(2), add(3), "{")
        self.assert_counts(6, 3, unreadable=1)
        self.assert_counts(3, 2, "--skip-static-bin-type", "true", unreadable=1)
        result = self.run_program("--count", "-p", "dumps", "--skip-static-bin-type", "true")
        self.assertEqual(result.stdout, "json file numer: 3\n")
        self.assert_line(result.stderr, "3 ran static", "2 ran dynamic")
        self.assertNotIn("ran static", self.run_program("--count", "-p", "dumps/4.json").stderr)

    def test_may_be_zero(self):
        self.write("dumps/notes.txt", "no dump")
        self.assertEqual(self.run_program("--count", "-p", "dumps").stdout, "json file numer: 0\n")

    def test_is_the_same_on_any_number_of_threads(self):
        for rank in range(12):
            self.write_dumps(*(add(length, bin_info=f"/{rank % 3}.o") for length in range(25)),
                             "{", folder=f"dumps/rank{rank}/deep")
        for jobs in (1, 3, 128):
            self.assert_counts(312, 25, "-j", jobs, unreadable=12)

    def test_reads_every_p_but_no_folder_twice(self):
        self.write_dumps(add(1), folder="dumps/inner")
        self.write_dumps(add(1), add(2), folder="more")
        self.assert_counts(3, 2, "-p", "more", "-p", "./dumps/", "-p", "dumps/inner")

    def test_strict_fails_on_a_broken_dump(self):
        self.write_dumps(add(), "{")
        self.run_program("--count", "-p", "dumps", "--strict", status=1)


class Identity(ScanTest):
    def test_the_way_a_file_is_saved_changes_nothing(self):
        text = json.dumps(add(), indent=2)
        annotated = add(comment={"by": ["é", 1e300]})
        annotated["inputs"][0]["address"] = 2**64 - 1
        self.write_dumps(text, "\ufeff" + text, text.replace("\n", "\r\n") + "\r\n", annotated,
                         json.dumps(add(), sort_keys=True, separators=(",", ":")),
                         text.replace('"Add"', r'"\u0041dd"'))
        self.write("dumps/UPPER.JSON", text)
        os.symlink(self.write("elsewhere/file.txt", text), self.work / "dumps/link.json")
        self.assert_counts(8, 1)

    def test_volatile_fields_and_names_change_nothing(self):
        renamed = add()
        renamed["inputs"][0]["name"] = "self"
        self.write_dumps(add(), renamed, add(bin_type=0, bin_info="/a.o", bin_id="0" * 64),
                         add(tune_mode="tune"), add(tiling_data="00ff", block_dim="8"))
        self.assert_counts(5, 1)

    def test_integers_that_share_a_double_stay_apart(self):
        values = (2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1, -2**63, 1 - 2**63)
        self.write_dumps(*(with_attribute("int", value) for value in values),
                         *(with_input(constant([value])) for value in values),
                         *(with_input(constant([2**64 - less], "uint64")) for less in (1, 2)))
        self.assert_counts(14, 14)

    def test_every_form_is_read(self):
        one = tensor([1])
        slots = [None, [], [one], [one, None], tensor([]), tensor([0, 3]), tensor([1], "int4"),
                 tensor([1, 1, 16, 16], format="FRACTAL_NZ", c0_format=5, sub_format=2),
                 view([1]), view([4], stride=[2], offset=3), tensor([1], is_view=False),
                 constant([0.5], "float"), tensor([1], value_depend=True, const_data="NULL")]
        values = [("str", ""), ("string", "é"), ("bool", True), ("int32", -1), ("float", 0.0),
                  ("float32", -0.0), ("float", None), ("listInt", []), ("list_float", [1.5]),
                  ("listBool", [False]), ("list_list_int", [[1], []])]
        forms = [*map(with_input, slots), *(with_attribute(*value) for value in values),
                 call_9("Custom", [view([1])], []), add(extra_params={"group": {"rank_size": 8}})]
        self.write_dumps(*forms)
        self.assert_counts(len(forms), len(forms))


class OddFiles(ScanTest):
    def test_loops_and_special_files_do_not_hang(self):
        dumps = self.write_dumps(add())
        os.symlink(".", dumps / "here")
        os.symlink("circle.json", dumps / "circle.json")
        os.symlink("absent", dumps / "dangling.json")
        os.mkfifo(dumps / "pipe.json")
        self.assert_counts(1, 1, unreadable=3)
        stderr = self.run_program("--count", "-p", "dumps").stderr
        self.assert_line(stderr, "pipe.json", "not a regular file")

    def test_linked_folders_and_folders_named_like_dumps_are_entered(self):
        self.write_dumps(add(1), folder="dumps/folder.json")
        os.symlink(self.write_dumps(add(2), folder="elsewhere"), self.work / "dumps/link")
        self.assert_counts(2, 2)

    def test_a_strange_name_is_shown_as_text(self):
        self.write(os.fsdecode(b"dumps/\x1b[2J\n\xff.json"), "{")
        self.assert_line(self.run_program("--count", "-p", "dumps").stderr,
                         r"\x1b[2J\x0a\xff.json")
        self.assert_counts(1, 0, unreadable=1)


class Refusals(ScanTest):
    def test_broken_files(self):
        text = json.dumps(add())
        self.assert_refused({
            "empty": "", "cut short": text[:60], "line 2, column 6": '{\n"a": }',
            "iconv": text.encode("utf-32"), "text after": text + text, "NUL": text + "\0",
            "no op_type": [add()]})

    def test_wrong_contents(self):
        self.assert_refused({
            "dynamic (-1)": with_input(tensor([4, -1])), "dynamic (-2)": with_input(tensor([-2])),
            "64-bit integers": with_input(tensor([2**63])), "float17": add(dtype="float17"),
            "negative": with_input(view([4], stride=[-1])), "is no int": with_attribute("int", "1"),
            "letters, digits and _": call("../Add", [tensor([1])], [])})

    def test_just_past_each_limit(self):
        self.assert_refused({
            "limit of 16 MiB": json.dumps(add(2)).ljust(2**24 + 1),
            "limit of 32": add(note=nested(32)), "limit of 25": with_input(tensor([1] * 26)),
            "limit of 1024": with_input([tensor([1])] * 1025)})

    def test_nothing_at_a_limit_is_refused(self):
        self.write_dumps(json.dumps(add(2)).ljust(2**24), add(note=nested(31)),
                         with_input(tensor([1] * 25)), with_input([tensor([1])] * 1024))
        self.assert_counts(4, 4)


if __name__ == "__main__":
    unittest.main()
