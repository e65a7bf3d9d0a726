#include "compiler/arguments.h"

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

namespace halokern::gen {
namespace {

using Halide::Argument;

// Where the wrapper puts one argument. Options have no field: they go by name at run time.
struct Field {
  std::string type, name;
  std::string member = {};  // of the field, if it holds several arguments
};

bool takes(const Variant& variant, const std::string& name) {
  const std::vector<Argument>& all = variant.kernel.arguments;
  return std::any_of(all.begin(), all.end(), [&](const Argument& a) { return a.name == name; });
}

bool is_epilogue_option(const Variant& variant, const Argument& argument) {
  const Epilogue* epilogue = variant.spec.form.epilogue;
  return epilogue != nullptr &&
         std::any_of(epilogue->options.begin(), epilogue->options.end(),
                     [&](const char* name) { return name != nullptr && argument.name == name; });
}

// step_x, step_y and step_z become one PerAxis, and with step_c and step_n one Place.
Field field_of(const Variant& variant, const Argument& argument) {
  const std::string& name = argument.name;
  if (argument.is_buffer()) return {"const Buffer*", name};
  const std::string type = argument.type.is_bool() ? "bool" : c_name_of(argument.type);
  const size_t last_word = name.rfind('_');
  const std::string stem = name.substr(0, last_word);
  if (last_word + 2 != name.size() || !takes(variant, stem + "_z")) return {type, name};
  return {takes(variant, stem + "_n") ? "Place" : "PerAxis<" + type + ">", stem,
          name.substr(last_word + 1)};
}

std::string resampling_address(const Variant& variant, const Argument& argument) {
  if (is_epilogue_option(variant, argument))
    return "a.options.value->address_of(\"" + argument.name + "\")";
  const Field field = field_of(variant, argument);
  if (argument.is_buffer()) return "a." + field.name + ".value->raw()";
  return "&a." + field.name + ".value" + (field.member.empty() ? "" : "." + field.member);
}

std::string pointwise_address(const Variant& variant, const Argument& argument) {
  const std::string& name = argument.name;
  if (argument.is_buffer()) return "a." + name + ".raw()";
  if (argument.type.is_float()) return "a.options.address_of(\"" + name + "\")";
  if (name.rfind("has_", 0) == 0) return "&a." + name.substr(4) + ".is_given";
  const Field field = field_of(variant, argument);
  return "&a." + field.name + (field.member.empty() ? "" : "." + field.member);
}

}  // namespace

std::string arguments_type(const Json& request) {
  return request.at("arguments").get<std::string>() + "Arguments";
}

bool is_pointwise(const Json& request) { return request.at("arguments") == "Pointwise"; }

std::string c_name_of(const Halide::Type& type) {
  if (type.is_float()) return type.bits() == 64 ? "double" : "float";
  if (type.is_bool()) return "int";
  return (type.is_uint() ? "uint" : "int") + std::to_string(type.bits()) + "_t";
}

std::string struct_source(const Json& request) {
  const Variant variant = define(manifest_cells(request).front());
  std::ostringstream text;
  text << "struct " << arguments_type(request) << " {\n";
  std::set<std::string> written;
  for (const Argument& argument : variant.kernel.arguments) {
    const Field field = field_of(variant, argument);
    if (!is_epilogue_option(variant, argument) && written.insert(field.name).second)
      text << "  Given<" << field.type << "> " << field.name << ";\n";
  }
  if (variant.kernel.has_ends) text << "  Given<const Scalars*> options;\n";
  text << "  Given<const Buffer*> target;\n};\n";
  return text.str();
}

std::string binder_source(const Json& request, const Variant& variant) {
  const bool pointwise = is_pointwise(request);
  std::vector<std::string> addresses;
  addresses.reserve(variant.kernel.arguments.size());
  for (const Argument& argument : variant.kernel.arguments)
    addresses.push_back((pointwise ? pointwise_address : resampling_address)(variant, argument));
  for (int i = 0; i < variant.kernel.output.outputs(); ++i) {
    addresses.push_back(pointwise ? "a.output" + std::string(i > 0 ? "2" : "") + ".raw()"
                                  : "a.target.value->raw()");
  }

  std::ostringstream text;
  text << "(const void* arguments, Addresses& to) {\n  const auto& a = *static_cast<const "
       << arguments_type(request) << "*>(arguments);\n";
  for (size_t i = 0; i < addresses.size(); ++i)
    text << "  std::get<" << i + 1 << ">(to) = " << addresses[i] << ";\n";
  return text.str() + "}\n";
}

}  // namespace halokern::gen
