"""Any sequence of installs and uninstalls leaves the index that a simple model predicts."""
from seeded import cases, helper

packages = helper("installer", "packages")

NAMES = ("a", "ab", "b", "a-1.2")  # some are parts of others
KERNELS = range(5)


class Installs(packages.InstallerCase):
    def act(self, random, model, build):
        """`model` is {name: (kernels, build)}, oldest first. Returns what was done."""
        if model and random.random() < 0.08:
            self.uninstall("")
            model.clear()
            return "uninstall all"
        if model and random.random() < 0.35:
            name = random.choice(list(model))
            self.uninstall(name)
            del model[name]
            return f"uninstall {name}"
        name, kernels = random.choice(NAMES), random.sample(KERNELS, random.randint(1, 3))
        self.install(name, kernels, build=build)
        model.pop(name, None)
        model[name] = kernels, build
        return f"install {name} {kernels}"

    @cases(2)
    def test_the_latest_package_that_has_a_kernel_serves_it(self, random):
        model, history = {}, []
        for step in range(12):
            history.append(self.act(random, model, build=f"_{step}"))
            expected = {packages.key(kernel): (name, f"k{kernel}{build}")
                        for name, (kernels, build) in model.items() for kernel in kernels}
            self.assertCountEqual(
                [(entry["simplifiedKey"], (owner, entry["binDesc"]["kernelName"]))
                 for entry, owner in zip(self.entries(), self.owners())], expected.items(), history)
            self.assert_index_is_true()
            if model:
                self.assertEqual(self.priority(), "load_priority=" + ",".join(model), history)
                self.assertEqual({path.name for path in self.core.iterdir() if path.is_dir()},
                                 {"config", *model}, history)
            else:
                self.assert_nothing_is_installed()
