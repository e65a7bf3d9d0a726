#include "runtime/planning/lines/cpu.h"

#include "runtime/core/chunks.h"

namespace halokern::detail::pictures {
namespace {

const Variant& announced(const Preparation& job, const Kernel& kernel, DType type = DType::U8,
                         const Form& form = {Layout::Rows}) {
  const Variant& variant = job.call.require({kernel, all_of(type)}, form);
  job.call.announce({kernel, variant, "any"});
  return variant;
}

Passes announced_passes(const Preparation& job, bool rounds_once) {
  const std::optional<Passes> passes = find_passes(job.call, job.filter, rounds_once);
  if (!passes) job.call.fail_as_not_built(DType::U8);
  const bool blends = passes->parts > 1;
  job.call.announce(
      {blends ? kernels::pictures_blend_across : kernels::pictures_filter, *passes->across, "any"});
  job.call.announce({kernels::pictures_transpose, *passes->iteration_back, "any"});
  job.call.announce(
      {blends ? kernels::pictures_blend_down : kernels::pictures_filter, *passes->down, "any"});
  return *passes;
}

int64_t source_rows(const Preparation& job, const Image& image) {
  const Axis::Range rows = image.y.reach(job.filter);
  return std::min(rows.end - rows.begin, image.y.count * image.y.taps(job.filter));
}

// In pixels that it reads and writes.
int64_t work_of(const Preparation& job, const Image& image) {
  const int64_t written = job.height() * job.width();
  if (!image.is_seen()) return written;
  const Axis::Range columns = image.x.reach(job.filter);
  return written + source_rows(job, image) * (columns.end - columns.begin);
}

struct Task {
  int64_t n, band, bands;
};

void run_task(const CpuBatch& batch, const Task& task) {
  const Preparation& job = batch.job;
  const Image& image = job.images[task.n];
  if (!image.is_seen()) return batch.fill(batch.part(task.n, 0, job.height(), 0, job.width()));

  const int64_t skipped = image.y.count * task.band / task.bands;
  const Axis y = image.y.part(skipped, image.y.count * (task.band + 1) / task.bands - skipped);
  const int64_t bottom = y.place + y.count, right = image.x.place + image.x.count;
  if (task.band == 0) batch.fill(batch.part(task.n, 0, y.place, 0, job.width()));
  resize_band(batch, task.n, y);
  batch.fill(batch.part(task.n, y.place, y.count, 0, image.x.place));
  batch.fill(batch.part(task.n, y.place, y.count, right, job.width() - right));
  if (task.band == task.bands - 1)
    batch.fill(batch.part(task.n, bottom, job.height() - bottom, 0, job.width()));
}

// Each part of a band has its own vertical pass. Where that comes first and the columns then grow
// steeply, many parts would repeat it for the same few columns.
bool repeats_its_first_pass(const Preparation& job, const Image& image) {
  return image.is_seen() && image.is_vertical_first && image.x.outputs > 4 * image.x.inputs &&
         image.x.count * job.channels() > kRowBytes;
}

// Runs that pass once, into `levels`, which become the image's source.
void shrink_rows_ahead(const Preparation& job, Image& image, std::vector<std::uint8_t>& levels) {
  const int64_t height = image.y.count, width = image.x.inputs, channels = job.channels();
  levels.resize(height * width * channels);
  const auto [left, right] = image.x.reach(job.filter);
  Image rows = image;
  rows.x = Axis::identity(width).part(left, right - left);
  rows.y = image.y.into_its_own();
  const Dims shape = {1, channels, height, width};
  run_on_cpu(job.of_one(rows, {levels.data(), shape, channels_last_strides(shape)}));

  image = {image.x, image.y.from_its_own(), false, false, {}, {}};
  image.find_strips({levels.data(), {height, width, channels}}, {});
}

}  // namespace

CpuBatch::CpuBatch(const Preparation& job, const GivenWeights* given)
    : job(job),
      given(given),
      interleaved(job.batch.strides()[1] == 1 && job.batch.strides()[3] == job.channels()
                      ? job.channels()
                      : 1),
      planes(job.channels() / interleaved),
      tables(given != nullptr
                 ? announced(job, kernels::pictures_halves)
                 : announced(job, kernels::pictures_tables, DType::U8, {.filter = &job.filter})),
      transpose(announced(job, kernels::pictures_transpose)),
      passes(announced_passes(job, /*rounds_once=*/given != nullptr)),
      lanes(transpose.knobs.lanes),
      finish_(announced(job, kernels::pictures_finish, job.batch.dtype(), {Layout::Strided})),
      copy_(job.call.require({kernels::pictures_finish, all_of(DType::U8)}, {Layout::Strided})) {
  auto spread = [&](auto& list, const auto& of_channels) {
    list.resize(job.width() * job.channels());
    auto next = list.begin();
    for (int plane = 0; plane < planes; ++plane) {
      for (int64_t x = 0; x < job.width(); ++x)
        for (int c = 0; c < interleaved; ++c) *next++ = of_channels[plane + c];
    }
  };
  auto leaves_a_border = [&](const Image& image) {
    return image.x.count < job.width() || image.y.count < job.height();
  };
  if (std::ranges::any_of(job.images, leaves_a_border)) spread(fill_, job.fill);
  if (job.batch.dtype() == DType::U8) return;
  spread(mean_, job.mean);
  spread(deviation_, job.deviation);
}

Lines CpuBatch::part(int64_t n, int64_t top, int64_t rows, int64_t left, int64_t columns) const {
  auto stride = [&](int axis) { return stride_along(job.batch, axis); };
  const bool is_empty = rows == 0 || columns == 0;
  return {is_empty ? nullptr
                   : element_at(job.batch, n * stride(0) + top * stride(2) + left * stride(3)),
          columns * interleaved,
          planes,
          stride(1),
          rows,
          stride(2),
          interleaved > 1 ? 1 : stride(3)};
}

void CpuBatch::convert(const Variant& variant, const Lines& from, const Lines& to) const {
  const int64_t line = job.width() * interleaved;
  const LinesBuffer source(from), target(to);
  Buffer mean(mean_.data()), deviation(deviation_.data());
  job.call.run(kernels::pictures_finish, variant,
               {.source = &source,
                .mean = &mean.then(line, 1).then(planes, line),
                .deviation = &deviation.then(line, 1).then(planes, line),
                .target = &target});
}

void CpuBatch::finish(const Lines& levels, const Lines& part) const {
  convert(finish_, levels, part);
}

void CpuBatch::fill(const Lines& part) const {
  if (part.data != nullptr)
    finish({fill_.data(), part.length, planes, job.width() * interleaved, part.count, 0}, part);
}

void CpuBatch::copy_bytes(const Lines& from, const Lines& to) const { convert(copy_, from, to); }

// Bands of one picture repeat the rows between them, so a picture is cut only to share it out.
void run_on_cpu(Preparation job, const GivenWeights* given) {
  constexpr int kLeastWork = 1 << 16;
  const CpuBatch batch(job, given);
  if (job.call.is_dry_run()) return;
  std::vector<std::vector<std::uint8_t>> shrunk;
  for (Image& image : job.images) {
    if (repeats_its_first_pass(job, image)) shrink_rows_ahead(job, image, shrunk.emplace_back());
  }

  int64_t total = 0;
  for (const Image& image : job.images) total += work_of(job, image);
  job.call.share_work(total, {.task_size = kLeastWork});
  const int64_t threads = job.call.threads();
  const int64_t share = threads == 1 ? total : total / (2 * threads) + 1;

  std::vector<Task> tasks;
  for (int64_t n = 0; n < std::ssize(job.images); ++n) {
    const Image& image = job.images[n];
    int64_t bands = 1;
    if (image.is_seen()) {
      const int64_t rows = std::max(batch.lanes, 4 * image.y.taps(job.filter));
      const int64_t most = std::clamp<int64_t>(source_rows(job, image) / rows, 1, image.y.count);
      bands = std::clamp<int64_t>((work_of(job, image) + share / 2) / share, 1, most);
    }
    for (int64_t band = 0; band < bands; ++band) tasks.push_back({n, band, bands});
  }
  job.call.run_tasks(static_cast<int>(tasks.size()), [&](int i) { run_task(batch, tasks[i]); });
}

}  // namespace halokern::detail::pictures
