// The copy whose rate the benchmark takes as the memory floor.
#include "generators/patterns/pointwise.h"

namespace halokern::gen {

std::map<std::string, Generator> generators() {
  return {{"copy", map_of([](Map& map) { map.output(map.input("input")); })}};
}

}  // namespace halokern::gen
