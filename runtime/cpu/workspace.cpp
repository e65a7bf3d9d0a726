#include "runtime/cpu/workspace.h"

#include <pthread.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "halokern/error.h"
#include "runtime/cpu/thread_pool.h"

namespace halokern::detail::cpu {
namespace {

struct Block {
  void* memory;
  std::int64_t bytes;
};

// This has no destructor, since calls may come after one: from exit handlers, and from the
// destructors of statics and of other thread-locals. A key's destructor runs later than those, runs
// again if a still later one calls, and does not run at exit.
thread_local std::array<Block, 8> blocks = {};

void release(void* /*unused*/) {
  for (Block& block : blocks) std::free(block.memory);
  blocks = {};
}

void release_when_the_thread_ends() {
  static pthread_key_t key;
  static const bool has_key = (stay_loaded(), pthread_key_create(&key, release) == 0);
  if (has_key) pthread_setspecific(key, &blocks);
}

}  // namespace

void* workspace(int slot, std::int64_t bytes) {
  constexpr std::int64_t kAlignment = 128;
  Block& block = blocks.at(slot);
  if (block.bytes < bytes) {
    std::free(block.memory);
    block.memory = std::aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
    block.bytes = block.memory != nullptr ? bytes : 0;
    release_when_the_thread_ends();
  }
  if (block.memory == nullptr) throw Error(ErrorCode::OutOfMemory, "out of memory for a tile");
  return block.memory;
}

void trim_workspaces() {
  constexpr std::int64_t kMostKept = 4 << 20;
  for (Block& block : blocks) {
    if (block.bytes > kMostKept) std::free(std::exchange(block, {}).memory);
  }
}

}  // namespace halokern::detail::cpu
