"""verify and --sign."""
import json

from archives import INDEX, OWN, ArchiveTest, members_of, payload_of, replace_payload
from harness import add, attribute, call, call_9, constant, tensor, view


class Sound(ArchiveTest):
    def assert_sound(self, package):
        verdict = self.run_json("verify", package)
        self.assertEqual((verdict["ok"], verdict["faults"]), (True, []))

    def test_every_kind_of_key_and_of_omission(self):
        platform = {"cube_core_cnt": 4, "vector_core_cnt": 8, "pcie_through_flag": True}
        self.write_dumps(
            add(), add(9, deterministic="true"), add(10, tune_mode="tune"),
            add(11, impl_mode="keep_fp16"), call("Cat", [[tensor([5]), tensor([6])]], []),
            call("Named", [], [tensor([1])], [attribute("mode", "str", "abcdefgh")]),
            call("Keyless", [constant([1], "float16")], []), call("Broken", [tensor([1])], []),
            call_9("Relu", [view([2, 2], stride=[1, 2])], [view([2, 2])], platform_info=platform))
        self.write("dumps/unreadable.json", "{")
        self.act("Broken=fail")
        for arguments in ((), ("-f", "true"), ("--second-keys",), ("--exclude", "Add"),
                          ("--enable_super_kernel",)):
            with self.subTest(arguments):
                self.assert_sound(self.build(*arguments).package)
        self.assert_sound(self.build(soc="Ascend950PR_9599", env={
            "OP_PCIE_THROUGH_ACCESS_HOST_MEM_CHECK_ENABLE": "1"}).package)

    def test_a_host_package(self):
        self.assert_sound(self.build_sample(soc="host"))

    def test_a_debug_package(self):
        self.assert_sound(self.build_debug())

    def test_the_vendor_keeps_dumps_that_it_could_not_build(self):
        self.build_sample()
        self.members[f"{OWN}/config/ascend910b/shape_info/broken.json"] = b"{"
        self.members[f"{OWN}/config/ascend910b/shape_info/x.json"] = json.dumps(add(3)).encode()
        self.assert_sound(self.makeself("--tar-format", "gnu", "--sha256"))


class Faults(ArchiveTest):
    def setUp(self):
        super().setUp()
        self.build_sample("-f", "true")

    def assert_fault(self, changes, *parts):
        """A change to None removes the member."""
        members = {**self.members, **changes}
        replace_payload(self.package, payload_of(
            {name: content for name, content in members.items() if content is not None}))
        result = self.run_program("verify", self.package, "--json", status=1)
        verdict = json.loads(result.stdout)
        self.assertFalse(verdict["ok"])
        self.assert_line("\n".join(verdict["faults"]), self.package, *parts)
        self.assert_line(result.stderr, *parts)

    def edited(self, name, old, new):
        self.assertIn(old.encode(), self.members[name])
        return {name: self.members[name].replace(old.encode(), new.encode())}

    def test_files_that_are_missing_broken_or_extra(self):
        kernel, description = self.member(".o"), self.member(".json")
        dump = self.member(".json", "shape_info/Relu")
        for changes, cause in (
                ({kernel: None}, "no kernel of the package"), ({kernel: b""}, "is empty"),
                ({description: None}, ".json is missing"), ({description: b"{}"}, "kernelName"),
                ({dump: None}, "no dump gives the key Relu/"), ({dump: b"{"}, "shape_info/Relu"),
                ({f"{OWN}/ascend910b/Relu/orphan.o": b"x"}, "orphan.o is in no entry"),
                ({f"{OWN}/manifest.json": None}, "manifest.json is missing"),
                ({"elsewhere": b""}, "outside the package's folder")):
            with self.subTest(cause):
                self.assert_fault(changes, cause)

    def test_an_index_that_disagrees(self):
        for old, new, cause in (
                ("(4)", "(5)", "no dump gives the key"), ('"Relu":', '"Gelu":', "under Gelu"),
                ('"blockDim": ', '"blockDim": 1', "disagree on blockDim"),
                ('"kernelName": "', '"kernelName": "x', "disagree on kernelName"),
                ('"coreType": ', '"coreType": 1', "disagree on coreType"),
                ('"coreType"', '"kind"', "would skip 3")):
            with self.subTest(cause):
                self.assert_fault(self.edited(INDEX, old, new), cause)

    def test_an_entry_for_other_core_counts(self):
        self.write_dumps(call_9("Relu", [view([4])], [view([4])]), folder="nine")
        self.members = members_of(self.build(dumps="nine").package)
        self.assert_fault(self.edited(INDEX, "platform_20_40", "platform_24_48"), "no dump gives")

    def test_a_kernel_that_vanished_with_its_entry(self):
        index = {"Add": json.loads(self.members[INDEX])["Add"]}
        self.assert_fault({INDEX: json.dumps(index).encode(), self.member(".o"): None,
                           self.member(".json"): None}, "Relu", "not listed as left out")

    def test_a_manifest_for_another_chip(self):
        self.assert_fault(self.edited(f"{OWN}/manifest.json", "ascend910b", "ascend310p"), "soc")

    def test_a_debug_package_without_its_kernel(self):
        self.package = self.build_debug()
        self.members = members_of(self.package)
        self.assert_fault({self.member(".o"): None}, "the index names")

    def test_makeself_with_no_checksum(self):
        package = self.makeself("--tar-format", "gnu", "--nomd5", "--nocrc")
        self.assert_line(self.run_program("verify", package, status=1).stderr, "no checksum")


