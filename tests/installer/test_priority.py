"""Which package wins, among ours and beside the vendor's."""
import itertools
import json
import os
import shutil

import vendor_model
from packages import INDEX, SOC, InstallerCase, key, members_of, snapshot, write_members


class OurPackages(InstallerCase):
    def test_the_later_package_wins_and_gives_way_again(self):
        self.install("net", [1, 2])
        before = snapshot(self.root)
        self.install("net_v2", [2, 3])
        self.assertEqual(self.owners(), ["net_v2", "net_v2", "net"])
        self.assertEqual(self.priority(), "load_priority=net,net_v2")
        self.assertEqual(len(list((self.core / "config" / SOC / "shape_info").iterdir())), 3)
        self.uninstall("net_v2")
        self.assertEqual(snapshot(self.root), before)
        self.uninstall("net")
        self.assert_nothing_is_installed()

    def test_an_older_entry_stays_only_where_it_can_still_match(self):
        for older, newer, owners in (("/platform_20_40/sk", "/platform_20_40", ["new"]),
                                     ("", "/sk", ["new"]),
                                     ("/dl=1/platform_20_40", "", ["new"]),
                                     ("", "/platform_20_40", ["new", "old"]),
                                     ("/platform_24_48", "/platform_20_40", ["new", "old"])):
            self.install("old", [1], suffix=older)
            self.install("new", [1], suffix=newer)
            self.assertEqual(self.owners(), owners, (older, newer))

    def test_only_a_kernel_s_own_description_limits_it(self):
        cores = {"cubeCoreCnt": 20, "vectorCoreCnt": 40}
        for older, description, owners in (
                ("/dl=1/platform_24_48", {}, ["new"]),
                ("/dl=1/platform_24_48", {"platformInfo": cores}, ["new", "old"]),
                ("/dl=2/platform_20_40", {"platformInfo": cores}, ["new"]),
                ("/dl=2/platform_20_40", {"platformInfo": {**cores, "deterministicLevel": 1}},
                 ["new", "old"])):
            self.install("old", [1], suffix=older)
            members = members_of("new", [1], suffix="/dl=1/platform_20_40")
            self.call(self.pack("new", {**members, f"{SOC}/Add/k1.json": json.dumps(description)}))
            self.assertEqual(self.owners(), owners, (older, description))

    def test_constant_inputs_are_those_of_every_package_that_serves(self):
        for name, kernel, own, merged in (("a", 1, [2], [2]), ("b", 2, [], [2]),
                                          ("c", 3, [1], [1, 2]), ("d", 1, [], [1])):
            members, path = members_of(name, [kernel]), f"config/{SOC}/{INDEX}"
            index = json.loads(members[path])
            if own:
                index["Add"]["valueDependIndex"] = own
            self.call(self.pack(name, {**members, path: json.dumps(index)}))
            index = json.loads((self.core / path).read_text())
            self.assertEqual(index["Add"]["valueDependIndex"], merged, name)

    def test_a_lone_package_s_missing_kernel_leaves_the_index(self):
        self.install("a", [1, 2])
        self.install("b", [3])
        (self.core / "a" / SOC / "Add/k1.o").unlink()
        self.uninstall("b")
        self.assertEqual(self.winners(), {key(2): "a"})

    def test_keys_are_compared_as_the_runtime_does(self):
        same = [("A/d=0,p=0/1,2,(0a)/", "A/d=0,p=0/1,2,(a)"), ("A/d=0/_/1", "A/d=0/5f/[1]"),
                ("A/d=0/10000000000000002", "A/d=0/2,1")]
        different = [("B/d=0/1,2", "B/d=0/12"), ("B/d=0/3", "B/d=1/3"), ("B/d=0/4,0", "B/d=0/4")]
        older, newer = zip(*same, *different)
        self.install("old", older)
        self.install("new", newer)
        self.assertEqual([entry["simplifiedKey"] for entry in self.entries()],
                         [*newer, *older[3:]])

    def test_a_reinstall_is_like_a_fresh_one_and_moves_to_the_front(self):
        self.install("other", [1], build="other")
        self.install("net", [1, 3], build="new")
        expected = snapshot(self.root)
        self.install("net", [1, 2])
        self.install("other", [1], build="other")
        self.install("net", [1, 3], build="new")
        self.assertEqual(snapshot(self.root), expected)

    def test_a_broken_index_costs_only_its_package(self):
        self.install("broken", [1])
        for text in ("{", "[]", '{"Add": 1}', '{"Add": {"staticList": [{}]}}'):
            (self.core / "broken/config" / SOC / INDEX).write_text(text)
            self.assertIn(f"broken/config/{SOC}/{INDEX}", self.install("net", [2]))
            self.assertEqual(self.owners(), ["net"])

    def test_a_folder_removed_by_hand_is_forgotten(self):
        self.install("a", [1])
        self.install("b", [2])
        shutil.rmtree(self.core / "b")
        self.install("c", [3])
        self.assertEqual((self.owners(), self.priority()), (["c", "a"], "load_priority=a,c"))

    def test_a_linked_tree_is_emptied_and_keeps_its_link(self):
        self.core.parent.mkdir()
        self.core.symlink_to(self.folder / "elsewhere")
        self.assertIn("broken link", self.call(self.package("a", [1]), status=1))
        (self.folder / "elsewhere").mkdir()
        self.install("a", [1])
        self.uninstall("a")
        self.assertEqual(list(snapshot(self.core)), ["config", "config/static_kernel.lock"])


