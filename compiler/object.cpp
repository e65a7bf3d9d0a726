#include "compiler/object.h"

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "compiler/lower.h"
#include "compiler/process.h"
#include "compiler/table.h"

namespace halokern::gen {
namespace {

namespace fs = std::filesystem;

// All that the variant's code depends on. `lowering` stands for the code of the passes.
std::string fingerprint(const Variant& variant, const Halide::Pipeline& pipeline,
                        const Halide::Target& target, const std::string& lowering) {
  std::vector<std::uint8_t> serialized;
  std::map<std::string, Halide::Parameter> parameters;
  Halide::serialize_pipeline(pipeline, serialized, parameters);
  std::ostringstream text;
  text << std::string(serialized.begin(), serialized.end()) << target << lowering
       << variant.kernel.registers;
  for (const Pass& pass : variant.kernel.passes) text << pass.description << ";";
  for (const Halide::Argument& argument : variant.kernel.arguments)
    text << argument.name << argument.type << int{argument.dimensions} << ";";
  return text.str();
}

void compile_unless_current(const Variant& variant, const fs::path& folder,
                            const std::string& lowering) {
  const Halide::Pipeline pipeline(variant.kernel.output);
  Halide::Target target = variant.spec.target;
  target.set_feature(Halide::Target::LargeBuffers, variant.kernel.wide_offsets);
  for (const auto feature : variant.kernel.features) target.set_feature(feature);

  const fs::path stem = folder / variant.symbol;
  make_unless_current(stem.string() + ".o", fingerprint(variant, pipeline, target, lowering), [&] {
    lower(pipeline, variant.kernel.arguments, variant.kernel.passes, target,
          variant.kernel.registers, stem);
  });
}

void link(const std::string& linker, std::vector<std::string> objects, const fs::path& to) {
  const std::string draft = to.string() + ".part";
  objects.insert(objects.begin(), {linker, "-r", "-o", draft});
  run_program(objects);
  update_file(to, bytes_of(draft));
  fs::remove(draft);
}

}  // namespace

void emit_object(const Json& request, const std::string& target, const fs::path& path,
                 const std::string& linker) {
  const fs::path folder = fs::path(path).replace_extension();
  fs::create_directories(folder);
  const std::vector<Cell> cells = cells_of(request, target);
  if (cells.empty()) {
    fs::remove_all(folder);
    Halide::Module nothing("nothing", halide_target(request, "baseline"));
    nothing.set_any_strict_float(true);
    return nothing.compile({{Halide::OutputFileType::object, path.string()}});
  }

  // Halide numbers its names through a process. With one for each variant, neither its code nor
  // its fingerprint depends on the variants before it.
  const std::string lowering = HALOKERN_HALIDE_VERSION + hash_of(bytes_of(HALOKERN_LOWERING));
  for (const Cell& cell : cells) {
    in_a_child([&] { compile_unless_current(define(cell), folder, lowering); });
  }

  const std::vector<Variant> variants = define(cells);
  std::set<std::string> symbols;
  std::vector<std::string> objects;
  for (const Variant& variant : variants) {
    if (symbols.insert(variant.symbol).second) objects.push_back(folder / (variant.symbol + ".o"));
  }
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (symbols.count(file.stem()) == 0) fs::remove(file);
  }
  emit_knobs(variants, folder / "knobs.json");
  link(linker, objects, path);
}

}  // namespace halokern::gen
