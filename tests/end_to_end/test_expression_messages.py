"""Messages show a fusion as formulas, and a malformed one costs only itself."""
from harness import ProgramTest, attribute, call, tensor

GELU, TANH = 40, 35


def fused(primitive):
    operands = [[tensor([8])]]
    steps = attribute("steps", "list_int", [1, 0, primitive, 255 | 1 << 16])
    return call("FusedElementwise", operands, operands, [steps])


class Formulas(ProgramTest):
    def test_a_dry_run_prints_the_formula_or_the_fault(self):
        self.write_dumps(fused(GELU), fused(GELU | 7 << 16))
        result = self.build("--dry-run")
        self.assert_line(result.stdout, "compile", "-> float[8] {y0 = gelu(x0)}")
        self.assert_line(result.stderr, "dumps/1.json", "invalid", "word 2", "reads step 7")

    def test_drift_prints_both_formulas(self):
        self.write_dumps(fused(GELU))
        self.write_dumps(fused(TANH), folder="now")
        (missing,) = self.run_json("drift", "-p", "now", "dumps", status=1)["missing"]
        self.assertEqual(missing["cause"], "steps {y0 = gelu(x0)} -> {y0 = tanh(x0)}")
        self.assertIn("{y0 = tanh(x0)}", missing["call"])
