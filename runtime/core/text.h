// Builds messages out of values.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "halokern/tensor.h"

namespace halokern::detail {

void append(std::string& text, std::string_view part);
void append(std::string& text, double value);  // the shortest form that reads back exactly
void append(std::string& text, DType type);
void append(std::string& text, Device device);
void append(std::string& text, const Dims& dims);

template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
void append(std::string& text, Integer value) {
  text += std::to_string(value);
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

}  // namespace halokern::detail
