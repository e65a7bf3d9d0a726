// Shares the images of a batch out among the threads, in bands of rows.
#include "runtime/planning/lines/cpu.h"

#include "runtime/core/chunks.h"

namespace halokern::detail::pictures {
namespace {

int64_t source_rows(const Preparation& job, const Image& image) {
  const Axis::Range rows = image.y.reach(job.filter);
  return std::min(rows.end - rows.begin, image.y.count * image.y.taps(job.filter));
}

// In pixels that it reads and writes.
int64_t work_of(const Preparation& job, const Image& image) {
  const int64_t written = image.frame.size.height * image.frame.size.width * job.repeats();
  if (!image.is_seen()) return written;
  const Axis::Range columns = image.x.reach(job.filter);
  return written + source_rows(job, image) * (columns.end - columns.begin);
}

struct Task {
  int64_t n, band, bands;
};

void run_task(const CpuBatch& batch, const Task& task) {
  Image band = batch.job.images[task.n];
  const Frame& frame = band.frame;
  const auto [height, width] = frame.canvas;
  if (task.band == 0) batch.clear(frame, {0, height, width, frame.size.width - width});
  if (task.band == task.bands - 1)
    batch.clear(frame, {height, frame.size.height - height, 0, frame.size.width});
  if (!band.is_seen()) return batch.fill(frame, {0, height, 0, width});

  const int64_t skipped = band.y.count * task.band / task.bands;
  const Axis& y = band.y =
      band.y.part(skipped, band.y.count * (task.band + 1) / task.bands - skipped);
  const int64_t bottom = y.place + y.count, right = band.x.place + band.x.count;
  if (task.band == 0) batch.fill(frame, {0, y.place, 0, width});
  resize_band(batch, band);
  batch.fill(frame, {y.place, y.count, 0, band.x.place});
  batch.fill(frame, {y.place, y.count, right, width - right});
  if (task.band == task.bands - 1) batch.fill(frame, {bottom, height - bottom, 0, width});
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

  image = {image.frame, image.x, image.y.from_its_own()};
  image.find_strips({levels.data(), {height, width, channels}}, {});
}

}  // namespace

// Bands of one picture repeat the rows between them, so a picture is cut only to share it out.
void run_on_cpu(Preparation job, const GivenWeights* given) {
  const CpuBatch batch(job, given);
  if (job.call.is_dry_run()) return;
  std::vector<std::vector<std::uint8_t>> shrunk;
  for (Image& image : job.images) {
    if (repeats_its_first_pass(job, image)) shrink_rows_ahead(job, image, shrunk.emplace_back());
  }

  int64_t total = 0;
  for (const Image& image : job.images) total += work_of(job, image);
  job.call.share_work(total, batch.finishing.knobs);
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
