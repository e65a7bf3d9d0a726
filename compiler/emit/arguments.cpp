#include "compiler/emit/arguments.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "compiler/forms.h"

namespace halokern::gen {
namespace {

using Halide::Argument;

// Where the wrapper puts one argument. Options have no field: they go by name at run time.
struct Field {
  std::string type, name;
  std::string member = {};  // of the field, if it holds several arguments
  std::string group = {};   // the struct that holds the field, if not the kernel's own
};

std::string numbered(const std::string& name, int index) {
  return index == 0 ? name : name + std::to_string(index + 1);
}

bool takes(const Variant& variant, const std::string& name) {
  const std::vector<Argument>& all = variant.kernel.in.arguments();
  return std::any_of(all.begin(), all.end(), [&](const Argument& a) { return a.name == name; });
}

bool is_epilogue_option(const Variant& variant, const Argument& argument) {
  const Epilogue* epilogue = variant.spec.form.epilogue;
  return epilogue != nullptr &&
         std::any_of(epilogue->options.begin(), epilogue->options.end(),
                     [&](const char* name) { return name != nullptr && argument.name == name; });
}

// step_x, step_y and step_z become one PerAxis, and with step_c and step_n one Place.
Field ungrouped_field_of(const Variant& variant, const Argument& argument) {
  const std::string& name = argument.name;
  if (argument.is_buffer()) return {"const Buffer*", name};
  const std::string type = argument.type.is_bool() ? "bool" : c_name_of(argument.type);
  const size_t last_word = name.rfind('_');
  const std::string stem = name.substr(0, last_word);
  if (last_word + 2 != name.size() || !takes(variant, stem + "_z")) return {type, name};
  return {takes(variant, stem + "_n") ? "Place" : "PerAxis<" + type + ">", stem,
          name.substr(last_word + 1)};
}

Field field_of(const Variant& variant, const Argument& argument) {
  Field field = ungrouped_field_of(variant, argument);
  const auto group = variant.kernel.in.groups().find(argument.name);
  if (group == variant.kernel.in.groups().end()) return field;
  field.group = group->second;
  if (field.name.rfind(field.group + "_", 0) == 0) field.name.erase(0, field.group.size() + 1);
  return field;
}

std::string type_of_group(const std::string& group) { return camel_case(group) + "Group"; }

std::string resampling_address(const Variant& variant, const Argument& argument) {
  if (is_epilogue_option(variant, argument))
    return "a.options.value->address_of(\"" + argument.name + "\")";
  const Field field = field_of(variant, argument);
  const std::string path = "a." + (field.group.empty() ? "" : field.group + ".value.") + field.name;
  if (argument.is_buffer()) return path + ".value->raw()";
  return "&" + path + ".value" + (field.member.empty() ? "" : "." + field.member);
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
  return request.value("arguments", camel_case(request.at("kernel"))) + "Arguments";
}

bool is_pointwise(const Json& request) { return request.value("arguments", "") == "Pointwise"; }

std::string c_name_of(const Halide::Type& type) {
  if (type.is_float()) return type.bits() == 64 ? "double" : "float";
  if (type.is_bool()) return "int";
  return (type.is_uint() ? "uint" : "int") + std::to_string(type.bits()) + "_t";
}

std::vector<std::string> struct_sources(const Json& request) {
  const Variant variant = define(manifest_cells(request).front());
  std::map<std::string, std::string> bodies;  // by group
  auto add = [&](const std::string& group, const std::string& type, const std::string& name) {
    const std::string line = "  Given<" + type + "> " + name + ";\n";
    if (bodies[group].find(line) == std::string::npos) bodies[group] += line;
  };
  for (const Argument& argument : variant.kernel.in.arguments()) {
    if (is_epilogue_option(variant, argument)) continue;
    const Field field = field_of(variant, argument);
    add(field.group, field.type, field.name);
    if (!field.group.empty()) add("", type_of_group(field.group), field.group);
  }
  if (variant.kernel.in.takes_an_epilogue()) add("", "const Scalars*", "options");
  for (int i = 0; i < variant.kernel.output.outputs(); ++i)
    add("", "const Buffer*", numbered("target", i));

  std::vector<std::string> sources;
  for (const auto& [group, body] : bodies) {
    const std::string type = group.empty() ? arguments_type(request) : type_of_group(group);
    std::ostringstream source;
    source << "struct " << type << " {\n" << body << "};\n";
    sources.insert(sources.begin(), source.str());
  }
  return sources;
}

std::string binder_source(const Json& request, const Variant& variant) {
  const bool pointwise = is_pointwise(request);
  std::vector<std::string> addresses;
  addresses.reserve(variant.kernel.in.arguments().size());
  for (const Argument& argument : variant.kernel.in.arguments())
    addresses.push_back((pointwise ? pointwise_address : resampling_address)(variant, argument));
  for (int i = 0; i < variant.kernel.output.outputs(); ++i) {
    addresses.push_back("a." + (pointwise ? numbered("output", i) + ".raw()"
                                          : numbered("target", i) + ".value->raw()"));
  }

  std::ostringstream text;
  text << "(const void* arguments, Addresses& to) {\n  const auto& a = *static_cast<const "
       << arguments_type(request) << "*>(arguments);\n";
  for (size_t i = 0; i < addresses.size(); ++i)
    text << "  std::get<" << i + 1 << ">(to) = " << addresses[i] << ";\n";
  return text.str() + "}\n";
}

}  // namespace halokern::gen
