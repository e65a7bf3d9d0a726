// The copy whose rate the benchmark takes as the memory floor.
#include "schedules/pointwise/schedules.h"

namespace halokern::gen {

Family family() {
  Family baseline;
  baseline.kernels["copy"] = map_of([](Map& map) { map.output(map.input("input")); });
  return baseline;
}

}  // namespace halokern::gen
