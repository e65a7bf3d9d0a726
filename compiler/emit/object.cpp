#include <nlohmann/json.hpp>
#include <set>

#include "compiler/emit/cache.h"
#include "compiler/emit/fingerprint.h"
#include "compiler/emit/libdevice.h"
#include "compiler/emit/lower.h"
#include "compiler/emit/outputs.h"
#include "compiler/emit/process.h"

namespace halokern::gen {
namespace {

namespace fs = std::filesystem;

void compile(const Variant& variant, const Halide::Pipeline& pipeline, const Halide::Target& target,
             const fs::path& stem) {
  const Kernel& kernel = variant.kernel;
  auto write = [&] {
    lower(pipeline, kernel.in.arguments(), kernel.passes, target, kernel.directives(), stem);
  };
  if (variant.target != "cuda") return write();
  in_a_child([&] {
    leave_out_libdevice();
    write();
    return "";
  });
  if (calls_libdevice(bytes_of(stem.string() + ".ptx"))) write();
}

void compile_unless_current(const Variant& variant, const fs::path& folder,
                            const VariantCache& cache) {
  const Halide::Pipeline pipeline(variant.kernel.output);
  Halide::Target target = variant.spec.target;
  target.set_feature(Halide::Target::LargeBuffers, variant.kernel.wide_offsets);
  for (const auto feature : variant.kernel.features) target.set_feature(feature);

  const fs::path stem = folder / variant.symbol;
  const std::string key = fingerprint(variant, pipeline, target);
  make_unless_current(stem.string() + ".o", key, [&] {
    if (cache.restore(key, stem)) return;
    compile(variant, pipeline, target, stem);
    cache.keep(key, stem);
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
  const VariantCache cache;
  Json listing = Json::array();
  std::set<std::string> symbols;
  std::vector<std::string> objects;
  for (const Cell& cell : cells) {
    listing.push_back(Json::parse(in_a_child([&] {
      const Variant variant = define(cell);
      compile_unless_current(variant, folder, cache);
      return knobs_of(variant).dump();
    })));
    const std::string symbol = listing.back().at("symbol");
    if (symbols.insert(symbol).second) objects.push_back(folder / (symbol + ".o"));
  }
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (symbols.count(file.stem()) == 0) fs::remove(file);
  }
  replace_file(folder / "knobs.json", listing.dump());
  link(linker, objects, path);
}

}  // namespace halokern::gen
