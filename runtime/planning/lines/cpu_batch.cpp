// The kernels that a call takes on the CPU, and how its levels reach the batch.
#include "runtime/core/chunks.h"
#include "runtime/planning/lines/cpu.h"

namespace halokern::detail::pictures {
namespace {

const Variant& announced(const Preparation& job, const Kernel& kernel, DType type = DType::U8,
                         const Form& form = {Layout::Rows}) {
  const Variant& variant = job.call.require({kernel, all_of(type)}, form);
  job.call.announce({kernel, variant, "any"});
  return variant;
}

Passes announced_passes(const Preparation& job, bool rounds_once) {
  const std::optional<Passes> passes =
      find_passes(job.call, job.filter,
                  rounds_once             ? Arithmetic::RoundingOnce
                  : job.has_short_weights ? Arithmetic::Short
                                          : Arithmetic::OfTheFilter);
  if (!passes) job.call.fail_as_not_built(DType::U8);
  job.call.announce({*passes->across_kernel, *passes->across, "any"});
  job.call.announce({kernels::pictures_transpose, *passes->iteration_back, "any"});
  job.call.announce({*passes->down_kernel, *passes->down, "any"});
  return *passes;
}

struct PatchesBuffer : LinesBuffer {
  explicit PatchesBuffer(const Lines& lines) : LinesBuffer(lines) {
    then(lines.patches, lines.patch_stride);
  }
};

}  // namespace

CpuBatch::CpuBatch(const Preparation& job, const GivenWeights* given)
    : job(job),
      given(given),
      interleaved(job.patches.strides()[1] == 1 && job.patches.strides()[4] == job.channels()
                      ? job.channels()
                      : 1),
      planes(job.channels() / interleaved),
      tables(given != nullptr
                 ? announced(job, kernels::pictures_halves)
                 : announced(job, kernels::pictures_tables, DType::U8, {.filter = &job.filter})),
      transpose(announced(job, kernels::pictures_transpose)),
      passes(announced_passes(job, /*rounds_once=*/given != nullptr)),
      lanes(transpose.knobs.lanes),
      finishing(announced(job, kernels::pictures_finish, job.patches.dtype(), {Layout::Strided})),
      copy_(job.call.require({kernels::pictures_finish, all_of(DType::U8)}, {Layout::Strided})) {
  const int64_t width = job.patch().width, elements = width * job.channels();
  auto spread = [&](auto& list, const auto& of_channels) {
    list.resize(elements);
    auto next = list.begin();
    for (int plane = 0; plane < planes; ++plane) {
      for (int64_t x = 0; x < width; ++x)
        for (int c = 0; c < interleaved; ++c) *next++ = of_channels[plane + c];
    }
  };
  bool fills = false, clears = false;
  for (const Image& image : job.images) {
    const auto& [first_patch, size, canvas] = image.frame;
    fills |= image.x.count < canvas.width || image.y.count < canvas.height;
    clears |= canvas.width < size.width || canvas.height < size.height;
  }
  if (fills) spread(fill_.levels, job.fill);
  if (clears) {
    zeros_.levels.assign(elements, 0);
    zeros_.mean.assign(elements, 0);
    zeros_.deviation.assign(elements, 1);
  }
  if (job.patches.dtype() == DType::U8) return;
  spread(fill_.mean, job.mean);
  spread(fill_.deviation, job.deviation);
}

Lines CpuBatch::part(const Frame& frame, const Area& area) const {
  auto stride = [&](int axis) { return stride_along(job.patches, axis); };
  const auto [height, width] = job.patch();
  const int64_t down = area.top / height, across = area.left / width, merge = job.merge;
  const int64_t square = down / merge * (frame.size.width / width / merge) + across / merge;
  const int64_t patch =
      frame.first_patch + (square * merge + down % merge) * merge + across % merge;
  return {element_at(job.patches, patch * stride(0) + area.top % height * stride(3) +
                                      area.left % width * stride(4)),
          area.columns * interleaved,
          planes,
          stride(1),
          area.rows,
          stride(3),
          interleaved > 1 ? 1 : stride(4)};
}

void CpuBatch::convert(const Variant& variant, const Palette& palette, const Lines& from,
                       const Lines& to) const {
  const int64_t line = job.patch().width * interleaved;
  const PatchesBuffer source(from), target(to);
  Buffer mean(palette.mean.data()), deviation(palette.deviation.data());
  job.call.run(kernels::pictures_finish, variant,
               {.source = &source,
                .mean = &mean.then(line, 1).then(planes, line),
                .deviation = &deviation.then(line, 1).then(planes, line),
                .scale_leading = job.scale.leading,
                .scale_rest = job.scale.rest,
                .target = &target});
}

// Whole patches that have the same place in their squares lie evenly apart, and go together.
// Levels without a line stride are the same in every patch.
void CpuBatch::write(const Lines& levels, const Palette& palette, const Frame& frame,
                     const Area& area) const {
  const auto [height, width] = job.patch();
  const int64_t merge = job.merge, pitch = levels.line_stride != 0 ? interleaved : 0;
  const auto bytes = static_cast<int64_t>(size_of(job.patches.dtype()));
  auto write_patches = [&](const Area& first, int64_t count) {
    Lines from = levels, to = part(frame, first);
    from.data = offset_by(levels.data, (first.top - area.top) * levels.line_stride +
                                           (first.left - area.left) * pitch);
    from.patch_stride = merge * width * pitch;
    from.patches = to.patches = count;
    to.patch_stride = count > 1 ? merge * merge * job.patches.strides()[0] : 0;
    for (int64_t repeat = 0; repeat < job.repeats(); ++repeat) {
      convert(finishing, palette, from, to);
      to.data = offset_by(to.data, stride_along(job.patches, 2) * bytes);
    }
  };

  const int64_t bottom = area.top + area.rows, right = area.left + area.columns;
  for (int64_t y = area.top, rows = 0; y < bottom; y += rows) {
    rows = std::min(height - y % height, bottom - y);
    for (int64_t x = area.left; x < right;) {
      const int64_t columns = std::min(width - x % width, right - x);
      const int64_t count = columns == width ? (right - x) / width : 1;
      for (int64_t i = 0; i < std::min(merge, count); ++i)
        write_patches({y, rows, x + i * width, columns}, divide_up(count - i, merge));
      x += count * columns;
    }
  }
}

void CpuBatch::finish(const Lines& levels, const Frame& frame, const Area& area) const {
  write(levels, fill_, frame, area);
}

void CpuBatch::paint(const Palette& palette, const Frame& frame, const Area& area) const {
  const int64_t line = job.patch().width * interleaved;
  write({palette.levels.data(), line, planes, line, area.rows, 0}, palette, frame, area);
}

void CpuBatch::copy_bytes(const Lines& from, const Lines& to) const {
  convert(copy_, fill_, from, to);
}

}  // namespace halokern::detail::pictures
