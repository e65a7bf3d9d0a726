// Chooses a variant of a kernel on enlarged logits, with its tables and its share of the work.
// There is a class for each pattern of generators/logits/.
#pragma once

#include "runtime/core/arena.h"
#include "runtime/planning/core/sums.h"
#include "runtime/planning/logits/operands.h"
#include "runtime/planning/resample/tables.h"

namespace halokern::detail {

// What a kernel reads or writes beside the problem's own tensors.
using Others = std::initializer_list<Operand>;

// The tables of the three axes, and that of generators/logits/gaps.h.
class LogitTables {
 public:
  // A kernel may read the weights of `columns` outputs.
  LogitTables(Call& call, const Problem& problem, const Knobs& knobs, int64_t columns,
              bool gaps_by_output);

  size_t bytes() const { return axes_.bytes() + gap_bytes_; }
  LogitsGroup fill(std::byte* scratch, int items_per_task, int64_t iterations);

 private:
  Call& call_;
  const Problem& problem_;
  Tables axes_;
  bool by_output_;
  Buffer gaps_;
  size_t gap_bytes_;
  LogitBuffer source_;
};

// For a LogitMap or a Sweep.
class Enlargement {
 public:
  Enlargement(Call& call, const Need& need, const Problem& problem, Others others = {});

  // Whether it would take the form for two axes, if its offsets are narrow.
  static bool is_a_picture_on_cuda(const Call& call, const Problem& problem);

  size_t table_bytes() const { return tables_.bytes(); }
  // Fills the tables. A unit of the kernel's parallel loop takes so many items of one class.
  LogitsGroup prepare(std::byte* tables, int64_t items_in_unit);
  LogitsGroup prepare_sweep(std::byte* tables) { return prepare(tables, problem_.channels()); }
  ItemsGroup items(int64_t planes_in_image = 1) const;

  const Variant& variant;

 protected:
  int64_t items_in_plane() const;

  Call& call_;
  const Problem& problem_;

 private:
  int64_t gaps_, shares_;
  LogitTables tables_;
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
  LogitGradient(Call& call, const Need& need, const LogitProblem& problem, Others others);

  size_t table_bytes() const { return forward_.bytes() + backward_.bytes(); }
  LogitsGroup prepare(std::byte* tables);
  GradientGroup tiles() const;
  // The part that the kernel writes. The rest becomes 0.
  const Buffer* prepare_target(const TensorView& grad_input);

 private:
  Call& call_;
  const LogitProblem& problem_;
  Problem transposed_;

 public:
  const Variant& variant;

 private:
  int64_t run_, span_;
  LogitTables forward_;
  Tables backward_;
  std::optional<LogitBuffer> target_;
};

}  // namespace halokern::detail
