// What a small call costs on the host: leaky_relu on 1,024 float32 elements, with its views ready.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "halokern/halokern.h"
#include "runtime/cuda/driver.h"
#include "tests/support/tensor.h"

namespace halokern::bench {
namespace {

using detail::cuda::Driver;
using detail::cuda::Handle;

constexpr int64_t kElements = 1024;
// A batch is too short to fill the driver's queue, which would make the host wait for the GPU.
constexpr int kBatches = 1001, kCallsInBatch = 200;

template <class Work>
double microseconds_for_each(Work work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCallsInBatch; ++i) work();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / kCallsInBatch;
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

struct Problem {
  explicit Problem(Device device)
      : x(device, DType::F32, {kElements}, support::Values(kElements, -1)),
        y(device, DType::F32, {kElements}) {}
  void operator()() const { leaky_relu(x, y); }

  support::Tensor x, y;
};

// Repeats the very cuLaunchKernelEx that a call ends in, from inside that call, while its arguments
// are alive.
double time_bare_launch(const Problem& call) {
  static const auto launch = detail::cuda::driver().launch;
  static double microseconds = 0;
  auto& driver = const_cast<Driver&>(detail::cuda::driver());
  driver.launch = [](auto... arguments) {
    detail::cuda::Result result = 0;
    microseconds = microseconds_for_each([&] { result |= launch(arguments...); });
    return result;
  };
  call();
  driver.launch = launch;
  return microseconds;
}

void time_cpu() {
  const Problem call(Device::cpu());
  std::vector<double> samples(kBatches);
  for (double& sample : samples) sample = microseconds_for_each(std::cref(call));
  std::printf("%s\n  a call: %.3f us\n", support::hardware_name(Device::cpu()).c_str(),
              median(samples));
}

void time_cuda() {
  const Problem call(Device::cuda(0));
  const Driver& driver = detail::cuda::driver();
  auto drain = [&] { driver.check(driver.synchronize(Handle()), "wait for the stream"); };
  call();
  std::vector<double> calls(kBatches), launches(kBatches);
  for (int batch = 0; batch < kBatches; ++batch) {
    drain();
    calls[batch] = microseconds_for_each(std::cref(call));
    drain();
    launches[batch] = time_bare_launch(call);
  }
  std::printf(
      "%s\n  a call: %.3f us\n  a bare cuLaunchKernelEx: %.3f us\n  the difference: %.3f us\n",
      support::hardware_name(Device::cuda(0)).c_str(), median(calls), median(launches),
      median(calls) - median(launches));
}

}  // namespace
}  // namespace halokern::bench

int main() try {
  halokern::bench::time_cpu();
  if (halokern::support::have_gpu()) {
    halokern::bench::time_cuda();
  } else {
    std::puts("There is no GPU to time.");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
