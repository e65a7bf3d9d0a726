#include "compiler/family.h"

#include <set>
#include <sstream>

#include "compiler/arguments.h"
#include "compiler/forms.h"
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
       << "arguments.h\"\n#include \"runtime/kernel.h\"\n\nnamespace halokern::detail {\n\n";
  if (!pointwise) write_resampling_tables(text, request, family);
  std::set<std::string> written;
  for (const Json& kernel : request["kernels"]) {
    if (!pointwise && written.insert(arguments_type(kernel)).second)
      text << struct_source(kernel) << "\n";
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

// The functions that an activation may have, in the order of detail::Activation.
struct Function {
  const char *suffix, *parameters, *arguments;
};
constexpr std::array<Function, 5> kFunctions = {{
    {"", "const ConstTensorView& a, const TensorView& b", "a, b"},
    {"_backward", "const ConstTensorView& a, const ConstTensorView& b, const TensorView& c",
     "a, b, c"},
    {"_backward_from_result",
     "const ConstTensorView& a, const ConstTensorView& b, const TensorView& c", "a, b, c"},
    {"_with_mask", "const ConstTensorView& a, const TensorView& b, const MaskView& c", "a, b, c"},
    {"_backward_from_mask", "const ConstTensorView& a, const MaskView& b, const TensorView& c",
     "a, b, c"},
}};

std::string options_type(const Activation& activation) {
  return camel_case(activation.name) + "Options";
}

std::string functions_of(const Activation& activation) {
  std::ostringstream text;
  text << "#include \"halokern/activations.h\"\n#include \"kernels/activations.h\"\n"
       << "#include \"runtime/operators/activation.h\"\n";
  for (const Function& function : kFunctions) {
    const auto kernel = activation.kernels.find(function.suffix);
    if (kernel == activation.kernels.end()) continue;
    const std::string name = activation.name + function.suffix;
    text << "\nvoid halokern::" << name << "(" << function.parameters
         << ",\n    [[maybe_unused]] const " << options_type(activation)
         << "& options, const Context& context) {\n  detail::Call call(\"" << name
         << "\", context, a.device());\n  detail::activation" << function.suffix
         << "(call, {detail::kernels::" << kernel->second << ", {";
    for (const std::string& option : activation.options)
      text << "{\"" << option << "\", options." << option << "}, ";
    text << "}}, " << function.arguments << ");\n}\n";
  }
  return text.str();
}

std::string row_of(const Activation& activation) {
  std::ostringstream erased, text;
  erased << "Erased<" << options_type(activation);
  text << "Activation{\"" << activation.name << "\", " << activation.options.size() << ", {";
  for (const std::string& option : activation.options) {
    erased << ", &" << options_type(activation) << "::" << option;
    text << '"' << option << "\", ";
  }
  text << "}, " << erased.str() << ">::defaults()";
  for (const Function& function : kFunctions) {
    activation.kernels.count(function.suffix) == 0 ? text << ", nullptr"
                                                   : text << ", " << erased.str()
                                                          << ">::call<halokern::" << activation.name
                                                          << function.suffix << ">";
  }
  return text.str() + "},\n";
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
