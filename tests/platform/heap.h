// Watches the heap. The linker sends this program's malloc and aligned_alloc through heap.cpp,
// which also replaces operator new.
#pragma once

#include <functional>

namespace halokern::test {

// Runs `work`, and counts this thread's allocations. The one with the index `failing` fails.
int count_allocations(const std::function<void()>& work, int failing = -1);

}  // namespace halokern::test
