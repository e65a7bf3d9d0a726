// The cost model. A plan counts its work in the terms below, and its time is the sum of each count
// times a rate. The rates are in schedules/tuned/rates/, and `./run tune rates` fits them.
#pragma once

#include <limits>
#include <string>

#include "runtime/core/kernel.h"

namespace halokern::detail {

// Each name is a kernel, and then what is counted of it. The kernel alone counts its starts.
inline constexpr auto kTerms = std::to_array<std::string_view>({
    // clang-format off
    "call", "byte", "chunks_uncached",
    "table", "table_entry", "table_area_entry", "table_total_tap",
    "repack", "repack_uncached", "repack_row", "repack_byte", "repack_transposed", "repack_gathered", "repack_distant",
    "spread_uncached", "spread_element", "spread_tap", "spread_channel", "spread_channel_uncached",
    "collect_uncached", "collect_element", "collect_tap", "collect_channel", "collect_channel_uncached", "periodic_volume",
    "nearest_uncached", "nearest_pixel", "nearest_byte", "nearest_row", "nearest_element", "nearest_strided",
    "lines", "lines_uncached", "lines_row", "lines_source", "lines_copied", "lines_column", "lines_column_tap",
    "lines_row_tap", "lines_scattered", "lines_only_tap",
    "direct_uncached", "direct_reduced", "direct_row", "direct_block", "direct_window", "direct_load", "direct_tap",
    "strided_element", "strided_tap",
    "staged_gap", "staged_distant", "staged_compensated_tap",
    "pass", "pass_weight", "pass_wide_tap", "pass_area_window", "pass_distant_tap",
    "gather_uncached", "scatter_uncached", "scatter_miss",
    "window_sum", "window_tap", "window_strided_tap",
    "gather32_sum", "gather32_tap", "gather8_sum", "gather8_tap",
    "gather4_sum", "gather4_tap", "gather1_sum", "gather1_tap",
    "scatter32_sum", "scatter32_tap", "scatter8_sum", "scatter8_tap",
    "scatter4_sum", "scatter4_tap", "scatter1_sum", "scatter1_tap",
    // On CUDA alone. A step is one that a thread takes after another, however few threads there are.
    "launch", "sliding", "copied", "fold", "direct", "strided", "expand", "shrink",
    "spread_load", "spread_hidden_load", "collect_load", "collect_hidden_load", "periodic_step",
    "sliding_uncached", "sliding_thread", "sliding_load", "sliding_single_load", "sliding_tap", "sliding_step",
    "sliding_row", "sliding_row_tap", "sliding_staged",
    "copied_uncached", "copied_block", "copied_thread", "copied_source", "copied_tap", "copied_step",
    "fold_uncached", "fold_tile", "fold_source", "fold_row_source", "fold_line_tap",
    "fold_column", "fold_column_tap", "fold_step",
    "direct_step", "direct_single_load", "strided_step", "strided_distant", "pass_step",
    "expand_uncached", "shrink_uncached", "staged_thread", "staged_product", "staged_single_store",
    "fetch_item", "fetch_tap", "fetch_load", "fetch_step", "column_item", "column_tap", "column_load", "column_step",
    "row_item", "row_tap", "row_load", "row_step", "gather_item", "gather_tap", "gather_load", "gather_step",
    "store_item", "store_tap", "store_load", "store_step", "pass_area_step",
    "pass_distant_store", "strided_distant_store", "repack_element",
    // clang-format on
});

// On a CPU, each form of the staged kernels has rates of its own for the same counts. Such a term
// is named as in "expand_rows.tile".
inline constexpr auto kStagedForms =
    std::to_array<std::string_view>({"expand_unaligned", "expand_rows", "expand_channels",
                                     "shrink_unaligned", "shrink_rows", "shrink_channels"});
inline constexpr auto kStagedCounts = std::to_array<std::string_view>(
    {"uncached", "written", "tile", "slice", "source_row", "source_row_tap", "source", "source_tap",
     "short_source_tap", "spilled", "column", "column_tap", "row", "target", "target_tap"});

inline constexpr size_t kTermCount = kTerms.size() + kStagedForms.size() * kStagedCounts.size();
std::string name_of_term(size_t index);

// A name that is not in the list does not compile.
template <const auto& kList>
struct NameIn {
  consteval NameIn(const char* name) {
    while (kList.at(index) != name) ++index;
  }
  constexpr explicit NameIn(size_t place) : index(place) {}

  size_t index = 0;
};
using Term = NameIn<kTerms>;

constexpr Term staged_term(size_t form, NameIn<kStagedCounts> count) {
  return Term(kTerms.size() + form * kStagedCounts.size() + count.index);
}

struct Work {
  // Adds the product of the counts.
  template <class... Counts>
  void add(Term term, Counts... factors) {
    counts[term.index] += (1.0 * ... * static_cast<double>(factors));
  }
  double count(Term term) const { return counts[term.index]; }
  void add(const Work& part, int64_t times = 1);
  // The bytes of one kernel. Those that no cache holds have a term for each kernel, as some hide
  // the wait behind their arithmetic.
  void add_traffic(Term uncached, double bytes);

  std::array<double, kTermCount> counts{};
  // The most threads that it can keep busy.
  int64_t tasks = std::numeric_limits<int64_t>::max();
};

// Those of the cache lines that hold its elements.
double bytes_touched(const ConstTensorView& view);

// Nanoseconds for one of each term.
class Rates {
 public:
  Rates(Target target, DType type);

  double nanoseconds(const Work& work) const;
  // By which plans are compared. A plan must not depend on the threads, as the bits then would. So
  // this counts those as busy that too few tasks would leave idle, of a usual number.
  double cost(const Work& work) const;

 private:
  const std::array<double, kTermCount>* rates_;
  bool on_cuda_;
};

}  // namespace halokern::detail
