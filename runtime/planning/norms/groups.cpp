#include "runtime/planning/norms/groups.h"

#include <bit>

#include "runtime/core/chunks.h"

namespace halokern::detail {
namespace {

constexpr int64_t kWarp = 32;

// One of the two numbers that each group has in the record or the slopes.
struct OneOfPair : Buffer {
  OneOfPair(const void* pairs, int part, DType type, int64_t groups, bool is_wanted = true)
      : Buffer(offset_by(pairs, is_wanted ? part * static_cast<int64_t>(size_of(type)) : 0)) {
    then(groups, is_wanted ? 2 : 0);
  }
};

struct ForEachChannel : Buffer {
  ForEachChannel(const Operand& given, bool is_wanted, int64_t groups, const void* spare)
      : Buffer(given && is_wanted ? given->data() : spare) {
    then(groups, given && is_wanted ? given->strides()[0] : 0);
  }
};

struct Sums : Buffer {
  Sums(const PartialSums& sums, int kind) : Buffer(sums.kind(kind)) { sums.walk.lay_out(*this); }
};

// A group has the product of the sizes as its terms.
GroupingGroup shared_out(Call& call, const Knobs& knobs, std::array<int64_t, 5> sizes,
                         int64_t groups_in_image, int64_t groups) {
  const auto [fold, copies, slices, channels, images] = sizes;
  const int64_t terms = fold * copies * slices * channels * images;
  const int64_t team = std::bit_ceil<uint64_t>(std::max(terms / knobs.unroll_y, kWarp));
  call.share_work(terms * groups, knobs);
  return {.fold = fold,
          .copies = copies,
          .slices = slices,
          .channels = channels,
          .images = images,
          .groups = groups_in_image,
          .team = std::min<int64_t>(team, knobs.threads),
          .groups_per_task = units_per_task(knobs, terms)};
}

}  // namespace

struct Groups::Task {
  const Variant& variant;
  GroupingGroup grouping;
  int64_t groups;
};

Groups::Groups(Call& call, const Norm& norm, const Arrangement& of, const void* record,
               const void* spare)
    : call_(call),
      norm_(norm),
      of_(of),
      type_(compute_type(norm.input->dtype())),
      record_(record),
      spare_(spare) {}

double Groups::elements_in_group() const {
  return static_cast<double>(of_.elements()) / static_cast<double>(of_.groups());
}

Groups::Task Groups::task(const Kernel& kernel, const Operand& typed, const Walk* walk,
                          bool by_channel) const {
  const Variant& variant =
      call_.require({kernel, all_of(typed ? typed->dtype() : type_)}, {Layout::Strided});
  std::array<int64_t, 5> sizes = {1, 1, 1, by_channel ? 1 : of_.channels_in_group(), 1};
  if (walk != nullptr) sizes = {of_.fold, walk->copies_in_sums(), walk->slices(), sizes[3], 1};
  if (by_channel || of_.grouping.spans_the_batch)
    sizes[4] = walk != nullptr && of_.layout == Layout::Rows ? of_.images : of_.separate_images();
  const int64_t groups = by_channel ? of_.channels : of_.groups();
  return {
      variant,
      shared_out(call_, variant.knobs, sizes, by_channel ? groups : of_.grouping.groups, groups),
      groups};
}

// The unbiased variance moves the running one.
RunningGroup Groups::running(const Buffer& mean, const Buffer& variance, bool is_updated) const {
  const double share = norm_.momentum / static_cast<double>(of_.separate_images());
  return {.is_given = is_updated,
          .kept = 1 - norm_.momentum,
          .mean = &mean,
          .mean_share = share,
          .variance = &variance,
          .variance_share = share * elements_in_group() / (elements_in_group() - 1)};
}

void Groups::find_statistics(const PartialSums& moments) const {
  const auto& kernel = kernels::norm_statistics;
  const Task work = task(kernel, norm_.running_mean, &moments.walk, false);
  const bool updates = norm_.running_mean && groups_are_channels();
  const Sums counts(moments, 0), means(moments, 1), squares(moments, 2);
  const OneOfPair mean(record_, 0, type_, work.groups), variance(record_, 1, type_, work.groups);
  const ForEachChannel running_mean(norm_.running_mean, updates, work.groups, spare_),
      running_variance(norm_.running_var, updates, work.groups, spare_);
  call_.launch(kernel, work.variant, "any",
               {.grouping = work.grouping,
                .counts = &counts,
                .means = &means,
                .squares = &squares,
                .share = 1 / elements_in_group(),
                .running = running(running_mean, running_variance, updates),
                .target = &mean,
                .target2 = &variance,
                .target3 = &running_mean,
                .target4 = &running_variance});
  if (norm_.running_mean && !updates) average_running_statistics();
}

void Groups::average_running_statistics() const {
  const auto& kernel = kernels::norm_running_statistics;
  const Task work = task(kernel, norm_.running_mean, nullptr, true);
  const ChannelVector mean(norm_.running_mean), variance(norm_.running_var);
  Buffer record(record_);
  call_.launch(kernel, work.variant, "any",
               {.grouping = work.grouping,
                .record = &record.then(2 * of_.groups(), 1),
                .eps = norm_.eps,
                .running = running(mean, variance, true),
                .target = &mean,
                .target2 = &variance});
}

void Groups::copy_running_statistics() const {
  const auto& kernel = kernels::norm_frozen_statistics;
  const Task work = task(kernel, norm_.running_mean, nullptr, false);
  const ChannelVector given_mean(norm_.running_mean), given_variance(norm_.running_var);
  const OneOfPair mean(record_, 0, type_, work.groups), variance(record_, 1, type_, work.groups);
  call_.launch(kernel, work.variant, "any",
               {.grouping = work.grouping,
                .mean = &given_mean,
                .variance = &given_variance,
                .target = &mean,
                .target2 = &variance});
}

void Groups::find_slopes(const PartialSums& partial, const void* slopes,
                         const NormGradients& gradients) const {
  const auto& kernel = kernels::norm_slopes;
  const Operand& of_any = gradients.weight ? gradients.weight : gradients.bias;
  const Sums sums(partial, 0), products(partial, 1);
  const ChannelVector weight(norm_.weight);
  Buffer record(record_);
  record.then(2 * of_.groups(), 1);
  auto launch = [&](bool of_groups, bool of_channels) {
    const Task work = task(kernel, of_any ? of_any : norm_.weight, &partial.walk, of_channels);
    const OneOfPair tilt(of_groups ? slopes : spare_, 0, type_, work.groups, of_groups),
        offset(of_groups ? slopes : spare_, 1, type_, work.groups, of_groups);
    const ForEachChannel of_weight(gradients.weight, of_channels, work.groups, spare_),
        of_bias(gradients.bias, of_channels, work.groups, spare_);
    call_.launch(kernel, work.variant, "any",
                 {.grouping = work.grouping,
                  .sums = &sums,
                  .products = &products,
                  .record = &record,
                  .eps = norm_.eps,
                  .scaling = weight.as<ScalingGroup>(),
                  .channels_in_group = of_.channels_in_group(),
                  .groups_per_image = of_.grouping.spans_the_batch ? 0 : of_.grouping.groups,
                  .share = 1 / elements_in_group(),
                  .target = &tilt,
                  .target2 = &offset,
                  .target3 = &of_weight,
                  .target4 = &of_bias});
  };
  if (groups_are_channels()) return launch(!norm_.is_frozen, true);
  if (of_any) launch(false, true);
  if (!norm_.is_frozen) launch(true, false);
}

void zero_parameter_gradients(Call& call, const NormGradients& gradients) {
  const Operand& of_any = gradients.weight ? gradients.weight : gradients.bias;
  if (!of_any || of_any->element_count() == 0) return;
  const auto& kernel = kernels::norm_slopes;
  const Variant& variant = call.require({kernel, all_of(of_any->dtype())}, {Layout::Strided});
  const int64_t channels = of_any->element_count();
  const void* spare = call.scratch(Groups::kSpareBytes);
  Buffer nothing;
  nothing.then(0, 0).then(0, 0).then(0, 0).then(0, 0).then(0, 0);
  const ForEachChannel dropped(of_any, false, channels, spare),
      of_weight(gradients.weight, true, channels, spare),
      of_bias(gradients.bias, true, channels, spare);
  call.launch(kernel, variant, "any",
              {.grouping = shared_out(call, variant.knobs, {1, 1, 1, 1, 0}, channels, channels),
               .sums = &nothing,
               .products = &nothing,
               .record = &nothing,
               .eps = 0.0,
               .scaling = ScalingGroup{&nothing, &nothing, false, false},
               .channels_in_group = 1,
               .groups_per_image = 0,
               .share = 0.0,
               .target = &dropped,
               .target2 = &dropped,
               .target3 = &of_weight,
               .target4 = &of_bias});
}

}  // namespace halokern::detail
