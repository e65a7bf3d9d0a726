// The cost model. A plan counts its work in the terms below, and its time is the sum of each count
// times a rate. The rates are in schedules/tuned/rates/, and `./run tune rates` fits them.
#pragma once

#include <limits>

#include "runtime/core/kernel.h"

namespace halokern::detail {

// Each name is a kernel, and then what is counted of it. The kernel alone counts its starts.
inline constexpr auto kTerms = std::to_array<std::string_view>({
    // clang-format off
    "call", "byte", "chunks_uncached",
    "table", "table_entry", "table_area_entry", "table_total_tap",
    "repack", "repack_uncached", "repack_row", "repack_byte", "repack_transposed", "repack_gathered", "repack_distant",
    "spread_uncached", "spread_element", "spread_tap", "spread_channel",
    "collect_uncached", "collect_element", "collect_tap", "collect_channel",
    "nearest_uncached", "nearest_pixel", "nearest_byte", "nearest_row", "nearest_element", "nearest_strided",
    "lines", "lines_uncached", "lines_row", "lines_source", "lines_copied", "lines_column", "lines_column_tap",
    "lines_row_tap", "lines_scattered", "lines_only_tap",
    "direct_uncached", "direct_row", "direct_block", "direct_window", "direct_load", "direct_tap",
    "strided_element", "strided_tap",
    "staged_tile", "staged_source", "staged_short_source", "staged_column",
    "staged_column_tap", "staged_gap", "staged_distant", "staged_compensated_tap",
    "staged_slice", "grouped_tile", "grouped_row", "grouped_source", "grouped_tap",
    "grouped_expand_uncached", "grouped_shrink_uncached", "pixel_expand_uncached", "pixel_shrink_uncached",
    "pixel_tile", "pixel_source", "pixel_spilled", "pixel_vector", "pixel_tap", "pixel_row_tap",
    "expand_uncached", "expand_row", "expand_slice_row", "expand_slice_tap", "expand_target", "expand_tap",
    "shrink_uncached", "shrink_written", "shrink_row", "shrink_target", "shrink_row_tap", "shrink_tap", "shrink_short_tap",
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
    "staged_thread", "staged_product", "staged_single_store",
    "fetch_item", "fetch_tap", "fetch_load", "fetch_step", "column_item", "column_tap", "column_load", "column_step",
    "row_item", "row_tap", "row_load", "row_step", "gather_item", "gather_tap", "gather_load", "gather_step",
    "store_item", "store_tap", "store_load", "store_step", "pass_area_step",
    "pass_distant_store", "strided_distant_store", "repack_element",
    // clang-format on
});

// A name that is not in the list does not compile.
struct Term {
  consteval Term(const char* name) {
    while (kTerms.at(index) != name) ++index;
  }

  size_t index = 0;
};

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

  std::array<double, kTerms.size()> counts{};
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
  const std::array<double, kTerms.size()>* rates_;
  bool on_cuda_;
};

}  // namespace halokern::detail