class Signatures(ArchiveTest):
    def setUp(self):
        super().setUp()
        self.signature = self.work / "out/package.run.sig"
        for name in ("ours", "theirs"):
            self.openssl(f"genpkey -algorithm ed25519 -out {name}.pem")
            self.openssl(f"pkey -in {name}.pem -pubout -out {name}.pub")

    def openssl(self, words):
        self.run_program(*words.split(), program="openssl")

    def judge(self, key="ours.pub", package="out/package.run", status=0):
        return self.run_json("verify", package, "--key", key, status=status)["signature"]

    def test_openssl_makes_and_accepts_the_same_signature(self):
        self.build_sample("--sign", "ours.pem")
        self.assertEqual(self.judge(), "good")
        self.assertEqual(self.run_json("verify", self.package)["signature"], "unchecked")
        self.openssl("pkeyutl -verify -rawin -pubin -inkey ours.pub -in out/package.run "
                     "-sigfile out/package.run.sig")
        self.openssl("pkeyutl -sign -rawin -inkey ours.pem -in out/package.run -out expected")
        self.assertEqual(self.signature.read_bytes(), (self.work / "expected").read_bytes())

    def test_another_key_package_or_signature_fails(self):
        self.build_sample(env={"OP_COMPILER_SIGN": "ours.pem"})
        self.assertEqual(self.judge("theirs.pub", status=1), "bad")
        replace_payload(self.package, payload_of(self.members))
        self.run_program("verify", self.package)
        self.assertEqual(self.judge(status=1), "bad")
        self.signature.write_bytes(b"short")
        self.assertEqual(self.judge(status=1), "bad")
        self.signature.unlink()
        self.assertEqual(self.judge(status=1), "none")

    def test_a_debug_build_is_signed(self):
        self.assertEqual(self.judge(package=self.build_debug("--sign", "ours.pem")), "good")

    def test_a_bad_key_is_refused_before_any_work(self):
        self.write_dumps(add())
        self.openssl("genpkey -algorithm ed448 -out ed448.pem")
        self.openssl("pkey -in ours.pem -aes128 -passout pass:secret -out locked.pem")
        for key, cause in (("absent.pem", "No such file"), ("", "No such file"),
                           ("ours.pub", "private key"), ("ed448.pem", "Ed25519"),
                           ("locked.pem", "encrypted")):
            with self.subTest(key):
                self.assert_line(self.build("--sign", key, status=2).stderr, "--sign", key, cause)
        self.assertEqual(self.toolkit.starts(), [])
        self.assertFalse((self.work / "out").exists())

    def test_a_bad_public_key_is_a_wrong_call(self):
        self.build_sample("--sign", "ours.pem")
        for key in ("absent.pub", "", "ours.pem"):
            result = self.run_program("verify", self.package, "--key", key, status=2)
            self.assert_line(result.stderr, "--key", key)

    def test_an_unsigned_build_removes_the_stale_signature(self):
        self.build_sample("--sign", "ours.pem")
        self.act("*=fail")
        self.build("--no-cache", status=1)
        self.assertEqual(self.judge(), "good")
        self.build()
        self.assertFalse(self.signature.exists())

    def test_no_package_appears_if_signing_fails(self):
        self.write_dumps(add())
        self.signature.mkdir(parents=True)
        self.assert_line(self.build("--sign", "ours.pem", status=1).stderr, "cannot sign")
        self.assertEqual(self.list_folder(), ["package.run.sig"])
