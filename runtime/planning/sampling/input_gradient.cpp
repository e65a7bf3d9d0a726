#include <bit>

#include "runtime/planning/core/fill.h"
#include "runtime/planning/sampling/directions.h"

namespace halokern::detail {
namespace {

// The sums of a chunk stay in a GPU's second-level cache from their clearing to their rounding.
constexpr int64_t kSumsAtOnce = 3 << 20;
constexpr int64_t kValuesOfAPart = 64;
// A sum has 61 bits beside its sign and its flags, and a point's weights are under 2.
constexpr int kBitsOfASum = 60;

}  // namespace

InputGradient::InputGradient(const Sampler& of, const ConstTensorView& grad_output)
    : of_(of),
      need_{of.call.on_cuda() ? static_cast<const Kernel&>(kernels::sampling_atomic_scatter)
                              : kernels::sampling_scatter,
            all_of(of.type)},
      images_at_once_(of.images_at_once({&grad_output})) {
  int64_t first = 0;
  for (const int lanes : {8, 3, 1}) {
    const int64_t count = (of.channels - first) / lanes * lanes;
    if (count == 0) continue;
    const Variant* variant = of.find(need_, Layout::Rows, lanes > 1 ? lanes : 0);
    if (variant == nullptr && lanes == 1) variant = &of.most_general(need_);
    if (variant == nullptr) continue;
    const int64_t at_once =
        std::clamp<int64_t>(kSumsAtOnce / of.pixels / lanes * lanes, lanes, count);
    channels_at_once_ = std::max(channels_at_once_, at_once);
    shares_.push_back({variant, lanes, {first, count}, at_once});
    first += count;
  }
  if (!of.call.on_cuda()) return;
  const int64_t of_an_image = of.channels * std::max(of.pixels, of.points / kValuesOfAPart);
  images_at_once_ = std::clamp<int64_t>(kSumsAtOnce / of_an_image, 1, images_at_once_);
}

size_t InputGradient::bytes_of_sums() const {
  return Arena::padded(images_at_once_ * channels_at_once_ * of_.pixels * sizeof(int64_t));
}

// Of the first level of the search for the largest. The next levels take turns with that.
size_t InputGradient::bytes_of_parts() const {
  const int64_t parts = divide_up(of_.channels * of_.points, kValuesOfAPart);
  return Arena::padded(images_at_once_ * parts * size_of(compute_type(of_.type)));
}

size_t InputGradient::bytes() const {
  return of_.call.on_cuda() ? bytes_of_sums() + 2 * bytes_of_parts() : 0;
}

Sampler::Windows InputGradient::windows(Range images) const {
  return {of_, {0, of_.points}, images, contiguous_strides(of_.sampling.input.shape())};
}

void InputGradient::run(const ConstTensorView& grad_output, const ConstTensorView& grad_input,
                        std::byte* scratch) const {
  const List incoming(grad_output, List::Kind::Image), result(grad_input, List::Kind::Image);
  const int64_t most = std::min(images_at_once_, of_.images_at_once({&grad_input}));
  for_each_range(of_.images, most, [&](Range images) {
    if (!of_.call.on_cuda()) {
      for (const Share& share : shares_) add_in_order(share, incoming, result, images);
      return;
    }
    Arena arena(scratch);
    std::byte* sums = arena.take(bytes_of_sums());
    Buffer largest(find_largest(incoming, images, arena));
    const FixedPointGroup fixed_point{
        .largest = &largest.then(images.count, 1),
        .headroom = kBitsOfASum - static_cast<int>(std::bit_width<uint64_t>(of_.points - 1))};
    for (Share share : shares_) {
      const int64_t end = share.channels.first + share.channels.count;
      for (Range& some = share.channels; some.first < end; some.first += share.at_once) {
        some.count = std::min(share.at_once, end - some.first);
        add_atomically(share, incoming, result, images, fixed_point, sums);
      }
    }
  });
}

void InputGradient::add_in_order(const Share& share, const List& incoming, const List& result,
                                 Range images) const {
  const Knobs& knobs = share.variant->knobs;
  const int64_t of_a_channel = of_.points * of_.taps * of_.taps + of_.pixels;
  const Sampler::Windows w = windows(images);
  Buffer source, target;
  of_.call.share_work(images.count * share.channels.count * of_a_channel, knobs);
  of_.call.launch(
      kernels::sampling_scatter, *share.variant, "any",
      {.tiles_per_task = units_per_task(knobs, share.lanes * of_a_channel),
       .lattice = w.lattice,
       .points = w.points,
       .window = w.window,
       .grad_output = &incoming.lay_out_groups(source, share.lanes, share.channels, images),
       .pixels = of_.pixels,
       .target = &result.lay_out_groups(target, share.lanes, share.channels, images)});
}

// Gives one number for each image.
const void* InputGradient::find_largest(const List& incoming, Range images, Arena arena) const {
  std::array levels = {arena.take(bytes_of_parts()), arena.take(bytes_of_parts())};
  ConstTensorView values = incoming.part({0, incoming.length}, images);
  for (;; std::swap(levels[0], levels[1])) {
    const int inner = std::abs(values.strides()[1]) < std::abs(values.strides()[2]) ? 1 : 2;
    const int64_t parts = divide_up(values.shape()[1] * values.shape()[2], kValuesOfAPart);
    Buffer source(values.data()), target(levels[0]);
    for (const int axis : {inner, 3 - inner, 0})
      source.then(values.shape()[axis], values.strides()[axis]);
    const Variant& variant =
        of_.call.require({kernels::sampling_largest, all_of(values.dtype())}, {Layout::Strided});
    of_.call.launch(kernels::sampling_largest, variant, "any",
                    {.values = &source,
                     .parts = parts,
                     .target = &target.then(parts, 1).then(images.count, parts)});
    if (parts == 1) return levels[0];
    values = {levels[0], compute_type(of_.type), {images.count, 1, parts}};
  }
}

void InputGradient::add_atomically(const Share& share, const List& incoming, const List& result,
                                   Range images, const FixedPointGroup& fixed_point,
                                   std::byte* memory) const {
  Call& call = of_.call;
  const int lanes = share.lanes;
  const int64_t of_an_image = share.channels.count * of_.pixels;
  fill(call, {memory, DType::I64, {images.count * of_an_image}, result.view.device()}, 0);

  Buffer source, sums(memory), target;
  sums.then(lanes, 1)
      .then(of_.pixels, lanes)
      .then(share.channels.count / lanes, lanes * of_.pixels)
      .then(images.count, of_an_image);
  const Sampler::Windows w = windows(images);
  call.launch(kernels::sampling_atomic_scatter, *share.variant, "any",
              {.tiles_per_task = 1,
               .lattice = w.lattice,
               .points = w.points,
               .window = w.window,
               .grad_output = &incoming.lay_out_groups(source, lanes, share.channels, images),
               .fixed_point = fixed_point,
               .target = &sums});

  const bool to_planes = lanes > 1 && result.view.strides()[1] != 1;
  const Variant& finish = call.require(
      {kernels::sampling_finish, need_.types},
      to_planes ? Form{.layout = Layout::Rows, .factor = lanes} : Form{Layout::Strided});
  call.launch(kernels::sampling_finish, finish, "any",
              {.sums = &sums,
               .fixed_point = fixed_point,
               .target = &result.lay_out_groups(target, lanes, share.channels, images)});
}

}  // namespace halokern::detail
