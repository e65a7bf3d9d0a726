// All that generated code calls; compiler/emit/runtime_calls.cpp binds it to these names.
// Nothing may be thrown through generated code.
#include "runtime/core/call.h"
#include "runtime/cpu/workspace.h"

using halokern::detail::Call;
namespace cpu = halokern::detail::cpu;

namespace {

template <class Step>
int guarded(Call* call, Step step) noexcept {
  try {
    step();
    return 0;
  } catch (...) {
    call->defer_current_exception();
    return -1;
  }
}

}  // namespace

extern "C" {

int halokern_parallel_for(Call* call, int (*task)(Call*, int, std::uint8_t*), int first, int count,
                          std::uint8_t* closure) {
  auto run = [&](int index) {
    task(call, first + index, closure);
    if (call->traffic() == cpu::Traffic::Streamed) cpu::finish_streaming();
  };
  if (count == 1) return run(0), 0;
  return guarded(call, [&] { call->parallel_for(count, std::ref(run)); });
}

int halokern_traffic(Call* call) { return static_cast<int>(call->traffic()); }

int halokern_stream(void* to, const void* from, int bytes) {
  cpu::stream(to, from, bytes);
  return 0;
}

int halokern_make_room(cpu::Run* run, char* held, std::int64_t address, int bytes) {
  cpu::make_room(*run, held, address, bytes);
  return 0;
}

void* halokern_workspace(Call* call, int slot, std::int64_t bytes) {
  void* memory = nullptr;
  guarded(call, [&] { memory = cpu::workspace(slot, bytes); });
  return memory;
}

int halokern_cuda_load(Call* call, const char* deflated_ptx, const char* entry) {
  return guarded(call, [&] { call->load_on_cuda(deflated_ptx, entry); });
}

int halokern_cuda_launch(Call* call, const char* deflated_ptx, const char* entry, unsigned blocks_x,
                         unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                         unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                         void* parameters, unsigned parameter_bytes) {
  return guarded(call, [&] {
    call->launch_on_cuda({{deflated_ptx, entry},
                          {blocks_x, blocks_y, blocks_z},
                          {threads_x, threads_y, threads_z},
                          shared_bytes,
                          parameters,
                          parameter_bytes});
  });
}

}  // extern "C"
