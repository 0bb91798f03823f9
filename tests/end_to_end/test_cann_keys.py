"""Keys and the index, from dumps to an installed tree."""
import json

from harness import add, attribute, call, call_9, constant, tensor, view
from toolkit import ToolkitTest, built_from

DTYPES = """float float16 int8 int32 uint8 - int16 uint16 uint32 int64 uint64 double bool string
    dual_sub_int8 dual_sub_uint8 complex64 complex128 qint8 qint16 qint32 quint8 quint16 resource
    string_ref dual variant bfloat16 undefined int4 uint1 int2 uint2 complex32 hifloat8 float8_e5m2
    float8_e4m3fn float8_e8m0 float6_e3m2 float6_e2m3 float4_e2m1 float4_e1m2 hifloat4""".split()
FORMATS = """NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0
    FRACTAL_DECONV_TRANSPOSE FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN
    DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0 BN_WEIGHT FILTER_HWCK LOOKUP_LOOKUPS LOOKUP_KEYS
    LOOKUP_VALUE LOOKUP_OUTPUT LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN
    NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G
    FORMAT_RESERVED ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL FRACTAL_Z_WINO C1HWC0
    FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 FRACTAL_NZ_C0_2 FRACTAL_NZ_C0_4 FRACTAL_NZ_C0_8""".split()
ATTRIBUTES = [
    ("bool", True, "1"), ("int", -1, "f" * 16), ("int32", -2, "f" * 15 + "e"),
    ("int64", 2**63 - 1, "7" + "f" * 15), ("data_type", 27, "1b"), ("float", 0.8, "3f4ccccd"),
    ("float32", 0.0, "00000000"), ("float", -0.0, "80000000"), ("double", 1, "3ff0000000000000"),
    ("string", "NCHW", "5748434e"), ("str", "\té", "a9c309"), ("str", "", ""),
    ("list_int", [16, 0], "[10,0]"), ("listInt", [], "[]"), ("list_data_type", [1], "[1]"),
    ("list_bool", [True, False], "[1,0]"), ("listBool", [False], "[0]"),
    ("list_float", [1, 2], "[3f800000,40000000]"), ("listFloat", [0.5], "[3f000000]"),
    ("list_double", [2], "[4000000000000000]"), ("listDouble", [], "[]"),
    ("list_list_int", [[1, 2], [3]], "[[1,2],[3]]"), ("listListInt", [[]], "[[]]")]


def of_inputs(*inputs, **fields):
    return call("Op", inputs, [], **fields)


def of_attributes(*pairs):
    return call("Op", [], [], [attribute(f"a{index}", dtype, value)
                               for index, (dtype, value) in enumerate(pairs)])


class KeyTest(ToolkitTest):
    def entries_of(self, *calls, arguments=("-f", "true", "--strict")):
        self.write_dumps(*calls)
        self.result = self.build(*arguments)
        return self.install_entries(self.result.package)

    def assert_keys(self, *pairs):
        """Each pair is a call and its key."""
        self.assertCountEqual([entry["simplifiedKey"] for entry in self.entries_of(
            *(record for record, _ in pairs))], [key for _, key in pairs])


