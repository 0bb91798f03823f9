"""`profile` on the profiler's SQLite files, and on the steps of `training_trace`."""
import contextlib
import os
import random
import shutil
import sqlite3

from harness import ProgramTest

TORCH = "ascend_pytorch_profiler_0.db"
MSPROF = "msprof_20250101120000.db"
FIELDS = ("name", "opType", "taskType", "inputShapes", "inputDataTypes", "inputFormats",
          "outputShapes", "outputDataTypes", "outputFormats")
HEADER = ("Name,Type,Accelerator Core,Input Shapes,Input Data Types,Input Formats,"
          "Output Shapes,Output Data Types,Output Formats,Duration(us)\n")


def kernel(op, nanoseconds, shape="4,8"):
    return (f"aclnn{op}_{op}AiCore_{op}", op, "AI_CORE", f'"{shape};"', "DT_BF16;FLOAT",
            "FORMAT_ND;FORMAT_ND", f'"{shape}"', "DT_BF16", "FORMAT_ND", nanoseconds)


KERNELS = [kernel("Add", 1500), kernel("Mul", 4000), kernel("Add", 2500)]


def table(kernels):
    return HEADER + "".join(
        "".join('"' + cell.replace('"', '""') + '",' for cell in cells) + f"{time / 1000}\n"
        for *cells, time in kernels)


def fill(database, kernels):
    database.executescript(f"""
        CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT);
        CREATE TABLE TASK (startNs INTEGER, endNs INTEGER, globalTaskId INTEGER, taskType INTEGER);
        CREATE TABLE COMPUTE_TASK_INFO (globalTaskId INTEGER PRIMARY KEY, {", ".join(FIELDS)});
        INSERT INTO TASK VALUES (0, 999999, -1, 0);""")
    ids = {}
    for task, (*cells, time) in enumerate(kernels):
        start = 1736410576375315901 + task * 10 ** 7
        database.execute("INSERT INTO TASK VALUES (?, ?, ?, 0)", (start, start + time, task))
        database.execute(f"INSERT INTO COMPUTE_TASK_INFO VALUES (?{', ?' * len(cells)})",
                         (task, *(ids.setdefault(cell, len(ids)) for cell in cells)))
    database.executemany("INSERT INTO STRING_IDS (value, id) VALUES (?, ?)", ids.items())
    database.commit()


