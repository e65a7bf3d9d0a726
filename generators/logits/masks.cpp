#include "generators/logits/masks.h"

#include "generators/logits/formulas.h"
#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

Masks::Masks(const Spec& spec, LogitBlock block, int spacing, bool packs)
    : Banded(spec, block, spacing) {
  Expr threshold = cast(type.compute, in.scalar(Float(64), "threshold"));
  Expr has_boxes = in.scalar(Bool(), "has_boxes");
  const Numbers edges(in.group("boxes"), Float(64), "boxes");
  Expr klass = Gather::as_index(plane() % extent(3)), image = Gather::as_index(plane() / extent(3));

  // A whole number is at least an edge just if it is at least that rounded up. NaN holds none.
  std::vector<Expr> sides;
  for (int side = 0; side < 4; ++side) {
    Expr length = side % 2 == 0 ? width_ : height_,
         edge = edges.at({side, 0, 0, klass, image, false});
    Expr whole = select(edge > 0, i32(ceil(select(edge < f64(length), edge, f64(length)))),
                        side < 2 && is_nan(edge), length, 0);
    sides.push_back(only_if(has_boxes, whole, side < 2 ? 0 : length));
  }
  box(item) = Tuple(sides);
  const Region region{box(item)[0], box(item)[1], box(item)[2], box(item)[3]};
  enlarge(region, klass, image);

  limits(x, step, item) = select(site_.x >= region.left && site_.x < region.right, threshold,
                                 math::constant(threshold, INFINITY));
  Expr is_set = logit() > limits(x, step, item) && site_.y >= region.top && site_.y < region.bottom;
  std::vector<Expr> place = {site_.x, site_.y, site_.z, klass, image};
  if (!packs) {
    scatter(block.lanes, place, u8(is_set), width_);
    return;
  }
  bits(x, row, step, item) = with(select(is_set, 128 >> (x % 8), 0), {{c, 0}});
  place[0] = with(site_.x, {{x, 0}}) / 8 + x;
  Expr byte = math::tree_sum(0, 8, [&](int bit) { return bits(8 * x + bit, row, step, item); });
  scatter(block.lanes / 8, place, u8(byte), (width_ + 7) / 8);
}

Winners::Winners(const Spec& spec, LogitBlock block)
    : Banded(spec, block, 1),
      has_scores(in.scalar(Bool(), "has_scores")),
      blocks(0, (extent(3) + block.classes - 1) / block.classes, "blocks") {
  const ImageParam given = in.strided(type.compute, 2, "given_scores");
  Expr image = Gather::as_index(plane());
  enlarge({0, 0, width_, height_}, c, image);
  scores(c, item) = only_if(has_scores, given(min(c, extent(3) - 1), image), cast(type.compute, 0));
  values(x, row, c, step, item) =
      select(has_scores, scores(c, item) * math::rough_sigmoid(logit()), logit());

  FuncRef so_far = best(x, row, step, item);
  so_far = Best::none(logit());
  Tuple next = so_far;
  for (int i = 0; i < block.classes; ++i) {
    Expr klass = blocks * block.classes + i;
    next = Best::with(next, klass, values(x, row, klass, step, item));
  }
  so_far = next;
  scatter(block.lanes, {site_.x, site_.y, site_.z, image}, Best::result(spec, so_far), width_);
}

}  // namespace halokern::gen
