#include <nlohmann/json.hpp>
#include <sstream>

#include "compiler/emit/arguments.h"
#include "compiler/emit/outputs.h"
#include "compiler/forms.h"

namespace halokern::gen {

std::string dtype_source(std::string type) {
  for (char& letter : type) letter = static_cast<char>(std::toupper(letter));
  return "DType::" + type;
}

std::string declaration_source(const Variant& variant) {
  std::ostringstream text;
  const char* in_c = "extern \"C\" ";
  text << in_c << "int " << variant.symbol << "(void**);\n";
  if (variant.target == "cuda") text << in_c << "int " << variant.symbol << "_load(void*);\n";
  if (variant.has_machine_code)
    text << in_c << "const halokern::detail::MachineCode " << variant.symbol << "_code[];\n";
  return text.str();
}

std::string variant_source(const Variant& variant, const std::string& bind) {
  std::ostringstream text;
  text << "{" << variant.symbol << ", " << bind << ", "
       << (variant.target == "cuda" ? variant.symbol + "_load" : "nullptr") << ", "
       << (variant.has_machine_code ? variant.symbol + "_code" : "nullptr") << ", \""
       << variant.symbol << "\", " << source_of(variant.spec.form, this_family()) << ", \""
       << name_of(variant.spec.form) << "\", {";
  for (size_t group = 0; group < 3; ++group)
    text << dtype_source(variant.spec.type(group).name) << ", ";
  text << "}, Target::" << variant.target << ", [] { Knobs k; ";
  for (const auto& [name, knob] : variant.knobs.declared())
    text << "k." << name << " = " << knob.value << "; ";
  text << "return k; }()";
  if (const auto& entry = variant.entry) {
    text << ", true, " << entry->compute_capability() << ", \"" << entry->shapes << "\", \""
         << entry->plan << "\"";
  }
  return text.str() + "}";
}

void emit_table(const Json& request, const std::filesystem::path& path) {
  const std::vector<Variant> variants = define(cells_of(request));
  const std::string kernel = request.at("kernel"), arguments = arguments_type(request);
  std::ostringstream declarations, binders, rows;
  std::map<std::string, std::string> binder_names;  // by their bodies
  for (const Variant& variant : variants) {
    const auto [binder, is_new] = binder_names.emplace(
        binder_source(request, variant), "bind_" + std::to_string(binder_names.size()));
    if (is_new) binders << "static void " << binder->second << binder->first << "\n";
    declarations << declaration_source(variant);
    rows << "    " << variant_source(variant, binder->second) << ",\n";
  }

  std::ostringstream text;
  text << "#include \"kernels/" << request.at("family").get<std::string>() << ".h\"\n\n"
       << declarations.str() << "\nnamespace halokern::detail::kernels {\n\n"
       << binders.str() << "constexpr std::array<Variant, " << variants.size()
       << "> kVariants = {{\n"
       << rows.str() << "}};\n\n"
       << "const KernelOf<" << arguments << "> " << kernel << " = {{\"" << kernel
       << "\", kVariants.data(), kVariants.size()}};\n\n}\n";
  update_file(path, text.str());
}

Json knobs_of(const Variant& variant) {
  Json knobs = Json::object();
  for (const auto& [name, knob] : variant.knobs.declared()) {
    knobs[name] = {
        {"value", knob.value}, {"choices", knob.choices}, {"compiled", knob.shapes_code}};
  }
  return {{"form", name_of(variant.spec.form)}, {"types", variant.types},
          {"target", variant.target},           {"tuned", variant.entry.has_value()},
          {"symbol", variant.symbol},           {"knobs", knobs}};
}

void emit_knobs(const Json& request, const std::filesystem::path& path) {
  Json list = Json::array();
  for (const Variant& variant : define(cells_of(request))) list.push_back(knobs_of(variant));
  replace_file(path, list.dump());
}

}  // namespace halokern::gen
