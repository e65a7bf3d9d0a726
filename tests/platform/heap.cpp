#include "tests/platform/heap.h"

#include <cstdlib>
#include <memory>
#include <new>

namespace {

struct Watch {
  int failing, count;
};
thread_local Watch* watch = nullptr;

bool next_fails() { return watch != nullptr && watch->count++ == watch->failing; }

}  // namespace

int halokern::test::count_allocations(const std::function<void()>& work, int failing) {
  Watch current{failing, 0};
  const std::shared_ptr<void> stop(nullptr, [](void*) { watch = nullptr; });
  watch = &current;
  work();
  return current.count;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
extern "C" {
void* __real_malloc(size_t bytes);
void* __real_aligned_alloc(size_t alignment, size_t bytes);

void* __wrap_malloc(size_t bytes) { return next_fails() ? nullptr : __real_malloc(bytes); }
void* __wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return next_fails() ? nullptr : __real_aligned_alloc(alignment, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier)

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return __wrap_malloc(bytes);
}
void* operator new(size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }
