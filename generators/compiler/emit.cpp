#include "generators/compiler/emit.h"

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "generators/compiler/runtime_calls.h"
#include "schedules/passes/passes.h"

namespace halokern::gen {

using namespace Halide;

namespace {

Module lower(const Variant& variant) {
  const Kernel& kernel = variant.kernel;
  Target target = variant.spec.target;
  target.set_feature(Target::LargeBuffers, kernel.wide_offsets);

  Pipeline pipeline(kernel.output);
  std::vector<Pass> passes = {keep_comparisons_ordered()};
  passes.insert(passes.end(), kernel.passes.begin(), kernel.passes.end());
  passes.push_back(join_halves());
  if (target.has_feature(Target::AVX512)) passes.push_back(hide_selected_constants());
  for (const Pass& pass : passes) pipeline.add_custom_lowering_pass(pass.get(), nullptr);
  return pipeline.compile_to_module(kernel.arguments, variant.symbol, target,
                                    LinkageType::ExternalPlusArgv);
}

}  // namespace

std::string dtype_source(std::string type) {
  for (char& letter : type) letter = static_cast<char>(std::toupper(letter));
  return "DType::" + type;
}

std::string declaration_source(const Variant& variant) {
  return "extern \"C\" int " + variant.symbol + "_argv(void**);\n";
}

std::string variant_source(const Variant& variant) {
  std::ostringstream text;
  text << "{" << variant.symbol << "_argv, \"" << variant.spec.form << "\", {";
  for (size_t group = 0; group < 3; ++group)
    text << dtype_source(variant.spec.type(group).name) << ", ";
  text << "}, Target::" << variant.target << (variant.tuned ? ", true, " : ", false, ")
       << variant.compute_capability << ", \"" << variant.shapes << "\", [] { Knobs k; ";
  for (const auto& [name, knob] : variant.knobs.declared()) {
    text << "k." << name << " = " << knob.value << "; ";
  }
  text << "return k; }(), \"" << variant.symbol << "\"}";
  return text.str();
}

void emit_object(const std::vector<Variant>& variants, const Target& target,
                 const std::filesystem::path& path) {
  const std::filesystem::path listings = std::filesystem::path(path).replace_extension();
  std::filesystem::remove_all(listings);
  std::filesystem::create_directories(listings);

  // The PTX is already text in the host code, so the host needs no CUDA support.
  Module all(path.stem().string(), target.without_feature(Target::CUDA));
  all.set_any_strict_float(true);

  std::set<std::string> symbols;
  for (const Variant& variant : variants) {
    if (!symbols.insert(variant.symbol).second) continue;
    const Module module = lower(variant);
    std::ostringstream statement;
    statement << module.get_conceptual_stmt();
    replace_file(listings / (variant.symbol + ".stmt"), statement.str());

    for (Internal::LoweredFunc function : module.functions()) {
      const BoundFunction bound = bind_runtime_calls(module, function.body, variant.symbol);
      if (!bound.ptx.empty()) replace_file(listings / (variant.symbol + ".ptx"), bound.ptx);
      function.body = bound.body;
      all.append(function);
    }
  }
  emit_knobs(variants, listings / "knobs.json");
  all.compile({{OutputFileType::object, path.string()}});
}

void emit_table(const std::vector<Variant>& variants, const std::string& kernel,
                const std::filesystem::path& path) {
  std::ostringstream declarations;
  std::ostringstream rows;
  for (const Variant& variant : variants) {
    declarations << declaration_source(variant);
    rows << "    " << variant_source(variant) << ",\n";
  }

  std::ostringstream text;
  text << "#include \"runtime/kernel.h\"\n\n"
       << declarations.str() << "\nnamespace halokern::detail::kernels {\n\n"
       << "constexpr std::array<Variant, " << variants.size() << "> kVariants = {{\n"
       << rows.str() << "}};\n\n"
       << "extern const Kernel " << kernel << " = {\"" << kernel
       << "\", kVariants.data(), kVariants.size()};\n\n}\n";
  replace_file(path, text.str());
}

void emit_knobs(const std::vector<Variant>& variants, const std::filesystem::path& path) {
  Json list = Json::array();
  for (const Variant& variant : variants) {
    Json knobs = Json::object();
    for (const auto& [name, knob] : variant.knobs.declared()) {
      knobs[name] = {
          {"value", knob.value}, {"choices", knob.choices}, {"compiled", knob.shapes_code}};
    }
    list.push_back({{"form", variant.spec.form},
                    {"types", variant.types},
                    {"target", variant.target},
                    {"tuned", variant.tuned},
                    {"symbol", variant.symbol},
                    {"knobs", knobs}});
  }
  replace_file(path, list.dump());
}

}  // namespace halokern::gen
