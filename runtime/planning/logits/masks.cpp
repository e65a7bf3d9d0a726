#include "runtime/planning/logits/masks.h"

#include "runtime/planning/logits/banded.h"

namespace halokern::detail {
namespace {

// Halves the images, and then the classes, until `fits` takes each box of planes.
template <class Predicate, class Visit>
void for_each_box_of_planes(const Box& box, Predicate fits, Visit visit) {
  const int axis = box.end[0] - box.begin[0] > 1 ? 0 : 1;
  if (box.end[axis] - box.begin[axis] == 1 || fits(box)) return visit(box);
  Box first = box, second = box;
  first.end[axis] = second.begin[axis] = (box.begin[axis] + box.end[axis]) / 2;
  for (const Box& half : {first, second}) for_each_box_of_planes(half, fits, visit);
}

ConstTensorView planes_of(const ConstTensorView& view, const Box& planes) {
  Box box = Box::all_of(view);
  for (int axis = 0; axis < 2; ++axis) {
    box.begin[axis] = planes.begin[axis];
    box.end[axis] = planes.end[axis];
  }
  return box.within(view);
}

}  // namespace

void write_masks(Call& call, const Problem& problem, const std::optional<Detour>& detour,
                 const MaskOptions& options, const ConstTensorView& masks) {
  const ConstTensorView bytes(masks.data(), DType::U8, masks.shape(), masks.strides(),
                              masks.device());
  auto is_narrow = [&](const Box& planes) {
    return has_narrow_offsets(planes_of(problem.source, planes)) &&
           has_narrow_offsets(planes_of(bytes, planes)) &&
           (!options.boxes || has_narrow_offsets(planes_of(*options.boxes, planes)));
  };
  const auto& kernel = options.packs ? kernels::logits_packed_masks : kernels::logits_masks;
  BandedLogits logits(call, {kernel, all_of(problem.source.dtype())}, problem, detour,
                      is_narrow({{0, 0}, {1, 1}}));
  // A thread for each block of a plane would mostly find itself outside the box.
  if (options.boxes || !call.on_cuda()) logits.take_blocks_in_steps();
  logits.fill_tables(call.scratch(logits.table_bytes()));
  if (options.boxes) fill(call, bytes, 0);

  auto fits = [&](const Box& planes) {
    const int64_t count = (planes.end[0] - planes.begin[0]) * (planes.end[1] - planes.begin[1]);
    return is_narrow(planes) && count <= logits.most_planes();
  };
  for_each_box_of_planes(Box::all_of(bytes), fits, [&](const Box& planes) {
    const ConstTensorView part = planes_of(bytes, planes);
    const LogitBuffer source(planes_of(problem.source, planes)), target(part);
    const auto edges =
        options.boxes ? std::optional(planes_of(*options.boxes, planes)) : std::nullopt;
    const Numbers boxes(edges, edges.value_or(part));
    call.launch(kernel, logits.variant, "any",
                {.banded = logits.arguments(source, part.shape()[0] * part.shape()[1], 1),
                 .threshold = options.threshold,
                 .has_boxes = edges.has_value(),
                 .boxes = boxes.as<BoxesGroup>(),
                 .target = &target});
  });
}

}  // namespace halokern::detail
