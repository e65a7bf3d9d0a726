#include "bench/kernels/workload.h"

#include <chrono>
#include <cmath>
#include <cstring>

#include "kernels/baseline.h"
#include "runtime/planning/pointwise/map.h"
#include "tests/support/tensor.h"

namespace halokern::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::byte kUnwritten{0xff};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// With any gaps between them.
int64_t elements_in_memory(const Operand& operand) {
  int64_t last = 0;
  for (int axis = 0; axis < operand.shape.size(); ++axis)
    last += (operand.shape[axis] - 1) * operand.strides[axis];
  return std::min<int64_t>(support::element_count(operand.shape), 1) * (last + 1);
}

void fill_input(const support::Memory& memory, const Operand& operand, size_t seed) {
  const size_t size = size_of(operand.type);
  const int64_t count = std::min(kPeriod, elements_in_memory(operand));
  std::mt19937_64 random(seed);
  std::vector<std::byte> period(count * size);
  size_t next = 0;
  for (const double value :
       support::random_values(random, DType::F64, count, operand.low, operand.high)) {
    reference::encode(operand.type, value, &period[size * next++]);
  }
  memory.write(0, period.data(), period.size());
  memory.repeat(period.size());
}

std::vector<int64_t> offsets_of(const Operand& operand, int64_t first, int64_t count) {
  std::vector<int64_t> offsets(count);
  for (int64_t i = 0; i < count; ++i) {
    if (first == kMemoryOrder) offsets[i] = i;
    int64_t rest = first + i;
    for (int axis = operand.shape.size() - 1; axis >= 0 && first != kMemoryOrder; --axis) {
      offsets[i] += rest % operand.shape[axis] * operand.strides[axis];
      rest /= operand.shape[axis];
    }
  }
  return offsets;
}

std::vector<std::byte> bytes_of(const support::Memory& memory, size_t offset, size_t count) {
  std::vector<std::byte> bytes(count);
  memory.read(offset, bytes.data(), count);
  return bytes;
}

bool holds_unwritten(const std::vector<std::byte>& bytes, size_t element_size) {
  const std::vector<std::byte> unwritten(element_size, kUnwritten);
  for (size_t i = 0; i < bytes.size() && element_size > 1;
       i += element_size) {  // any byte is valid
    if (std::memcmp(&bytes[i], unwritten.data(), element_size) == 0) return true;
  }
  return false;
}

}  // namespace

Workload::Workload(Recipe recipe, DeviceType device, int threads, double bytes_in_rotation)
    : recipe_(std::move(recipe)), device_{device, 0}, threads_(threads) {
  for (const Operand& operand : recipe_.operands) {
    const size_t bytes = support::element_count(operand.shape) * size_of(operand.type);
    bytes_ += operand.passes * static_cast<double>(bytes);
  }
  const double fewest = device == DeviceType::Cuda ? 3 : 1;
  const auto count =
      static_cast<size_t>(std::clamp(std::ceil(bytes_in_rotation / bytes_), fewest, 24.0));
  while (sets_.size() < count) sets_.push_back(make_set());
}

Workload::Set Workload::make_set() const {
  Set set;
  for (const Operand& operand : recipe_.operands) {
    const size_t index = set.memory.size();
    const support::Memory& memory =
        set.memory.emplace_back(device_, elements_in_memory(operand) * size_of(operand.type));
    // Filling touches every page, which keeps page faults out of the timings.
    if (operand.is_output) {
      memory.fill(kUnwritten);
    } else if (sets_.empty()) {
      fill_input(memory, operand, index);
    } else {
      memory.write(0, sets_.front().memory[index].data(), memory.size());
    }
    set.views.emplace_back(memory.data(), operand.type, operand.shape, operand.strides, device_);
  }
  if (recipe_.prepare) recipe_.prepare(set.views);
  return set;
}

size_t Workload::rehearse() const {
  DryRun plan;
  recipe_.call(sets_.front().views, {.threads = threads_, .dry_run = &plan});
  return plan.scratch_bytes;
}

Context Workload::context_with_scratch() {
  const size_t bytes = std::max<size_t>(rehearse(), 1);
  if (!scratch_ || scratch_->size() < bytes) scratch_.emplace(device_, bytes);
  return {.scratch = {scratch_->data(), scratch_->size()}, .threads = threads_};
}

