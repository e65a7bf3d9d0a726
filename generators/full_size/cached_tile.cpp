#include "generators/full_size/cached_tile.h"

#include "abi/traffic.h"
#include "generators/logits/softmax.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// Halide's own prefetch skips the second-level cache. LLVM's has no value, so a 0 follows it.
Expr after_prefetching(const Expr& address, int bytes, const Expr& value) {
  using Internal::Call;
  constexpr int kRead = 0, kSecondLevel = 2, kData = 1;
  auto in_turn = [](const Expr& first, const Expr& second) {
    return Call::make(second.type(), Call::return_second, {first, second}, Call::PureIntrinsic);
  };
  Expr done = 0;
  for (int at = 0; at < bytes; at += detail::cpu::kCacheLineBytes) {
    const std::vector<Expr> hint = {reinterpret(Handle(), address + at), kRead, kSecondLevel,
                                    kData};
    done = in_turn(Call::make(Int(32), "llvm.prefetch.p0", hint, Call::Extern), done);
  }
  return in_turn(done, value);
}

}  // namespace

CachedTile::CachedTile(const Spec& spec, int lanes) : Tile(spec, lanes) {
  Expr start = find_row() + column * lanes;
  site.x = Gather::as_index(min(start, width - lanes)) + lane;
  is_inside = site.x >= start;

  Expr load = source(site.x, class_of(block, member), site.y, site.z, site.n);
  packed(member, lane, column, block, tile) = load;
  Expr bits = select(is_interleaved(source), packed(member, lane, column, block, tile), load);
  const RDom& r = incoming =
      RDom(0, lanes, 0, together, 0, columns, 0, (classes + together - 1) / together, "incoming");
  widened(lane, column, c, tile) = undef(type.compute);
  widened(r[0], r[2], class_of(r[3], r[1]), tile) =
      with(type.widen(bits), {{lane, r[0]}, {member, r[1]}, {column, r[2]}, {block, r[3]}});
  widened.update().allow_race_conditions();
}

Expr CachedTile::is_interleaved(const OutputImageParam& tensor) {
  return tensor.dim(1).stride() == 1;
}

Expr CachedTile::class_of(const Expr& of_block, const Expr& of_member) const {
  return Gather::as_index(min(of_block * together, classes - together)) + of_member;
}

Expr CachedTile::logit(const Expr& c) const {
  return widened(lane, column, unsafe_promise_clamped(c, 0, classes - 1), tile);
}

Expr CachedTile::exp(const Expr& c, const Expr& /*largest*/) const {
  return exps(lane, column, unsafe_promise_clamped(c, 0, classes - 1), tile);
}

// With channels last, a column's classes are as many vectors in a row.
Expr CachedTile::with_logits_ahead(const Expr& value) const {
  if (lanes == 1) return value;
  auto stride = [&](int d) { return source.dim(d).stride(); };
  Expr element = with(site.x, {{lane, 0}}) * stride(0) + site.y * stride(2) + site.z * stride(3) +
                 site.n * stride(4) + c * select(is_interleaved(source), lanes, stride(1));
  Expr offset = cast<int64_t>(element) * type.bytes();
  const int bytes = lanes * type.bytes();
  return after_prefetching(caching.next_source + offset, bytes,
                           after_prefetching(caching.next_target + offset, bytes, value));
}

Expr CachedTile::with_labels_ahead(const Expr& value) const {
  if (lanes == 1) return value;
  Expr row = (site.n * source.dim(3).extent() + site.z) * source.dim(2).extent() + site.y;
  Expr offset = cast<int64_t>(row * width + with(site.x, {{lane, 0}})) * caching.label_size;
  return after_prefetching(caching.next_labels + offset, lanes * Int(64).bytes(), value);
}

Tile::Softmax CachedTile::softmax(const OfClass& weight) {
  const Expr zero = cast(type.compute, 0);
  const RDom each(0, classes, "each");
  FuncRef most = largest(lane, column, tile), sum = sums(lane, column, tile);
  most = SoftmaxStep::start(zero);
  most = math::larger(most, logit(each));
  exps(lane, column, c, tile) = with_logits_ahead(relative_exp(logit(c), most));

  Expr term = exp(each, most);
  if (!weight) {
    sum = with_labels_ahead(zero);
    sum += term;
    return {most, sum, Expr()};
  }
  sum = Tuple(with_labels_ahead(zero), zero);
  sum = Tuple(sum[0] + term, math::multiply_add(term, weight(each), sum[1]));
  return {most, sum[0], sum[1]};
}

void CachedTile::store(const OfClass& value) {
  result(std::vector<Var>(source.dimensions())) = undef(type.storage);
  allow_any_strides(result.output_buffer());
  Expr rounded = type.round(value(class_of(block, member)));
  values(lane, member, column, block, tile) = rounded;
  interleaved(member, lane, column, block, tile) = values(lane, member, column, block, tile);
  Expr bits = select(is_interleaved(result.output_buffer()),
                     interleaved(member, lane, column, block, tile), rounded);

  const RDom& r = outgoing = RDom(0, together, 0, lanes, 0, columns, 0,
                                  (classes + together - 1) / together, 0, tiles, "outgoing");
  auto at = [&](const Expr& e) {
    return with(e, {{member, r[0]}, {lane, r[1]}, {column, r[2]}, {block, r[3]}, {tile, r[4]}});
  };
  result(at(site.x), class_of(r[3], r[0]), at(site.y), at(site.z), at(site.n)) = at(bits);
  result.update().allow_race_conditions();
}

}  // namespace halokern::gen
