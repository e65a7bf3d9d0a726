#include <bit>

#include "runtime/planning/core/fill.h"
#include "runtime/planning/sampling/directions.h"

namespace halokern::detail {
namespace {

// The sums of a chunk stay in a GPU's second-level cache from their clearing to their rounding.
constexpr int64_t kSumsAtOnce = 3 << 20, kLanes = 8;
constexpr int64_t kValuesOfAPart = 64, kPartsAtOnce = 1 << 20;
// A sum has 61 bits beside its sign and its flags, and a point's weights are under 2.
constexpr int kBitsOfASum = 60;

// Both ways give the same bits. These are their times for one channel, in picoseconds on an H100.
bool tiles_pay(const Sampler& of, int64_t tile) {
  constexpr int64_t kFewestBlocks = 256, kFewPoints = 1024;
  const int64_t tiles = divide_up(of.pixels, tile);
  const int64_t in_tiles = (5 * tiles + 8) * of.points + of.pixels;
  const int64_t in_memory = (of.channels < 4 ? 30 : 11) * of.points + 5 * of.pixels;
  const bool is_shared_out = of.images * of.channels * tiles >= kFewestBlocks;
  return in_tiles < in_memory && of.points <= (is_shared_out ? 4 * tile : kFewPoints);
}

int64_t parts_of_an_image(const Sampler& of) {
  return divide_up(of.channels * of.points, kValuesOfAPart);
}

}  // namespace

FixedPointSums::FixedPointSums(const Sampler& of, const ConstTensorView& grad_output,
                               const ConstTensorView& grad_input)
    : of_(of),
      tiled_(of.find({kernels::sampling_tiled_scatter, all_of(of.type)}, {Layout::Strided})),
      images_to_search_(std::clamp<int64_t>(kPartsAtOnce / parts_of_an_image(of), 1,
                                            of.images_at_once({&grad_output, &grad_input}))),
      images_at_once_(
          std::clamp<int64_t>(kSumsAtOnce / (of.channels * of.pixels), 1, images_to_search_)),
      channels_at_once_(
          std::min(std::max(kSumsAtOnce / of.pixels / kLanes * kLanes, kLanes), of.channels)) {
  const bool has_planes = List(grad_input, List::Kind::Image).view.strides()[2] == 1;
  if (tiled_ != nullptr && !(has_planes && tiles_pay(of, tiled_->knobs.tile_width)))
    tiled_ = nullptr;
}

size_t FixedPointSums::bytes_of_sums() const {
  if (tiled_ != nullptr) return 0;
  return Arena::padded(images_at_once_ * channels_at_once_ * of_.pixels * sizeof(int64_t));
}

// Of the first level of the search for the largest. The next levels take turns with that.
size_t FixedPointSums::bytes_of_parts() const {
  return Arena::padded(images_to_search_ * parts_of_an_image(of_) *
                       size_of(compute_type(of_.type)));
}

void FixedPointSums::run(const ConstTensorView& grad_output, const ConstTensorView& grad_input,
                         std::byte* scratch) const {
  const List incoming(grad_output, List::Kind::Image), result(grad_input, List::Kind::Image);
  Arena arena(scratch);
  std::byte* sums = arena.take(bytes_of_sums());
  const auto real_bytes = static_cast<int64_t>(size_of(compute_type(of_.type)));
  for_each_range(of_.images, images_to_search_, [&](Range searched) {
    const void* largest = find_largest(incoming, searched, arena);
    if (tiled_ != nullptr) return add_in_tiles({incoming, result, searched, largest});
    for_each_range(searched.count, images_at_once_, [&](Range some) {
      const Chunk chunk{incoming,
                        result,
                        {searched.first + some.first, some.count},
                        offset_by(largest, some.first * real_bytes)};
      // Whole groups, and then the rest as one.
      for (int64_t first = 0, count = 0; first < of_.channels; first += count) {
        count = std::min(channels_at_once_, of_.channels - first);
        if (count > kLanes) count = count / kLanes * kLanes;
        add_in_memory(chunk, {first, count}, sums);
      }
    });
  });
}

// Gives one number for each image.
const void* FixedPointSums::find_largest(const List& incoming, Range images, Arena arena) const {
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

FixedPointGroup FixedPointSums::fixed_point(const Chunk& chunk, Buffer& largest) const {
  return {.largest = &largest.point_at(chunk.largest).then(chunk.images.count, 1),
          .headroom = kBitsOfASum - static_cast<int>(std::bit_width<uint64_t>(of_.points - 1))};
}

void FixedPointSums::add_in_tiles(const Chunk& chunk) const {
  const Range channels{0, of_.channels};
  const Sampler::Windows w = of_.windows_on_sums(chunk.images);
  Buffer source, largest, target;
  of_.call.launch(kernels::sampling_tiled_scatter, *tiled_, "any",
                  {.tiles_per_task = 1,
                   .lattice = w.lattice,
                   .points = w.points,
                   .window = w.window,
                   .grad_output = &chunk.incoming.lay_out_groups(source, 1, channels, chunk.images),
                   .fixed_point = fixed_point(chunk, largest),
                   .target = &chunk.result.lay_out_groups(target, 1, channels, chunk.images)});
}

void FixedPointSums::add_in_memory(const Chunk& chunk, Range channels, std::byte* memory) const {
  Call& call = of_.call;
  const Range images = chunk.images;
  const auto lanes = static_cast<int>(std::min(channels.count, kLanes));
  const int64_t of_an_image = channels.count * of_.pixels;
  fill(call, {memory, DType::I64, {images.count * of_an_image}, chunk.result.view.device()}, 0);

  Buffer source, sums(memory), largest, target;
  sums.then(lanes, 1)
      .then(of_.pixels, lanes)
      .then(channels.count / lanes, lanes * of_.pixels)
      .then(images.count, of_an_image);
  const Sampler::Windows w = of_.windows_on_sums(images);
  const FixedPointGroup unit = fixed_point(chunk, largest);
  call.launch(kernels::sampling_atomic_scatter,
              of_.most_general({kernels::sampling_atomic_scatter, all_of(of_.type)}), "any",
              {.tiles_per_task = 1,
               .lattice = w.lattice,
               .points = w.points,
               .window = w.window,
               .grad_output = &chunk.incoming.lay_out_groups(source, lanes, channels, images),
               .fixed_point = unit,
               .target = &sums});

  const Need need{kernels::sampling_finish, all_of(of_.type)};
  const Variant* to_planes = chunk.result.view.strides()[1] != 1
                                 ? call.find(need, {.layout = Layout::Rows, .factor = lanes})
                                 : nullptr;
  call.launch(kernels::sampling_finish,
              to_planes != nullptr ? *to_planes : call.require(need, {Layout::Strided}), "any",
              {.sums = &sums,
               .fixed_point = unit,
               .target = &chunk.result.lay_out_groups(target, lanes, channels, images)});
}

}  // namespace halokern::detail
