"""`profile`'s verdicts on noisy captures of the size of a real training step."""
import os
import random
import sys

from seeded import FIRST_SEED, helper

harness = helper("end_to_end", "harness")
RUNS = int(os.environ.get("PROPERTY_COUNT", 60))


def make_network(chance):
    """45 types, 160 signatures and about 3,000 calls, many of them once in a step."""
    return [(f"Op{number % 45}", number + 1, chance.choice([1, 1, 1, 2, 4, 28, 28, 56, 56]),
             10 ** chance.uniform(0, 3)) for number in range(160)]


def capture(chance, network, jitter, slowed=None):
    """Calls jitter, signatures drift from run to run, and one call in 500 stalls."""
    lines = ["Type,Input Shapes,Duration(us)"]
    for op_type, length, calls, usual in network:
        usual *= chance.gauss(1, 0.005) * (1.1 if op_type == slowed else 1)
        for _ in range(calls):
            time = usual * chance.lognormvariate(0, jitter) + chance.expovariate(5)
            if chance.random() < 0.002:
                time *= 10 ** chance.uniform(0.2, 3)
            lines.append(f"{op_type},{length},{time:.3f}")
    return "\n".join(lines)


def hottest_type(network):
    times = {}
    for op_type, _, calls, usual in network:
        times[op_type] = times.get(op_type, 0) + calls * usual
    return max(times, key=times.get)


class Verdicts(harness.ProgramTest):
    def slower_types(self, seed, slow_down):
        chance = random.Random(seed)
        network, jitter = make_network(chance), chance.uniform(0.01, 0.08)
        hottest = hottest_type(network)
        self.write("a.csv", capture(chance, network, jitter))
        self.write("b.csv", capture(chance, network, jitter, hottest if slow_down else None))
        return hottest, self.run_json("profile", "a.csv", "b.csv")

    def test_noise_is_seldom_called_slower(self):
        alarms = []
        for seed in range(FIRST_SEED, FIRST_SEED + max(RUNS, 60)):
            _, answer = self.slower_types(seed, False)
            if answer["exclude"] or answer["verdict"] == "slower":
                alarms.append(seed)
        print(f"false alarms: {len(alarms)} of {max(RUNS, 60)}", file=sys.stderr)
        self.assertLess(len(alarms), 0.05 * max(RUNS, 60), alarms)

    def test_a_tenth_more_in_a_hot_type_is_found(self):
        for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
            with self.subTest(PROPERTY_SEED=seed):
                hottest, answer = self.slower_types(seed, True)
                self.assertIn(hottest, answer["exclude"])
