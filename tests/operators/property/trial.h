// One drawn call of the API. operators.cpp describes each function through this interface, and an
// implementation decides what the tensors are like and what the call must do.
#pragma once

#include <functional>
#include <set>
#include <stdexcept>
#include <string>

#include "halokern/context.h"
#include "halokern/mask.h"
#include "tests/operators/property/choices.h"
#include "tests/reference/numbers.h"

namespace halokern::property {

using reference::Expected;
using reference::Values;

// What a trial throws when the library breaks a promise.
struct Violation : std::logic_error {
  using std::logic_error::logic_error;
};

struct Range {
  double low = -3, high = 3;
};

enum class Role {
  Input,
  BroadcastInput,
  Output,           // apart from every input
  PointwiseOutput,  // or exactly one of them
};

struct Operand : TensorView {
  // The stored value that meets this row-major index of `shape`, by broadcasting from the right.
  double at(int64_t index, const Dims& shape) const;

  size_t id = 0;
  Values values = {};  // of an input, in row-major order
};

class Trial : public Choices {
 public:
  using Choices::Choices;
  virtual ~Trial() = default;

  // `parts` lengths like this one will be multiplied.
  virtual int64_t length(int parts) = 0;
  Dims shape(int rank);
  Dims any_shape();
  DType float_type();
  // Mostly `usual`, and now and then 0, a negative number, infinity or NaN.
  virtual double scalar(double usual);

  // Inputs come before outputs. A view may be faulty on purpose, so go by what you asked for.
  virtual Operand operand(Role role, DType type, const Dims& shape, Range range) = 0;
  Operand input(DType type, const Dims& shape, Range range = {}) {
    return operand(Role::Input, type, shape, range);
  }
  Operand output(DType type, const Dims& shape, Role role = Role::PointwiseOutput) {
    return operand(role, type, shape, {});
  }

  // Memory apart from every operand, with all its bits set.
  virtual MaskView full_mask_for(const ConstTensorView& like) = 0;

  // A rule of the API. The call must fail if and only if a rule is broken, and with its code.
  void require(bool holds, ErrorCode code) {
    if (!holds) due_errors_.insert(code);
  }
  // Whether the call ran, so that there are results to expect.
  virtual bool call(const std::function<void(const Context&)>& function) = 0;

  // `row` names the operator in the table of errors.
  virtual void expect(const std::string& row, const Operand& output,
                      const std::vector<Expected>& expected) = 0;
  template <class Formula>
  void expect_each(const std::string& row, const Operand& output, Formula formula) {
    std::vector<Expected> expected;
    expected.reserve(output.element_count());
    for (int64_t i = 0; i < output.element_count(); ++i) expected.push_back(formula(i));
    expect(row, output, expected);
  }

  // Planning a sum visits every piece of its tensors, and so takes time that grows with them.
  bool may_sum = false;

 protected:
  std::set<ErrorCode> due_errors_;
};

void try_interpolate(Trial& trial);
void try_onnx_resize(Trial& trial);
void try_enlarged_logits(Trial& trial);
void try_norm(Trial& trial);
void try_sampling(Trial& trial);
void try_pictures(Trial& trial);
// Draws one of the API's functions, and tries it.
void try_any_function(Trial& trial);

}  // namespace halokern::property
