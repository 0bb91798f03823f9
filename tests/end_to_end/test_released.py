"""What released versions wrote (tests/released) still verifies, installs, runs and uninstalls."""
import platform
from pathlib import Path

import test_runtime
from harness import add

# Each holds the kernel of add(), for x86-64-v2. Add one for each new format; never change one.
PACKAGES = sorted((Path(__file__).parents[1] / "released").glob("*.run"))


class Released(test_runtime.RuntimeTest):
    def test_every_released_package_is_whole_to_this_release(self):
        self.assertTrue(PACKAGES)
        self.write_dumps(add())
        for package in PACKAGES:
            with self.subTest(package.name):
                self.run_program("verify", package)
                self.run_program("drift", "-p", "dumps", package)
                self.install(package)
                self.assertIn(package.stem, self.run_program("list", "--install-path=opp").stdout)
                if platform.machine() == "x86_64":
                    client = test_runtime.Client(self)
                    static = client.run(add())
                self.run_program("uninstall", package.stem, "--install-path=opp")
                self.assertFalse(self.core.exists())
                if platform.machine() == "x86_64":
                    client.ask("reload")
                    self.assertEqual(static, client.launch()._replace(route="static"))
