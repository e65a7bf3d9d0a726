#include <nlohmann/json.hpp>
#include <sstream>

#include "compiler/emit/arguments.h"
#include "compiler/emit/outputs.h"

namespace halokern::gen {
namespace {

using Halide::Argument;
using Halide::Type;

// One argument of a kernel, as its entry point declares it and as runtime/c/direct.h takes it.
struct Parameter {
  std::string declaration;  // empty if the caller does not give it
  std::string argument;
};

std::vector<Variant> general_variants(const Json& request) {
  std::vector<Variant> variants;
  for (const Cell& cell : cells_of(request)) {
    if (!cell.entry && cell.spec.form.layout == Layout::Strided &&
        (cell.target == "baseline" || cell.target == "cuda"))
      variants.push_back(define(cell));
  }
  return variants;
}

Parameter buffer(const Spec& spec, const std::string& role, const std::string& name,
                 const Type& storage) {
  // 16-bit floats travel as bits, and the first type is the only one that may have 16.
  const std::string type = storage.bits() == 16 ? spec.type(0).name
                           : storage.is_float() ? "f" + std::to_string(storage.bits())
                                                : "i" + std::to_string(storage.bits());
  const bool optional = role == "Factor" || role == "State";
  return {"const struct halide_buffer_t* " + name + (optional ? " /* or NULL */" : ""),
          "{Role::" + role + ", " + name + ", \"" + name + "\", " + dtype_source(type) + "}"};
}

Parameter scalar(const std::string& declaration, const std::string& type,
                 const std::string& value) {
  return {declaration, "scalar<" + type + ">(" + value + ")"};
}

std::vector<Parameter> parameters_of(const Variant& variant) {
  const std::vector<Argument>& arguments = variant.kernel.in.arguments();
  auto takes = [&](const std::string& name) {
    return std::any_of(arguments.begin(), arguments.end(),
                       [&](const Argument& argument) { return argument.name == name; });
  };

  std::vector<Parameter> parameters;
  // The first argument sizes the tasks, which the runtime does.
  for (auto argument = arguments.begin() + 1; argument != arguments.end(); ++argument) {
    const std::string& name = argument->name;
    if (argument->is_buffer()) {
      const char* role = argument->dimensions == 1 ? "State"
                         : takes("has_" + name)    ? "Factor"
                                                   : "Input";
      parameters.push_back(buffer(variant.spec, role, name, argument->type));
    } else if (name.rfind("has_", 0) == 0 && takes(name.substr(4))) {
      parameters.push_back(scalar("", "bool", name.substr(4) + " != nullptr"));
    } else {
      const std::string type = c_name_of(argument->type);
      const std::string declaration = std::string(type).append(" ").append(name);
      parameters.push_back(scalar(declaration, argument->type.is_bool() ? "bool" : type, name));
    }
  }
  const std::vector<Type>& outputs = variant.kernel.output.types();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string name = outputs.size() == 1 ? "output" : "output" + std::to_string(i);
    parameters.push_back(buffer(variant.spec, "Output", name, outputs[i]));
  }
  return parameters;
}

std::string signature_of(const Variant& variant) {
  std::string text = "int halokern_" + variant.spec.kernel + "_" +
                     Halide::Internal::replace_all(variant.types, "/", "_") +
                     (variant.target == "cuda" ? "_cuda" : "_cpu") +
                     "(\n    const struct halokern_context* context";
  for (const Parameter& parameter : parameters_of(variant)) {
    if (!parameter.declaration.empty()) text += ",\n    " + parameter.declaration;
  }
  return text + ")";
}

}  // namespace

void emit_direct_header(const Json& request, const std::filesystem::path& path) {
  const std::string kernel = request.at("kernel");
  std::ostringstream text;
  text << "/* Generated: the entry points of " << kernel
       << " in this build. See halokern/direct.h. */\n"
       << "#pragma once\n\n#include \"halokern/direct.h\"\n\n"
       << "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
  for (const Variant& variant : general_variants(request)) text << signature_of(variant) << ";\n\n";
  text << "#ifdef __cplusplus\n}\n#endif\n";
  update_file(path, text.str());
}

void emit_direct_source(const Json& request, const std::filesystem::path& path) {
  const std::string kernel = request.at("kernel");
  std::ostringstream text;
  text << "#include \"halokern/direct/" << kernel << ".h\"\n#include \"runtime/c/direct.h\"\n\n"
       << "using halokern::DType;\nusing namespace halokern::detail;\n"
       << "using namespace halokern::detail::direct;\n";
  for (const Variant& variant : general_variants(request)) {
    text << "\n"
         << declaration_source(variant) << signature_of(variant) << " {\n"
         << "  static constexpr Variant kVariant = " << variant_source(variant) << ";\n"
         << "  return run(__func__, kVariant, context, {\n";
    for (const Parameter& parameter : parameters_of(variant))
      text << "      " << parameter.argument << ",\n";
    text << "  });\n}\n";
  }
  update_file(path, text.str());
}

}  // namespace halokern::gen
