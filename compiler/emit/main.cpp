// The kernel compiler of one family. The build and the tuner run it as
//   <program> REQUEST WHAT OUTPUT [TOOL]
// where WHAT is a target, or one of table, knobs, direct_header, direct_source, machine_code and
// family. TOOL is the linker for a target, and ptxas for machine code.
#include <iostream>
#include <nlohmann/json.hpp>

#include "compiler/emit/outputs.h"

int main(int argc, char** argv) try {
  using namespace halokern;
  using namespace halokern::gen;
  if (argc != 4 && argc != 5) throw std::runtime_error("expected REQUEST WHAT OUTPUT [TOOL]");
  const Json request = read_json_file(argv[1]);
  const std::string what = argv[2];
  const std::filesystem::path output = argv[3];

  const std::map<std::string, decltype(&emit_table)> without_a_tool = {
      {"family", emit_family},
      {"table", emit_table},
      {"knobs", emit_knobs},
      {"direct_header", emit_direct_header},
      {"direct_source", emit_direct_source}};
  if (without_a_tool.count(what) > 0) {
    without_a_tool.at(what)(request, output);
  } else if (what == "machine_code") {
    emit_machine_code(request, output, argc == 5 ? argv[4] : "ptxas");
  } else {
    emit_object(request, what, output, argc == 5 ? argv[4] : "ld");
  }
  return 0;
} catch (const Halide::Error& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
