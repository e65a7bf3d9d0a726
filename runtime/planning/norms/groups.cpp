#include "runtime/planning/norms/groups.h"

#include <bit>

#include "abi/norm_table.h"
#include "runtime/core/chunks.h"

namespace halokern::detail {
namespace {

using namespace norm_table;

constexpr int64_t kWarp = 32;

// A number for each channel.
struct Vector : Buffer {
  explicit Vector(const Operand& given) : Buffer(given ? given->data() : nullptr) {
    then(given ? given->shape()[0] : 1, given ? given->strides()[0] : 0);
  }
};

// The same, as the one column of each channel's group.
struct ChannelResult : Buffer {
  explicit ChannelResult(const ConstTensorView& view) : Buffer(view.data()) {
    then(1, 0).then(view.shape()[0], view.strides()[0]);
  }
};

struct Sums : Buffer {
  Sums(const PartialSums& sums, int kind) : Buffer(sums.kind(kind)) { sums.walk.lay_out(*this); }
};

// A group has the product of the first five as its terms.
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
};

// A row of the table, or a part of a record, which all of a group's columns store alike.
struct Groups::Coefficients : Buffer {
  Coefficients(const Groups& g, int row) : Buffer(g.table_.row(row)) {
    then(columns(g), 1).then(g.count(), columns(g));
  }
  Coefficients(const Groups& g, const void* record, int part)
      : Buffer(offset_by(record, part * static_cast<int64_t>(size_of(g.table_.type)))) {
    then(columns(g), 0).then(g.count(), 2);
  }
  static int64_t columns(const Groups& g) { return g.channels_in_group() * g.of_.fold; }
};

// A part of a record, by group and image.
struct Groups::Record : Buffer {
  Record(const Groups& g, const void* record, int part)
      : Buffer(offset_by(record, part * static_cast<int64_t>(size_of(g.table_.type)))) {
    then(g.of_.grouping.groups, 2).then(g.of_.separate_images(), 2 * g.of_.grouping.groups);
  }
};

Groups::Groups(Call& call, const Norm& norm, const Table& table)
    : call_(call), norm_(norm), table_(table), of_(table.of) {}

size_t Groups::record_bytes(const Arrangement& of, DType type) {
  return 2 * of.separate_images() * of.grouping.groups * size_of(type);
}

double Groups::elements_in_group() const {
  return static_cast<double>(of_.elements()) / static_cast<double>(count());
}

DType Groups::parameter_type() const {
  return norm_.weight ? norm_.weight->dtype() : norm_.bias ? norm_.bias->dtype() : table_.type;
}

// Its terms are the partial sums of `walk`, if any. With `by_channel`, a group is a channel of the
// whole batch.
Groups::Task Groups::task(const Kernel& kernel, Types types, const Walk* walk,
                          bool by_channel) const {
  const Variant& variant = call_.require({kernel, types}, {Layout::Strided});
  const bool adds_images = by_channel || of_.grouping.spans_the_batch;
  const int64_t images = walk == nullptr              ? of_.separate_images()
                         : of_.layout == Layout::Rows ? of_.images
                                                      : of_.runs;
  const std::array sizes = {walk != nullptr || !by_channel ? of_.fold : 1,
                            walk != nullptr ? walk->copies_in_sums() : 1,
                            walk != nullptr ? walk->slices() : 1,
                            by_channel ? 1 : channels_in_group(), adds_images ? images : 1};
  return {variant,
          shared_out(call_, variant.knobs, sizes, by_channel ? of_.channels : of_.grouping.groups,
                     by_channel ? of_.channels : count())};
}

void Groups::from_moments(const PartialSums& moments, const void* record) const {
  const auto& kernel = kernels::norm_statistics;
  const Task work = task(kernel, all_of(parameter_type()), &moments.walk, false);
  const Sums counts(moments, 0), means(moments, 1), squares(moments, 2);
  const Vector weight(norm_.weight), bias(norm_.bias);
  const Coefficients mean(*this, kMean), scale(*this, kScale), shift(*this, kShift);
  const Coefficients kept_mean(*this, record, 0), kept_variance(*this, record, 1);
  call_.launch(kernel, work.variant, "any",
               {.grouping = work.grouping,
                .counts = &counts,
                .means = &means,
                .squares = &squares,
                .count = elements_in_group(),
                .weight = &weight,
                .has_weight = static_cast<bool>(norm_.weight),
                .bias = &bias,
                .has_bias = static_cast<bool>(norm_.bias),
                .eps = norm_.eps,
                .target = &mean,
                .target2 = &scale,
                .target3 = &shift,
                .target4 = &kept_mean,
                .target5 = &kept_variance});
}

void Groups::from_statistics(DType type, const Buffer& given_mean, const Buffer& given_variance,
                             const void* record) const {
  const auto& kernel = kernels::norm_columns;
  const Task work = task(kernel, {parameter_type(), type, type}, nullptr, false);
  const Vector weight(norm_.weight), bias(norm_.bias);
  const Coefficients mean(*this, kMean), scale(*this, kScale), shift(*this, kShift);
  const Coefficients kept_mean(*this, record, 0), kept_variance(*this, record, 1);
  call_.launch(kernel, work.variant, "any",
               {.grouping = work.grouping,
                .mean = &given_mean,
                .variance = &given_variance,
                .weight = &weight,
                .has_weight = static_cast<bool>(norm_.weight),
                .bias = &bias,
                .has_bias = static_cast<bool>(norm_.bias),
                .eps = norm_.eps,
                .target = &mean,
                .target2 = &scale,
                .target3 = &shift,
                .target4 = &kept_mean,
                .target5 = &kept_variance});
}

void Groups::from_running_statistics(const void* record) const {
  Vector mean(norm_.running_mean), variance(norm_.running_var);
  from_statistics(norm_.running_mean->dtype(), mean.then(of_.separate_images(), 0),
                  variance.then(of_.separate_images(), 0), record);
}

void Groups::from_record(const void* given, const void* copy) const {
  from_statistics(table_.type, Record(*this, given, 0), Record(*this, given, 1), copy);
}

void Groups::update_running_statistics(const void* record) const {
  const auto& kernel = kernels::norm_running_statistics;
  const Task work = task(kernel, all_of(norm_.running_mean->dtype()), nullptr, true);
  const Record mean(*this, record, 0), variance(*this, record, 1);
  const Vector old_mean(norm_.running_mean), old_variance(norm_.running_var);
  const ChannelResult new_mean(*norm_.running_mean.view), new_variance(*norm_.running_var.view);
  const double share = norm_.momentum / static_cast<double>(of_.separate_images());
  call_.launch(kernel, work.variant, "any",
               {.grouping = work.grouping,
                .mean = &mean,
                .variance = &variance,
                .kept = 1 - norm_.momentum,
                .running_mean = &old_mean,
                .mean_share = share,
                .running_variance = &old_variance,
                .variance_share = share * elements_in_group() / (elements_in_group() - 1),
                .target = &new_mean,
                .target2 = &new_variance});
}

void Groups::find_slopes(const PartialSums& partial, const void* record) const {
  const auto& kernel = kernels::norm_slopes;
  const Task work = task(kernel, all_of(parameter_type()), &partial.walk, false);
  const Sums sums(partial, 0), products(partial, 1);
  const Vector weight(norm_.weight);
  const Record variance(*this, record, 1);
  const Coefficients tilt(*this, kTilt), offset(*this, kOffset);
  call_.launch(kernel, work.variant, "any",
               {.grouping = work.grouping,
                .sums = &sums,
                .products = &products,
                .weight = &weight,
                .has_weight = static_cast<bool>(norm_.weight),
                .variance = &variance,
                .eps = norm_.eps,
                .count = elements_in_group(),
                .target = &tilt,
                .target2 = &offset});
}

void Groups::find_parameter_gradients(const PartialSums& partial, const void* record,
                                      const ConstTensorView& of_weight,
                                      const ConstTensorView& of_bias) const {
  const auto& kernel = kernels::norm_parameter_gradients;
  const Task work = task(kernel, all_of(of_weight.dtype()), &partial.walk, true);
  const Sums sums(partial, 0), products(partial, 1);
  const Record variance(*this, record, 1);
  const ChannelResult weight(of_weight), bias(of_bias);
  call_.launch(kernel, work.variant, "any",
               {.grouping = work.grouping,
                .sums = &sums,
                .products = &products,
                .variance = &variance,
                .channels_in_group = channels_in_group(),
                .eps = norm_.eps,
                .target = &weight,
                .target2 = &bias});
}

void zero_parameter_gradients(Call& call, const ConstTensorView& of_weight,
                              const ConstTensorView& of_bias) {
  const auto& kernel = kernels::norm_parameter_gradients;
  const Variant& variant = call.require({kernel, all_of(of_weight.dtype())}, {Layout::Strided});
  const int64_t channels = of_weight.shape()[0];
  Buffer nothing;
  nothing.then(0, 0).then(0, 0).then(0, 0).then(0, 0).then(0, 0);
  const ChannelResult weight(of_weight), bias(of_bias);
  call.launch(kernel, variant, "any",
              {.grouping = shared_out(call, variant.knobs, {1, 1, 1, 1, 0}, channels, channels),
               .sums = &nothing,
               .products = &nothing,
               .variance = &nothing,
               .channels_in_group = 1,
               .eps = 0.0,
               .target = &weight,
               .target2 = &bias});
}

}  // namespace halokern::detail
