#include "runtime/planning/resample/plans.h"

#include <span>

#include "kernels/interpolate.h"

namespace halokern::detail {
namespace {

struct Plan {
  std::string_view name;
  bool keeps_bits;  // which the forward of the nearest modes must, even those of NaN and -0
  bool may_lack_tables;
  bool writes_in_order;  // of memory, on a CPU
  Offering* offer;
  Running* run;
};

// A short call takes the first that applies, so the more particular ones come first.
constexpr std::array<Plan, 10> kPlans = {{
    {"whole_factor", true, true, false, offer_whole_factor, run_whole_factor},
    {"copy", true, true, true, offer_copy, run_copy},
    {"lines", false, false, false, offer_lines, run_lines},
    {"sliding", false, false, false, offer_sliding, run_sliding},
    {"fold", false, false, false, offer_fold, run_fold},
    {"direct", false, false, false, offer_direct, run_direct},
    {"expand", true, false, true, offer_expand, run_expand},
    {"shrink", true, false, false, offer_shrink, run_shrink},
    {"by_axis", false, true, false, offer_by_axis, run_by_axis},
    {"repacked", false, false, false, offer_repacked, run_repacked},
}};
static_assert(std::ranges::equal(kPlans, kPlanNames, {}, &Plan::name), "see kernels.json");

// With that of its tables.
Work whole_work(const Call& call, const Problem& problem, const Choice& choice) {
  Work work = choice.work;
  work.add("call");
  for (int axis = 0; axis < choice.tables.axes; ++axis) {
    const TableShapes& shapes = choice.tables;
    count_table(work, shapes.band(problem, axis), shapes.of[axis].group, shapes.has_short_rows);
    // A GPU fills them all in one launch.
    if (call.on_cuda() && axis > 0) work.add("table", -1);
  }
  return work;
}

Offer offer_of(const Plan& plan, const Call& call, const Problem& problem) {
  if (problem.copies_bits() && !plan.keeps_bits) return "the nearest modes copy bits";
  return plan.offer(call, problem);
}

struct Decision {
  const Plan* plan;
  Choice choice;
  bool is_prescribed = false;  // by a tuning table or a test
};

// Weighing another plan would take a short call longer than it could save. A form that goes element
// by element has more to save.
bool is_short(const Call& call, const Choice& choice, double cost) {
  const bool is_general = choice.variant->form.layout == Layout::Strided;
  return cost <= (call.on_cuda() ? 3'600 : is_general ? 2'500 : 10'000);
}

Decision cheapest(const Call& call, const Problem& problem) {
  std::optional<Decision> best;
  double least = 0;
  // On a GPU, a table's launch is much of a short call. So the plans that need one come last.
  for (const bool is_late : {false, true}) {
    for (const Plan& plan : kPlans) {
      if (is_late != (call.on_cuda() && !plan.may_lack_tables)) continue;
      const Offer offer = offer_of(plan, call, problem);
      if (!offer.choice) continue;
      const double cost = cost_of(call, problem, *offer.choice);
      if (best && cost >= least) continue;
      if (is_short(call, *offer.choice, cost)) return {&plan, *offer.choice};
      best = {&plan, *offer.choice};
      least = cost;
    }
  }
  if (!best) call.fail_as_not_built(problem.source.dtype());
  return *best;
}

Decision decide(const Call& call, const Problem& problem) {
  Decision decision = cheapest(call, problem);
  const Overrides* overrides = call.overrides();
  const bool is_forced = overrides != nullptr && !overrides->plan.empty();
  const std::string_view wanted = is_forced ? overrides->plan : decision.choice.variant->plan;
  const auto* plan = std::ranges::find(kPlans, wanted, &Plan::name);
  if (plan == kPlans.end()) return decision;
  if (const Offer offer = offer_of(*plan, call, problem); offer.choice)
    decision = {plan, *offer.choice, /*is_prescribed=*/true};
  return decision;
}

// Tells the trace why each earlier plan was not taken, and an observer what all made of the call.
void explain(Call& call, const Problem& problem, const Decision& decision) {
  const bool is_observed = call.overrides() != nullptr && call.overrides()->on_verdict;
  if (!is_observed && call.trace() == nullptr) return;
  const Plan& taken = *decision.plan;
  const char* reason = decision.is_prescribed ? "a tuning table chose otherwise"
                                              : "a later plan is expected to be faster";
  for (const Plan& plan : kPlans) {
    const Offer offer = offer_of(plan, call, problem);
    if (is_observed) {
      const Work work = offer.choice ? whole_work(call, problem, *offer.choice) : Work();
      call.overrides()->on_verdict(
          {plan.name, offer.choice.has_value(), &plan == &taken, work.counts});
    }
    if (call.trace() != nullptr && &plan < &taken)
      call.trace()->add_declined(plan.name, offer.choice ? reason : offer.reason_to_decline);
  }
  if (call.trace() != nullptr) call.trace()->set_plan(taken.name);
}

ConstTensorView without_last_axis(const ConstTensorView& view) {
  const size_t rank = view.rank() - 1;
  return {view.data(), view.dtype(), std::span(view.shape().begin(), rank),
          std::span(view.strides().begin(), rank), view.device()};
}

// The same tensor, with its rows along the spatial axis `axis`.
ConstTensorView turned(const ConstTensorView& view, int axis) {
  Dims shape = view.shape(), strides = view.strides();
  for (Dims* dims : {&shape, &strides})
    std::swap((*dims)[view.rank() - 1], (*dims)[view.rank() - 1 - axis]);
  return {view.data(), view.dtype(), shape, strides, view.device()};
}

// Calls take(bytes) once, for its scratch memory.
template <class Take>
void run(Call& call, const Problem& problem, const Decision& decision, Take take) {
  const Choice& choice = decision.choice;
  Tables tables(call, problem, choice.tables);
  Arena arena(take(tables.bytes() + choice.scratch_bytes));
  tables.fill(call, arena.take(tables.bytes()));
  call.share_work(problem.copies_bits() ? problem.target.element_count() : problem.work(),
                  choice.variant->knobs);
  problem.plan_traffic(call, decision.plan->writes_in_order);
  decision.plan->run({choice, call, problem, tables, arena.rest()});
}

}  // namespace

double cost_of(const Call& call, const Problem& problem, const Choice& choice) {
  return Rates(call.best_target(), problem.source.dtype()).cost(whole_work(call, problem, choice));
}

Work traffic_of(const Problem& problem, Term uncached) {
  Work work;
  work.add_traffic(uncached, problem.share_that_is_read() * bytes_touched(problem.source) +
                                 bytes_touched(problem.target));
  return work;
}

void run_resampling(Call& call, const Problem& problem) {
  // Rows of one pixel would leave the vectors empty.
  if (problem.bands[0].is_identity && problem.bands[0].inputs == 1 &&
      problem.source.rank() > problem.channel_axis + 2) {
    const ConstTensorView source = without_last_axis(problem.source),
                          target = without_last_axis(problem.target);
    Problem columns = problem.between(source, target);
    std::ranges::rotate(columns.bands, columns.bands.begin() + 1);
    return run_resampling(call, columns);
  }
  // A copy walks its target alone, so it may take any axis for the rows.
  const auto longer = std::ranges::find_if(problem.bands, [](auto& b) { return b.outputs > 1; });
  if (problem.copies_bits() && longer != problem.bands.begin() && longer != problem.bands.end()) {
    const auto axis = static_cast<int>(longer - problem.bands.begin());
    const ConstTensorView source = turned(problem.source, axis),
                          target = turned(problem.target, axis);
    Problem columns = problem.between(source, target);
    std::swap(columns.bands[0], columns.bands[axis]);
    return run_resampling(call, columns);
  }
  // A dry run has no addresses, and the real call's may lead to another plan.
  if (call.is_dry_run()) call.might_need(scratch_for_any_alignment(call, problem));
  const Decision decision = decide(call, problem);
  explain(call, problem, decision);
  run(call, problem, decision, [&](size_t bytes) { return call.scratch(bytes); });
}

Estimate estimate_resampling(const Call& call, const Problem& problem) {
  const Choice choice = decide(call, problem).choice;
  return {whole_work(call, problem, choice),
          Tables(call, problem, choice.tables).bytes() + choice.scratch_bytes};
}

size_t scratch_for_any_alignment(const Call& call, const Problem& problem) {
  auto placed = [](const ConstTensorView& view, size_t alignment) {
    return ConstTensorView(reinterpret_cast<const void*>(alignment), view.dtype(), view.shape(),
                           view.strides(), view.device());
  };
  constexpr size_t kWidestAccess = 16;
  size_t bytes = 0;
  for (size_t a = size_of(problem.source.dtype()); a <= kWidestAccess; a *= 2) {
    for (size_t b = size_of(problem.target.dtype()); b <= kWidestAccess; b *= 2) {
      const ConstTensorView source = placed(problem.source, a), target = placed(problem.target, b);
      bytes =
          std::max(bytes, estimate_resampling(call, problem.between(source, target)).scratch_bytes);
    }
  }
  return bytes;
}

void run_resampling_in(Call& call, const Problem& problem, std::byte* scratch) {
  run(call, problem, decide(call, problem), [&](size_t /*bytes*/) { return scratch; });
}

}  // namespace halokern::detail