std::optional<std::string> Workload::compare_with_reference() const {
  return recipe_.check([&](size_t index, int64_t first, int64_t count) {
    const Operand& operand = recipe_.operands[index];
    const std::vector<int64_t> offsets = offsets_of(operand, first, count);
    const auto [least, most] = std::ranges::minmax(offsets);
    const size_t size = size_of(operand.type);
    const auto bytes =
        bytes_of(sets_.front().memory[index], least * size, (most - least + 1) * size);
    reference::Values values;
    values.reserve(count);
    for (const int64_t offset : offsets)
      values.push_back(reference::decode(operand.type, &bytes[(offset - least) * size]));
    return values;
  });
}

// The start, the middle and the end of each output, or all of a small one.
std::vector<std::byte> Workload::sample_outputs() const {
  constexpr size_t kStretch = 2 << 20;
  std::vector<std::byte> sample;
  for (size_t i = 0; i < recipe_.operands.size(); ++i) {
    const support::Memory& memory = sets_.front().memory[i];
    const size_t count = std::min(kStretch, memory.size());
    for (const size_t offset :
         {size_t{0}, (memory.size() - count) / 16 * 8, memory.size() - count}) {
      if (!recipe_.operands[i].is_output) break;
      sample.resize(sample.size() + count);
      memory.read(offset, &sample[sample.size() - count], count);
    }
  }
  return sample;
}

std::optional<std::string> Workload::check() {
  const Set& set = sets_.front();
  for (size_t i = 0; i < set.memory.size(); ++i) {
    if (recipe_.operands[i].is_output) set.memory[i].fill(kUnwritten);
  }
  recipe_.call(set.views, context_with_scratch());

  // Most schedules give the very bits of one that has passed, and the reference is slow.
  std::vector<std::byte> sample = sample_outputs();
  if (sample == passed_) return std::nullopt;
  if (holds_unwritten(sample, size_of(recipe_.operands.back().type)))
    return "an element was not written";
  if (auto mismatch = compare_with_reference()) return mismatch;
  passed_ = std::move(sample);
  return std::nullopt;
}

Timing Workload::time(double seconds) {
  Context context = context_with_scratch();
  // Enough calls that starting a graph is a small part of its time.
  const size_t calls =
      device_.type == DeviceType::Cuda ? sets_.size() * (12 / sets_.size() + 1) : sets_.size();
  auto call_each = [&](void* stream) {
    context.stream = stream;
    for (size_t i = 0; i < calls; ++i) recipe_.call(sets_[i % sets_.size()].views, context);
  };
  std::optional<support::Graph> graph;
  if (device_.type == DeviceType::Cuda) graph.emplace(call_each);
  auto sample = [&] {
    if (graph) return graph->replay();
    const Clock::time_point start = Clock::now();
    call_each(nullptr);
    return seconds_since(start);
  };

  // What is this far past its time needs no second look.
  constexpr double kFarPast = 10;
  const double first = sample();
  if (graph && first > kFarPast * std::max(seconds, 1e-3))
    return {first / static_cast<double>(calls), 0};
  std::vector<double> samples;
  for (const Clock::time_point start = Clock::now();
       samples.size() < 3 || seconds_since(start) < seconds;) {
    samples.push_back(sample() / static_cast<double>(calls));
  }
  std::ranges::sort(samples);
  const double median = samples[samples.size() / 2];
  return {median, (samples[samples.size() * 3 / 4] - samples[samples.size() / 4]) / median};
}

double copy_rate(DeviceType device, int threads) {
  const Dims shape = {64 << 20};
  Recipe recipe;
  recipe.operands = {{DType::F32, shape, {1}, -1, 1}, {DType::F32, shape, {1}, 0, 0, true}};
  recipe.call = [](std::span<const TensorView> v, const Context& context) {
    using detail::Port;
    detail::Call call("copy", context, v[0].device());
    call.begin({{"input", v[0]}}, {{"output", v[1]}}, /*in_place=*/false);
    run_map(call, detail::kernels::copy, detail::all_of(DType::F32),
            {{Port::Input, Port::kInput, v.data()}, {Port::Output, Port::kOutput, &v[1]}}, {});
  };
  recipe.check = [](const Reader& read) {
    return read(0, kPeriod, kPeriod) == read(1, kPeriod, kPeriod)
               ? std::nullopt
               : std::optional<std::string>("it differs");
  };
  Workload copy(recipe, device, threads);
  if (const auto problem = copy.check()) throw std::runtime_error("the copy is wrong: " + *problem);
  return copy.bytes() / copy.time(0.3).seconds;
}

}  // namespace halokern::bench