class Databases(ProgramTest):
    def connect(self, name):
        database = sqlite3.connect(self.write(name, b""))
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL")
        return contextlib.closing(database)

    def database(self, name, kernels=KERNELS, then=""):
        with self.connect(name) as database:
            fill(database, kernels)
            database.executescript(then)
        return self.work / name

    def totals(self, path):
        answer = self.run_json("profile", path, status=None)
        return answer["calls"], answer["microseconds"]

    def test_a_database_reads_as_its_csv_does(self):
        for seed in range(5):
            chance = random.Random(seed)
            kernels = [kernel(chance.choice(["Add", "Mul", "Cast"]), 125 * chance.randrange(9999),
                              chance.choice(["", "7", "4096,1024"])) for _ in range(200)]
            self.database(f"{seed}/{TORCH}", kernels)
            self.write("kernel_details.csv", table(kernels))
            self.assertEqual(self.run_json("profile", seed)["signatures"],
                             self.run_json("profile", "kernel_details.csv")["signatures"], seed)

    def test_static_kernels_are_known_by_name(self):
        static = ("static_kernel_Add_5e5e5e5e_d0", *kernel("Add", 3000)[1:])
        answer = self.run_json("profile", self.database(TORCH, [*KERNELS, static]))
        self.assertEqual(answer["static_microseconds"], 3)

    def test_time_in_static_kernels(self):
        static = (f"static_kernel_Mul_{'5e' * 32}_1_d0", *kernel("Mul", 3000)[1:])
        self.database(TORCH, [*KERNELS, static])
        self.assertEqual(self.run_json("profile", TORCH)["static_microseconds"], 3)

    def test_a_capture_counts_once(self):
        output, raw = "x_ascend_pt/ASCEND_PROFILER_OUTPUT", "x_ascend_pt/PROF_000001_1_A"
        files = [f"{output}/kernel_details.csv", f"{output}/{TORCH}",
                 f"{raw}/device_0/summary/op_summary_1.csv", f"{raw}/{MSPROF}",
                 f"{raw}/msprof_20250202120000.db"]
        for number, name in enumerate(files):
            if name.endswith(".db"):
                self.database(name, then=f"PRAGMA user_version = {number}")
            else:
                self.write(name, table(KERNELS))
        for name in files:
            self.assertEqual(self.totals("x_ascend_pt"), (3, 8), name)
            (self.work / name).unlink()

    def test_ranks_and_replays_add_up(self):
        self.database(f"a/{TORCH}", then="INSERT INTO TASK VALUES (0, 2000, 1, 0)")
        self.database("a/ascend_pytorch_profiler_1.db")
        self.assertEqual(self.totals("a"), (7, 18))

    def test_any_name_is_read_and_nothing_is_written(self):
        path = self.database("a/50% #1?mode=rwc")
        before = path.read_bytes()
        self.assertEqual(self.totals(path), (3, 8))
        self.assertEqual((list(path.parent.iterdir()), path.read_bytes()), ([path], before))

    def test_rows_that_are_still_in_the_log(self):
        with self.connect(f"live/{MSPROF}") as database:
            fill(database, KERNELS)
            shutil.copytree(self.work / "live", self.work / "a")
        (self.work / f"a/{MSPROF}-shm").unlink()
        before = {path: path.read_bytes() for path in (self.work / "a").iterdir()}
        self.assertEqual(self.totals("a"), (3, 8))
        self.assertEqual({path: path.read_bytes() for path in (self.work / "a").iterdir()}, before)

    def test_tables_without_tensors_or_keys(self):
        self.database(f"a/{TORCH}", KERNELS * 2000, then="""
            CREATE TABLE plain AS SELECT globalTaskId, name, opType FROM COMPUTE_TASK_INFO;
            DROP TABLE COMPUTE_TASK_INFO; ALTER TABLE plain RENAME TO COMPUTE_TASK_INFO""")
        self.assertEqual(self.totals("a"), (6000, 16000))

    def test_a_bad_launch_costs_only_itself(self):
        for change, cause in (("TASK SET endNs = 5", "runs from"),
                              ("TASK SET endNs = NULL", "not a whole number"),
                              ("COMPUTE_TASK_INFO SET opType = 99", "99, is not in STRING_IDS"),
                              ("COMPUTE_TASK_INFO SET name = 'x'", "name is not an id")):
            self.database(TORCH, then=f"UPDATE {change} WHERE globalTaskId = 1")
            answer = self.run_json("profile", TORCH, status=None)
            self.assertEqual(answer["microseconds"], 4)
            self.assertRegex(answer["problems"][0], f"{TORCH}: .*{cause}")

    def test_a_bad_file_is_named(self):
        endless = """DROP TABLE TASK; CREATE VIEW TASK AS WITH RECURSIVE t(n) AS
            (SELECT 0 UNION ALL SELECT n FROM t) SELECT 0 startNs, 1 endNs, n globalTaskId FROM t"""
        squared = """CREATE TABLE plain AS SELECT 0 globalTaskId, opType FROM COMPUTE_TASK_INFO;
            DROP TABLE COMPUTE_TASK_INFO; ALTER TABLE plain RENAME TO COMPUTE_TASK_INFO;
            UPDATE TASK SET globalTaskId = 0"""
        for change, cause in (("DROP TABLE TASK", "no such table"),
                              (endless, "(view|no such table)"),
                              (squared, "than a capture of its size"),
                              ("UPDATE STRING_IDS SET value = hex(zeroblob(200000))", "256 KiB")):
            self.database(TORCH, KERNELS * 200, then=change)
            self.assertRegex(self.run_program("profile", TORCH, status=1).stderr,
                             f"{TORCH}: .*{cause}")
        self.database(TORCH)
        os.mkfifo(self.work / f"{TORCH}-wal")
        self.assertIn("-wal", self.run_program("profile", TORCH, status=1).stderr)

    def test_a_file_that_fails_midway_gives_way_to_the_next(self):
        path = self.database(f"a/{TORCH}", KERNELS * 500)
        path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096)
        self.write("a/op_summary_1.csv", table(KERNELS))
        answer = self.run_json("profile", "a", status=None)
        self.assertEqual(answer["calls"], 3)
        self.assertRegex(answer["problems"][0], f"{TORCH}: .*malformed")


class Steps(ProgramTest):
    def steps(self, folder, *times):
        self.write(f"{folder}/step_trace_20250101120000.csv",
                   "Iteration ID,Iteration Time(us),FP to BP Time(us)\n"
                   + "".join(f"{number},{time},1\n" for number, time in enumerate(times)))

    def test_steps_give_a_ratio_and_nothing_to_exclude(self):
        self.steps("a", *[100, 101] * 15)
        self.steps("b", *[150, 151.5] * 15)
        answer = self.run_json("profile", "a", "b")
        self.assertAlmostEqual(answer["ratio"], 1.5)
        self.assertEqual(answer["exclude"], [])

    def test_steps_never_add_to_kernels(self):
        self.steps("a/JOB1", 100)
        self.write("a/JOB2/op_summary_1.csv", table(KERNELS))
        self.assertEqual(self.run_json("profile", "a")["microseconds"], 8)

    def test_a_bad_row_is_named(self):
        self.steps("a", 100, "soon", "5,5")
        answer = self.run_json("profile", "a", status=None)
        self.assertEqual((answer["microseconds"], len(answer["problems"])), (100, 2))
        self.assertIn("line 3", answer["problems"][0])
