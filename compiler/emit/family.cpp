#include <set>
#include <sstream>

#include "compiler/emit/arguments.h"
#include "compiler/emit/outputs.h"
#include "compiler/forms.h"

namespace halokern::gen {
namespace {

void write_resampling_tables(std::ostream& text, const Json& request, const Family& family) {
  text << "inline constexpr std::array<Filter, " << family.filters.size() << "> kFilters = {{\n";
  for (const Filter* filter : family.filters) {
    text << "    {\"" << filter->name << "\", InterpolationMode{" << static_cast<int>(filter->mode)
         << "}, Filter::Window{" << static_cast<int>(filter->window) << "}, " << filter->radius
         << "},\n";
  }
  text << "}};\n\ninline constexpr std::array kPlanNames = {";
  for (const Json& plan : request.at("plans")) text << "std::string_view(" << plan << "), ";
  text << "};\n\n";
}

void write_epilogues(std::ostream& text, const Family& family) {
  text << "inline constexpr std::array<Epilogue, " << family.epilogues.size() << "> "
       << family.epilogue_table << " = {{\n";
  for (const Epilogue* epilogue : family.epilogues) {
    text << "    {\"" << epilogue->name << "\", {";
    for (const char* option : epilogue->options) {
      if (option != nullptr) text << '"' << option << "\", ";
    }
    text << "}},\n";
  }
  text << "}};\n\nnamespace epilogues {\n";
  for (size_t i = 0; i < family.epilogues.size(); ++i) {
    text << "inline constexpr const Epilogue* " << family.epilogues[i]->name << " = &"
         << family.epilogue_table << "[" << i << "];\n";
  }
  text << "}\n\n";
}

std::string header_of(const Json& request, const Family& family) {
  const std::string base = request.at("base");
  std::ostringstream text;
  text << "// Generated.\n#pragma once\n\n#include \""
       << (base.empty() ? "runtime/planning/pointwise/arguments" : "kernels/" + base)
       << ".h\"\n\nnamespace halokern::detail {\n\n";
  // The first family with filters declares them for those that build on it.
  const bool inherits_tables = !family.filters.empty() && base != "core";
  if (!family.filters.empty() && !inherits_tables) write_resampling_tables(text, request, family);
  if (!family.epilogues.empty() && !inherits_tables) write_epilogues(text, family);
  std::set<std::string> written;
  for (const Json& kernel : request["kernels"]) {
    if (is_pointwise(kernel) || !written.insert(arguments_type(kernel)).second) continue;
    for (const std::string& source : struct_sources(kernel)) {
      if (written.insert(source).second) text << source << "\n";
    }
  }

  std::string addresses;
  text << "namespace kernels {\n";
  for (const Json& kernel : request["kernels"]) {
    const std::string name = kernel.at("kernel");
    text << "extern const KernelOf<" << arguments_type(kernel) << "> " << name << ";\n";
    addresses += "&" + name + ", ";
  }
  text << "inline std::array<const Kernel*, " << request["kernels"].size() << "> of_"
       << request["family"].get<std::string>() << "() { return {" << addresses << "}; }\n}\n\n}\n";
  return text.str();
}

}  // namespace

void emit_family(const Json& request, const std::filesystem::path& path) {
  std::filesystem::create_directories(path.parent_path());
  update_file(path, header_of(request, this_family()));
}

}  // namespace halokern::gen
