// Chooses a variant of a kernel on enlarged logits, with its tables and its share of the work.
// There is a class for each pattern of generators/logits/.
#pragma once

#include <utility>

#include "runtime/logits/operands.h"
#include "runtime/logits/sums.h"
#include "runtime/resample/tables.h"

namespace halokern::detail {

// What a kernel reads or writes beside the problem's own tensors.
using Others = std::initializer_list<Operand>;

// For a LogitMap or a Sweep.
class Enlargement {
 public:
  Enlargement(Call& call, const Need& need, const Problem& problem, Others others = {});

  size_t table_bytes() const { return tables_.bytes(); }
  // Fills the tables. A row of the result costs as much as `row_logits` logits.
  LogitsGroup prepare(std::byte* tables, int64_t row_logits);
  LogitsGroup prepare_sweep(std::byte* tables) {
    return prepare(tables, problem_.bands[0].outputs * problem_.channels());
  }

  const Variant& variant;

 protected:
  Call& call_;
  const Problem& problem_;

 private:
  Tables tables_;
  LogitBuffer source_;
};

class PlaneSums : public Enlargement {
 public:
  // The kernel gives `kinds` sums for each class and image.
  PlaneSums(Call& call, const Need& need, const Problem& problem, int kinds, Others others = {});

  size_t partial_bytes() const;
  LogitsGroup prepare(std::byte* tables, std::byte* partials);
  PlaneGroup plane() const;
  const Buffer* partials(int kind) const { return &partials_.at(kind); }
  const Lists& lists() const { return lists_; }

 private:
  int64_t steps_, slots_;
  Lists lists_;
  std::array<Buffer, 3> partials_;
};

class LogitGradient {
 public:
  LogitGradient(Call& call, const Need& need, const Problem& problem, Others others);

  size_t table_bytes() const { return forward_.bytes() + backward_.bytes(); }
  GradientGroup prepare(std::byte* tables);

 private:
  Call& call_;
  const Problem& problem_;
  Problem transposed_;

 public:
  const Variant& variant;

 private:
  int64_t run_, span_;
  Tables forward_, backward_;
  LogitBuffer source_;
};

// Takes the call's scratch memory, as pieces of these sizes.
template <class... Sizes>
auto scratch_pieces(Call& call, Sizes... sizes) {
  constexpr int64_t kAlignment = 64;
  std::byte* scratch = call.scratch((round_up(static_cast<int64_t>(sizes), kAlignment) + ...));
  int64_t used = 0;
  auto take = [&](int64_t bytes) {
    return static_cast<std::byte*>(
        offset_by(scratch, std::exchange(used, used + round_up(bytes, kAlignment))));
  };
  return std::array{take(static_cast<int64_t>(sizes))...};
}

}  // namespace halokern::detail