class Keys(KeyTest):
    def test_keys_that_the_vendors_tools_have_logged(self):
        square = tensor([2, 32])
        rows, bias = view([96, 4096], "bfloat16", [4096, 1]), view([4096], "bfloat16", [1])
        self.assert_keys(
            (call("Add", [square, square], [square]),
             "Add/d=0,p=0/0,2,(2,20)/0,2,(2,20)/0,2,(2,20)/"),
            (call_9("AddRmsNormBias", [rows, rows, bias, None],
                    [rows, view([96, 1], stride=[1, 1]), rows],
                    [attribute("epsilon", "float", 9.999999974752427e-07)]),
             "AddRmsNormBias/d=0,p=0/1b,2,(60,1000),(1000,1),0/1b,2,(60,1000),(1000,1),0/"
             "1b,2,(1000),(1),0/_/1b,2,(60,1000),(1000,1),0/0,2,(60,1),(1,1),0/"
             "1b,2,(60,1000),(1000,1),0/358637bd"),
            (call_9("DynamicQuant", [view([96, 4096], "bfloat16"), None, None],
                    [view([96, 4096], "int8"), view([96])], [attribute("dst_type", "int", 2)],
                    impl_mode="high_performance"),
             "DynamicQuant/d=0,p=1/1b,2,(60,1000),(),0/_/_/2,2,(60,1000),(),0/0,2,(60),(),0/2"))

    def test_every_dtype(self):
        numbers = {**{name: number for number, name in enumerate(DTYPES) if name != "-"},
                   "float32": 0, "half": 1, "bf16": 27, 9: 9}
        self.assert_keys((of_inputs(*(tensor([], name) for name in numbers)),
                          "Op/d=0,p=0/" + "".join(f"{n:x},2,()/" for n in numbers.values())))

    def test_every_format(self):
        numbers = {**{name: number for number, name in enumerate(FORMATS)}, "RESERVED": 40,
                   "FRACTAL_DECONV_SP_STRIDE8_TRANS": 15, "HASHTABLE_LOOKUP_HITS": 24}
        self.assert_keys(
            (of_inputs(*(tensor([], format=name) for name in numbers)),
             "Op/d=0,p=0/" + "".join(f"0,{n:x},()/" for n in numbers.values())),
            (of_inputs(tensor([0], format="FRACTAL_Z", sub_format=32, c0_format=5)),
             "Op/d=0,p=0/0,5002004,(0)/"))

    def test_every_kind_of_attribute(self):
        without = of_inputs(tensor([1]))
        del without["attrs"]
        self.assert_keys((of_attributes(*(row[:2] for row in ATTRIBUTES)),
                          "Op/d=0,p=0/" + "/".join(row[2] for row in ATTRIBUTES)),
                         (without, "Op/d=0,p=0/0,2,(1)"))

    def test_lists_views_constants_and_modes(self):
        self.assert_keys(
            (call("Cat", [[tensor([5]), tensor([6])], [], None], []),
             "Cat/d=0,p=0/0,2,(5);0,2,(6)//_/"),
            (of_inputs(view([2, 3], stride=[1, 16], offset=17), tensor([1], is_view=False)),
             "Op/d=0,p=0/0,2,(2,3),(1,10),11/0,2,(1),(),_/"),
            (of_inputs(constant([-1], "int8"), constant([-1], "int32"),
                       constant([2**64 - 1], "uint64"), constant([1], "double")),
             "Op/d=0,p=0/2,2,(1),[ff]/3,2,(1),[ffffffff]/a,2,(1),[ffffffffffffffff]/"
             "b,2,(1),[3ff0000000000000]/"),
            (of_inputs(None, deterministic="true", impl_mode="high_precision"), "Op/d=1,p=2/_/"))

    def test_dumps_that_abort_the_vendor_are_built_if_they_have_a_key(self):
        self.assert_keys(
            (of_inputs(constant([1.5], "float")), "Op/d=0,p=0/0,2,(1),[3fc00000]/"),
            (of_inputs(tensor([3], format="FRACTAL_Z", sub_format=2, origin_format="FRACTAL_Z:2")),
             "Op/d=0,p=0/0,204,(3)/"),
            (of_inputs(tensor([2], param_type="")), "Op/d=0,p=0/0,2,(2)/"))

    def test_and_otherwise_named_and_left_out(self):
        hopeless = [(of_inputs(tensor([2], "int64", value_depend=True, const_data="NULL")),
                     "const_data"),
                    (of_attributes(("float", None)), "null"),
                    (of_attributes(("list_float", [1, None])), "null"),
                    (of_inputs(constant([1], "float16")), "float16"),
                    (of_inputs(tensor([1], format="NOVEL")), "NOVEL"),
                    (of_inputs(view([1], stride=[-1])), "stride"),
                    (of_inputs(tensor([2, 2], stride=[1, 2])), "is_view"),
                    (of_inputs(tensor([2], is_view=False, offset=1)), "is_view"),
                    (of_inputs(tensor([2], origin_format="ND:x")), "ND:x"),
                    (of_inputs(tensor([7]), impl_mode="novel"), "novel"),
                    (call("Op", [], [], [attribute("", "int", 1)]), "no name"),
                    (call("Op", [], [], [attribute("a", "int", 1)] * 2), "both named")]
        entries = self.entries_of(*(record for record, _ in hopeless), add(), arguments=())
        self.assertEqual({entry["simplifiedKey"][:4] for entry in entries}, {"Add/"})
        for number, (_, reason) in enumerate(hopeless):
            self.assert_line(self.result.stderr, f"dumps/{number}.json", reason)