class BesideTheVendor(InstallerCase):
    def install_vendor(self, release, name, kernels):
        members = members_of(name, kernels)
        del members["manifest.json"]
        index = json.loads(members[f"config/{SOC}/{INDEX}"])
        for entry in index["Add"]["staticList"] * (release == "8.1"):
            del entry["simplifiedKeyWithPlatform"]
        members[f"config/{SOC}/{INDEX}"] = json.dumps(index)
        write_members(self.folder / release / name, members)
        vendor_model.install(self.core, self.folder / release / name, release)

    def test_every_order_of_installs_and_uninstalls(self):
        kernels = {"first": [0, 1], "theirs": [0, 2], "second": [0, 3]}
        ours = {name: self.package(name, kernels[name]) for name in ("first", "second")}
        orders = [order for order in itertools.permutations(kernels)
                  if order.index("first") < order.index("second")]
        for release, installs, first_out in itertools.product(("8.1", "9.x"), orders, kernels):
            for name in installs:
                if name in ours:
                    self.call(ours[name])
                else:
                    self.install_vendor(release, name, kernels[name])
            present = list(installs)
            for name in (first_out, [each for each in installs if each != first_out][0], None):
                self.assertEqual(self.winners(), {key(number): each for each in present
                                                  for number in kernels[each]})
                self.assertEqual(self.priority(), "load_priority=" + ",".join(present))
                self.assert_index_is_true()
                self.call(self.core / (name or "") / "uninstall.sh")
                present = [each for each in present if each != name]
            self.assertLessEqual(set(snapshot(self.core)), {"config", "config/static_kernel.lock"})

    def test_our_merge_makes_the_entries_of_8_1_safe_for_9_x(self):
        self.install_vendor("8.1", "eight", [1])
        self.install("ours", [2])
        self.install_vendor("9.x", "nine", [2])
        self.assertEqual(self.winners(), {key(1): "eight", key(2): "nine"})

    def test_9_x_replaces_our_package_while_it_holds_the_lock(self):
        self.install("net", [1])
        lock = (self.core / "config/static_kernel.lock").open()
        self.addCleanup(lock.close)
        self.install_vendor("9.x", "net", [2])
        self.assertEqual(self.winners(), {key(2): "net"})
        self.assertEqual(os.fstat(lock.fileno()).st_nlink, 1)

    def test_we_replace_and_remove_the_vendor_s_packages(self):
        self.install_vendor("9.x", "net", [1])
        self.install_vendor("9.x", "more", [3])
        (self.core / "more" / SOC).chmod(0o550)
        self.install("net", [2])
        self.assertEqual([path.name for path in (self.core / "net").rglob("*.o")], ["k2.o"])
        self.call(self.core / "net/scripts/uninstall.py", "more")
        self.assertEqual(self.winners(), {key(2): "net"})
        self.assertEqual(list(self.core.rglob("__pycache__")), [])

    def test_a_name_that_the_vendor_garbles_is_restored(self):
        self.install("a", [1])
        self.install_vendor("9.x", "net", [2])
        self.assertIn("garble", self.install("net_v2", [1]))
        self.uninstall("net")
        self.assertEqual(self.priority(), "load_priority=a,_v2")
        self.install("z", [3])
        self.assertEqual(self.priority(), "load_priority=a,net_v2,z")
        self.assertEqual(self.winners(), {key(1): "net_v2", key(3): "z"})
