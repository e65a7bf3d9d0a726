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
  Work work = {};            // the same
};

struct Offer {
  Offer(const char* reason) : reason_to_decline(reason) {}
  Offer(const Choice& choice) : choice(choice) {}

  std::optional<Choice> choice;
  const char* reason_to_decline = nullptr;
};

inline constexpr const char* kNoVariant = "no variant suits the type, sizes and alignment";
inline constexpr const char* kNoTile = "no tile fits in its memory";
inline constexpr const char* kManyTaps = "there are too many taps";

using Offering = Offer(const Call& call, const Problem& problem);
Offering offer_broadcast, offer_whole_factor, offer_copy, offer_lines, offer_sliding, offer_fold,
    offer_direct, offer_expand, offer_shrink, offer_by_axis, offer_repacked;

// What running a choice takes. Its tables are filled.
struct Resampling : Choice {
  Call& call;
  const Problem& problem;
  const Tables& weights;
  std::byte* scratch;
};

using Running = void(const Resampling& job);
Running run_broadcast, run_whole_factor, run_copy, run_lines, run_sliding, run_fold, run_direct,
    run_expand, run_shrink, run_by_axis, run_repacked;

// Whether the target only repeats the source, or a share of it.
bool is_broadcast(const Problem& problem);

double cost_of(const Call& call, const Problem& problem, const Choice& choice);
// That of a kernel which goes once over the problem's tensors.
Work traffic_of(const Problem& problem, Term uncached);

// How the direct and staged kernels read their tables.
inline TableShapes tables_read_by(const Variant& variant) {
  const Knobs& k = variant.knobs;
  return {variant.form.axis_count(),
          {{{k.group_x, k.unroll_x}, {k.group, k.unroll_y}, {1, k.unroll_z}}}};
}

}  // namespace halokern::detail
