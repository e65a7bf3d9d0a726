// How a map's elements come by their random numbers. A Philox block has the words of four
// consecutive indices.
#include "generators/numerics/math.h"
#include "generators/numerics/philox.h"
#include "generators/pointwise/map.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

Expr Map::uniform() {
  auto word_named = [&](const char* name) { return in.scalar(UInt(64), name); };
  Expr first = word_named("first_index"), step_x = word_named("index_step_x"),
       step_y = word_named("index_step_y"), step_z = word_named("index_step_z");
  Expr seed = word_named("seed"), offset = word_named("offset");
  Expr has_state = in.scalar(Bool(), "has_state");
  const ImageParam state = in.strided(UInt(64), 1, "state");

  random_state() = Tuple(only_if(has_state, state(0), seed), only_if(has_state, state(1), offset));
  auto draw = [&](const Expr& block) {
    return philox(random_state()[0], random_state()[1], block, spec.target);
  };
  Expr row = first + cast<uint64_t>(y) * step_y + cast<uint64_t>(z) * step_z;

  Expr word;
  if (spec.form.layout == Layout::Channels) {
    word = word_of_a_channel(draw, first);
  } else if (strided() || spec.form.layout == Layout::Scattered) {
    Expr index = row + cast<uint64_t>(x) * step_x;
    word = mux(cast<int>(index & 3), draw(index >> 2));
  } else {
    // Rows start on a block and count up by one, so one draw serves four elements.
    random_blocks(x, y, z) = Tuple(draw((row >> 2) + cast<uint64_t>(x)));
    random_words(x, y, z) = mux(x % 4, random_blocks(x / 4, y, z));
    word = random_words(x, y, z);
  }
  Expr steps = cast(spec.compute_type(), cast<int32_t>(word >> 8));
  return steps * math::constant(steps, 0x1p-24);
}

// A block serves four pixels of one channel. So a run of elements draws every block that reaches
// into it, and puts each word in its element's place.
Expr Map::word_of_a_channel(const Draw& draw, const Expr& first_index) {
  Expr channels = in.integer("channels"), pixels = in.integer("pixels");
  const int length = choices.run;
  Var run("run"), item("item"), i("i");

  // A plane may start anywhere in a block. A layer is one block of each channel.
  Expr layers = (pixels + 6) / 4;
  auto layer_of = [&](const Expr& element, int lead) {
    Expr pixel = element / channels, image = pixel / pixels;
    return image * layers + (pixel - image * pixels + lead) / 4;
  };
  Expr first_layer = layer_of(run * length, 0), last_layer = layer_of((run + 1) * length - 1, 3);

  Expr layer = first_layer + item / channels, channel = item % channels;
  Expr image = layer / layers, quad = layer - image * layers;
  Expr plane = first_index + u64(u32((image * channels + channel) * pixels));
  Expr pixel = 4 * quad - i32(plane & 3);
  std::vector<Expr> block = draw((plane >> 2) + u64(u32(quad)));
  block.insert(block.end(), {pixel, (image * pixels + pixel) * channels + channel - run * length});
  random_blocks(item, run) = Tuple(block);

  Expr most_pixels = length / channels + 2;
  Expr most_layers = most_pixels / 4 + 2 * (most_pixels / pixels) + 4;
  const int together = choices.blocks_at_once;
  drawn = RDom(0, 4, 0, (most_layers * channels + together - 1) / together, 0, together, "drawn");
  Expr index = drawn.y * together + drawn.z;
  guard(drawn, index, (last_layer - first_layer + 1) * channels);
  const Tuple own = random_blocks(index, run);
  // Halide would multiply out a signed sum.
  Expr place = u32(own[5]) + u32(drawn.x) * u32(channels);
  // Words that belong to no element of the run go to a spare place, one for each block of a round.
  Expr is_inside = u32(own[4] + drawn.x) < u32(pixels) && place < length;
  Expr target = select(is_inside, reinterpret<int>(place), length + drawn.z);
  random_words(i, run) = undef<uint32_t>();
  random_words(unsafe_promise_clamped(target, 0, length + together - 1), run) =
      mux(drawn.x, {own[0], own[1], own[2], own[3]});
  return random_words(x % length, x / length);
}

}  // namespace halokern::gen
