// The control groups' quota, read from made-up file trees.
#include "runtime/cpu/quota.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <limits>
#include <map>

namespace halokern::test {
namespace {

namespace fs = std::filesystem;

int cores_with(const std::string& memberships, const std::map<std::string, std::string>& files) {
  const fs::path root = fs::temp_directory_path() / ("halokern-root-" + std::to_string(getpid()));
  auto write = [](const fs::path& path, const std::string& text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  };
  write(root / "proc/self/cgroup", memberships);
  for (const auto& [path, text] : files) write(root / "sys/fs/cgroup" / path, text);
  const int cores = detail::cpu::cores_in_quota(root);
  fs::remove_all(root);
  return cores;
}

TEST(Quota, IsTheLeastOfAGroupAndItsAncestors) {
  const std::string service = "0::/system.slice/app.service";
  EXPECT_EQ(cores_with(service, {{"system.slice/app.service/cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(cores_with(service, {{"system.slice/app.service/cpu.max", "800000 100000"},
                                 {"system.slice/cpu.max", "200000 100000"}}),
            2);
  EXPECT_EQ(cores_with(service, {{"system.slice/app.service/cpu.max", "max 100000"},
                                 {"user.slice/cpu.max", "100000 100000"}}),
            std::numeric_limits<int>::max());
}

TEST(Quota, IsFoundWhereAContainerMountsItsOwnGroup) {
  for (const char* membership : {"0::/", "0::/docker/1f3a", ""})
    EXPECT_EQ(cores_with(membership, {{"cpu.max", "50000 100000"}}), 1) << membership;
}

TEST(Quota, IsReadInVersion1Too) {
  EXPECT_EQ(cores_with("5:cpuset:/other\n4:cpu,cpuacct:/pods/a:b\n0::/",
                       {{"cpu/pods/a:b/cpu.cfs_quota_us", "-1"},
                        {"cpu/pods/a:b/cpu.cfs_period_us", "100000"},
                        {"cpu/pods/cpu.cfs_quota_us", "400000"},
                        {"cpu/pods/cpu.cfs_period_us", "100000"}}),
            4);
}

}  // namespace
}  // namespace halokern::test
