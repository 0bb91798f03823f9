"""After any builds, failures, installs and uninstalls, drift's coverage is the real hit rate."""
import shutil

from seeded import cases, helper

harness = helper("end_to_end", "harness")
runtime = helper("end_to_end", "test_runtime")

NAMES = ("base", "delta", "fix")


def unary(op_type, operand, **fields):
    return harness.call(op_type, [operand], [operand], **fields)


CALLS = (harness.add(8), harness.add(8, deterministic="true"),
         unary("Relu", harness.tensor([4, 8])), unary("Relu", harness.view([4, 8], stride=[8, 1])),
         unary("Relu", harness.view([4, 8], stride=[16, 1])),
         runtime.blocked_move([16, 16]), runtime.blocked_move([9, 9]),  # one key, two kernels
         unary("NoSuchOperator", harness.tensor([4])))


class Coverage(runtime.RuntimeTest):
    def build_some(self, random, step):
        """Returns the package, or None if nothing could be built."""
        chosen = random.sample(CALLS, random.randint(2, 5))
        dumps = self.write_dumps(*({**each, "bin_type": int(random.random() < 0.8)}
                                   for each in chosen), folder=f"dumps{step}")
        (self.work / "failing").unlink(missing_ok=True)
        if step > 0 and random.random() < 0.4:
            self.write("failing", "")  # then only what is cached gets a kernel
        result = self.build("--skip-static-bin-type=true", "-f", random.choice(("true", "false")),
                            dumps=dumps, output=f"{step}/{random.choice(NAMES)}.run", status=None,
                            env={"CC": self.work / "compiler"})
        return result.package if result.returncode == 0 else None

    def hits(self):
        """The numbers of the calls that a new process runs from static kernels."""
        client = runtime.Client(self)
        hits = set()
        for number in range(len(CALLS)):
            print("prepare", f"all/{number}.json", file=client.process.stdin, flush=True)
            if client.read()[0] == runtime.OK and client.launch(number).route == "static":
                hits.add(number)
        self.assertEqual(client.counts().hits, len(hits))
        client.close()
        return hits

    def assert_predicts(self, hits, *baselines):
        report = self.run_json("drift", "-p", "all", *baselines, "--min-coverage=0")
        self.assertEqual({each["dump"] for each in report["covered"]},
                         {f"all/{number}.json" for number in hits}, report)
        self.assertAlmostEqual(report["coverage"], 100 * len(hits) / len(CALLS))

    @cases(3)
    def test_coverage_is_the_hit_rate(self, random):
        self.write_dumps(*CALLS, folder="all")
        self.write_script("compiler", f'''
            case "$*" in *-shared*) [ -e "{self.work}/failing" ] && exit 1;; esac
            exec cc "$@"''')
        self.write("opp/version.info", "")
        for step in range(7):
            installed = sorted(path.parent.name for path in self.core.glob("*/uninstall.sh"))
            action = random.choice(("install", "install", "install", "uninstall", "damage"))
            baselines = [[self.root]]
            if installed and action == "uninstall":
                self.uninstall(random.choice(installed))
            elif installed and action == "damage":
                random.choice(sorted(self.core.rglob("*.o"))).write_bytes(b"")
            elif package := self.build_some(random, step):
                baselines.append([shutil.copytree(self.root, self.work / f"before{step}"), package])
                self.install(package)

            hits = self.hits()
            for each in baselines:
                self.assert_predicts(hits, *each)
