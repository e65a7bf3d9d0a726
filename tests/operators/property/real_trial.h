// A trial on small tensors in real memory. The call must give the reference's result and write
// nothing else, or fail for a reason that the trial planted and write nothing at all.
#pragma once

#include <map>
#include <memory>
#include <random>

#include "tests/operators/property/trial.h"
#include "tests/support/memory.h"

namespace halokern::property {

// What many trials came to.
struct Tally {
  int ran = 0, in_place = 0, interleaved = 0;
  std::map<ErrorCode, int> refusals;
  // The largest error as a share of its documented bound, by operator and output type.
  std::map<std::string, std::map<DType, double>> errors;
};

class RealTrial : public Trial {
 public:
  RealTrial(std::span<const std::uint8_t> bytes, Device device, Tally& tally);

  int64_t length(int parts) override;
  Operand operand(Role role, DType type, const Dims& shape, Range range) override;
  MaskView full_mask_for(const ConstTensorView& like) override;
  bool call(const std::function<void(const Context&)>& function) override;
  void expect(const std::string& row, const Operand& output,
              const std::vector<Expected>& expected) override;

 private:
  // Memory between guard pages, and what it held before and after the call.
  struct Block {
    support::Memory memory;
    std::vector<std::byte> before, after;
  };
  struct Placed {
    Role role;
    DType type;
    Dims shape, strides;
    std::shared_ptr<Block> block;
    int64_t origin;                // in bytes, like the offsets
    std::vector<int64_t> offsets;  // of each element, in row-major order

    bool is_output() const { return role == Role::Output || role == Role::PointwiseOutput; }
  };

  Dims any_strides(const Dims& shape, int odds_of_tangling);
  Placed place_alone(Role role, DType type, const Dims& shape);
  std::optional<Placed> place_beside(const Placed& other, Role role, DType type, const Dims& shape);
  void require_no_overlap(const Placed& output);
  TensorView with_fault(const TensorView& view, Role role);
  Context any_context(const std::function<void(const Context&)>& function);
  void check_untouched(bool but_for_outputs);
  [[noreturn]] void fail(const std::string& problem) const;

  Device device_;
  Tally& tally_;
  std::mt19937_64 random_;
  size_t faulty_operand_;
  std::vector<Placed> operands_;
  std::vector<support::Memory> scratch_;
  std::optional<ErrorCode> possible_error_;  // if the call turns out to need scratch memory
  bool in_place_ = false, interleaved_ = false;
};

}  // namespace halokern::property
