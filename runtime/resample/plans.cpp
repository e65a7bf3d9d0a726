#include "runtime/resample/plans.h"

#include "kernels/resample.h"

namespace halokern::detail {
namespace {

struct Plan {
  std::string_view name;
  // An estimate, in times that the call's bytes take to move. It serves only to rank the plans.
  double usual_cost;
  bool keeps_bits;  // which the forward of the nearest modes must, even those of NaN and -0
  Offer (*offer)(const Call&, const Problem&);
  void (*run)(const Job&);
};

constexpr std::array<Plan, 11> kPlans = {{
    {"whole_factor", 1, true, offer_whole_factor, run_whole_factor},
    {"copy", 1.1, true, offer_copy, run_copy},
    {"lines", 1.1, false, offer_lines, run_lines},
    {"sliding_pixels", 1.2, false, offer_sliding_pixels, run_sliding},
    {"sliding_vectors", 1.3, false, offer_sliding_vectors, run_sliding},
    {"sliding_rows", 1.3, false, offer_sliding_rows, run_sliding},
    {"direct", 1.4, false, offer_direct, run_direct},
    {"expand", 1.5, false, offer_expand, run_expand},
    {"shrink", 1.5, false, offer_shrink, run_shrink},
    {"strided_rows", 5, false, offer_strided_rows, run_strided_rows},
    {"strided", 30, false, offer_strided, run_direct},
}};
static_assert(std::ranges::is_sorted(kPlans, {}, &Plan::usual_cost));
static_assert(std::ranges::equal(kPlans, kPlanNames, {}, &Plan::name), "see kernels.json");

Offer offer_of(const Plan& plan, const Call& call, const Problem& problem) {
  if (problem.copies_bits() && !plan.keeps_bits) return "the nearest modes copy bits";
  return plan.offer(call, problem);
}

struct Decision {
  const Plan* plan;
  Choice choice;
};

std::optional<Decision> named(std::string_view name, const Call& call, const Problem& problem) {
  const auto plan = std::ranges::find(kPlans, name, &Plan::name);
  if (plan == kPlans.end()) return std::nullopt;
  const Offer offer = offer_of(*plan, call, problem);
  return offer.choice ? std::optional(Decision{plan, *offer.choice}) : std::nullopt;
}

Decision cheapest(const Call& call, const Problem& problem) {
  std::optional<Decision> best;
  double least_cost = 0;
  for (const Plan& plan : kPlans) {
    if (best && least_cost <= plan.usual_cost) break;
    const Offer offer = offer_of(plan, call, problem);
    const double cost = plan.usual_cost * offer.slowdown;
    if (!offer.choice || (best && least_cost <= cost)) continue;
    best = Decision{&plan, *offer.choice};
    least_cost = cost;
  }
  if (!best) call.fail_as_not_built(problem.source.dtype());
  return *best;
}

Decision decide(const Call& call, const Problem& problem) {
  const Decision usual = cheapest(call, problem);
  const Overrides* overrides = call.overrides();
  const bool is_forced = overrides != nullptr && !overrides->plan.empty();
  const std::string_view wanted = is_forced ? overrides->plan : usual.choice.variant->plan;
  return wanted.empty() ? usual : named(wanted, call, problem).value_or(usual);
}

// Tells the trace why each earlier plan was not taken, and an observer what all made of the call.
void explain(Call& call, const Problem& problem, const Plan& taken) {
  const bool is_observed = call.overrides() != nullptr && call.overrides()->on_verdict;
  if (!is_observed && call.trace() == nullptr) return;
  for (const Plan& plan : kPlans) {
    const Offer offer = offer_of(plan, call, problem);
    if (is_observed)
      call.overrides()->on_verdict({plan.name, offer.choice.has_value(), &plan == &taken});
    if (call.trace() != nullptr && &plan < &taken) {
      call.trace()->add_declined(
          plan.name, offer.drawback != nullptr ? offer.drawback : "a tuning table chose otherwise");
    }
  }
  if (call.trace() != nullptr) call.trace()->set_plan(taken.name);
}

// A dry run has no addresses, and the real call's may lead to another plan.
void reserve_for_any_alignment(Call& call, const Problem& problem) {
  auto placed = [](const ConstTensorView& view, size_t alignment) {
    return ConstTensorView(reinterpret_cast<const void*>(alignment), view.dtype(), view.shape(),
                           view.strides(), view.device());
  };
  constexpr size_t kWidestAccess = 16;
  for (size_t a = size_of(problem.source.dtype()); a <= kWidestAccess; a *= 2) {
    for (size_t b = size_of(problem.target.dtype()); b <= kWidestAccess; b *= 2) {
      const ConstTensorView source = placed(problem.source, a), target = placed(problem.target, b);
      const Problem moved{source,           target,          problem.bands,
                          problem.epilogue, problem.options, problem.channel_axis};
      call.might_need(Tables(call, moved, decide(call, moved).choice.tables).bytes());
    }
  }
}

}  // namespace

void run_resampling(Call& call, const Problem& problem) {
  if (call.is_dry_run()) reserve_for_any_alignment(call, problem);
  const auto [plan, choice] = decide(call, problem);
  explain(call, problem, *plan);

  Tables tables(call, problem, choice.tables);
  tables.fill(call.scratch(tables.bytes()));
  call.share_work(problem.copies_bits() ? problem.target.element_count() : problem.work(),
                  choice.variant->knobs);
  problem.plan_traffic(call);
  plan->run({choice, call, problem, tables});
}

}  // namespace halokern::detail
