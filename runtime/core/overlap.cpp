#include "runtime/core/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "runtime/core/numbers.h"

namespace halokern::detail {
namespace {

// Decides whether  sum of step * count = target  has a solution with each count in [0, its most].
class Equation {
 public:
  void add(int64_t step, int64_t most) {
    if (step == 0 || most == 0) return;
    Term* end = terms_.data() + size_;
    Term* place = std::find_if(terms_.data(), end, [&](const Term& t) { return t.step <= step; });
    if (place != end && place->step == step) {
      place->most += most;
      return;
    }
    std::move_backward(place, end, end + 1);
    *place = {step, most, 0, 0};
    ++size_;
  }

  bool solvable(int64_t target) {
    terms_[size_] = {};
    for (size_t i = size_; i-- > 0;) {
      terms_[i].reach = terms_[i + 1].reach + terms_[i].step * terms_[i].most;
      terms_[i].divisor = std::gcd(terms_[i + 1].divisor, terms_[i].step);
    }
    return search(0, target);
  }

 private:
  // `reach` and `divisor` describe the sums of this term and the smaller ones.
  struct Term {
    int64_t step, most, reach, divisor;
  };

  bool search(size_t index, int64_t target) {
    const Term& term = terms_[index];
    if (target == 0 || --budget_ < 0) return true;
    if (target < 0 || target > term.reach || target % term.divisor != 0) return false;
    const int64_t rest = terms_[index + 1].reach;
    const int64_t least = target > rest ? divide_up(target - rest, term.step) : 0;
    for (int64_t count = std::min(term.most, target / term.step); count >= least; --count) {
      if (search(index + 1, target - count * term.step)) return true;
    }
    return false;
  }

  std::array<Term, 2 * kMaxRank + 2> terms_;
  size_t size_ = 0;
  int budget_ = 1 << 22;
};

struct Bytes {
  std::uintptr_t first, last;
};

Bytes bytes_of(const ConstTensorView& view) {
  const auto size = static_cast<int64_t>(size_of(view.dtype()));
  const auto origin = reinterpret_cast<std::uintptr_t>(view.data());
  Bytes bytes{origin, origin + size - 1};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t reach = (view.shape()[axis] - 1) * view.strides()[axis] * size;
    (reach < 0 ? bytes.first : bytes.last) += reach;
  }
  return bytes;
}

bool is_row_major(const ConstTensorView& view) {
  int64_t stride = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.shape()[axis] > 1 && view.strides()[axis] != stride) return false;
    stride *= view.shape()[axis];
  }
  return true;
}

}  // namespace

// Two indices collide if, on the first axis where they differ, the later axes can make up the gap.
bool overlaps_itself(const ConstTensorView& view) {
  if (view.element_count() == 0 || is_row_major(view)) return false;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] == 1) continue;
    const int64_t step = std::abs(view.strides()[axis]);
    Equation equation;
    equation.add(step, view.shape()[axis] - 2);
    int64_t target = -step;
    for (int later = axis + 1; later < view.rank(); ++later) {
      const int64_t most = view.shape()[later] - 1;
      if (most == 0) continue;
      equation.add(std::abs(view.strides()[later]), 2 * most);
      target += std::abs(view.strides()[later]) * most;
    }
    if (equation.solvable(target)) return true;
  }
  return false;
}

// Count up from a's first byte and down from b's last: they share a byte if the two can meet.
bool overlap(const ConstTensorView& a, const ConstTensorView& b) {
  if (a.element_count() == 0 || b.element_count() == 0) return false;
  const Bytes in_a = bytes_of(a);
  const Bytes in_b = bytes_of(b);
  if (in_a.last < in_b.first || in_b.last < in_a.first) return false;

  Equation equation;
  for (const ConstTensorView* view : {&a, &b}) {
    const auto size = static_cast<int64_t>(size_of(view->dtype()));
    equation.add(1, size - 1);
    for (int axis = 0; axis < view->rank(); ++axis) {
      const int64_t most = view->shape()[axis] - 1;
      if (most > 0) equation.add(std::abs(view->strides()[axis]) * size, most);
    }
  }
  return equation.solvable(static_cast<int64_t>(in_b.last - in_a.first));
}

bool same_elements(const ConstTensorView& a, const ConstTensorView& b) {
  bool same = a.data() == b.data() && a.dtype() == b.dtype() && a.shape() == b.shape();
  for (int axis = 0; same && axis < a.rank(); ++axis) {
    same = a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis];
  }
  return same;
}

}  // namespace halokern::detail
