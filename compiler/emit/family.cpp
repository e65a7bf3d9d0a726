#include "compiler/emit/family.h"

#include <set>
#include <sstream>

#include "compiler/emit/activation.h"
#include "compiler/emit/arguments.h"
#include "compiler/manifest.h"

namespace halokern::gen {
namespace {

void write_resampling_tables(std::ostream& text, const Json& request, const Family& family) {
  text << "inline constexpr std::array<Filter, " << family.filters.size() << "> kFilters = {{\n";
  for (const Filter* filter : family.filters) {
    text << "    {\"" << filter->name << "\", InterpolationMode{" << static_cast<int>(filter->mode)
         << "}, Filter::Window{" << static_cast<int>(filter->window) << "}, " << filter->radius
         << "},\n";
  }
  text << "}};\n\ninline constexpr std::array<Epilogue, " << family.epilogues.size()
       << "> kEpilogues = {{\n";
  for (const Epilogue* epilogue : family.epilogues) {
    text << "    {\"" << epilogue->name << "\", {";
    for (const char* option : epilogue->options) {
      if (option != nullptr) text << '"' << option << "\", ";
    }
    text << "}},\n";
  }
  text << "}};\n\nnamespace epilogues {\n";
  for (size_t i = 0; i < family.epilogues.size(); ++i) {
    text << "inline constexpr const Epilogue* " << family.epilogues[i]->name << " = &kEpilogues["
         << i << "];\n";
  }
  text << "}\n\ninline constexpr std::array kPlanNames = {";
  for (const Json& plan : request.at("plans")) text << "std::string_view(" << plan << "), ";
  text << "};\n\n";
}

std::string header_of(const Json& request, const Family& family) {
  const bool pointwise = is_pointwise(request.at("kernels").front());
  std::ostringstream text;
  text << "// Generated.\n#pragma once\n\n#include \"runtime/" << (pointwise ? "pointwise/" : "")
       << "arguments.h\"\n#include \"runtime/core/kernel.h\"\n\nnamespace halokern::detail {\n\n";
  if (!family.filters.empty()) write_resampling_tables(text, request, family);
  std::set<std::string> written;
  for (const Json& kernel : request["kernels"]) {
    if (pointwise || !written.insert(arguments_type(kernel)).second) continue;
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

void check_against_manifest(const Json& request, const Family& family) {
  auto require = [](bool holds, const std::string& name, const char* where) {
    if (!holds) throw std::runtime_error(name + " is missing from " + where);
  };
  Json kernels = Json::array(), activations = Json::array();
  for (const Json& kernel : request.at("kernels")) kernels.push_back(kernel.at("kernel"));
  for (const auto& kernel : family.kernels)
    require(lists(kernels, kernel.first), kernel.first, "the manifest's families");
  for (const Activation& activation : family.activations) {
    require(lists(request.at("activations"), activation.name), activation.name,
            "the manifest's activations");
    activations.push_back(activation.name);
  }
  for (const std::string name : request["activations"])
    require(lists(activations, name), name, "family()");
}

}  // namespace

void emit_family(const Json& request, const std::filesystem::path& folder) {
  const Family& family = this_family();
  check_against_manifest(request, family);
  const std::filesystem::path kernels = folder / "kernels";
  std::filesystem::create_directories(kernels);
  update_file(kernels / (request.at("family").get<std::string>() + ".h"),
              header_of(request, family));

  std::string rows;
  for (const Activation& activation : family.activations) {
    update_file(kernels / (activation.name + ".cpp"), functions_of(activation));
    rows += row_of(activation);
  }
  if (!rows.empty()) update_file(kernels / "activation_list.inc", rows);
}

}  // namespace halokern::gen
