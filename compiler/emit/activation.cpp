#include "compiler/emit/activation.h"

#include <sstream>

#include "compiler/forms.h"

namespace halokern::gen {
namespace {

struct Function {
  std::string suffix;
  std::vector<std::string> tensors;
};

// Those that an activation may have, in the order of detail::Activation.
const std::vector<Function> kFunctions = {
    {"", {"input", "output"}},
    {"_backward", {"grad_output", "input", "grad_input"}},
    {"_backward_from_result", {"grad_output", "result", "grad_input"}},
    {"_with_mask", {"input", "output", "mask"}},
    {"_backward_from_mask", {"grad_output", "mask", "grad_input"}},
};

std::string options_type(const Activation& activation) {
  return camel_case(activation.name) + "Options";
}

void write_in_cpp(std::ostream& text, const Activation& activation, const Function& function) {
  const std::string name = activation.name + function.suffix;
  text << "\nvoid halokern::" << name << "(";
  for (const std::string& tensor : function.tensors) {
    const bool is_output = tensor == "output" || tensor == "grad_input";
    const char* type = tensor == "mask" ? "MaskView" : is_output ? "TensorView" : "ConstTensorView";
    text << "const " << type << "& " << tensor << ", ";
  }
  text << "\n    [[maybe_unused]] const " << options_type(activation)
       << "& options, const Context& context) {\n  detail::Call call(\"" << name << "\", context, "
       << function.tensors.front() << ".device());\n  detail::activation" << function.suffix
       << "(call, {detail::kernels::" << activation.kernels.at(function.suffix) << ", {";
  for (const std::string& option : activation.options)
    text << "{\"" << option << "\", options." << option << "}, ";
  text << "}}";
  for (const std::string& tensor : function.tensors) text << ", " << tensor;
  text << ");\n}\n";
}

// The two headers each give the defaults, and must agree.
void write_reader_of_options(std::ostream& text, const Activation& activation) {
  const std::string in_c = "halokern_" + activation.name + "_options",
                    in_cpp = "halokern::" + options_type(activation);
  text << "\nstatic " << in_cpp << " options_of(const " << in_c << "* options) {\n";
  if (activation.options.empty()) {
    text << "  read_nothing(options);\n  return {};\n}\n";
    return;
  }
  std::string macro = "HALOKERN_" + activation.name + "_DEFAULTS";
  for (char& letter : macro) letter = static_cast<char>(std::toupper(letter));
  text << "  constexpr " << in_c << " kDefaults = " << macro << ";\n"
       << "  const auto given = read(options, kDefaults);\n  " << in_cpp << " result;\n";
  for (const std::string& option : activation.options) {
    text << "  static_assert(kDefaults." << option << " == " << in_cpp << "()." << option << ");\n"
         << "  result." << option << " = given." << option << ";\n";
  }
  text << "  return result;\n}\n";
}

void write_in_c(std::ostream& text, const Activation& activation, const Function& function) {
  const std::string name = activation.name + function.suffix;
  text << "\nextern \"C\" halokern_status halokern_" << name << "(";
  for (const std::string& tensor : function.tensors)
    text << "const halokern_" << (tensor == "mask" ? "mask" : "tensor") << "* " << tensor << ", ";
  text << "\n    const halokern_" << activation.name
       << "_options* options, const halokern_execution* execution) {\n  return guarded(\"" << name
       << "\", [&] {\n    halokern::" << name << "(";
  for (const std::string& tensor : function.tensors) {
    tensor == "mask" ? text << "mask_view(mask), "
                     : text << "view(\"" << tensor << "\", " << tensor << "), ";
  }
  text << "options_of(options), Execution(execution));\n  });\n}\n";
}

}  // namespace

std::string functions_of(const Activation& activation) {
  std::ostringstream text;
  for (const char* header : {"halokern/activations.h", "kernels/activations.h", "runtime/c/mask.h",
                             "runtime/operators/activations/activation.h"})
    text << "#include \"" << header << "\"\n";
  text << "\nusing namespace halokern::detail::c;\n";
  write_reader_of_options(text, activation);
  for (const Function& function : kFunctions) {
    if (activation.kernels.count(function.suffix) == 0) continue;
    if (!activation.has_own_checks) write_in_cpp(text, activation, function);
    write_in_c(text, activation, function);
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

}  // namespace halokern::gen
