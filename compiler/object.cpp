#include "compiler/object.h"

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "compiler/lower.h"
#include "compiler/table.h"

namespace halokern::gen {
namespace {

namespace fs = std::filesystem;

std::string bytes_of(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string hash_of(const std::string& bytes) {
  return std::to_string(std::hash<std::string>()(bytes));
}

// Waits for `work`. If it throws, the child reports that from main, and this process ends too.
void in_a_child(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child == 0) std::exit(work());
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0 || WIFSIGNALED(status))
    throw std::runtime_error("a compiling process was lost");
  if (status != 0) std::exit(WEXITSTATUS(status));
}

// All that the variant's code depends on. `lowering` stands for the code of the passes.
std::string fingerprint(const Variant& variant, const Halide::Pipeline& pipeline,
                        const Halide::Target& target, const std::string& lowering) {
  std::vector<std::uint8_t> serialized;
  std::map<std::string, Halide::Parameter> parameters;
  Halide::serialize_pipeline(pipeline, serialized, parameters);
  std::ostringstream text;
  text << std::string(serialized.begin(), serialized.end()) << target << lowering;
  for (const Pass& pass : variant.kernel.passes) text << pass.description << ";";
  for (const Halide::Argument& argument : variant.kernel.arguments)
    text << argument.name << argument.type << int{argument.dimensions} << ";";
  return hash_of(text.str());
}

void compile_unless_current(const Variant& variant, const fs::path& folder,
                            const std::string& lowering) {
  const Halide::Pipeline pipeline(variant.kernel.output);
  Halide::Target target = variant.spec.target;
  target.set_feature(Halide::Target::LargeBuffers, variant.kernel.wide_offsets);

  const fs::path stem = folder / variant.symbol, record = stem.string() + ".hash";
  const std::string current = fingerprint(variant, pipeline, target, lowering);
  if (bytes_of(record) == current && fs::exists(stem.string() + ".o")) return;
  fs::remove(record);
  lower(pipeline, variant.kernel.arguments, variant.kernel.passes, target, stem);
  replace_file(record, current);
}

void link(const std::string& linker, const std::vector<std::string>& objects, const fs::path& to) {
  const std::string draft = to.string() + ".part";
  std::vector<const char*> command = {linker.c_str(), "-r", "-o", draft.c_str()};
  for (const std::string& object : objects) command.push_back(object.c_str());
  command.push_back(nullptr);
  in_a_child([&] {
    execvp(linker.c_str(), const_cast<char* const*>(command.data()));
    std::perror(linker.c_str());
    return 1;
  });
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
    in_a_child([&] {
      compile_unless_current(define(cell), folder, lowering);
      return 0;
    });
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
