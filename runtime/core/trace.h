// With HALOKERN_TRACE=1, each call prints one line to standard error: "halokern: " and then a
// benchmark case in JSON, with the kernels that ran, and for a resampling the plan that it took.
#pragma once

#include <string>

#include "runtime/core/kernel.h"
#include "runtime/core/text.h"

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
  Trace& word(const char* name, std::string_view value) {
    return json(name, concat("\"", value, "\""));
  }
  Trace& json(const char* name, std::string_view value);
  // An empty list is left out.
  template <class Items, class ToJson>
  Trace& list(const char* name, const Items& items, ToJson to_json) {
    std::string text;
    for (const auto& item : items) text += concat(text.empty() ? "[" : ", ", to_json(item));
    return text.empty() ? *this : json(name, text + "]");
  }
  void add_kernel(const Variant& variant);
  void set_plan(std::string_view plan) { plan_ = plan; }
  void add_declined(std::string_view plan, std::string_view reason);

 private:
  std::string head_, arguments_, kernels_, declined_;
  std::string_view plan_;
  bool has_elements_ = false;
};

}  // namespace halokern::detail
