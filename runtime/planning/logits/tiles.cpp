#include "runtime/planning/logits/tiles.h"

#include <bit>
#include <span>

namespace halokern::detail {
namespace {

using Runs = LogitTiles::Cut::Runs;

// A thread reads a pixel of up to so many bytes well where it lies, and finds it in the cache
// again.
constexpr int64_t kSmallPixelBytes = 48;
constexpr int64_t kSharedBytes = 48 << 10, kSharedBytesOfPixel = 16, kMostTurns = 4;
// With channels last a CPU reads one run however short the tile, so a shorter one is better.
constexpr int64_t kShorterIfInterleaved = 4;
// A vector of pixels with more would take each thread megabytes.
constexpr int64_t kMostVectorisedClasses = 1 << 14;
constexpr int64_t kShortestRow = 32;

int64_t bytes_of(const ConstTensorView& view, int64_t count) {
  return count * static_cast<int64_t>(size_of(view.dtype()));
}

std::string_view forced_plan(const Call& call) {
  return call.overrides() != nullptr ? call.overrides()->plan : "";
}

}  // namespace

LogitTiles::LogitTiles(Call& call, const Kernel& kernel, const TiledTensors& tensors)
    : shapes(class_of_bytes(bytes_of(tensors.logits, tensors.logits.element_count()))),
      call_(call),
      tensors_(tensors),
      classes_(tensors.logits.shape()[1]) {
  if (tensors_.gradient == nullptr) tensors_.gradient = &tensors.logits;
  if (tensors_.of_pixels == nullptr) tensors_.of_pixels = &tensors.labels;
  merge_axes();
  const Need need{kernel, all_of(tensors.logits.dtype()), shapes};
  direct_ = cut_directly(need);
  if (direct_.variant != nullptr && direct_.variant->form.layout != Layout::Strided)
    staged_ = cut_for_staging(need);
  is_staged_ = staged_ && starts_aligned(tensors_.logits, staged_->variant->knobs.alignment) &&
               starts_aligned(*tensors_.gradient, staged_->variant->knobs.alignment);
  lay_out(source_, tensors_.logits, kLogits);
  lay_out(gradient_, *tensors_.gradient, kGradient);
}

void LogitTiles::merge_axes() {
  const TiledTensors& t = tensors_;
  axes_.fill({1, {}});
  int rank = 0;
  for (int axis = t.labels.rank() - 1; axis >= 0; --axis) {
    const int of_logits = axis > 0 ? axis + 1 : 0;
    const Loops::Loop next{t.labels.shape()[axis],
                           {stride_along(t.logits, of_logits), stride_along(*t.gradient, of_logits),
                            stride_along(t.labels, axis), stride_along(*t.of_pixels, axis)}};
    Loops::Loop& last = axes_[std::max(rank - 1, 0)];
    auto follows = [&](int64_t stride, int64_t inner) { return stride == inner * last.extent; };
    if (axis == 0 && t.keeps_images_apart) {
      axes_.back() = next;
    } else if (rank > 0 && std::ranges::equal(next.strides, last.strides, follows) &&
               last.extent * next.extent <= kMaxKernelIndex / classes_) {
      last.extent *= next.extent;
    } else if (next.extent > 1) {
      (axis == 0 && rank > 0 ? axes_.back() : axes_[rank++]) = next;
    }
  }
  // A short row would leave its tile nearly empty.
  const auto movable = std::span(axes_).first(axes_.size() - (t.keeps_images_apart ? 1 : 0));
  if (width() < kShortestRow)
    std::swap(axes_[0], *std::ranges::max_element(movable, {}, &Loops::Loop::extent));
}

LogitTiles::Cut LogitTiles::cut_directly(const Need& need) const {
  const TiledTensors& t = tensors_;
  const std::array all = {&t.logits, t.gradient, &t.labels, t.of_pixels};
  const bool is_narrow = std::ranges::all_of(all, [](auto* v) { return has_narrow_offsets(*v); });
  auto fits = [&](const Variant& v) {
    const bool fits_a_cpu = width() >= v.knobs.lanes && classes_ <= kMostVectorisedClasses;
    return is_narrow && forced_plan(call_) != "strided" && (call_.on_cuda() || fits_a_cpu);
  };
  const Variant* variant = call_.find(need, {Layout::Unaligned}, fits);
  if (variant == nullptr) variant = call_.find(need, {Layout::Strided});
  if (variant == nullptr) return {};

  const Knobs& knobs = variant->knobs;
  if (call_.on_cuda()) return {variant, knobs.threads};
  const bool is_interleaved =
      std::abs(stride_along(t.logits, 1)) < std::abs(axes_[0].strides[kLogits]);
  const int64_t budget =
      (int64_t{knobs.tile_kb} << 10) / (is_interleaved ? kShorterIfInterleaved : 1);
  const auto of_pixel = static_cast<int64_t>(classes_ * size_of(compute_type(t.logits.dtype())));
  const int64_t most = std::min<int64_t>(budget / of_pixel, knobs.tile_width);
  return {variant,
          even_share(divide_up(width(), knobs.lanes), std::max<int64_t>(most / knobs.lanes, 1))};
}

Runs LogitTiles::runs_of(const ConstTensorView& tensor, Role role, int64_t vector) const {
  const int64_t of_pixels = axes_[0].strides[role], of_classes = stride_along(tensor, 1);
  if (axes_[1].extent * axes_[2].extent > 1 || axes_[3].strides[role] % vector != 0)
    return Runs::None;
  if (of_pixels == 1 && width() % vector == 0 && of_classes % vector == 0) return Runs::OfClasses;
  if (of_classes != 1) return Runs::None;
  if (classes_ % vector == 0 && of_pixels % vector == 0) return Runs::OfPixels;
  const int64_t row = width() * classes_;
  return of_pixels == classes_ && row % vector == 0 && row <= kMaxKernelIndex ? Runs::One
                                                                              : Runs::None;
}

bool LogitTiles::gains_by_staging() const {
  if (tensors_.goes_across_classes) return true;
  const bool is_planar = axes_[0].strides[kLogits] == 1;
  const bool is_large = bytes_of(tensors_.logits, classes_) > kSmallPixelBytes;
  // Planes are read in order anyway, but a gradient reads them twice. Scattered stores are slow.
  const bool stores = tensors_.gradient != &tensors_.logits;
  return stores ? is_large || !is_planar : is_large && !is_planar;
}

// The most pixels that fit, as a power of two so that the threads share them evenly.
std::optional<LogitTiles::Cut> LogitTiles::cut_for_staging(const Need& need) const {
  const std::string_view forced = forced_plan(call_);
  const Variant* variant = call_.find(need, {Layout::Aligned});
  if (variant == nullptr || !(forced.empty() ? gains_by_staging() : forced == "staged"))
    return std::nullopt;
  const Knobs& knobs = variant->knobs;
  const int64_t vector = knobs.alignment, threads = knobs.threads;
  const Runs runs = runs_of(tensors_.logits, kLogits, vector);
  if (classes_ < knobs.planes || runs == Runs::None ||
      runs != runs_of(*tensors_.gradient, kGradient, vector))
    return std::nullopt;

  const auto whole_row = static_cast<int64_t>(std::bit_ceil<uint64_t>(width()));
  for (int64_t pixels = std::clamp(whole_row, vector, kMostTurns * threads); pixels >= vector;
       pixels /= 2) {
    Cut cut{variant, pixels, std::max<int64_t>(threads / pixels, 1), runs};
    cut.run_count = runs == Runs::OfClasses ? classes_ : runs == Runs::OfPixels ? pixels : 1;
    cut.length = pixels * classes_ / cut.run_count / vector;
    // Threads that go across the runs meet other banks if those lie an odd number of vectors apart.
    const bool goes_across =
        runs == Runs::OfPixels || (runs == Runs::OfClasses && tensors_.goes_across_classes);
    cut.pitch = goes_across ? cut.length | 1 : cut.length;
    const int64_t vectors = cut.run_count * cut.pitch;
    const int64_t bytes = bytes_of(tensors_.logits, vectors * vector);
    if (vectors <= threads * knobs.unroll_y && bytes <= int64_t{knobs.tile_kb} << 10 &&
        2 * bytes + kSharedBytesOfPixel * std::max(pixels, threads) <= kSharedBytes) {
      return cut;
    }
  }
  return std::nullopt;
}

int64_t LogitTiles::most(const std::function<int64_t(const Cut&)>& need) const {
  return std::max(need(direct_), staged_ ? need(*staged_) : 0);
}

int64_t LogitTiles::count(const Cut& of) const {
  return divide_up(width(), of.pixels()) * axes_[1].extent * axes_[2].extent * axes_[3].extent;
}

TileGroup LogitTiles::arguments(int64_t tiles_in_unit) const {
  const Cut& c = cut();
  const Knobs& knobs = c.variant->knobs;
  const int64_t images = axes_.back().extent, in_image = round_up(count(c) / images, tiles_in_unit);
  call_.share_work(tensors_.logits.element_count(), knobs);
  return {.class_count = classes_,
          .width = width(),
          .columns = c.columns,
          .tiles_in_row = divide_up(width(), c.pixels()),
          .tiles_in_image = in_image,
          .tiles = in_image * images,
          .tiles_per_task = units_per_task(knobs, tiles_in_unit * c.pixels() * classes_)};
}

CachingGroup LogitTiles::caching() const {
  auto address = [](const ConstTensorView& view) { return reinterpret_cast<int64_t>(view.data()); };
  const TiledTensors& t = tensors_;
  const int64_t next =
      address(t.logits) + bytes_of(t.logits, cut().pixels() * axes_[0].strides[kLogits]);
  const bool is_alike = t.gradient != &t.logits && has_strides(*t.gradient, t.logits.strides());
  return {.together = std::min<int64_t>(classes_, cut().variant->knobs.planes),
          .next_source = next,
          .next_target = is_alike ? address(*t.gradient) : next,
          .next_labels = address(t.labels) + bytes_of(t.labels, cut().pixels()),
          .label_size = bytes_of(t.labels, 1)};
}

StagingGroup LogitTiles::staging() const {
  const Cut& c = cut();
  const Knobs& knobs = c.variant->knobs;
  const int64_t pitch = c.pitch * knobs.alignment, of_pixels = c.runs == Runs::One ? classes_ : 1;
  return {.team = c.team,
          .turns = divide_up(c.columns, knobs.threads),
          .column_bits = std::countr_zero<uint64_t>(c.columns),
          .vectors = c.run_count * c.pitch,
          .length = c.length,
          .pitch = c.pitch,
          .pixel_stride = c.runs == Runs::OfPixels ? pitch : of_pixels,
          .class_stride = c.runs == Runs::OfClasses ? pitch : 1,
          .vector_step = c.runs == Runs::OfPixels ? 0 : c.length,
          .run_step = c.runs == Runs::OfPixels ? c.run_count : 0};
}

ConstTensorView LogitTiles::merged(const ConstTensorView& view, Role role) const {
  Dims shape, strides;
  for (size_t d = axes_.size(); d-- > 0;) {
    shape.push_back(axes_[d].extent);
    strides.push_back(axes_[d].strides[role]);
  }
  return {view.data(), view.dtype(), shape, strides, view.device()};
}

void LogitTiles::lay_out(Buffer& buffer, const ConstTensorView& view, Role role) const {
  const int64_t of_pixels = axes_[0].strides[role], of_classes = stride_along(view, 1);
  buffer.point_at(view.data());
  if (cut().runs == Runs::One) {
    buffer.then(width() * classes_, 1).then(1, 0);
  } else if (cut().runs == Runs::OfPixels) {
    buffer.then(classes_, 1).then(width(), of_pixels);
  } else {
    buffer.then(width(), of_pixels).then(classes_, of_classes);
  }
  for (size_t d = 1; d < axes_.size(); ++d) buffer.then(axes_[d].extent, axes_[d].strides[role]);
}

}  // namespace halokern::detail
