#include "runtime/planning/logits/tile_sums.h"

#include <bit>

namespace halokern::detail {
namespace {

constexpr int64_t kSlotsInBundle = 16, kKindsOfClass = 3, kMostSlices = 128;
// Several times what a large GPU runs at once. It is the same for every card, as its sums are.
constexpr int64_t kEnoughBlocks = 4096;

int64_t power_of_two_within(int64_t count) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(count, 1)));
}

void* list_at(void* memory, DType type, int64_t terms) {
  return offset_by(memory, terms * static_cast<int64_t>(size_of(type)));
}

}  // namespace

PixelPartials::PixelPartials(const LogitTiles& tiles, DType type)
    : tiles_(tiles), lists_{type, nullptr, bundles() * tiles.count(tiles.cut()), 2} {}

int64_t PixelPartials::slots_of(const LogitTiles::Cut& cut) {
  return std::min<int64_t>(cut.columns, cut.variant->knobs.threads);
}

int64_t PixelPartials::bundles_of(const LogitTiles::Cut& cut) const {
  return power_of_two_within(std::min(slots_of(cut), tiles_.width()) / kSlotsInBundle);
}

size_t PixelPartials::bytes() const {
  return lists_.kinds * size_of(lists_.type) * tiles_.most([&](const LogitTiles::Cut& cut) {
    return bundles_of(cut) * tiles_.count(cut);
  });
}

void PixelPartials::place(std::byte* memory) {
  lists_.data = memory;
  for (int kind = 0; kind < lists_.kinds; ++kind) {
    buffers_.at(kind)
        .point_at(list_at(memory, lists_.type, kind * lists_.length))
        .then(bundles(), 1)
        .then(lists_.length / bundles(), bundles());
  }
}

ClassPartials::ClassPartials(const LogitTiles& tiles, const ConstTensorView& logits)
    : tiles_(tiles),
      lists_{compute_type(logits.dtype()),
             nullptr,
             0,
             kKindsOfClass,
             logits.shape()[1],
             logits.shape()[0]},
      witnesses_{lists_.type, nullptr, 0} {}

// A group has enough tiles that its sums are at most one number a pixel, and more if many blocks
// remain.
ClassPartials::Grouping ClassPartials::grouping_of(const LogitTiles::Cut& cut) const {
  const Knobs& knobs = cut.variant->knobs;
  const int64_t slices = power_of_two_within(
      std::min({knobs.threads / divide_up(lists_.classes, knobs.group), cut.columns, kMostSlices}));
  const int64_t tiles = tiles_.count(cut) / lists_.images;
  const int64_t sums = std::ssize(buffers_) * slices * lists_.classes;
  const int64_t pixels = tiles_.width() / divide_up(tiles_.width(), cut.pixels());
  const int64_t wanted = std::min<int64_t>(tiles_.count(cut) / kEnoughBlocks, knobs.steps);
  const int64_t groups = std::max<int64_t>(tiles / std::max(divide_up(sums, pixels), wanted), 1);
  const int64_t steps = divide_up(tiles, groups);
  return {slices, steps, divide_up(tiles, steps)};
}

int64_t ClassPartials::most_terms() const {
  return std::ssize(buffers_) * lists_.classes * lists_.images *
         tiles_.most([&](const LogitTiles::Cut& cut) {
           const Grouping grouping = grouping_of(cut);
           return grouping.slices * grouping.groups;
         });
}

bool ClassPartials::fits() const {
  return tiles_.applies() && lists_.classes <= tiles_.cut().variant->knobs.rows &&
         most_terms() <= kMaxKernelIndex;
}

size_t ClassPartials::bytes() const { return most_terms() * size_of(lists_.type); }

void ClassPartials::place(std::byte* memory) {
  const auto [slices, steps, groups] = grouping_of(tiles_.cut());
  const int64_t length = slices * groups;
  lists_.data = memory;
  lists_.length = length;
  witnesses_.data = list_at(memory, lists_.type, lists_.count() * length);
  witnesses_.length = lists_.images * lists_.classes * length;
  for (int kind = 0; kind <= kKindsOfClass; ++kind) {
    const bool is_witness = kind == kKindsOfClass;
    const int64_t of_class = is_witness ? length : kKindsOfClass * length;
    buffers_.at(kind)
        .point_at(is_witness ? witnesses_.data : list_at(memory, lists_.type, kind * length))
        .then_always(slices, 1)
        .then(groups, slices)
        .then(lists_.classes, of_class)
        .then(lists_.images, lists_.classes * of_class);
  }
}

GroupsGroup ClassPartials::arguments() const {
  const LogitTiles::Cut& cut = tiles_.cut();
  const auto [slices, steps, groups] = grouping_of(cut);
  const int64_t items = slices * divide_up(lists_.classes, cut.variant->knobs.group);
  const int64_t rounds = divide_up(items, cut.variant->knobs.threads);
  return {.slices = slices,
          .steps = steps,
          .groups = groups,
          .adders = divide_up(items, rounds),
          .rounds = rounds};
}

}  // namespace halokern::detail
