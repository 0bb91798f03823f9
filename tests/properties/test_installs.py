"""Any sequence of installs and uninstalls leaves the index that a simple model predicts."""
from seeded import cases, helper

packages = helper("installer", "packages")

NAMES = ("a", "ab", "b", "a-1.2")  # some are parts of others
KERNELS = range(5)
CHIPS = ("ascend910b", "ascend310p")


class Installs(packages.InstallerCase):
    def act(self, random, model, build):
        """`model` is {(name, chip): (kernels, build)}, oldest first. Returns what was done."""
        if model and random.random() < 0.08:
            self.uninstall("")
            model.clear()
            return "uninstall all"
        if model and random.random() < 0.25:
            name, _ = random.choice(list(model))
            self.uninstall(name)
            for chip in CHIPS:
                model.pop((name, chip), None)
            return f"uninstall {name}"
        name, chip = random.choice(NAMES), random.choice(CHIPS)
        kernels = random.sample(KERNELS, random.randint(1, 3))
        self.install(name, kernels, soc=chip, build=build)
        model.pop((name, chip), None)
        model[name, chip] = kernels, build
        return f"install {name} {chip} {kernels}"

    @cases(2)
    def test_the_latest_package_that_has_a_kernel_serves_it(self, random):
        model, history = {}, []
        for step in range(16):
            history.append(self.act(random, model, build=f"_{step}"))
            expected = {(chip, packages.key(kernel)): (name, f"k{kernel}{build}")
                        for (name, chip), (kernels, build) in model.items() for kernel in kernels}
            self.assertCountEqual(
                [((entry["binPath"].split("/")[1], entry["simplifiedKey"]),
                  (owner, entry["binDesc"]["kernelName"]))
                 for entry, owner in zip(self.entries(), self.owners())], expected.items(), history)
            self.assert_index_is_true()
            if model:
                names = list(dict.fromkeys(name for name, _ in reversed(model)))[::-1]
                self.assertEqual(self.priority(), "load_priority=" + ",".join(names), history)
                self.assertEqual({path.name for path in self.core.iterdir() if path.is_dir()},
                                 {"config", *names}, history)
            else:
                self.assert_nothing_is_installed()
