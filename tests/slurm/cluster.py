"""A Slurm of one node, with a munge of its own, that listens on loopback only."""
import contextlib
import getpass
import ipaddress
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PATIENCE = 90
CONFIGURATION = """\
ClusterName=private
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr={address} CPUs=4
PartitionName=all Nodes=node Default=YES State=UP
"""


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)


def find_loopback_address():
    """Slurm can bind to every address or to that of the host's name, and to no other."""
    address = socket.gethostbyname(socket.gethostname())
    if not ipaddress.ip_address(address).is_loopback:
        raise RuntimeError(f"{socket.gethostname()} resolves to {address}, so Slurm would listen "
                           "there; map the name to 127.0.0.1 in /etc/hosts")
    return address


def find_free_ports(address):
    with socket.socket() as first, socket.socket() as second:
        first.bind((address, 0))
        second.bind((address, 0))
        return first.getsockname()[1], second.getsockname()[1]


class Cluster(contextlib.ExitStack):
    """`start` it inside a `with`. Clients find it through `environment`."""

    def start(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        self.folder.chmod(0o755)  # munged insists that anyone can reach its socket
        self.environment = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        self._daemons = []
        self._configure()
        self._start_munge()
        self._start_daemon("slurmctld", "-D")
        self._start_daemon("slurmd", "-D", "-N", "node")
        self._wait_for_start(lambda: self.ask("sinfo", "-h", "-o", "%T") == ["idle"])
        self.callback(self.cancel_jobs)

    def ask(self, *command):
        """The words that a client prints."""
        return subprocess.run(command, env={"PATH": os.environ["PATH"], **self.environment},
                              capture_output=True, text=True, timeout=PATIENCE).stdout.split()

    def jobs(self):
        """Those not yet finished; a task of an array is JOB_INDEX."""
        return self.ask("squeue", "-h", "--array", "-o", "%i")

    def cancel_jobs(self):
        self.ask("scancel", "--partition=all")
        wait_until(lambda: not self.jobs(), "every job has ended")

    def listening_addresses(self):
        """Those of the daemons' ports, as the kernel lists them."""
        rows = [line.split() for table in Path("/proc/net").glob("tcp*")
                for line in table.read_text().splitlines()[1:]]
        listeners = [row[1].split(":") for row in rows if row[3] == "0A"]
        return [ipaddress.ip_address(int(address, 16).to_bytes(len(address) // 2, sys.byteorder))
                for address, port in listeners if int(port, 16) in self._ports]

    def _configure(self):
        address = find_loopback_address()
        self._ports = find_free_ports(address)
        for name in ("state", "spool"):
            (self.folder / name).mkdir()
        (self.folder / "slurm.conf").write_text(CONFIGURATION.format(
            host=socket.gethostname().partition(".")[0], address=address, ports=self._ports,
            user=getpass.getuser(), folder=self.folder))

    def _start_munge(self):
        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        self._start_daemon("munged", "--foreground", f"--socket={self.folder}/munge.socket",
                           *(f"--{kind}-file={self.folder}/munge.{kind}"
                             for kind in ("key", "pid", "seed")))
        self._wait_for_start((self.folder / "munge.socket").exists)

    def _start_daemon(self, *command):
        with open(self.folder / "daemons.log", "a") as log:
            daemon = subprocess.Popen(command, env={"PATH": os.environ["PATH"], **self.environment},
                                      cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log,
                                      stderr=log, start_new_session=True)
        self._daemons.append(daemon)
        self.callback(self._stop_daemon, daemon)

    def _wait_for_start(self, is_ready):
        def is_settled():
            assert all(daemon.poll() is None for daemon in self._daemons), "a daemon ended"
            return is_ready()
        try:
            wait_until(is_settled, "the daemons are ready")
        except AssertionError as error:
            raise RuntimeError((self.folder / "daemons.log").read_text()) from error

    @staticmethod
    def _stop_daemon(daemon):
        daemon.terminate()
        try:
            daemon.wait(10)
        except subprocess.TimeoutExpired:
            daemon.kill()
            daemon.wait()
