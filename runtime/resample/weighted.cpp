#include "kernels.h"
#include "runtime/resample/resample.h"
#include "runtime/resample/tables.h"
#include "runtime/resample/tiling.h"

namespace halokern::detail {
namespace {

// Plain sums stay within 16 epsilons up to this many taps over all axes.
constexpr int64_t kMostPlainTaps = 72;
// With more channels than this, aligned vectors run along the channels rather than along rows.
constexpr int64_t kMostInterleavedIfAligned = 15;

constexpr std::array<std::string_view, 3> kAlignedForms = {"aligned_1d", "aligned_2d",
                                                           "aligned_3d"};
constexpr std::array<std::string_view, 3> kUnalignedForms = {"unaligned_1d", "unaligned_2d",
                                                             "unaligned_3d"};

struct Plan {
  Arrangement arrangement;
  Need need;
  const Variant& variant;
  std::optional<Tiling> tiling;  // for the staged kernels

  // The axes that the kernel resamples, which may be more than the call needs.
  int axes() const {
    const char digit = variant.form[variant.form.size() - 2];
    return digit == '1' || digit == '2' ? digit - '0' : 3;
  }

  std::array<TableShape, 3> table_shapes() const {
    const Knobs& k = variant.knobs;
    std::array<TableShape, 3> shapes = {
        {{k.group_x, k.unroll_x}, {k.group, k.unroll_y}, {1, k.unroll_z}}};
    if (tiling) {
      const int64_t width =
          round_up(arrangement.extent(kTarget, 0), int64_t{tiling->x} * tiling->target_lanes);
      shapes[0].targets = divide_up(width, arrangement.channels);
      shapes[1].targets =
          round_up(arrangement.extent(kTarget, 1), int64_t{tiling->y} * tiling->row_run);
    }
    return shapes;
  }
};

class Planner {
 public:
  Planner(const Call& call, const Problem& problem, bool may_align)
      : call_(call),
        problem_(problem),
        types_(all_of(problem.source.dtype())),
        may_align_(may_align) {
    int64_t taps = 0;
    for (const Band& band : problem.bands) taps += band.is_identity() ? 0 : band.taps();
    plain_ = taps <= kMostPlainTaps;
  }

  Plan plan() const {
    const int64_t channels = problem_.channels();
    const bool may_interleave = call_.on_cuda() && channels <= kMostInterleaved;
    if (channels > kMostInterleavedIfAligned && !(may_interleave && has_few_long_sums())) {
      if (auto plan = direct(/*aligned_only=*/may_interleave)) return *plan;
    }
    for (const bool expands : {problem_.expands(), !problem_.expands()}) {
      if (auto plan = staged(expands)) return *plan;
    }
    if (auto plan = direct(/*aligned_only=*/false)) return *plan;
    const Need need{kernels::resample_direct, types_};
    return {Arrangement::pixels(problem_, /*any_strides=*/true),
            need,
            call_.require(need, "strided"),
            {}};
  }

 private:
  // The direct kernel gives each sum to one thread, which would leave most of a GPU idle.
  bool has_few_long_sums() const {
    const int64_t targets = problem_.target.element_count();
    return targets < (1 << 18) && problem_.work() >= 64 * targets;
  }

  std::optional<Plan> direct(bool aligned_only) const {
    const Arrangement pixels = Arrangement::pixels(problem_, /*any_strides=*/false);
    if (!plain_ || !pixels.is_fast()) return std::nullopt;
    const Need need{kernels::resample_direct, types_, direct_shape_class()};

    const Variant* variant =
        call_.find(need, kAlignedForms[pixels.axes - 1], [&](const Variant& v) {
          return may_align_ && pixels.has_whole_vectors(kSource, v.knobs.lanes) &&
                 pixels.has_whole_vectors(kTarget, v.knobs.lanes);
        });
    for (int axes = pixels.axes; axes <= 3 && variant == nullptr && !aligned_only; ++axes) {
      variant = call_.find(need, kUnalignedForms[axes - 1],
                           [&](const Variant& v) { return problem_.channels() >= v.knobs.lanes; });
    }
    return variant != nullptr ? std::optional(Plan{pixels, need, *variant, {}}) : std::nullopt;
  }

  // One kernel serves both directions, and they want different knobs.
  std::string_view direct_shape_class() const {
    return problem_.expands() ? "growing" : "shrinking";
  }

