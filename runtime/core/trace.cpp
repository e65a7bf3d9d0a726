#include "runtime/core/trace.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace halokern::detail {

bool Trace::enabled() {
  static const bool on = [] {
    const char* value = std::getenv("HALOKERN_TRACE");
    return value != nullptr && *value != '\0' && std::string_view(value) != "0";
  }();
  return on;
}

Trace::Trace(const char* function, Device device)
    : head_(concat("halokern: {\"op\": \"", function, "\", \"device\": \"",
                   device.type == DeviceType::Cpu ? "cpu" : "cuda", "\"")) {}

Trace::~Trace() {
  if (kernels_.empty() || !has_elements_) return;
  const std::string plans =
      plan_.empty() ? "" : concat(", \"plan\": \"", plan_, "\", \"declined\": {", declined_, "}");
  std::fprintf(stderr, "%s, \"args\": {%s}, \"kernels\": [%s]%s}\n", head_.c_str(),
               arguments_.c_str(), kernels_.c_str(), plans.c_str());
}

Trace& Trace::input(const ConstTensorView& view) {
  has_elements_ = view.element_count() > 0;
  head_ += concat(", \"dtype\": \"", view.dtype(), "\", \"shape\": ", view.shape());
  const int last = view.rank() - 1;
  if (last >= 2 && view.shape()[1] > 1 && view.strides()[1] == 1 && view.strides()[last] != 1) {
    head_ += ", \"channels_last\": true";
  }
  return *this;
}

// JSON has no infinity and no NaN, so those are quoted.
Trace& Trace::number(const char* name, double value) {
  return std::isfinite(value) ? json(name, concat(value)) : word(name, concat(value));
}

Trace& Trace::json(const char* name, std::string_view value) {
  arguments_ += concat(arguments_.empty() ? "\"" : ", \"", name, "\": ", value);
  return *this;
}

void Trace::add_kernel(const Variant& variant) {
  const std::string entry = concat("\"", variant.symbol, variant.tuned ? " tuned for " : "",
                                   variant.tuned ? variant.shapes : "", "\"");
  if (kernels_.find(entry) == std::string::npos)
    kernels_ += concat(kernels_.empty() ? "" : ", ", entry);
}

void Trace::add_declined(std::string_view plan, std::string_view reason) {
  declined_ += concat(declined_.empty() ? "\"" : ", \"", plan, "\": \"", reason, "\"");
}

}  // namespace halokern::detail
