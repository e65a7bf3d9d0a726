#include "compiler/emit/fingerprint.h"

#include <unistd.h>

#include <sstream>

#include "compiler/json_file.h"

namespace halokern::gen {
namespace {

// The SHA-256 of Halide's library and of our passes', and the settings that Halide reads.
void describe_toolchain(std::ostream& text) {
  std::istringstream lines(read_text_file(HALOKERN_TOOLCHAIN_HASHES));
  for (std::string line; std::getline(lines, line);) text << line.substr(0, line.find(' ')) << ";";
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (Halide::Internal::starts_with(*variable, "HL_")) text << *variable << ";";
  }
}

// A serialized pipeline has only the names and types of its inputs, not what it assumes of them.
void describe_constraints(std::ostream& text, const Halide::Parameter& input) {
  std::vector<Expr> constraints;
  if (input.is_buffer()) {
    constraints = {input.host_alignment(), static_cast<int>(input.memory_type())};
    for (int d = 0; d < input.dimensions(); ++d) {
      constraints.insert(constraints.end(), {input.min_constraint(d), input.extent_constraint(d),
                                             input.stride_constraint(d)});
    }
  } else {
    constraints = {input.min_value(), input.max_value()};
  }
  for (const Expr& constraint : constraints) text << constraint << ";";
}

}  // namespace

std::string fingerprint(const Variant& variant, const Halide::Pipeline& pipeline,
                        const Halide::Target& target) {
  std::vector<std::uint8_t> serialized;
  std::map<std::string, Halide::Parameter> inputs;
  Halide::serialize_pipeline(pipeline, serialized, inputs);

  std::ostringstream text;
  describe_toolchain(text);
  text << variant.symbol << ";" << target << ";" << variant.kernel.directives() << ";";
  for (const Pass& pass : variant.kernel.passes) text << pass.description << ";";
  for (const Halide::Argument& argument : variant.kernel.in.arguments())
    text << argument.name << " " << argument.type << " " << int{argument.dimensions} << ";";
  for (const auto& [name, input] : inputs) describe_constraints(text << name << ":", input);
  text.write(reinterpret_cast<const char*>(serialized.data()),
             static_cast<std::streamsize>(serialized.size()));
  return text.str();
}

}  // namespace halokern::gen
