"""Files and folders as people really save and name them give the same result, or say why not."""
import json
import os
import shutil
import subprocess

from seeded import helper

harness, archives, evidence = (helper("end_to_end", module)
                               for module in ("harness", "archives", "evidence"))
attribute, call, tensor = harness.attribute, harness.call, harness.tensor

SCALE = call("Muls", [tensor([8])], [tensor([8])], [attribute("value", "float", 1234.5)])
TEXT = json.dumps(call("Custom", [tensor([8])], [], [attribute("mode", "str", "é说😀")]),
                  indent=2, ensure_ascii=False)
ODD_NAMES = ("my 模型 (2).json", "-v [0]*? a,b;c:d %s", "it's \"$HOME\" a\\b",
             os.fsdecode(b"two\nlines in latin\xe9"))


class Encodings(harness.ProgramTest):
    def test_utf8_with_any_mark_and_line_end_is_one_call(self):
        dumps = [(mark + TEXT + "\n").replace("\n", end).encode()
                 for mark in ("", "\ufeff") for end in ("\n", "\r\n", "\r")]
        report = self.run_json("--count", "-p", self.write_dumps(*dumps))
        self.assertEqual((report["files"], report["distinct"], report["unreadable"]), (6, 1, []))

    def test_any_other_names_its_cause(self):
        cases = [*((TEXT.encode(encoding, "replace"), "not valid UTF-8")
                   for encoding in ("gb18030", "cp1252", "utf-32", "utf-32-be")),
                 *((TEXT.encode(encoding), "`iconv -f UTF-16 -t UTF-8`")
                   for encoding in ("utf-16", "utf-16-le", "utf-16-be")),
                 (b"\xef\xbb\xbf", "empty"),
                 (TEXT.replace('"', "”"), "line 2"), (TEXT.replace("\n}", ",\n}"), "line")]
        result = self.run_program("--count", "-p", self.write_dumps(*(each for each, _ in cases)))
        for number, (_, cause) in enumerate(cases):
            self.assert_line(result.stderr, f"/{number}.json", cause)


class DebugConfiguration(archives.ArchiveTest):
    def test_from_powershell(self):
        plain = self.build_debug().read_bytes()
        kernel = self.member(".o").rpartition("/")[2][:-len(".o")]
        arguments = ["-d", "debug.cfg", "-k", kernel, "-v", "Ascend910B3", "-o", "debug.run"]
        self.write("debug.cfg", "ccec_g\r\n".encode("utf-16"))
        self.assert_line(self.run_program(*arguments, status=2).stderr, "debug.cfg", "iconv")
        self.write("debug.cfg", "ccec_g\r\n".encode("utf-8-sig"))
        self.run_program(*arguments)
        self.assertEqual((self.work / "debug.run").read_bytes(), plain)


class Surroundings(evidence.EvidenceTest):
    def test_odd_folder_names_through_the_whole_loop(self):
        plain = self.build(dumps=self.write_dumps(SCALE)).package.read_bytes()
        for name in ODD_NAMES:
            with self.subTest(name):
                folder = self.write_dumps(SCALE, folder=f"{name}/{name}").parent
                options = {"errors": "replace"}
                package = self.build("--strict", dumps=folder, output=folder / "package.run",
                                     **options).package
                self.assertEqual(package.read_bytes(), plain)
                self.run_program(f"--install-path={folder}", program=package, **options)
                self.run_program("drift", "-p", f"./{name}/{name}", folder, **options)
                self.run_program(program=folder / "static_kernel/ai_core/package/uninstall.sh",
                                 **options)
                self.assertFalse((folder / "static_kernel/ai_core").exists())

    def test_an_odd_home_temporary_folder_and_cache(self):
        plain = self.build(dumps=self.write_dumps(SCALE)).package.read_bytes()
        odd = self.work / "".join(ODD_NAMES)
        odd.mkdir()
        self.environment.update(HOME=odd, TMPDIR=odd, OP_COMPILER_CACHE_DIR=None)
        package = self.build("--strict").package
        self.assertEqual(package.read_bytes(), plain)
        self.run_program(program=package, errors="replace")
        self.assertEqual(self.run_json("drift", "-p", "dumps")["missing"], [])

    def test_a_locale_with_a_decimal_comma_and_a_dotless_i(self):
        if not shutil.which("localedef") or subprocess.run(
                ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", self.work / "turkish"],
                capture_output=True).returncode:
            self.skipTest("needs the sources of the locales")
        # glibc's newlocale leaks its copy of LOCPATH, and a library under libcurl calls it.
        (leaks := self.work / "leaks").write_text("leak:__argz_add_sep\n")
        turkish = {"LOCPATH": self.work, "LC_ALL": "turkish",
                   "LSAN_OPTIONS": f"suppressions={leaks}:print_suppressions=0"}
        self.launch([SCALE], STATIC_KERNEL_DUMP_ARGS="dumps", **turkish)
        (dump,) = self.work.glob("dumps/*_debug/*")
        self.assertEqual(json.loads(dump.read_text())["attrs"][0]["value"], 1234.5)
        package = self.build("--no-cache", env=turkish).package
        plain = self.build(output="plain/package.run").package
        self.assertEqual(package.read_bytes(), plain.read_bytes())
        self.run_program(f"--install-path={self.work}/opp", program=package, env=turkish)
        cast = call("Cast", [tensor([1])], [tensor([1], "int32")],
                    [attribute("dst_type", "int", 3)])
        self.launch([SCALE, cast], PROFILING_MODE="true", **turkish)
        rows = evidence.read_rows(*self.work.glob("JOB*"), "op_summary")
        self.assertEqual([(row["OP State"], row["Output Data Types"]) for row in rows],
                         [("static", "FLOAT"), ("dynamic", "INT32")])
        self.assertRegex(rows[0]["Task Duration(us)"], r"^\d+\.\d{3}$")
