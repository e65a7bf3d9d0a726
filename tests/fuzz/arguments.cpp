// libFuzzer on the argument checks of every function, and on the planning behind them.
#include <cstdint>

#include "tests/operators/property/wild_trial.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  halokern::property::run_wild_trial({data, size});
  return 0;
}
