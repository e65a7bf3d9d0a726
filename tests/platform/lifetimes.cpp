// Calls the library before main, after it, and while threads end. This runs under AddressSanitizer,
// which also finds what a thread leaves behind.
#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <thread>

#include "halokern/halokern.h"
#include "runtime/cpu/workspace.h"

namespace {

namespace hk = halokern;

void call_from(const char* place) {
  std::vector<float> x(16 * 64 * 300, 2), y(16 * 8 * 100);
  for (const int threads : {1, 2}) {
    const hk::TensorView output(y.data(), {1, 16, 8, 100});
    hk::interpolate({x.data(), {1, 16, 64, 300}}, output,
                    {.mode = hk::InterpolationMode::Linear, .antialias = true},
                    {.threads = threads});
    hk::hardtanh(output, output, {0, 1.5});
  }
  // The sanitizer does not see into kernels, so this touches the memory that they used.
  std::memset(hk::detail::cpu::workspace(0, 64), 0, 64);
  const bool is_right = std::ranges::all_of(y, [](float value) { return value == 1.5F; });
  std::printf("%s %s, ", place, is_right ? "works" : "is wrong");
}

struct CallsWhenDestroyed {
  ~CallsWhenDestroyed() { call_from(place); }
  const char* place;
};

// Made before the library's first call, and so destroyed after all that the library made.
const CallsWhenDestroyed kEarly{"a static's destructor"};
const int kBeforeMain = (call_from("a constructor"), 0);

void end_a_thread(bool calls_first) {
  thread_local const CallsWhenDestroyed early{"a thread-local's destructor"};
  if (calls_first) call_from("a thread");
}

}  // namespace

int main() {
  std::atexit([] { call_from("an exit handler"); });
  for (const bool calls_first : {true, false}) std::thread(end_a_thread, calls_first).join();

  pthread_key_t key = 0;
  pthread_key_create(&key, [](void*) { call_from("a key's destructor"); });
  std::thread([&] {
    pthread_setspecific(key, &key);
    end_a_thread(true);
  }).join();
  end_a_thread(true);
  return kBeforeMain;
}
