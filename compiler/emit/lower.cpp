#include "compiler/emit/lower.h"

#include <sstream>

#include "compiler/emit/entry_point.h"
#include "compiler/emit/runtime_calls.h"
#include "compiler/json_file.h"
#include "compiler/lowering/passes.h"

namespace halokern::gen {

using namespace Halide;

void lower(Pipeline pipeline, const std::vector<Argument>& arguments, std::vector<Pass> passes,
           const Target& target, const std::string& directives, const std::filesystem::path& stem) {
  passes.insert(passes.begin(), keep_comparisons_ordered());
  passes.push_back(join_halves());
  if (!target.has_feature(Target::CUDA)) {
    passes.push_back(target.has_feature(Target::AVX512) ? hide_selected_constants()
                                                        : store_tails_in_pieces());
  }
  for (const Pass& pass : passes) pipeline.add_custom_lowering_pass(pass.mutator.get(), nullptr);

  const std::string symbol = stem.filename();
  const Module module =
      pipeline.compile_to_module(arguments, symbol, target, LinkageType::External);
  std::ostringstream statement;
  statement << module.get_conceptual_stmt();
  replace_file(stem.string() + ".stmt", statement.str());

  // The PTX is already a constant of the host code, so the host needs no CUDA support.
  Module host(symbol, target.without_feature(Target::CUDA).without_feature(Target::LargeBuffers));
  host.set_any_strict_float(true);
  for (Internal::LoweredFunc function : module.functions()) {
    const BoundFunction bound = bind_runtime_calls(module, function.body, symbol, directives);
    function.body = bound.body;
    host.append(function.name == symbol ? taking_addresses(function) : function);
    if (bound.ptx.empty()) continue;
    replace_file(stem.string() + ".ptx", bound.ptx);
    host.append(loader_of(bound.deflated_ptx, symbol));
  }
  host.compile({{OutputFileType::object, stem.string() + ".o"}});
}

}  // namespace halokern::gen
