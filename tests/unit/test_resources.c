#include "checks.h"
#include "jobs/resources.h"

#define V2_MOUNT "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNT(root, names) \
    "31 25 0:27 " root " /sys/fs/cgroup/" names " rw - cgroup cgroup rw," names "\n"
#define V1_UNLIMITED "9223372036854771712\n"

static void put(const char *path, const char *content) {
    Error error;
    assert_true(file_save(path, content, strlen(content), &error));
}

static void put_process(const char *memberships, const char *mounts) {
    put("proc/self/cgroup", memberships);
    put("proc/self/mountinfo", mounts);
}

static void assert_limits(uint64_t memory, size_t cpus) {
    Resources resources = resources_read(".");
    assert_int_equal(resources.cgroup_memory, memory);
    assert_int_equal(resources.cgroup_cpus, cpus);
}

TEST(without_files_nothing_is_known) {
    assert_int_equal(resources_read(".").free_memory, UINT64_MAX);
    assert_limits(UINT64_MAX, SIZE_MAX);
}

TEST(free_memory_is_what_is_available) {
    put("proc/meminfo", "MemTotal:  9000 kB\nMemFree:   10 kB\nMemAvailable:    2048 kB\n");
    assert_int_equal(resources_read(".").free_memory, 2 << 20);
}

TEST(version_2_counts_cached_files_as_free_and_rounds_the_quota_up) {
    put_process("0::/\n", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" V2_MOUNT);
    put("sys/fs/cgroup/memory.max", "max\n");
    put("sys/fs/cgroup/cpu.max", "max 100000\n");
    assert_limits(UINT64_MAX, SIZE_MAX);
    put("sys/fs/cgroup/memory.max", "1000\n");
    put("sys/fs/cgroup/memory.current", "700\n");
    put("sys/fs/cgroup/memory.stat", "anon 400\nfile 300\ninactive_file 200\nactive_file 50\n");
    put("sys/fs/cgroup/cpu.max", "250000 100000\n");
    assert_limits(550, 3);
    put("sys/fs/cgroup/memory.current", "5000\n");
    put("sys/fs/cgroup/cpu.max", "1000 100000\n");
    assert_limits(0, 1);
}

TEST(the_tightest_ancestor_binds) {
    put_process("0::/pods/pod:1/box\n", V2_MOUNT);
    put("sys/fs/cgroup/pods/pod:1/box/memory.max", "900\n");
    put("sys/fs/cgroup/pods/pod:1/box/cpu.max", "200000 100000\n");
    put("sys/fs/cgroup/pods/memory.max", "2000\n");
    put("sys/fs/cgroup/pods/memory.current", "1500\n");
    put("sys/fs/cgroup/pods/cpu.max", "800000 100000\n");
    put("sys/fs/cgroup/other/memory.max", "1\n");
    assert_limits(500, 2);
}

TEST(version_1_has_a_tree_for_each_controller) {
    put_process("5:cpuset:/small\n4:cpu,cpuacct:/a\n3:memory:/b\n0::/\n",
                V1_MOUNT("/", "cpuset") V1_MOUNT("/", "cpu,cpuacct") V1_MOUNT("/", "memory"));
    put("sys/fs/cgroup/memory/b/memory.limit_in_bytes", V1_UNLIMITED);
    put("sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_period_us", "50000\n");
    assert_limits(UINT64_MAX, SIZE_MAX);
    put("sys/fs/cgroup/memory/b/memory.limit_in_bytes", "1000\n");
    put("sys/fs/cgroup/memory/b/memory.usage_in_bytes", "600\n");
    put("sys/fs/cgroup/memory/b/memory.stat", "inactive_file 1\ntotal_inactive_file 100\n");
    put("sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_quota_us", "200000\n");
    assert_limits(500, 4);
}

TEST(a_container_sees_only_its_own_subtree) {
    put_process("3:memory:/docker/abc/job\n", V1_MOUNT("/docker/abc", "memory"));
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", V1_UNLIMITED);
    put("sys/fs/cgroup/memory/memory.stat", "hierarchical_memory_limit 800\n");
    assert_limits(800, SIZE_MAX);
    put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "300\n");
    assert_limits(300, SIZE_MAX);
    put("proc/self/cgroup", "3:memory:/docker/abcd\n");
    assert_limits(800, SIZE_MAX);
}

TEST(nonsense_is_no_limit) {
    put_process("\n:\nwords\n0::/\n", " - cgroup2 \n - cgroup \n" V2_MOUNT);
    put("proc/meminfo", "MemAvailable:\n");
    put("sys/fs/cgroup/memory.max", "");
    put("sys/fs/cgroup/cpu.max", "100 0\n");
    assert_int_equal(resources_read(".").free_memory, UINT64_MAX);
    assert_limits(UINT64_MAX, SIZE_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(without_files_nothing_is_known),
        scratch_unit_test(free_memory_is_what_is_available),
        scratch_unit_test(version_2_counts_cached_files_as_free_and_rounds_the_quota_up),
        scratch_unit_test(the_tightest_ancestor_binds),
        scratch_unit_test(version_1_has_a_tree_for_each_controller),
        scratch_unit_test(a_container_sees_only_its_own_subtree),
        scratch_unit_test(nonsense_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
