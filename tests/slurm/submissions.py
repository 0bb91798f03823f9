"""op_compiler-slurm on a real Slurm, with the stand-in opc. tests/slurm/run starts this."""
import collections
import signal
import unittest
from pathlib import Path

from cluster import Cluster, wait_until
from harness import PROGRAM, add
from toolkit import CHIP, ToolkitTest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/op_compiler-slurm"
CALLS = 6
KERNELS = 2 * CALLS
cluster = Cluster()


def setUpModule():
    cluster.start()


class SubmissionTest(ToolkitTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(cluster.cancel_jobs)
        self.environment.update(cluster.environment)
        self.write_dumps(*map(add, range(1, CALLS + 1)))

    def submit(self, *options, arguments=(), dumps="dumps", output="out/package.run"):
        return self.start("--program", PROGRAM, *options, "--", "-p", dumps, "-v", CHIP,
                          "-o", output, *arguments, program=SCRIPT)

    def count_starts(self):
        """How many compilers each shard started. The packing job is None."""
        return collections.Counter(start["environment"].get("SLURM_ARRAY_TASK_ID")
                                   for start in self.toolkit.starts())

    def read_logs(self):
        return "".join(path.read_text() for path in self.work.glob("op_compiler-*.log"))

    def assert_whole(self, output="out/package.run"):
        names = [end["name"] for end in self.toolkit.events("end")]
        self.assertEqual((len(names), len(set(names))), (KERNELS, KERNELS))
        plain = self.build("--no-cache", output="plain/package.run").package
        self.assertEqual((self.work / output).read_bytes(), plain.read_bytes())

    def test_the_daemons_listen_only_on_loopback(self):
        addresses = cluster.listening_addresses()
        self.assertEqual([address.is_loopback for address in addresses], [True, True], addresses)

    def test_shards_compile_each_kernel_once(self):
        job = self.finish(self.submit("-n", 3, "--wait")).stdout.strip()
        self.assertEqual(self.count_starts(), {"0": 4, "1": 4, "2": 4}, self.read_logs())
        self.assertIn("compile success", (self.work / f"op_compiler-{job}.log").read_text())
        self.assert_whole()

    def test_packing_makes_up_for_a_shard_lost_in_a_compile(self):
        self.act(f"*=wait:{self.work}/gate")
        submission = self.submit("-n3", "-w")
        place = self.toolkit.wait_for("start")[0]["environment"]
        shard = place["SLURM_ARRAY_TASK_ID"]
        task = f"{place['SLURM_ARRAY_JOB_ID']}_{shard}"
        cluster.ask("scancel", "--full", "--signal=KILL", task)
        wait_until(lambda: task not in cluster.jobs(), "the shard has ended")
        self.write("gate", "")
        self.finish(submission)
        self.assertEqual(self.count_starts(), {"0": 4, "1": 4, "2": 4, shard: 1, None: 4})
        self.assert_whole()

    def test_arguments_and_options_arrive_unchanged(self):
        odd = "a b 'c' \"d\" $HOME `e` \\ é *;\n#SBATCH"
        (self.work / odd).symlink_to("dumps")
        submission = self.submit("--shards=2", "-s", "--job-name=two words", "--sbatch=-c2",
                                 dumps=odd, output=f"{odd}.out/package.run",
                                 arguments=("-t", "", "-t", ":"))
        self.finish(submission)
        wait_until(lambda: not cluster.jobs(), "the jobs have ended")
        self.assertEqual(self.count_starts(), {"0": 6, "1": 6}, self.read_logs())
        self.assertEqual({(start["environment"]["SLURM_JOB_NAME"],
                           start["environment"]["SLURM_CPUS_ON_NODE"])
                          for start in self.toolkit.starts()}, {("two words", "2")})
        self.assert_whole(f"{odd}.out/package.run")

    def test_waiting_gives_the_packing_status(self):
        self.act("Add_d1=fail")
        self.finish(self.submit("-n", 1, "-w", arguments=["--strict"]), status=1)
        self.assertFalse((self.work / "out/package.run").exists())

    def test_a_cancelled_packing_job_is_a_failure(self):
        submission = self.submit("-n", 1, "-w", "-s", "--hold")
        cluster.ask("scancel", submission.stdout.readline().strip())
        self.assertIn("was cancelled", self.finish(submission, status=1).stderr)

    def test_a_refused_job_leaves_none_queued(self):
        for option, job in (("--sbatch", "the job array"), ("--pack", "the packing job")):
            submission = self.submit("-n", 2, "-s", "--hold", option, "--partition=missing")
            self.assertIn(f"sbatch refused {job}", self.finish(submission, status=2).stderr)
            self.assertEqual(cluster.jobs(), [])

    def test_mistakes_are_refused_before_submitting(self):
        for options, arguments, complaint in (
                ([], [], "number of shards"), (["-n", "0"], [], "number of shards"),
                (["-n"], [], "-n needs a value"), (["-n2", "-p"], [], "go after --"),
                (["-n2", "--program=missing"], [], "cannot find the program missing"),
                (["-n2"], ["--no-cache"], "--no-cache cannot"),
                (["-n2"], ["--shard=0/2"], "--shard=0/2 cannot"),
                (["-n2"], ["--strickt"], "--strickt")):
            with self.subTest(complaint):
                result = self.finish(self.submit(*options, arguments=arguments), status=2)
                self.assertIn(complaint, result.stderr)
                self.assertEqual(cluster.jobs(), [])


if __name__ == "__main__":
    # As on Ctrl-C, so that the daemons are stopped.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with cluster:
        unittest.main()
