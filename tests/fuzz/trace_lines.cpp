// libFuzzer on the parser of traces and case files. Any text gives cases that can be written and
// read again, or else an error that says where in the text it arose.
#include <cstdint>

#include "bench/kernels/case.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace halokern::bench;
  std::vector<Case> cases;
  try {
    cases = parse_cases({data, data + size}, "the text");
  } catch (const std::runtime_error& error) {
    if (!std::string_view(error.what()).starts_with("the text")) throw;
  }
  for (const Case& c : cases) {
    if (parse_case(c.to_json()).to_json() != c.to_json())
      throw std::logic_error("this case does not read back: " + c.to_json().dump());
  }
  return 0;
}
