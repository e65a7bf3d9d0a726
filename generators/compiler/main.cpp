// The kernel compiler of one family. The build and the tuner run it as
//   <program> CONFIGURATION KERNEL WHAT OUTPUT
// where WHAT is a target, or one of table, knobs, direct_header and direct_source.
#include <iostream>
#include <nlohmann/json.hpp>

#include "generators/compiler/direct.h"
#include "generators/compiler/emit.h"

int main(int argc, char** argv) try {
  using namespace halokern;
  using namespace halokern::gen;
  if (argc != 5) throw std::runtime_error("expected CONFIGURATION KERNEL WHAT OUTPUT");
  const Json configuration = read_json_file(argv[1]);
  const std::string kernel = argv[2];
  const std::string what = argv[3];

  if (what == "table") {
    emit_table(variants_of(configuration, kernel, ""), kernel, argv[4]);
  } else if (what == "knobs") {
    emit_knobs(variants_of(configuration, kernel, ""), argv[4]);
  } else if (what == "direct_header") {
    emit_direct_header(variants_of(configuration, kernel, ""), kernel, argv[4]);
  } else if (what == "direct_source") {
    emit_direct_source(variants_of(configuration, kernel, ""), kernel, argv[4]);
  } else {
    emit_object(variants_of(configuration, kernel, what), halide_target(configuration, what),
                argv[4]);
  }
  return 0;
} catch (const Halide::Error& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
