#include "runtime/cpu/hardware.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "runtime/cpu/quota.h"

namespace halokern::detail::cpu {
namespace {

Target detect_target() {
#if defined(__x86_64__)
  __builtin_cpu_init();  // a call may come before the constructors have run
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  // Halide compiles for Haswell and for Skylake-SP.
  if (f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq");
    return avx512 ? Target::avx512 : Target::avx2;
  }
#endif
  return Target::baseline;
}

Target allowed_target() {
  const char* value = std::getenv("HALOKERN_CPU_TARGET");
  const std::string_view name = value != nullptr ? value : "";
  return name == "baseline" ? Target::baseline : name == "avx2" ? Target::avx2 : Target::avx512;
}

}  // namespace

Target best_target() {
  static const Target target = std::min(detect_target(), allowed_target());
  return target;
}

bool has_vnni() {
#if defined(__x86_64__)
  // Code for Halide's Zen 4 may also use the others, which came with Ice Lake.
  static const bool has_all =
      best_target() == Target::avx512 && __builtin_cpu_supports("avx512vnni") &&
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
      __builtin_cpu_supports("gfni");
  return has_all;
#else
  return false;
#endif
}

bool prefetches_walks() {
#if defined(__x86_64__)
  static const bool is_zen_4_or_later =
      detect_target() == Target::avx512 && __builtin_cpu_is("amd");
  return is_zen_4_or_later;
#else
  return false;
#endif
}

int allowed_cores() {
  static const int quota = cores_in_quota();
  cpu_set_t set;
  const int cores = sched_getaffinity(0, sizeof set, &set) == 0
                        ? CPU_COUNT(&set)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(cores, 1, quota);
}

}  // namespace halokern::detail::cpu
