// A plan is one way to run a resampling: a kernel, and an arrangement of the tensors for it. Each
// says whether it applies to a call, and what it would cost. plans.cpp has the list.
#pragma once

#include "runtime/core/arena.h"
#include "runtime/planning/resample/costs.h"
#include "runtime/planning/resample/tables.h"
#include "runtime/planning/resample/tiling.h"

namespace halokern::detail {

// Takes the cheapest plan that applies, unless a tuning table or an override names another.
void run_resampling(Call& call, const Problem& problem);

// For a plan that leaves the rest of its work to another.
struct Estimate {
  double cost;
  Work work;
  size_t scratch_bytes;
};
Estimate estimate_resampling(const Call& call, const Problem& problem);
size_t scratch_for_any_alignment(const Call& call, const Problem& problem);
void run_resampling_in(Call& call, const Problem& problem, std::byte* scratch);

// How a plan would run a call.
struct Choice {
  Arrangement arrangement;
  const Variant* variant;
  std::string_view shapes = "any";
  TableShapes tables = {};
  Tiling tiling = {};        // for the staged kernels
  size_t scratch_bytes = 0;  // beside the tables
  Work work = {};            // on the CPU, beside the tables
};

struct Offer {
  Offer(const char* reason_to_decline) : drawback(reason_to_decline) {}
  Offer(const Choice& choice, double slowdown = 1, const char* drawback = nullptr)
      : choice(choice), slowdown(slowdown), drawback(drawback) {}

  std::optional<Choice> choice;
  double slowdown = 1;   // on CUDA, over the plan's usual cost
  const char* drawback;  // why there is no choice, or why it is slower
};

inline constexpr const char* kNoVariant = "no variant suits the type, sizes and alignment";
inline constexpr const char* kNoRows = "the rows are not contiguous";
inline constexpr const char* kNoPixels = "the channels are not contiguous";
inline constexpr const char* kManyTaps = "there are too many taps";

Offer offer_same_size(const Call& call, const Problem& problem);
Offer offer_broadcast(const Call& call, const Problem& problem);
Offer offer_whole_factor(const Call& call, const Problem& problem);
Offer offer_copy(const Call& call, const Problem& problem);
Offer offer_lines(const Call& call, const Problem& problem);
Offer offer_sliding_pixels(const Call& call, const Problem& problem);
Offer offer_sliding_vectors(const Call& call, const Problem& problem);
Offer offer_sliding_rows(const Call& call, const Problem& problem);
Offer offer_direct(const Call& call, const Problem& problem);
Offer offer_expand(const Call& call, const Problem& problem);
Offer offer_shrink(const Call& call, const Problem& problem);
Offer offer_by_axis(const Call& call, const Problem& problem);
Offer offer_repacked(const Call& call, const Problem& problem);
Offer offer_strided_rows(const Call& call, const Problem& problem);
Offer offer_strided(const Call& call, const Problem& problem);

// What running a choice takes. Its tables are filled.
struct Resampling : Choice {
  Call& call;
  const Problem& problem;
  const Tables& weights;
  std::byte* scratch;
};

void run_same_size(const Resampling& job);
void run_broadcast(const Resampling& job);
void run_whole_factor(const Resampling& job);
void run_copy(const Resampling& job);
void run_lines(const Resampling& job);
void run_sliding(const Resampling& job);
void run_direct(const Resampling& job);
void run_expand(const Resampling& job);
void run_shrink(const Resampling& job);
void run_by_axis(const Resampling& job);
void run_repacked(const Resampling& job);
void run_strided_rows(const Resampling& job);

// That of a kernel which goes once over the problem's tensors.
Work traffic_of(const Problem& problem, Term uncached);

// How the direct and staged kernels read their tables.
inline TableShapes tables_read_by(const Variant& variant) {
  const Knobs& k = variant.knobs;
  return {variant.form.axis_count(),
          {{{k.group_x, k.unroll_x}, {k.group, k.unroll_y}, {1, k.unroll_z}}}};
}

}  // namespace halokern::detail
