// How one case is called and checked.
#pragma once

#include <functional>
#include <span>

#include "bench/kernels/case.h"
#include "halokern/context.h"
#include "tests/reference/numbers.h"

namespace halokern::bench {

// An input is filled with random values in [low, high), which repeat in memory order.
struct Operand {
  DType type;
  Dims shape, strides;
  double low = 0, high = 0;
  bool is_output = false;
  int passes = 1;  // that count towards the floor
};

// Reads `count` elements of an operand, from the row-major index `first`, or as they lie in memory.
inline constexpr int64_t kMemoryOrder = -1;
using Reader = std::function<reference::Values(size_t operand, int64_t first, int64_t count)>;

// The period of the inputs' values. It is prime, so that it lines up with no tile.
inline constexpr int64_t kPeriod = 65521;

using Views = std::span<const TensorView>;

struct Recipe {
  std::vector<Operand> operands;
  std::function<void(Views, const Context&)> call;
  // Fills the inputs that only another operator can.
  std::function<void(Views)> prepare;
  // Compares samples of the outputs with the reference, and describes the first mismatch.
  std::function<std::optional<std::string>(const Reader&)> check;
};

Operand input(const Case& c, DType type, const Dims& shape, double low, double high);
Operand output(const Case& c, DType type, const Dims& shape);

// Checks the last operand at its start, middle and end. `formula` gets each operand's element.
using Formula =
    std::function<reference::Expected(const reference::Values& elements, int64_t index)>;
void check_elements(Recipe& recipe, const Formula& formula);

// The member `key` of an object, or `fallback`. Throws if it has another type.
template <class T>
T field(const Json& object, const char* key, const T& fallback) {
  if (!object.contains(key)) return fallback;
  try {
    return object[key].get<T>();
  } catch (const Json::type_error&) {
    throw std::runtime_error(std::string("'") + key + "' must be like " + Json(fallback).dump() +
                             ", got " + object[key].dump());
  }
}

// The numbers under `key`, which may also be a single one, or absent.
template <class T>
std::vector<T> one_or_more(const Json& args, const char* key) {
  std::vector<T> values;
  const Json given = args.value(key, Json::array());
  for (const Json& value : given.is_array() ? given : Json::array({given})) {
    if (!(std::is_integral_v<T> ? value.is_number_integer() : value.is_number())) {
      throw std::runtime_error(std::string("'") + key + "' must hold " +
                               (std::is_integral_v<T> ? "whole " : "") + "numbers, got " +
                               given.dump());
    }
    values.push_back(value.get<T>());
  }
  return values;
}

}  // namespace halokern::bench
