#include "runtime/planning/core/sums.h"

#include "kernels/core.h"
#include "runtime/core/chunks.h"

namespace halokern::detail {
namespace {

constexpr int64_t kTermsAtOnce = 64;

// Leaves `count` sums of each list. The terms of one lie `step` elements apart.
void add_up_once(Call& call, const Lists& lists, int64_t length, int64_t count, int64_t step,
                 const Buffer& sums, const Scaling& scaling) {
  const auto& kernel = kernels::logits_partial_sums;
  const Variant& variant = call.require({kernel, all_of(lists.type)}, {Layout::Unaligned});
  Buffer terms(lists.data), divisor(scaling.divisor);
  terms.then(count, 1)
      .then(divide_up(length, count), step)
      .then(lists.kinds, lists.length)
      .then(lists.classes, lists.kinds * lists.length)
      .then(lists.images, lists.classes * lists.kinds * lists.length);
  call.share_work(length * lists.count(), variant.knobs);
  call.launch(kernel, variant, "any",
              {.rows_per_task = units_per_task(variant.knobs, length),
               .terms = &terms,
               .divisor = &divisor.then(1, 1),
               .longer = length % count,
               .scale = scaling.scale,
               .divides = scaling.divisor != nullptr,
               .steps = length / count,
               .target = &sums});
}

const Buffer& lay_out(Buffer& sums, const Lists& lists, int64_t count, const Dims& strides) {
  return sums.then(count, 1)
      .then(lists.kinds, strides[2])
      .then(lists.classes, strides[1])
      .then(lists.images, strides[0]);
}

// Gives how many terms are left, at the start of each list.
int64_t shorten(Call& call, const Lists& lists) {
  const int64_t of_class = lists.kinds * lists.length;
  int64_t length = lists.length;
  while (length > kTermsAtOnce) {
    const int64_t count = divide_up(length, kTermsAtOnce);
    Buffer shorter(lists.data);
    lay_out(shorter, lists, count, {lists.classes * of_class, of_class, lists.length});
    add_up_once(call, lists, length, count, count, shorter, {});
    length = count;
  }
  return length;
}

}  // namespace

void add_up(Call& call, const Lists& lists, void* sums, const Scaling& scaling,
            const Dims& strides) {
  const int64_t length = shorten(call, lists);
  Buffer result(sums);
  add_up_once(call, lists, length, 1, 1, lay_out(result, lists, 1, strides), scaling);
}

void add_up_mean(Call& call, const Lists& both, void* mean, void* total_weight) {
  const int64_t length = shorten(call, both);
  const Lists terms{both.type, both.data, both.length},
      weights{both.type,
              offset_by(both.data, both.length * static_cast<int64_t>(size_of(both.type))),
              both.length};
  Buffer divisor(total_weight), result(mean);
  add_up_once(call, weights, length, 1, 1, lay_out(divisor, weights, 1, {0, 0, 0}), {});
  add_up_once(call, terms, length, 1, 1, lay_out(result, terms, 1, {0, 0, 0}),
              {.divisor = total_weight});
}

void add_up_serially(Call& call, const ConstTensorView& list, void* sum) {
  const Lists one{list.dtype(), list.data(), list.shape()[0]};
  Buffer result(sum);
  add_up_once(call, one, one.length, 1, list.strides()[0], lay_out(result, one, 1, {0, 0, 0}), {});
}

}  // namespace halokern::detail
