// With HALOKERN_TRACE=1, each call prints one line to standard error: "halokern: " and then a
// benchmark case in JSON, with the kernels that ran.
#pragma once

#include <string>

#include "runtime/kernel.h"
#include "runtime/text.h"

namespace halokern::detail {

class Trace {
 public:
  static bool enabled();

  Trace(const char* function, Device device);
  ~Trace();  // prints, if there was an input with elements, and a launch
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  // The tensor that has the shape of the forward's input.
  Trace& input(const ConstTensorView& view);
  Trace& number(const char* name, double value);
  Trace& flag(const char* name, bool value) { return json(name, value ? "true" : "false"); }
  Trace& word(const char* name, const char* value) { return json(name, concat("\"", value, "\"")); }
  Trace& json(const char* name, std::string_view value);
  void add_kernel(const Variant& variant);

 private:
  std::string head_, arguments_, kernels_;
  bool has_elements_ = false;
};

}  // namespace halokern::detail