class DoubtfulKeys(KeyTest):
    RELEASE = "8.5.0"
    CASES = [
        (of_inputs([tensor([5]), tensor([6])]), "list",
         "Op/d=0,p=0/0,2,(5);0,2,(6)/", "Op/d=0,p=0/0,2,(5),(6)/"),
        (of_attributes(("str", "abcdefgh")), "8 bytes",
         "Op/d=0,p=0/6867666564636261", "Op/d=0,p=0/6867666564636261,0"),
        (of_attributes(("int", 7), ("str", "")), "empty string", "Op/d=0,p=0/7/", "Op/d=0,p=0/7/0"),
        (of_inputs([tensor([n]) for n in (5, 6, 7)], tensor([3]), None), "list",
         "Op/d=0,p=0/0,2,(5);0,2,(6);0,2,(7)/0,2,(3)/_/",
         "Op/d=0,p=0/0,2,(5),(6);0,2,(7)/0,2,(3)/_/"),
        (of_inputs(tensor([1], is_view=False)), "is_view",
         "Op/d=0,p=0/0,2,(1),(),_/", "Op/d=0,p=0/0,2,(1)/")]

    def test_each_gets_the_vendors_key_and_a_warning(self):
        self.assert_keys(*((record, key) for record, _, key, _ in self.CASES))
        for number, (_, cause, _, _) in enumerate(self.CASES):
            self.assert_line(self.result.stderr, f"dumps/{number}.json", cause, "--second-keys")

    def test_the_second_spelling_leads_to_the_same_kernel(self):
        entries = self.entries_of(*(case[0] for case in self.CASES),
                                  arguments=("-f", "true", "--second-keys"))
        paths = {entry["simplifiedKey"]: entry["binPath"] for entry in entries}
        self.assertEqual(len(entries), 2 * len(self.CASES))
        for _, _, key, second_key in self.CASES:
            self.assertEqual(paths[key], paths[second_key])

    def test_a_second_key_never_takes_another_calls_place(self):
        entries = self.entries_of(of_attributes(("str", "abcdefgh")),
                                  of_attributes(("str", "abcdefgh"), ("int", 0)),
                                  arguments=("-f", "true", "--second-keys"))
        self.assertNotIn("Op/d=0,p=0/6867666564636261,0", [e["simplifiedKey"] for e in entries])

    def test_a_sure_key_gets_no_warning(self):
        self.use_toolkit("9.0.0")
        self.entries_of(of_inputs([tensor([5])]), of_attributes(("str", ""), ("str", "1234567")))
        self.assertNotIn("warning", self.result.stderr)

    def test_calls_that_would_share_a_second_key_get_none(self):
        entries = self.entries_of(*(of_inputs([tensor([5]), tensor([6], dtype)])
                                    for dtype in ("float", "float16")),
                                  arguments=("-f", "true", "--second-keys"))
        self.assertEqual([";" in entry["simplifiedKey"] for entry in entries], [True, True])


class Modes(KeyTest):
    def test_each_mode_has_its_own_key_and_reaches_opc_in_its_words(self):
        entries = self.entries_of(*(of_inputs(None, impl_mode=mode) for mode in (
            "", "keep_fp16", "enable_float32_execution", "enable_hi_float32_execution")))
        self.assertEqual(
            {e["simplifiedKey"]: built_from(e["object"]).get("impl_mode") for e in entries},
            {"Op/d=0,p=0/_/": None, "Op/d=0/7/_/": "keep_fp16",
             "Op/d=0/5/_/": "enable_float_32_execution",
             "Op/d=0/6/_/": "enable_hi_float_32_execution"})

    def levels(self):
        entries = self.entries_of(
            call_9("Op", [view([1])], []),
            call_9("Op", [view([1])], [], deterministic="true", deterministic_level=2),
            arguments=("--strict",))
        self.run_program("verify", self.result.package)
        return sorted((e["simplifiedKey"][3:6], e["simplifiedKeyWithPlatform"].split("/")[-2],
                       built_from(e["object"])["deterministic_level"]) for e in entries)

    def test_a_twin_has_the_level_of_its_determinism(self):
        self.assertEqual(self.levels(),
                         [("d=0", "dl=0", 0), ("d=1", "dl=1", 1), ("d=1", "dl=2", 2)])

    def test_of_levels_that_the_runtime_cannot_tell_apart_the_highest_stays(self):
        self.act("*=omit:platformInfo")
        self.assertEqual(self.levels(), [("d=0", "dl=0", 0), ("d=1", "dl=2", 2)])


