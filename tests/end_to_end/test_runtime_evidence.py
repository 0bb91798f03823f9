"""The tensor dumps and profiles that the runtime writes."""
import json
import shutil
import subprocess
from decimal import Decimal

import numpy as np

from evidence import CALLS, TOOL, EvidenceTest, members, read_dumps, read_rows
from harness import add, attribute, call, tensor, view

RELU = call("Relu", [tensor([4])], [tensor([4])])


def argument(number, places):
    return (np.asarray(places) + number) % 13


class Tensors(EvidenceTest):
    def dump(self, calls, order=None, variables=None, **settings):
        shutil.rmtree(self.work / "out", ignore_errors=True)
        result = self.launch(calls, order, **self.dumping(**settings), **(variables or {}))
        self.assertEqual(result.stderr, "")
        return read_dumps(self.work / "out")

    def test_nothing_is_written_unless_asked(self):
        self.launch([add()], PROFILING_MODE="false", STATIC_KERNEL_DUMP_CONFIG="")
        self.assertEqual({path.name for path in self.work.iterdir()}, {"call0.json", "commands"})

    def test_a_step_of_the_decoder(self):
        result = self.decode(**self.dumping(step=[1], tensor={"list": ["layer2.*", "Arg*"]}))
        self.assertEqual(result.stdout.splitlines()[0], self.decode().stdout.splitlines()[0])
        dumps = {name.replace("layer2.", ""): dump for dump in read_dumps(self.work / "out")
                 for name in members([dump.name])}
        self.assertEqual((len(dumps), {dump.step for dump in dumps.values()}), (17, {1}))
        self.assertRegex(str(dumps["qkv"].path),
                         r"/out/step1/\d{14}/0/MatMul\.layer2_qkv\.\d+\.0\.\d{16}$")
        np.testing.assert_array_equal(dumps["qkv"].inputs[0], dumps["attention_norm"].outputs[0])
        values = dumps["qkv"].outputs[0][:, 512:].reshape(2, 4, 1, 64)
        for seen in (*dumps["value"].inputs, *dumps["value"].outputs):  # two different views
            np.testing.assert_array_equal(seen, values)

    def test_views_are_saved_as_their_elements(self):
        rows, columns = np.indices([150, 130])
        (dump,) = self.dump([call("Add", [view([150, 130], stride=[1, 151], offset=3),
                                          view([130], offset=5)],
                                  [view([150, 130], stride=[300, 2], offset=1)])])
        np.testing.assert_array_equal(dump.inputs[0], argument(0, rows + 151 * columns + 3))
        np.testing.assert_array_equal(dump.inputs[1], argument(1, columns[0] + 5))
        np.testing.assert_array_equal(dump.outputs[0], sum(dump.inputs))

    def test_scalars_empty_tensors_and_lists(self):
        one, nothing = tensor([]), tensor([0, 3])
        dumps = self.dump([call("Add", [one, one], [one]), call("Relu", [nothing], [nothing]),
                           call("ConcatD", [[tensor([1]), tensor([2])]], [tensor([3])],
                                [attribute("concat_dim", "int", 0), attribute("N", "int", 2)])])
        self.assertEqual([[each.tolist() for each in dump.inputs + dump.outputs] for dump in dumps],
                         [[0, 1, 1], [[], []], [[0], [1, 2], [0, 1, 2]]])

    def test_an_int4_view_is_packed_again(self):
        dense, *views = self.dump([
            call("DynamicQuant", [tensor([3, 8], "bfloat16")], [y, tensor([3])],
                 [attribute("dst_type", "int", 29)])
            for y in (tensor([3, 8], "int4"), view([3, 8], "int4", offset=6),
                      view([3, 8], "int4", stride=[20, 1], offset=2))])
        self.assertEqual((len(dense.outputs[0]), any(dense.outputs[0])), (12, True))
        self.assertEqual([dump.outputs[0] for dump in views], [dense.outputs[0]] * 2)

    def test_filters(self):
        for settings, tasks in (
                ({"step": [], "rank": [], "tensor": {"list": [], "scope": []}}, range(8)),
                ({"step": [0, "2-3"], "tensor": {"list": ["Relu"]}}, [1, 5, 7]),
                ({"dump_token": "0|2-3", "step": "1-2"}, [4, 5]), ({"step": 3}, [6, 7]),
                ({"list": "Add Relu", "dump_layer": ["A?d"]}, [0, 2, 4, 6])):
            dumps = self.dump([add(), RELU], [0, 1] * 4, **settings)
            self.assertEqual([(dump.step, dump.task) for dump in dumps],
                             [(task // 2, task) for task in tasks], settings)

    def test_modes(self):
        for settings, counts in (({"dump_mode": "input"}, (2, 0)), ({"dump_mode": "all"}, (2, 1)),
                                 ({"tensor": {"data_mode": ["output"]}}, (0, 1)),
                                 ({"data_mode": ["forward", "input"]}, (2, 0))):
            (dump,) = self.dump([add()], **settings)
            self.assertEqual((len(dump.inputs), len(dump.outputs)), counts)

    def test_ranks_and_devices(self):
        for variables, devices in (({}, []), ({"RANK": 3, "RANK_ID": 9}, []), ({"RANK_ID": 9}, [9]),
                                   ({"RANK": 8, "LOCAL_RANK": 0}, [0]),
                                   ({"RANK": 1, "LOCAL_RANK": 1, "ASCEND_DEVICE_ID": 5}, [5])):
            dumps = self.dump([add()], variables=variables, rank=[1, "8-15"])
            self.assertEqual([dump.device for dump in dumps], devices, variables)

    def test_steps(self):
        calls, order = [add(4), add(8), RELU], [0, 2, 1, 2, 1, 0]
        for variables, steps in (({}, [0, 0, 0, 0, 0, 1]),
                                 ({"STATIC_KERNEL_STEP_START": "Relu"}, [0, 0, 0, 1, 1, 1])):
            self.assertEqual([dump.step for dump in self.dump(calls, order, variables)], steps)

    def test_a_bad_configuration_is_one_line_and_the_program_goes_on(self):
        self.write("file", "")
        for settings, cause in (
                ({"dump_path": ""}, "no dump_path"), ({"task": "statistics"}, '"tensor"'),
                ({"level": "L1"}, '"L2"'), ({"step": [-1]}, '"-1"'), ({"rank": "3-1"}, '"3-1"'),
                ({"list": [{}]}, "list is not"), ({"data_mode": ["\x1b[2J"]}, r"data_mode takes"),
                ({"data_mode": ["backward"]}, "no launch matched"),
                ({"dump_path": "file/out"}, "cannot create the folder"),
                ({"rank": [0], "list": ["Ad"]}, "no launch matched STATIC_KERNEL_DUMP_CONFIG")):
            (line,) = self.launch([add()], [0, 0], **self.dumping(**settings)).stderr.splitlines()
            self.assertIn(cause, line)
            self.assertNotIn("\x1b", line)
        for name, cause in (("file", "empty"), ("absent", "No such file")):
            result = self.launch([add()], STATIC_KERNEL_DUMP_CONFIG=name)
            self.assert_line(result.stderr, name, cause)
        self.assertFalse((self.work / "out").exists())


def times(row, *columns):
    return [Decimal(row[f"{column}(us)"]) for column in columns]


def span(task):
    start, duration = times(task, "Task Start Time", "Task Duration")
    return start, start + duration


class Profiles(EvidenceTest):
    def job(self, parent="."):
        (job,) = (self.work / parent).glob("JOB*")
        return job

    def test_the_decoder(self):
        result = self.decode(PROFILING_MODE="true", PROFILING_OPTIONS="task_trace:training_trace",
                             FP_POINT="SoftmaxV2", BP_POINT="layer3.mlp_residual")
        self.assertEqual(result.stderr, "")
        tasks, steps = read_rows(self.job(), "op_summary"), read_rows(self.job(), "step_trace")
        self.assertEqual([int(task["Task ID"]) for task in tasks], list(range(len(tasks))))
        named = {task["Op Name"]: task for task in tasks}
        self.assertLessEqual({
            "OP Type": "BatchMatMulV2", "OP State": "dynamic",
            "Input Shapes": '"2,4,1,64;2,4,64,64;"', "Input Data Types": "FLOAT;FLOAT;DT_UNDEFINED",
            "Input Formats": "ND;ND;NULL", "Output Shapes": '"2,4,1,64"'}.items(),
            named["layer0.mix"].items())
        self.assertIn("DT_BF16", named["layer0.qkv"]["Input Data Types"])
        self.assertEqual([step["Iteration ID"] for step in steps], ["0", "1", "2"])
        for number, step in enumerate(steps):
            own = [task for task in tasks if int(task["Infer ID"]) == number]
            spans = {name: span(task) for task in own for name in members([task["Op Name"]])}
            self.assertEqual(len(spans), CALLS)
            start, forward, backward, end = (span(own[0])[0], spans["layer0.softmax"][0],
                                             spans["layer3.mlp_residual"][1], span(own[-1])[1])
            self.assertEqual(times(step, "FP Start", "BP End", "Iteration End", "Iteration Time",
                                   "Data Aug Bound", "FP to BP Time", "Iteration Refresh"),
                             [forward, backward, end, end - start, forward - start,
                              backward - forward, end - backward])
        events = json.loads(next(self.job().glob("trace_*")).read_text(), parse_float=Decimal)
        events = [event for event in events if event["ph"] == "X"]
        self.assertEqual([(each["name"], each["dur"]) for each in events if each.get("tid") == 2],
                         [(task["Op Name"], *times(task, "Task Duration")) for task in tasks])
        self.assertEqual([event["name"] for event in events if event.get("tid") == 1][-2:],
                         ["step 2", "FP to BP"])

    def test_op_trace_times_each_distinct_kernel_and_changes_no_result(self):
        self.decode(PROFILING_MODE="true")
        result = self.decode(PROFILING_MODE="true", PROFILING_OPTIONS="op_trace")
        self.assertEqual(result.stderr, "")
        self.assertEqual(result.stdout.splitlines()[0], self.decode().stdout.splitlines()[0])

        (folder,) = self.work.glob("OPPROF_*")
        alone, together = self.run_json("profile", folder), self.run_json("profile", self.job())
        self.assertEqual(alone["problems"], [])
        self.assertEqual({each["calls"] for each in alone["signatures"]}, {1})
        self.assertGreaterEqual(len(alone["signatures"]), len(together["signatures"]))
        self.assertEqual({each["op_type"] for each in alone["signatures"]},
                         {each["op_type"] for each in together["signatures"]})

    def test_profile_reads_a_training_trace(self):
        self.decode(PROFILING_MODE="true", PROFILING_OPTIONS="training_trace")
        total = sum(float(step["Iteration Time(us)"])
                    for step in read_rows(self.job(), "step_trace"))
        answer = self.run_json("profile", self.job())
        self.assertEqual((answer["calls"], answer["problems"]), (3, []))
        self.assertAlmostEqual(answer["microseconds"], total, places=3)

    def test_options(self):
        for folder, options, kinds in (
                ("a", None, ["op", "step", "trace"]), ("b", "task_trace", ["op", "trace"]),
                ("c/d", "training_trace", ["step", "trace"]),
                ("e", '{"output": "e", "training_trace": "off", "fp_point": ""}', ["op", "trace"])):
            self.launch([add()], PROFILING_MODE="true", PROFILING_OPTIONS=options,
                        PROFILING_DIR="unused" if folder == "e" else folder)
            self.assertEqual(sorted(path.name.split("_")[0] for path in self.job(folder).iterdir()),
                             kinds)
        (step,) = read_rows(self.job("a"), "step_trace")
        self.assertEqual(step["FP to BP Time(us)"], step["Iteration Time(us)"])

    def test_a_bad_setting_is_one_line_and_the_program_goes_on(self):
        self.write("file", "")
        for variable, value, cause in (
                ("PROFILING_OPTIONS", "tasks", "neither task_trace nor"),
                ("PROFILING_OPTIONS", '{"task_trace": on}', "PROFILING_OPTIONS: not valid JSON"),
                ("PROFILING_OPTIONS", '{"bp_point": "Mul"}', "no launch matched BP_POINT"),
                ("PROFILING_OPTIONS", "op_trace:task_trace", "cannot be combined with task_trace"),
                ("PROFILING_OPTIONS", '{"op_trace": "on", "training_trace": "on"}',
                 "op_trace cannot be combined with training_trace"),
                ("PROFILING_OPTIONS", "task_trace:trainig_trace", "trainig_trace is unknown"),
                ("PROFILING_OPTIONS", '{"op_trace": "on", "fp_point": "Add"}', "nothing without"),
                ("PROFILING_DIR", "file", "cannot create the folder"),
                ("FP_POINT", "Mul", "no launch matched FP_POINT"),
                ("STATIC_KERNEL_STEP_START", "Mul", "no launch matched STATIC_KERNEL_STEP_START")):
            result = self.launch([add()], PROFILING_MODE="true", **{variable: value})
            (line,) = result.stderr.splitlines()
            self.assertIn(cause, line)

    def test_finished_steps_outlive_a_kill(self):
        process = self.start("opp", 1, program=TOOL, stdin=subprocess.PIPE,
                             env={"PROFILING_MODE": "true"})
        for line in (f"prepare {self.write('call.json', add())}", *["launch 0"] * 3):
            process.stdout.readline()
            print(line, file=process.stdin, flush=True)
        process.stdout.readline()
        process.kill()
        for kind in ("op_summary", "step_trace"):
            self.assertEqual(len(read_rows(self.job(), kind)), 2)

    def test_launches_from_many_threads_are_each_seen_once(self):
        result = self.steer([f"prepare {self.write('call.json', add())}", "launch 0", "crowd on",
                             "crowd off", "counts"], 2, PROFILING_MODE="true", **self.dumping())
        tasks = list(range(int(result.stdout.splitlines()[-1].split()[2])))
        rows = read_rows(self.job(), "op_summary")
        self.assertEqual([int(row["Task ID"]) for row in rows], tasks)
        self.assertEqual([dump.task for dump in read_dumps(self.work / "out")], tasks)
