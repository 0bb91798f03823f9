"""The oracle cannot pass a test without running a kernel."""
import os
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

import oracle


def outcome(body):
    case = type("Case", (oracle.KernelTest,), {"runTest": body})()
    return case.run().wasSuccessful(), case.runs


class Forms(unittest.TestCase):
    def test_unknown_forms_are_refused(self):
        result = subprocess.run([sys.executable, "-c", "import oracle"], cwd=Path(__file__).parent,
                                env={**os.environ, "KERNEL_FORMS": "statik"},
                                capture_output=True, text=True)
        self.assertIn("KERNEL_FORMS is 'statik'", result.stderr)

    def test_a_test_that_runs_no_kernel_fails(self):
        self.assertEqual(outcome(lambda case: None), (False, 0))

    def test_every_choice_runs_a_kernel(self):
        x = oracle.Tensor("float", [3])
        forms = ("static", "fallback", "both") if oracle.FORMS == "both" else (oracle.FORMS,)
        for choice in forms:
            with mock.patch.object(oracle, "FORMS", choice):
                self.assertEqual(outcome(lambda case: case.check("Neg", [x], [x], np.negative,
                                                                 static=False)), (True, 1))


if __name__ == "__main__":
    unittest.main()