class LeftOut(KeyTest):
    def assert_only_add(self, records, *reasons):
        entries = self.entries_of(*records, add(), arguments=("-f", "true"))
        self.assertEqual([entry["simplifiedKey"][:4] for entry in entries], ["Add/"])
        self.assert_line(self.result.stderr, "dumps/0.json", *reasons)
        self.run_program("verify", self.result.package)

    def test_a_constant_after_a_list_of_several_in_any_call_of_the_type(self):
        self.assert_only_add([of_inputs([tensor([5])], constant([1])),
                              of_inputs([tensor([5]), tensor([6])], constant([1]))], "crash")

    def test_a_constant_where_another_call_has_data_beyond_the_key_buffer(self):
        entries = self.entries_of(of_inputs(constant([1])), of_inputs(tensor([4096])),
                                  arguments=("-f", "true"))
        self.assertEqual([entry["simplifiedKey"] for entry in entries], ["Op/d=0,p=0/0,2,(1000)/"])
        self.assert_line(self.result.stderr, "dumps/0.json", "crash", "dumps/1.json")

    def test_core_counts_that_the_runtime_cannot_tell_apart(self):
        self.act("*=omit:platformInfo")
        self.assert_only_add(
            [call_9("Op", [view([1])], [], platform_info={"cube_core_cnt": n, "vector_core_cnt": 8})
             for n in (4, 20)], "dumps/1.json", "platformInfo")

    def test_one_value_under_two_names(self):
        self.assert_only_add([call("Op", [], [], [attribute(name, "bool", True)])
                              for name in ("transpose_x1", "transpose_x2")], "conflict")

    def test_but_a_nameless_copy_is_served_by_the_named_one(self):
        (entry,) = self.entries_of(*(call("Op", [], [], [attribute(name, "bool", True)])
                                     for name in ("", "keep")))
        self.assertEqual(built_from(entry["object"])["attrs"][0]["name"], "keep")


class Index(KeyTest):
    def test_an_entry_is_made_from_the_kernels_json(self):
        self.act("Op=set:blockDim:40", 'Op=set:workspace:{"num":2,"size":[8589934592,0]}')
        (entry,) = self.entries_of(call_9("Op", [view([1]), constant([3])], []))
        name, key = self.toolkit.starts()[0]["name"], "Op/d=0,p=0/0,2,(1),(),0/9,2,(1),[3]/"
        index = entry.pop("object").parents[3] / "config/ascend910b/binary_info_config.json"
        self.assertEqual(json.loads(index.read_text()), {"Op": {
            "simplifiedKeyMode": 0, "valueDependIndex": [1], "staticList": [{
                "binDesc": {"blockDim": 40, "kernelName": name, "workspace": [2**33, 0]},
                "binPath": f"package/ascend910b/Op/{name}.o", "coreType": 2, "simplifiedKey": key,
                "simplifiedKeyWithPlatform": key + "/dl=0/platform_20_40"}]}})

    def test_core_types_and_a_missing_workspace(self):
        numbers = {"MIX": 0, "MIX_AIC": 0, "AiCore": 1, "MIX_AICORE": 3, "MIX_AIV": 4}
        self.act("*=omit:workspace", *(f'{name}=set:coreType:"{name}"' for name in numbers))
        entries = self.entries_of(*(call(name, [tensor([1])], []) for name in numbers))
        self.assertEqual({e["simplifiedKey"].split("/")[0]: e["coreType"] for e in entries},
                         numbers)
        self.assertEqual([entry["binDesc"]["workspace"] for entry in entries], [[]] * 5)

    def test_support_info_is_added_only_if_missing(self):
        self.act("Op=omit:supportInfo", 'Add=set:supportInfo:{"own":1}')
        bare = of_inputs(tensor([3]), impl_mode="high_precision")
        own, added = (json.loads(entry["object"].with_suffix(".json").read_text())["supportInfo"]
                      for entry in sorted(self.entries_of(bare, add()), key=lambda e: e["binPath"]))
        self.assertEqual(own, {"own": 1})
        self.assertEqual((added["implMode"], added["deterministic"], added["inputs"]),
                         ("high_precision", "false", bare["inputs"]))

    def test_a_kernel_without_platform_info_inherits_none(self):
        self.act("Op_d1=omit:platformInfo")
        entries = self.entries_of(call_9("Op", [view([1])], []), arguments=())
        self.assertEqual([entry["simplifiedKey"][3:6] for entry in entries], ["d=1", "d=0"])

    def test_each_core_count_keeps_its_own_kernel(self):
        entries = self.entries_of(*(
            call_9("Op", [view([1])], [], platform_info={"cube_core_cnt": n, "vector_core_cnt": 8})
            for n in (4, 20)))
        self.assertEqual({entry["simplifiedKeyWithPlatform"].split("/")[-1]:
                          built_from(entry["object"])["extra_settings"][0]["value"]
                          for entry in entries}, {"platform_4_8": "4", "platform_20_8": "20"})

    def test_calls_that_only_extra_params_tell_apart_are_both_left_out(self):
        entries = self.entries_of(*(of_inputs(None, extra_params={"group": {"rank_size": size}})
                                    for size in (2, 8)), add(), arguments=("-f", "true"))
        self.assertEqual(len(entries), 1)
        self.assert_line(self.result.stderr, "dumps/0.json", "dumps/1.json", "conflict")
