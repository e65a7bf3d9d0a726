#include "runtime/cpu/quota.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>

#include "runtime/core/numbers.h"

namespace halokern::detail::cpu {
namespace {

constexpr int64_t kNoQuota = std::numeric_limits<int>::max();

// No quota is written "max" in version 2, which reads as 0, and -1 in version 1.
int64_t quota_of_group(const std::string& folder, bool is_version_2) {
  int64_t quota = 0, period = 0;
  if (is_version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? divide_up(quota, period) : kNoQuota;
}

// Every ancestor limits a group. In a container the mount may be the group itself, under whatever
// name, and going up reaches that too.
int64_t least_quota(const std::string& mount, std::string group, bool is_version_2) {
  for (int64_t least = kNoQuota;; group.erase(group.rfind('/'))) {
    least = std::min(least, quota_of_group(mount + group, is_version_2));
    if (group.find('/') == std::string::npos) return least;
  }
}

}  // namespace

int cores_in_quota(const std::string& root) {
  std::string version_1, version_2;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(memberships, id, ':') &&
                                           std::getline(memberships, controllers, ':') &&
                                           std::getline(memberships, group);) {
    if (controllers.empty()) version_2 = group;
    if (("," + controllers + ",").find(",cpu,") != std::string::npos) version_1 = group;
  }
  return static_cast<int>(std::min(least_quota(root + "/sys/fs/cgroup", version_2, true),
                                   least_quota(root + "/sys/fs/cgroup/cpu", version_1, false)));
}

}  // namespace halokern::detail::cpu
