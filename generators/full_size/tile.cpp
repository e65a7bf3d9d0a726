#include "generators/full_size/tile.h"

#include "generators/logits/softmax.h"

namespace halokern::gen {

using namespace Halide;

Tile::Tile(const Spec& spec, int lanes)
    : lanes(lanes),
      type(spec.type(0)),
      source(in.strided(type.storage, 5, "source")),
      site{0, 0, 0, 0, Gather::as_index(tile / tiles_in_image), /*may_overhang=*/false},
      has_one_row_(spec.form.layout != Layout::Strided && spec.form.layout != Layout::Unaligned) {
  if (spec.form.factor > 0) classes = spec.form.factor;
}

Expr Tile::find_row() {
  if (has_one_row_) return Gather::as_index(tile % tiles_in_image * columns * lanes);
  Expr height = source.dim(2).extent(), last = height * source.dim(3).extent() - 1;
  Expr row = tile % tiles_in_image / tiles_in_row, place = tile % tiles_in_image % tiles_in_row;
  site.y = Gather::as_index(min(row, last) % height);
  site.z = Gather::as_index(min(row, last) / height);
  return Gather::as_index(select(row <= last, place * columns * lanes, width));
}

Expr Tile::shift_inwards(const Expr& place, int unit) {
  const Expr own = find_row();
  Expr start = Gather::as_index(min(own, width - columns * lanes) / unit) * unit;
  site.x = start + place;
  is_inside = Gather::as_index(site.x) >= own;  // or bounds inference would cut the lanes short
  return start;
}

Expr Tile::exp(const Expr& c, const Expr& largest) const { return relative_exp(logit(c), largest); }

Expr Tile::sum_over_classes(const Expr& is_wanted, const OfClass& term) {
  const RDom c(0, select(is_wanted, classes, 0), "c");
  further(lane, column, tile) = cast(type.compute, 0);
  further(lane, column, tile) += term(c);
  return further(lane, column, tile);
}

Expr Tile::fetch(const Expr& value, const std::vector<Expr>& likely) {
  Func values("fetched" + std::to_string(fetched.size()));
  values(lane, column, tile) = value;
  fetched.push_back({values, likely});
  return values(lane, column, tile);
}

std::vector<Expr> Tile::keep(const std::vector<Expr>& values) {
  kept(lane, column, tile) = Tuple(values);
  return Tuple(kept(lane, column, tile)).as_vector();
}

void scatter(Func& f, const std::vector<Expr>& place, const Tuple& values) {
  std::vector<Expr> unset;
  for (const Expr& value : values.as_vector()) unset.push_back(undef(value.type()));
  f(std::vector<Var>(place.size())) = Tuple(unset);
  f(place) = values;
  f.update().allow_race_conditions();
}

}  // namespace halokern::gen
