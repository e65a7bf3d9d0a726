// The CPU time that control groups leave this process.
#pragma once

#include <string>

namespace halokern::detail::cpu {

// In whole cores, rounded up; the largest int if there is no quota. The files are under `root`.
int cores_in_quota(const std::string& root = "");

}  // namespace halokern::detail::cpu
