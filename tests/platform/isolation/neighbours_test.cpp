// A program with a Halide runtime of its own, and a shared library with a second halokern.
#include <HalideRuntime.h>
#include <dlfcn.h>

#include "tests/support/backend_test.h"

extern "C" int their_pipeline(halide_buffer_t* sums);

namespace halokern::test {
namespace {

// How often their runtime's handlers ran: tasks, allocations and errors.
std::array<int, 3> handled = {};

void install_their_handlers() {
  halide_set_custom_do_par_for(
      [](void* user, halide_task_t task, int first, int count, uint8_t* closure) {
        ++handled[0];
        return halide_default_do_par_for(user, task, first, count, closure);
      });
  halide_set_custom_malloc([](void* user, size_t bytes) {
    ++handled[1];
    return halide_default_malloc(user, bytes);
  });
  halide_set_error_handler([](void* /*user*/, const char* /*message*/) { ++handled[2]; });
}

// Threads, a workspace and an error.
void use_halokern() {
  const Tensor x(Device::cpu(), DType::F32, {1, 4, 64, 64}, Values(1 << 14, 3));
  const Tensor y(Device::cpu(), DType::F32, {1, 4, 256, 256});
  interpolate(x, y, {InterpolationMode::Bilinear}, {.threads = 3});
  EXPECT_TRUE(holds(y, Values(1 << 18, 3)));
  EXPECT_THROW(leaky_relu(x, y), Error);
}

TEST(Neighbours, AnotherHalideRuntimeKeepsItsHandlersAndSeesNothingOfOurs) {
  install_their_handlers();
  use_halokern();
  EXPECT_EQ(handled, (std::array{0, 0, 0}));

  std::array<int, 3> sums{};
  halide_dimension_t row(0, 3, 1);
  halide_buffer_t buffer{};
  buffer.host = reinterpret_cast<uint8_t*>(sums.data());
  buffer.type = halide_type_of<int>();
  buffer.dimensions = 1;
  buffer.dim = &row;
  EXPECT_EQ(their_pipeline(&buffer), 0);
  EXPECT_EQ(sums, (std::array{1, 5, 13}));
  EXPECT_NE(their_pipeline(nullptr), 0);
  EXPECT_EQ(handled, (std::array{1, 1, 1}));

  halide_shutdown_thread_pool();
  use_halokern();
  EXPECT_EQ(handled, (std::array{1, 1, 1}));
}

// Its workers are still spinning in its code when it is closed.
TEST(Neighbours, ASharedLibraryCanBeClosedRightAfterACall) {
  for (int round = 0; round < 20; ++round) {
    void* plugin = dlopen(HALOKERN_PLUGIN, RTLD_NOW);
    ASSERT_NE(plugin, nullptr) << dlerror();
    EXPECT_EQ(dlsym(plugin, "halokern_parallel_for"), nullptr);
    std::vector<float> data(1 << 18, -2);
    reinterpret_cast<void (*)(float*, int64_t)>(dlsym(plugin, "halve_negatives"))(data.data(),
                                                                                  1 << 18);
    dlclose(plugin);
    EXPECT_EQ(std::ranges::count(data, -1.0F), std::ssize(data));
    EXPECT_NE(dlopen(HALOKERN_PLUGIN, RTLD_NOW | RTLD_NOLOAD), nullptr) << "it must stay loaded";
  }
  use_halokern();
}

}  // namespace
}  // namespace halokern::test
