#include "bench/kernels/recipe.h"

#include "tests/support/tensor.h"

namespace halokern::bench {

using reference::Expected;
using reference::Values;

Operand input(const Case& c, DType type, const Dims& shape, double low, double high) {
  const bool channels_last = c.channels_last && shape.size() == c.shape.size();
  return {type, shape, channels_last ? channels_last_strides(shape) : contiguous_strides(shape),
          low, high};
}

Operand output(const Case& c, DType type, const Dims& shape) {
  Operand operand = input(c, type, shape, 0, 0);
  operand.is_output = true;
  return operand;
}

void check_elements(Recipe& recipe, const Formula& formula) {
  recipe.check = [formula,
                  operands = recipe.operands](const Reader& read) -> std::optional<std::string> {
    const int64_t total = support::element_count(operands.back().shape);
    const int64_t count = std::min<int64_t>(total, 4099);
    for (const int64_t first : {int64_t{0}, (total - count) / 2, total - count}) {
      std::vector<Values> columns;
      for (size_t i = 0; i < operands.size(); ++i) {
        // Smaller operands hold one value throughout.
        const bool whole = operands[i].shape == operands.back().shape;
        columns.push_back(whole ? read(i, first, count) : Values(count, read(i, 0, 1)[0]));
      }
      std::vector<Expected> expected;
      for (int64_t k = 0; k < count; ++k) {
        Values elements;
        for (const Values& column : columns) elements.push_back(column[k]);
        expected.push_back(formula(elements, first + k));
      }
      if (auto mismatch = reference::first_mismatch(operands.back().type, columns.back(), expected))
        return mismatch;
    }
    return std::nullopt;
  };
}

}  // namespace halokern::bench
