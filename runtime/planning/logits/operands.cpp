#include "runtime/planning/logits/operands.h"

#include "runtime/planning/core/sums.h"
#include "runtime/planning/resample/crop.h"

namespace halokern::detail {

LogitProblem::LogitProblem(const ConstTensorView& input, const ConstTensorView& target,
                           const std::array<Band, 3>& bands, bool has_window)
    : Problem{part_, target, bands},
      read(has_window ? cut_to_what_is_read(this->bands, input, /*alignment=*/1)
                      : Box::all_of(input)),
      part_(read.within(input)),
      is_at_full_size_(!has_window && std::ranges::all_of(bands, [](const Band& band) {
        return band.inputs == band.outputs;
      })) {}

PixelBuffer::PixelBuffer(const ConstTensorView& view, int leading_axes) : Buffer(view.data()) {
  auto add = [&](int axis) { then(view.shape()[axis], stride_along(view, axis)); };
  for (int axis = view.rank() - 1; axis >= view.rank() - 3; --axis) {
    if (axis >= leading_axes) {
      add(axis);
    } else {
      then(1, 0);
    }
  }
  for (int axis = leading_axes - 1; axis >= 0; --axis) add(axis);
}

bool has_narrow_offsets(const ConstTensorView& view) {
  return span_from(view, 0) <= kMaxKernelIndex;
}

Labels::Labels(const ConstTensorView& labels, int64_t classes, int64_t ignore_index)
    : view_(labels), classes_(classes), ignore_index_(ignore_index), buffer_(labels) {}

LabelsGroup Labels::arguments() const {
  return {.classes = classes_,
          .label_bytes = static_cast<int>(size_of(view_.dtype())),
          .ignore_index = ignore_index_,
          .labels8 = &buffer_,
          .labels16 = &buffer_,
          .labels32 = &buffer_,
          .labels64 = &buffer_};
}

void Labels::check_range(Call& call, void* scratch) const {
  const auto& kernel = kernels::logits_bad_labels;
  const Variant& variant = call.require({kernel, all_of(DType::F32)}, {Layout::Strided});
  const PixelBuffer flags(list_like(view_, scratch, DType::F32));
  const int64_t pixels = view_.element_count();
  call.share_work(pixels, variant.knobs);
  call.launch(kernel, variant, "any",
              {.rows_per_task = units_per_task(variant.knobs, flags.extent(0)),
               .labels = arguments(),
               .target = &flags});
  add_up(call, {DType::F32, scratch, pixels}, scratch);

  float count = 0;
  if (!call.is_dry_run()) call.read_back(&count, scratch, sizeof(count));
  if (count != 0) {
    call.fail(ErrorCode::OutOfRange,
              "every element of target must be ignore_index, or at least 0 and less than ",
              classes_);
  }
}

}  // namespace halokern::detail
