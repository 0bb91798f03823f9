"""Did the example's package change the numbers, and did it help? Its own runs say."""
import json

from evidence import CALLS, EvidenceTest, members, read_rows


class Loop(EvidenceTest):
    def observe(self, name, **variables):
        self.decode(2, **self.dumping(f"{name}/tensors", step=[0]), PROFILING_MODE="true",
                    PROFILING_DIR=f"{name}/profile", ASCEND_OPP_PATH=self.work / "opp", **variables)
        self.rows = read_rows(*self.work.glob(f"{name}/profile/JOB*"), "op_summary")
        return {row["OP State"] for row in self.rows}

    def install_with_a_spare_log_softmax(self):
        (folder,) = self.work.glob("dumps/*_debug")
        (softmax,) = folder.glob("SoftmaxV2_*")
        self.write(folder / "spare.json",
                   dict(json.loads(softmax.read_text()), op_type="LogSoftmaxV2"))
        return self.install(self.build("--strict", dumps=folder).package)

    def take_the_log_of_softmax(self, root):
        (path,) = root.glob("*/*/config/*/binary_info_config.json")
        index = json.loads(path.read_text())
        for entry, wrong in zip(index["SoftmaxV2"]["staticList"],
                                index["LogSoftmaxV2"]["staticList"]):
            entry.update(binPath=wrong["binPath"], binDesc=wrong["binDesc"])
        self.write(path, index)

    def test_before_after_and_with_a_wrong_kernel(self):
        self.assertEqual(self.observe("before", STATIC_KERNEL_DUMP_ARGS="dumps"), {"dynamic"})
        root = self.install_with_a_spare_log_softmax()
        self.assertEqual(self.observe("after"), {"static"})
        same = self.run_json("compare", "before/tensors", "after/tensors")
        self.assertEqual(same["counts"]["passed"], len(same["tensors"]))
        names = set(members(tensor["name"] for tensor in same["tensors"]))
        self.assertEqual(len(names), CALLS)
        shown = self.run_program("profile", "before/profile", "after/profile").stdout
        for run in ("before:", "after:"):
            self.assert_line(shown, run, f"in {len(self.rows)} calls of")
        self.assert_line(shown, "no kernel is marked as static")
        self.assert_line(shown, "in static kernels", "100.0%")

        self.take_the_log_of_softmax(root)
        self.assertEqual(self.observe("wrong"), {"static"})
        shown = self.run_program("compare", "before/tensors", "wrong/tensors", status=1).stdout
        self.assertRegex(shown, r"^First divergence: layer0.softmax \(SoftmaxV2\), output 0")
