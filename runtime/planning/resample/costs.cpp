#include "runtime/planning/resample/costs.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/core/chunks.h"
#include "runtime/cpu/traffic.h"

namespace halokern::detail {
namespace {

// A rate is given for elements of 1, 2, 4 and 8 bytes.
constexpr size_t kSizes = 4, kTargets = static_cast<size_t>(Target::cuda) + 1;

// Its index, or kTermCount.
size_t find_term(std::string_view name) {
  auto place = [](const auto& list, std::string_view part) -> size_t {
    return std::ranges::find(list, part) - list.begin();
  };
  if (const size_t plain = place(kTerms, name); plain < kTerms.size()) return plain;
  const size_t dot = name.find('.'), form = place(kStagedForms, name.substr(0, dot));
  const size_t count = place(kStagedCounts, name.substr(dot + 1));
  if (form == kStagedForms.size() || count == kStagedCounts.size()) return kTermCount;
  return staged_term(form, NameIn<kStagedCounts>(count)).index;
}

// Later rows replace earlier ones, and a term of another release is left out.
auto all_rates() {
  struct Row {
    Target target;
    std::string_view term;
    std::array<double, kSizes> nanoseconds;
  };
  static constexpr auto kRows = std::to_array<Row>({
#include "glue/rates.inc"
  });
  std::array<std::array<std::array<double, kTermCount>, kSizes>, kTargets> rates{};
  for (const Row& row : kRows) {
    const size_t term = find_term(row.term);
    for (size_t size = 0; size < kSizes && term < kTermCount; ++size)
      rates[static_cast<size_t>(row.target)][size][term] = row.nanoseconds[size];
  }
  return rates;
}

}  // namespace

std::string name_of_term(size_t index) {
  if (index < kTerms.size()) return std::string(kTerms[index]);
  index -= kTerms.size();
  return concat(kStagedForms.at(index / kStagedCounts.size()), ".",
                kStagedCounts[index % kStagedCounts.size()]);
}

void Work::add(const Work& part, int64_t times) {
  for (size_t term = 0; term < counts.size(); ++term)
    counts[term] += static_cast<double>(times) * part.counts[term];
  tasks = std::min(tasks, part.tasks);
}

void Work::add_traffic(Term uncached, double bytes) {
  add("byte", bytes);
  add(uncached, std::max(0.0, bytes - (16 << 20)));
}

double bytes_touched(const ConstTensorView& view) {
  const auto size = static_cast<int64_t>(size_of(view.dtype()));
  double elements = 1;
  int64_t nearest = std::max<int64_t>(cpu::kCacheLineBytes / size, 1);
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t stride = std::abs(stride_along(view, axis));
    if (stride == 0) continue;
    elements *= static_cast<double>(view.shape()[axis]);
    nearest = std::min(nearest, stride);
  }
  return elements * static_cast<double>(nearest * size);
}

Rates::Rates(Target target, DType type) : on_cuda_(target == Target::cuda) {
  static const auto all = all_rates();
  rates_ = &all[static_cast<size_t>(target)][std::countr_zero(size_of(type))];
}

double Rates::nanoseconds(const Work& work) const {
  return std::transform_reduce(rates_->begin(), rates_->end(), work.counts.begin(), 0.0);
}

double Rates::cost(const Work& work) const {
  constexpr double kThreads = 4, kShortestTask = 50'000;
  const double alone = nanoseconds(work);
  if (on_cuda_) return alone;
  const double wanted = std::min(alone / kShortestTask, kThreads);
  return alone * std::max(1.0, wanted / static_cast<double>(work.tasks));
}

}  // namespace halokern::detail
