// The caller's threads, and the library's.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <latch>
#include <mutex>
#include <thread>

#include "runtime/cpu/hardware.h"
#include "runtime/cpu/thread_pool.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

// Halves a large tensor of -2, and says whether all became -1.
bool halves_correctly(const Context& context) {
  std::vector<float> data(1 << 19, -2);
  const TensorView view(data.data(), {1 << 19});
  leaky_relu(view, view, {0.5}, context);
  return std::ranges::count(data, -1.0F) == std::ssize(data);
}

TEST(Threads, TheCallersPoolGetsLargeTensorsOnly) {
  int calls = 0;
  const Context context{.parallel_for = [&](int count, const std::function<void(int)>& task) {
    ++calls;
    while (count > 0) task(--count);
  }};
  std::vector<float> small(4096);
  leaky_relu(TensorView(small.data(), {4096}), TensorView(small.data(), {4096}), {}, context);
  EXPECT_EQ(calls, 0);
  EXPECT_TRUE(halves_correctly(context));
  EXPECT_EQ(calls, 1);
}

TEST(Threads, AnExceptionFromTheCallersPoolReachesTheCaller) {
  const Context context{
      .parallel_for = [](int, const std::function<void(int)>&) { throw std::logic_error("full"); }};
  EXPECT_THROW(halves_correctly(context), std::logic_error);
}

TEST(Threads, ManyCallersShareTheDefaultPool) {
  std::atomic<int> correct = 0;
  {
    std::vector<std::jthread> callers;
    callers.reserve(6);
    for (int i = 0; i < 6; ++i) {
      callers.emplace_back([&, i] {
        for (int call = 0; call < 10; ++call) correct += halves_correctly({.threads = i}) ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(correct, 60);
}

TEST(Threads, WorkersRoundAsTheCallerDoes) {
  const Dims shape = {1 << 20};
  const Tensor x(Device::cpu(), DType::F32, shape, Values(1 << 20, -1.0 / 3)),
      y(Device::cpu(), DType::F32, shape);
  leaky_relu(x, y, {0.1}, {.threads = 4});
  for (const int mode : {FE_UPWARD, FE_DOWNWARD}) {
    std::fesetround(mode);
    leaky_relu(x, y, {0.1}, {.threads = 4});
    std::fesetround(FE_TONEAREST);
    const Values values = y.read();
    EXPECT_EQ(std::ranges::count(values, values[0]), std::ssize(values));
  }
}

TEST(Threads, CallsWorkAfterFork) {
  ASSERT_TRUE(halves_correctly({.threads = 3}));
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(halves_correctly({.threads = 3}) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

// Runs `task` once on each of three threads, two of them the pool's.
void on_three_threads(const std::function<void()>& task) {
  std::latch arrived(3);
  std::mutex mutex;
  detail::cpu::run_on_pool(3, 3, [&](int) {
    arrived.arrive_and_wait();
    const std::lock_guard lock(mutex);
    task();
  });
}

TEST(Threads, TheDefaultKeepsToTheCallersCores) {
  ASSERT_TRUE(halves_correctly({.threads = 3}));
  std::jthread([] {
    const int core = sched_getcpu();
    cpu_set_t one{};
    CPU_SET(core, &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(detail::cpu::allowed_cores(), 1);
    on_three_threads([&] {
      cpu_set_t cores{};
      sched_getaffinity(0, sizeof cores, &cores);
      EXPECT_TRUE(CPU_EQUAL(&cores, &one));
    });
  }).join();

  const int cores = detail::cpu::allowed_cores();
  on_three_threads([&] { EXPECT_EQ(detail::cpu::allowed_cores(), cores); });
}

TEST(Threads, NoMoreRunThanTheCallerAllows) {
  ASSERT_TRUE(halves_correctly({.threads = 6}));
  std::mutex mutex;
  std::set<std::thread::id> seen;
  detail::cpu::run_on_pool(1000, 2, [&](int) {
    std::this_thread::yield();
    const std::lock_guard lock(mutex);
    seen.insert(std::this_thread::get_id());
  });
  EXPECT_LE(seen.size(), 2);
}

TEST(Threads, WorkersLeaveSignalsToTheProgram) {
  const std::thread::id caller = std::this_thread::get_id();
  on_three_threads([&] {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(sigismember(&blocked, SIGTERM) == 1, std::this_thread::get_id() != caller);
  });
}

using ManyCallers = BackendTest;

// On CUDA each has a stream, and they race to load the same kernels.
TEST_P(ManyCallers, GetWhatEachWouldGetAlone) {
  constexpr int kCallers = 8;
  struct Work {
    void operator()(const Context& context) const {
      interpolate(x, y, {InterpolationMode::Bicubic, false, true}, context);
      hardtanh(y, y, {0.1, 0.9}, context);
      binary_cross_entropy(y, y, loss, {}, context);
      interpolate_backward(y, dx, {InterpolationMode::Bilinear}, context);
    }
    Tensor x, y, loss, dx;
  };
  std::vector<Work> all;
  all.reserve(kCallers);
  for (int i = 0; i < kCallers; ++i) {
    const Dims shape = {1, 3, 40 + i, 56};
    all.push_back({random(DType::F32, shape, 0, 1), empty(DType::F32, {1, 3, 150, 160 + i}),
                   empty(DType::F32, {}), empty(DType::F32, shape)});
  }

  detail::Overrides overrides;
  overrides.best_cpu_target = GetParam();
  std::latch start(kCallers);
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (const Work& work : all) {
    callers.emplace_back([&] {
      const auto stream = GetParam() == Target::cuda ? support::gpu::stream() : nullptr;
      const detail::ScopedOverrides same_target(overrides);
      start.arrive_and_wait();
      for (int round = 0; round < 20; ++round) {
        ASSERT_NO_THROW(work({.stream = stream.get(), .threads = round % 4}));
      }
    });
  }
  callers.clear();

  for (const Work& work : all) {
    const Values loss = work.loss.read(), dx = work.dx.read();
    work({.threads = 1});
    EXPECT_TRUE(same_bits(loss, work.loss.read()));
    EXPECT_TRUE(same_bits(dx, work.dx.read()));
  }
}

HALOKERN_ON_EVERY_BACKEND(ManyCallers);

}  // namespace
}  // namespace halokern::test
