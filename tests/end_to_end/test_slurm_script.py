"""op_compiler-slurm with stand-ins for Slurm's commands. tests/slurm/ runs it on a real one."""
import os
from pathlib import Path

from harness import PROGRAM, ProgramTest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/op_compiler-slurm"


class Clusters(ProgramTest):
    def submit(self, packing, status):
        """Returns the commands that ran. The shards go to the cluster `far`."""
        log = 'echo "${0##*/} $*" >>log'
        self.write_script("bin/sbatch", f"""{log}; cat >/dev/null
            case "$*" in *--array*) echo '7;far' ;; *) {packing} ;; esac""")
        self.write_script("bin/scancel", log)
        self.write_script("bin/squeue", f"{log}; echo CLUSTER: far; echo CANCELLED")
        self.run_program("--program", PROGRAM, "-n2", "-w", "-s", "--clusters=near,far", "--",
                         "-p", "dumps", "-v", "host", program=SCRIPT, status=status,
                         env={"PATH": f"{self.work}/bin:{os.environ['PATH']}"})
        return (self.work / "log").read_text()

    def test_shards_are_cancelled_on_their_own_cluster(self):
        self.assert_line(self.submit("exit 1", status=2), "scancel --clusters=far 7")

    def test_packing_follows_the_shards(self):
        log = self.submit("echo '8;far'", status=1)
        self.assert_line(log, "--clusters=far --dependency=afterany:7")
        self.assert_line(log, "squeue --clusters=far", "-j 8")