  std::optional<Plan> staged(bool expands) const {
    const std::optional<Arrangement> rows = Arrangement::rows(problem_, kMostInterleaved);
    if (!rows) return std::nullopt;
    const Need need{expands ? kernels::resample_expand : kernels::resample_shrink, types_,
                    problem_.shape_class(rows->channels)};

    if (plain_) {
      if (auto plan = staged(*rows, need, kAlignedForms[rows->axes - 1], expands)) return plan;
      if (auto plan = staged(*rows, need, kUnalignedForms[rows->axes - 1], expands)) return plan;
    }
    // The general form resamples all three axes, so none of them can stand for planes.
    const std::optional<Arrangement> all =
        Arrangement::rows(problem_, kMostInterleaved, /*least_axes=*/3);
    return all ? staged(*all, need, "compensated", expands) : std::nullopt;
  }

  std::optional<Plan> staged(const Arrangement& rows, const Need& need, std::string_view form,
                             bool expands) const {
    const bool aligned = form.front() == 'a';
    std::optional<Tiling> tiling;
    const Variant* variant = call_.find(need, form, [&](const Variant& v) {
      if (aligned &&
          !(may_align_ && rows.has_whole_vectors(expands ? kTarget : kSource, v.knobs.lanes)))
        return false;
      tiling = choose_tiling(problem_, rows, expands, v);
      return tiling.has_value();
    });
    return variant != nullptr ? std::optional(Plan{rows, need, *variant, tiling}) : std::nullopt;
  }

  const Call& call_;
  const Problem& problem_;
  Types types_;
  bool may_align_;
  bool plain_;
};

void launch_staged(Call& call, const Plan& plan, Tables& tables, Buffer& source, Buffer& target) {
  const Tiling& tiling = *plan.tiling;
  auto count = [&](int dimension, int64_t size) {
    return static_cast<int>(divide_up(target.extent(dimension), size));
  };
  const int tiles_x = count(0, int64_t{tiling.x} * tiling.target_lanes);
  const int tiles_y = count(1, int64_t{tiling.y} * tiling.row_run);
  const int tiles_c = count(3, int64_t{tiling.c} * tiling.plane_run);
  const int tiles = tiles_x * tiles_y * target.extent(2) * tiles_c * target.extent(4);
  const auto channels = static_cast<int>(plan.arrangement.channels);

  Arguments arguments;
  arguments.add(source, channels, source.extent(0), source.extent(1));
  arguments.add(target.extent(0), target.extent(1), target.extent(2), target.extent(3));
  arguments.add(tiles_x, tiles_y, tiles_c, tiles, tiling.x, tiling.y, tiling.c);
  arguments.add(tiling.span_x, tiling.span_y, tiling.threads);
  tables.add_to(arguments);
  call.launch(plan.need, plan.variant, arguments.add(target));
}

void launch_direct(Call& call, const Problem& problem, const Plan& plan, Tables& tables,
                   Buffer& source, Buffer& target) {
  const int64_t work_per_target = problem.work() / problem.target.element_count();
  const int64_t row =
      int64_t{target.extent(0)} * target.extent(1) * plan.variant.knobs.group * work_per_target;
  const int rows_per_task = units_per_task(plan.variant.knobs, row);
  Arguments arguments;
  tables.add_to(arguments.add(rows_per_task, source));
  call.launch(plan.need, plan.variant, arguments.add(target));
}

}  // namespace

void plan_for_any_alignment(Call& call, const Problem& problem) {
  call.might_need(most_sliding_scratch(call, problem));
  for (const bool may_align : {false, true}) {
    const Plan plan = Planner(call, problem, may_align).plan();
    call.might_need(Tables(call, problem, plan.axes(), plan.table_shapes()).bytes());
  }
}

void gather_weighted(Call& call, const Problem& problem) {
  const Plan plan = Planner(call, problem, /*may_align=*/true).plan();
  Tables tables(call, problem, plan.axes(), plan.table_shapes());
  tables.fill();
  call.share_work(problem.work(), plan.variant.knobs);
  problem.plan_traffic(call, /*writes_row_by_row=*/plan.tiling.has_value());
  plan.arrangement.for_each_piece([&](Buffer& source, Buffer& target) {
    plan.tiling ? launch_staged(call, plan, tables, source, target)
                : launch_direct(call, problem, plan, tables, source, target);
  });
}

}  // namespace halokern::detail
