#include "generators/pointwise/mask.h"

#include <numeric>

namespace halokern::gen {

using namespace Halide;

namespace {

// Where the elements of one launch lie in the mask, which the wrapper passes from a block's start.
struct Placement {
  explicit Placement(const Map& map)
      : mask(map.in.dense(UInt(8), 1, "mask")), first(map.in.integer("first_bit")) {
    for (const Var& axis : map.axes())
      offsets.push_back(axis *
                        map.in.integer("bit_step_" + std::string(1, "xyzcn"[offsets.size()])));
  }

  ImageParam mask;
  Expr first;
  std::vector<Expr> offsets;  // along each axis
};

}  // namespace

Expr mask_bit(Map& map) {
  const MaskFormat& format = map.choices.mask;
  const Placement at(map);
  Expr row = std::accumulate(at.offsets.begin() + 1, at.offsets.end(), Expr(at.first));
  Expr position = map.strided() ? row + at.offsets[0] : Expr(map.x);
  // In the dense form, rows start on a vector.
  Expr vector = position / format.lanes + (map.strided() ? 0 : row / format.lanes);
  Expr lane = position % format.lanes;
  map.fixed_lanes = format.lanes;

  Expr line = vector / format.interleave;
  Expr item = line / format.parts * format.interleave + vector % format.interleave;
  Expr byte = at.mask(item * format.bytes + lane % format.bytes);
  const int lanes_a_byte = format.lanes / format.bytes;
  Expr index = line % format.parts * lanes_a_byte + lane / format.bytes;
  if (map.strided()) return (cast<int>(byte) >> cast<uint32_t>(index) & 1) != 0;
  // A table, since a shift by a vector's lane sends bounds inference into endless recursion.
  std::vector<Expr> lane_bits(lanes_a_byte);
  for (int i = 0; i < lanes_a_byte; ++i) lane_bits[i] = 1 << i;
  Expr shift = line % format.parts * lanes_a_byte;
  return (cast<int>(byte) & (mux(lane / format.bytes, lane_bits) << cast<uint32_t>(shift))) != 0;
}

MaskedMap::MaskedMap(Map& map, const Expr& bit) : format(map.choices.mask) {
  const Placement at(map);
  Expr width = map.in.integer("width"), height = map.in.integer("height"),
       depth = map.in.integer("depth"), items = map.in.integer("items");

  auto position_of = [&](const Expr& lane, const Expr& part, const Expr& item) {
    // In this plain form, a value and its bit share one load.
    if (format.interleave == 1) return (item * format.parts + part) * format.lanes + lane;
    // Bounds inference is exact only without %.
    Expr earlier_parts = item / format.interleave * (format.parts - 1) + part;
    return (earlier_parts * format.interleave + item) * format.lanes + lane;
  };
  // Narrows `r` to the elements of this launch, and gives their coordinates.
  auto coordinates = [&](RDom& r, const Expr& item) -> std::vector<Expr> {
    Expr position = position_of(r.x, r.y, item);
    if (!map.strided()) {
      guard(r, position, width);
      return {position, 0, 0};
    }
    Expr index = max(position - at.first, 0);
    Expr row = index / max(width, 1);
    Expr sheet = row / max(height, 1);
    guard(r, at.first, position + 1);
    guard(r, sheet, depth);
    return {index - row * width, row - sheet * height, sheet};
  };

  const Element& type = map.output_type();
  Func element("element");
  element(map.x, map.y, map.z) = Tuple(map.stored_value(), bit);

  // Two outputs share their coordinates, so each has a stride of 0 along the other's.
  store = RDom(0, format.lanes, 0, format.parts, 0, items, "store");
  const std::vector<Expr> place = coordinates(store, store.z);
  std::vector<Expr> target = place;
  Expr byte = store.x % format.bytes;
  target.push_back(store.z * format.bytes + byte);
  result(Var(), Var(), Var(), Var()) = Tuple(undef(type.storage), undef<uint8_t>());

  // Launches follow the mask's order, so a byte that starts before this one holds bits already.
  if (format.bytes == format.lanes) {
    Expr own = cast<uint8_t>(1 << store.y), earlier = result(target)[1] & (own - 1);
    result(target) = Tuple(element(place)[0], earlier | select(element(place)[1], own, 0));
  } else {
    load = RDom(0, format.lanes, 0, format.parts, "load");
    held(lane, part, item) = Tuple(undef(type.storage), cast<uint32_t>(0));
    const FuncRef loaded = element(coordinates(load, item));
    held(load.x, load.y, item) = Tuple(loaded[0], cast<uint32_t>(loaded[1]));

    Expr bits = cast<uint8_t>(0);
    if (map.strided()) {
      Expr is_begun = position_of(lane, 0, item) < at.first;
      bits = only_if(is_begun, at.mask(item * format.bytes + lane), bits);
    }
    for (int k = 0; k < 8; ++k) {
      const int first = k * format.bytes;
      bits += held(first % format.lanes + lane, first / format.lanes, item)[1] * (1 << k);
    }
    packed(lane, item) = cast<uint8_t>(bits);
    result(target) = Tuple(held(store.x, store.y, store.z)[0], packed(byte, store.z));
  }
  result.update().allow_race_conditions();

  OutputImageParam values = result.output_buffers()[0], mask = result.output_buffers()[1];
  allow_any_strides(values);
  if (!map.strided()) values.dim(0).set_stride(1);
  values.dim(3).set_stride(0);
  for (int d = 0; d < 4; ++d) mask.dim(d).set_stride(d == 3 ? 1 : 0);
}

}  // namespace halokern::gen
