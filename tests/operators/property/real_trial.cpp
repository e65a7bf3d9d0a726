#include "tests/operators/property/real_trial.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/core/text.h"
#include "tests/support/tensor.h"

namespace halokern::property {
namespace {

using detail::concat;
using enum ErrorCode;

constexpr double kMostElements = 6000;

int64_t bytes_of(DType type) { return static_cast<int64_t>(size_of(type)); }

std::set<int64_t> bytes_at(const std::vector<int64_t>& offsets, DType type) {
  std::set<int64_t> bytes;
  for (const int64_t offset : offsets) {
    for (int64_t i = 0; i < bytes_of(type); ++i) bytes.insert(offset + i);
  }
  return bytes;
}

bool has_repeats(std::vector<int64_t> offsets) {
  std::sort(offsets.begin(), offsets.end());
  return std::adjacent_find(offsets.begin(), offsets.end()) != offsets.end();
}

double share_of_bound(DType type, double actual, const Expected& expected) {
  if (expected.tolerance <= 0 || !std::isfinite(actual - expected.value)) return 0;
  const double rounding = type == DType::U8    ? 0.5
                          : size_of(type) == 2 ? reference::ulp(type, expected.value)
                                               : 0;
  return std::abs(actual - expected.value) / (expected.tolerance + rounding);
}

}  // namespace

RealTrial::RealTrial(std::span<const std::uint8_t> bytes, Device device, Tally& tally)
    : Trial(bytes),
      device_(device),
      tally_(tally),
      random_(word()),
      faulty_operand_(one_in(4) ? between(0, 5) : SIZE_MAX) {}

int64_t RealTrial::length(int parts) {
  if (one_in(60)) return 0;
  const auto most = static_cast<int64_t>(std::pow(kMostElements, 1.0 / parts));
  if (most < 2) return between(1, 2);
  // Whole vectors take the fast kernels.
  const int64_t length = between(1, std::min<int64_t>(most * 3 / 2, 4000));
  return length > 8 && one_in(2) ? length / 8 * 8 : length;
}

// Dense in some order of the axes, with gaps and reversals; or, when tangled, anything.
Dims RealTrial::any_strides(const Dims& shape, int odds_of_tangling) {
  Dims strides = contiguous_strides(shape);
  if (one_in(odds_of_tangling)) {
    for (int axis = 0; axis < shape.size(); ++axis)
      strides[axis] = one_in(2) ? strides[axis] : one_in(2) ? 0 : between(-9, 9);
    return strides;
  }
  if (!one_in(2)) return strides;
  if (shape.size() >= 3 && one_in(3)) return channels_last_strides(shape);

  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (one_in(2)) std::shuffle(order.begin(), order.end(), random_);
  int64_t stride = one_in(3) ? between(2, 3) : 1;
  int gaps = 2;
  for (const int axis : order) {
    strides[axis] = one_in(6) ? -stride : stride;
    stride *= std::max<int64_t>(shape[axis], 1);
    if (one_in(4) && gaps-- > 0) stride += one_of({1, 8});
  }
  return strides;
}

RealTrial::Placed RealTrial::place_alone(Role role, DType type, const Dims& shape) {
  Placed p{role, type, shape, {}, nullptr, 0, {}};
  p.strides = any_strides(shape, p.is_output() ? 24 : 5);
  p.offsets = support::byte_offsets(type, shape, p.strides);
  const auto [least, most] =
      p.offsets.empty() ? std::ranges::min_max_result<int64_t>{} : std::ranges::minmax(p.offsets);
  // Mostly the tensor fills its block, and so touches a guard page.
  auto margin = [&] { return one_in(4) ? between(1, 3) * bytes_of(type) : 0; };
  p.origin = margin() - least;
  for (int64_t& offset : p.offsets) offset += p.origin;
  const size_t size = p.origin + most + bytes_of(type) + margin();
  p.block = std::make_shared<Block>(Block{support::Memory(device_, size, /*at_end=*/one_in(2)),
                                          std::vector(size, std::byte{0xff}),
                                          {}});
  return p;
}

// In the other's block, if it fits: in its very place, shifted a little, or with other strides.
std::optional<RealTrial::Placed> RealTrial::place_beside(const Placed& other, Role role, DType type,
                                                         const Dims& shape) {
  const bool same_strides = shape == other.shape && !one_in(8);
  Placed p{role,        type,         shape, same_strides ? other.strides : any_strides(shape, 8),
           other.block, other.origin, {}};
  if (one_in(2)) p.origin += one_of({1, -1, 2}) * bytes_of(type);
  p.offsets = support::byte_offsets(type, shape, p.strides, p.origin);
  auto fits = [&](int64_t offset) {
    return offset >= 0 && offset + bytes_of(type) <= std::ssize(p.block->before);
  };
  const bool aligned =
      reinterpret_cast<std::uintptr_t>(p.block->memory.data()) % size_of(type) == 0 &&
      p.origin % bytes_of(type) == 0;
  if (!aligned || !fits(p.origin) || !std::ranges::all_of(p.offsets, fits)) return std::nullopt;
  return p;
}

// By listing every byte, where the library solves an equation.
void RealTrial::require_no_overlap(const Placed& output) {
  require(!has_repeats(output.offsets), Overlap);
  for (const Placed& other : operands_) {
    if (other.block != output.block || output.offsets.empty()) continue;
    if (output.role == Role::PointwiseOutput && !other.is_output() && other.type == output.type &&
        other.shape == output.shape && other.offsets == output.offsets) {
      in_place_ = true;
      continue;
    }
    const std::set<int64_t> taken = bytes_at(other.offsets, other.type);
    require(std::ranges::none_of(bytes_at(output.offsets, output.type),
                                 [&](int64_t byte) { return taken.contains(byte); }),
            Overlap);
    interleaved_ = true;
  }
}

TensorView RealTrial::with_fault(const TensorView& view, Role role) {
  auto* data = static_cast<std::byte*>(view.data());
  DType type = view.dtype();
  Dims shape = view.shape(), strides = view.strides();
  Device device = view.device();
  const ErrorCode code = one_of({TypeMismatch, ShapeMismatch, DeviceMismatch, InvalidArgument});
  if (code == TypeMismatch) {
    type = type == DType::I8 ? DType::I32 : DType::I8;
  } else if (code == ShapeMismatch) {
    if (shape.empty()) shape = strides = {1};
    shape[0] += role == Role::BroadcastInput ? 10007 : 1;
  } else if (code == DeviceMismatch) {
    device = device == Device::cpu() ? Device::cuda(0) : one_of({Device::cpu(), Device::cuda(1)});
  } else if (view.element_count() > 0) {
    data = size_of(type) > 1 && one_in(2) ? data + 1 : nullptr;
  } else {
    return {nullptr, type, shape, strides, device};  // an empty tensor needs no address
  }
  require(false, code);
  return {data, type, shape, strides, device};
}

Operand RealTrial::operand(Role role, DType type, const Dims& shape, Range range) {
  const bool is_output = role == Role::Output || role == Role::PointwiseOutput;
  std::optional<Placed> placed;
  if (is_output && one_in(3))
    placed = place_beside(operands_[between(0, std::ssize(operands_) - 1)], role, type, shape);
  if (!placed) placed = place_alone(role, type, shape);

  Block& block = *placed->block;
  Values values;
  if (is_output) {
    require_no_overlap(*placed);
  } else {
    values =
        support::random_values(random_, type, std::ssize(placed->offsets), range.low, range.high);
    for (size_t i = 0; i < values.size(); ++i)
      reference::encode(type, values[i], &block.before[placed->offsets[i]]);
    // Indices may share an element, which holds the last of their values.
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = reference::decode(type, &block.before[placed->offsets[i]]);
  }

  const TensorView view(block.memory.data() + placed->origin, type, shape, placed->strides,
                        device_);
  const size_t id = operands_.size();
  operands_.push_back(*placed);
  return {id == faulty_operand_ ? with_fault(view, role) : view, id, values};
}

Context RealTrial::any_context(const std::function<void(const Context&)>& function) {
  Context context{.threads = one_in(64) ? -1 : static_cast<int>(between(0, 3))};
  require(context.threads >= 0, InvalidArgument);
  auto allocate = [this](size_t bytes) -> void* {
    return scratch_.emplace_back(device_, (bytes + 15) / 16 * 16, /*at_end=*/true).data();
  };
  if (one_in(4) && due_errors_.empty()) {
    DryRun plan;
    function({.dry_run = &plan});
    if (plan.scratch_bytes > 0)
      context.scratch = {allocate(plan.scratch_bytes), plan.scratch_bytes};
  } else if (one_in(4)) {
    context.allocate = allocate;
  } else if (one_in(16)) {
    context.scratch = {allocate(16), 16};
    possible_error_ = ScratchTooSmall;
  } else if (one_in(16)) {
    context.allocate = [](size_t) { return nullptr; };
    possible_error_ = OutOfMemory;
  }
  return context;
}

MaskView RealTrial::full_mask_for(const ConstTensorView& like) {
  const size_t bytes = mask_bytes(like.shape());
  const support::Memory& memory =
      scratch_.emplace_back(device_, std::max<size_t>(bytes, 1), /*at_end=*/true);
  memory.fill(std::byte{0xff});
  return {memory.data(), bytes, like};
}

bool RealTrial::call(const std::function<void(const Context&)>& function) {
  for (const Placed& p : operands_)
    p.block->memory.write(0, p.block->before.data(), p.block->before.size());
  try {
    function(any_context(function));
  } catch (const Error& error) {
    if (!due_errors_.contains(error.code()) && possible_error_ != error.code())
      fail(concat("refused without cause: ", error.what()));
    check_untouched(/*but_for_outputs=*/false);
    ++tally_.refusals[error.code()];
    return false;
  }
  if (!due_errors_.empty())
    fail(concat("accepted, though error ", static_cast<int>(*due_errors_.begin()), " was due"));
  check_untouched(/*but_for_outputs=*/true);
  ++tally_.ran;
  tally_.in_place += in_place_ ? 1 : 0;
  tally_.interleaved += interleaved_ ? 1 : 0;
  return true;
}

void RealTrial::check_untouched(bool but_for_outputs) {
  for (const Placed& p : operands_) {
    Block& block = *p.block;
    block.after.resize(block.before.size());
    block.memory.read(0, block.after.data(), block.after.size());
    if (!but_for_outputs || !p.is_output()) continue;
    for (const int64_t offset : p.offsets)
      std::copy_n(&block.after[offset], size_of(p.type), &block.before[offset]);
  }
  for (const Placed& p : operands_) {
    if (p.block->after != p.block->before) fail("a byte was written that should not have been");
  }
}

void RealTrial::expect(const std::string& row, const Operand& output,
                       const std::vector<Expected>& expected) {
  const Placed& p = operands_[output.id];
  Values actual;
  actual.reserve(p.offsets.size());
  for (const int64_t offset : p.offsets)
    actual.push_back(reference::decode(p.type, &p.block->after[offset]));
  if (const auto mismatch = reference::first_mismatch(p.type, actual, expected))
    fail(concat(row, ": ", *mismatch));

  double& worst = tally_.errors[row][p.type];
  for (size_t i = 0; i < actual.size(); ++i)
    worst = std::max(worst, share_of_bound(p.type, actual[i], expected[i]));
}

void RealTrial::fail(const std::string& problem) const {
  std::string text = problem;
  for (const Placed& p : operands_) {
    text += concat(p.is_output() ? "\n  output " : "\n  input ", p.type, " ", p.shape, " strides ",
                   p.strides, " at ", reinterpret_cast<std::uintptr_t>(p.block->memory.data()),
                   " + ", p.origin);
  }
  throw Violation(text);
}

}  // namespace halokern::property
