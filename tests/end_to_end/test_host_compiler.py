"""Neither $CC nor $TMPDIR may spoil a host kernel."""
import shutil

from harness import ProgramTest, add, call, tensor


class HostCompiler(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write_dumps(call("Sigmoid", [tensor([64])], [tensor([64])]))

    def compile(self, **env):
        """The package's kernel."""
        root = self.install(self.build("--strict", "--no-cache", env=env).package)
        (kernel,) = root.glob("static_kernel/ai_core/package/**/*.o")
        return kernel.read_bytes()

    def test_liberties_with_arithmetic_are_overridden(self):
        parts = "-funsafe-math-optimizations -ffinite-math-only -fsingle-precision-constant"
        for compiler in filter(shutil.which, ("gcc", "clang")):
            plain = self.compile(CC=compiler)
            for flags in ("-ffast-math", "-Ofast", parts):
                with self.subTest(compiler=compiler, flags=flags):
                    self.assertEqual(self.compile(CC=f"{compiler} {flags}"), plain)

    def test_a_wrapper_that_forces_fast_math_is_refused(self):
        wrapper = self.write_script("forces", 'exec cc "$@" -ffast-math')
        self.assertIn("forces -ffast-math", self.build(env={"CC": wrapper}, status=1).stderr)

    def test_the_name_of_tmpdir_changes_nothing(self):
        odd = self.temporary / "a\"b\\c\nd 'e' %s,$f"
        odd.mkdir()
        self.assertEqual(self.compile(TMPDIR=odd), self.compile())

    def test_a_cut_object_is_neither_packed_nor_cached(self):
        self.write_dumps(add())
        wrapper = self.write_script("cuts", 'cc "$@" && truncate -c -s "$SIZE" kernel.so')
        for size in (20, 1000, -1):
            result = self.build(env={"CC": wrapper, "SIZE": size}, status=1)
            self.assertIn("cut short", result.stderr)
            self.assertEqual(list(self.cache.glob("v1/kernels/*/*")), [])
