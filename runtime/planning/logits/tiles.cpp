#include "runtime/planning/logits/tiles.h"

#include <bit>
#include <span>

#include "runtime/planning/resample/tiling.h"

namespace halokern::detail {
namespace {

// A thread reads a pixel of up to so many bytes well where it lies. It finds half of that in the
// cache again.
constexpr int64_t kSmallPixelBytes = 32;
constexpr int64_t kSharedBytes = 48 << 10, kSharedBytesOfLane = 12;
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
  if (call.on_cuda()) {
    choose_for_a_gpu(need);
  } else {
    direct_ = cut_for_a_cpu(need);
  }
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

bool LogitTiles::has_narrow_operands() const {
  const TiledTensors& t = tensors_;
  const std::array all = {&t.logits, t.gradient, &t.labels, t.of_pixels};
  return forced_plan(call_) != "strided" &&
         std::ranges::all_of(all, [](auto* view) { return has_narrow_offsets(*view); });
}

// For these two, an image is one dense row, and its runs hold whole vectors.
bool LogitTiles::are_planes(int64_t vector) const {
  auto is = [&](const ConstTensorView& tensor, Role role) {
    return axes_[0].strides[role] == 1 && stride_along(tensor, 1) % vector == 0 &&
           axes_[3].strides[role] % vector == 0;
  };
  return axes_[1].extent * axes_[2].extent == 1 && width() % vector == 0 &&
         is(tensors_.logits, kLogits) && is(*tensors_.gradient, kGradient);
}

bool LogitTiles::are_interleaved(int64_t vector) const {
  auto is = [&](const ConstTensorView& tensor, Role role) {
    return axes_[0].strides[role] == classes_ && stride_along(tensor, 1) == 1 &&
           axes_[3].strides[role] % vector == 0;
  };
  return axes_[1].extent * axes_[2].extent == 1 && width() * classes_ % vector == 0 &&
         is(tensors_.logits, kLogits) && is(*tensors_.gradient, kGradient);
}

LogitTiles::Cut LogitTiles::cut_for_a_cpu(const Need& need) const {
  const Variant* variant = call_.find(need, {Layout::Unaligned}, [&](const Variant& v) {
    return has_narrow_operands() && width() >= v.knobs.lanes && classes_ <= kMostVectorisedClasses;
  });
  if (variant == nullptr) variant = call_.find(need, {Layout::Strided});
  if (variant == nullptr) return {};

  const Knobs& knobs = variant->knobs;
  const ConstTensorView& logits = tensors_.logits;
  const bool is_interleaved =
      std::abs(stride_along(logits, 1)) < std::abs(axes_[0].strides[kLogits]);
  const int64_t budget =
      (int64_t{knobs.tile_kb} << 10) / (is_interleaved ? kShorterIfInterleaved : 1);
  const auto of_pixel = static_cast<int64_t>(classes_ * size_of(compute_type(logits.dtype())));
  const int64_t most = std::min<int64_t>(budget / of_pixel, knobs.tile_width);
  return {variant,
          even_share(divide_up(width(), knobs.lanes), std::max<int64_t>(most / knobs.lanes, 1))};
}

std::optional<LogitTiles::Cut> LogitTiles::cut_for_registers(const Need& need,
                                                             const Form& form) const {
  const Variant* variant = call_.find(need, form, [&](const Variant& v) {
    if (form.layout == Layout::Strided) return true;
    const bool is_dense = form.layout == Layout::Rows ? are_planes(1) : are_interleaved(classes_);
    const bool holds_a_tile = width() >= int64_t{v.knobs.lanes} * v.knobs.threads;
    return has_narrow_operands() &&
           (form.layout == Layout::Unaligned || (is_dense && holds_a_tile));
  });
  return variant != nullptr ? std::optional(Cut{variant, variant->knobs.threads}) : std::nullopt;
}

bool LogitTiles::gains_by_staging() const {
  if (tensors_.goes_across_classes) return true;
  const int64_t bytes = bytes_of(tensors_.logits, classes_);
  if (tensors_.gradient == &tensors_.logits) return bytes > kSmallPixelBytes;
  // A gradient reads its pixel twice, and scattered stores are slow.
  return bytes > kSmallPixelBytes / 2 || axes_[0].strides[kLogits] != 1;
}

// Threads that go across the pixels meet other banks if those lie an odd number of vectors apart.
int64_t LogitTiles::pixel_stride(const Variant& variant) const {
  const int64_t vector = variant.knobs.alignment;
  const bool has_gaps = variant.form.runs_along_channels() && classes_ % (2 * vector) == 0;
  return has_gaps ? classes_ + vector : classes_;
}

// The most columns that fit, as a power of two so that the threads share them evenly.
std::optional<LogitTiles::Cut> LogitTiles::cut_for_staging(const Need& need) const {
  const bool is_planar = axes_[0].strides[kLogits] == 1;
  const Variant* variant =
      call_.find(need, {is_planar ? Layout::AlignedRows : Layout::AlignedChannels});
  if (variant == nullptr || !has_narrow_operands()) return std::nullopt;
  const Knobs& knobs = variant->knobs;
  const int64_t vector = knobs.alignment, threads = knobs.threads;
  if (classes_ < knobs.planes || !(is_planar ? are_planes(vector) : are_interleaved(vector)))
    return std::nullopt;

  for (Cut cut{variant, threads}; is_planar ? cut.columns >= kWarp : cut.pixels() >= vector;
       cut.columns /= 2) {
    const int64_t bytes = bytes_of(tensors_.logits, cut.pixels() * pixel_stride(*variant));
    if (cut.pixels() <= width() && bytes <= int64_t{knobs.tile_kb} << 10 &&
        2 * bytes + kSharedBytesOfLane * knobs.lanes * threads <= kSharedBytes) {
      return cut;
    }
  }
  return std::nullopt;
}

void LogitTiles::choose_for_a_gpu(const Need& need) {
  const std::string_view forced = forced_plan(call_);
  const int factor = static_cast<int>(classes_);
  for (const Form& form : {Form{.layout = Layout::Rows, .factor = factor}, Form{Layout::Rows},
                           Form{Layout::Unaligned}, Form{Layout::Strided}}) {
    if (direct_.variant == nullptr) direct_ = cut_for_registers(need, form).value_or(Cut{});
  }
  if (direct_.variant == nullptr) return;
  if (forced != "staged")
    aligned_ = cut_for_registers(need, {.layout = Layout::Interleaved, .factor = factor});
  const bool has_few_classes = aligned_ || direct_.variant->form.factor > 0;
  if (forced.empty() ? !has_few_classes && gains_by_staging() : forced == "staged")
    aligned_ = cut_for_staging(need);
  is_aligned_ = aligned_ && starts_aligned(tensors_.logits, aligned_->variant->knobs.alignment) &&
                starts_aligned(*tensors_.gradient, aligned_->variant->knobs.alignment);
}

int64_t LogitTiles::most(const std::function<int64_t(const Cut&)>& need) const {
  return std::max(need(direct_), aligned_ ? need(*aligned_) : 0);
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

// With an odd number of classes, a thread's pixels are neighbours, as its words then lie an odd
// number apart from the next thread's.
StagingGroup LogitTiles::staging() const {
  const Cut& c = cut();
  const Knobs& knobs = c.variant->knobs;
  const int64_t stride = pixel_stride(*c.variant), vectors = c.pixels() * stride / knobs.alignment;
  const bool are_neighbours = classes_ % 2 == 1;
  return {.team = knobs.threads / c.columns,
          .column_bits = std::countr_zero<uint64_t>(c.columns),
          .batches = divide_up(c.pixels() * classes_ / knobs.alignment,
                               int64_t{knobs.threads} * knobs.unroll_y),
          .vectors = vectors,
          .length = stride > classes_ ? classes_ / knobs.alignment : vectors,
          .pixel_stride = stride,
          .column_step = are_neighbours ? knobs.lanes : 1,
          .lane_step = are_neighbours ? 1 : c.columns};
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
  if (applies() && cut().variant->form.runs_along_channels()) {
    buffer.then(width() * classes_, 1).then(1, 0);
  } else {
    buffer.then(width(), of_pixels).then(classes_, of_classes);
  }
  for (size_t d = 1; d < axes_.size(); ++d) buffer.then(axes_[d].extent, axes_[d].strides[role]);
}

}  // namespace halokern::detail
