#include "runtime/core/text.h"

#include <charconv>

namespace halokern::detail {

void append(std::string& text, std::string_view part) { text += part; }

void append(std::string& text, double value) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

void append(std::string& text, DType type) { text += name_of(type); }

void append(std::string& text, Device device) {
  text += device.type == DeviceType::Cpu ? "cpu" : concat("cuda:", device.index);
}

void append(std::string& text, const Dims& dims) {
  text += "[";
  for (int i = 0; i < dims.size(); ++i) text += concat(i > 0 ? ", " : "", dims[i]);
  text += "]";
}

}  // namespace halokern::detail
