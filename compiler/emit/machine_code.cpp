#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "compiler/emit/outputs.h"
#include "compiler/emit/process.h"
#include "runtime/cuda/ptx.h"

namespace halokern::gen {

void emit_machine_code(const Json& request, const std::filesystem::path& path,
                       const std::string& assembler) {
  namespace fs = std::filesystem;
  const fs::path listings =
                     path.parent_path() / (request.at("kernel").get<std::string>() + ".cuda"),
                 folder = fs::path(path).replace_extension();
  fs::create_directories(folder);
  const std::string version = assembler + std::to_string(fs::file_size(assembler));
  std::set<std::string> symbols;
  for (const Variant& variant : define(cells_of(request, "cuda"))) symbols.insert(variant.symbol);

  std::ostringstream text;
  text << "#include \"runtime/core/kernel.h\"\n";
  for (const std::string& symbol : symbols) {
    std::ostringstream list;
    for (const int card : request.at("architectures")) {
      const std::string name = symbol + "_sm" + std::to_string(card), stem = folder / name;
      const std::string ptx =
          detail::cuda::ptx_for_card(bytes_of(listings / (symbol + ".ptx")), card);
      make_unless_current(stem + ".cubin", ptx + version, [&] {
        replace_file(stem + ".ptx", ptx);
        run_program(
            {assembler, "-arch=sm_" + std::to_string(card), "-o", stem + ".cubin", stem + ".ptx"});
      });
      // The hash has this file compiled again when the code changes.
      text << "\n// " << hash_of(ptx + version) << "\nasm(R\"(.pushsection .rodata\n.balign 16\n"
           << name << ": .incbin \"" << stem << ".cubin\"\n.popsection)\");\n"
           << "extern \"C\" [[gnu::visibility(\"hidden\")]] const char " << name << "[];\n";
      list << "{" << card << ", " << name << "}, ";
    }
    text << "extern \"C\" const halokern::detail::MachineCode " << symbol << "_code[] = {"
         << list.str() << "{}};\n";
  }
  update_file(path, text.str());
}

}  // namespace halokern::gen
