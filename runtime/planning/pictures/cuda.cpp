// Lays a list of pictures out in scratch memory, uploads their records, and launches the kernels of
// schedules/pictures/ once for them all.
#include "kernels/pictures.h"
#include "runtime/planning/lines/preparation.h"
#include "runtime/planning/resample/problem.h"

namespace halokern::detail::pictures {
namespace {

// A longer list goes in several groups, which bounds its scratch memory and the threads of a
// launch.
constexpr int64_t kGroupWords = 1 << 26;
// With fewer threads than this, each should do less.
constexpr int64_t kEnoughThreads = 1 << 18;
// What one thread may take: packs of lines in a pass, and rows of the batch.
constexpr int64_t kMostIterations = 4, kMostRows = 8;

int narrow(int64_t value) { return static_cast<int>(value); }

Address address_of(const std::uint8_t* data, int64_t offset = 0) {
  const auto address = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(data)) + offset;
  return {narrow(address & ((1 << kAddressBits) - 1)), narrow(address >> kAddressBits)};
}

// The threads of a vertical pass that read along a row.
constexpr int kInterleave = 32;

bool has_dense_pixels(const Strip& strip) {
  return strip.step >= strip.planes && strip.step <= kMostChannels;
}

// The records of one launch of the pass kernel.
struct Passes {
  // Deals the lines out to tasks.
  void finish() {
    int64_t threads = 0;
    for (const PassRecord& pass : records) {
      most_outputs = std::max(most_outputs, pass.outputs);
      most_pairs = std::max(most_pairs, pass.table.pairs);
      threads += divide_up(pass.lines, kPack) * pass.outputs;
    }
    iterations = interleave > 1
                     ? 1
                     : narrow(std::clamp<int64_t>(threads / kEnoughThreads, 1, kMostIterations));
    for (size_t i = 0; i < records.size(); ++i) {
      records[i].first_task = narrow(std::ssize(tasks));
      tasks.insert(tasks.end(),
                   divide_up(records[i].lines, int64_t{kPack} * interleave * iterations),
                   static_cast<int>(i));
    }
  }

  Form form;
  int interleave;
  std::vector<PassRecord> records = {};
  std::vector<int> tasks = {};
  int most_outputs = 0, most_pairs = 0, iterations = 1;
};

// The kernels index these freely, and never ask for their extents.
struct List : Buffer {
  explicit List(const void* data) : Buffer(data) { then(1, 1).then(1, 1); }
};

// Some neighbouring images. Their tables and levels come first in scratch memory, and then the
// records.
class Group {
 public:
  // `scratch` may be null, to learn the group's size.
  Group(const Preparation& job, size_t first, std::byte* scratch)
      : job_(job), first_(first), scratch_(scratch) {
    int64_t threads = threads_for(first);
    do {
      add(end());
    } while (end() < job.images.size() && words_ < kGroupWords &&
             (threads += threads_for(end())) < kMaxKernelIndex);
    for (Passes& passes : passes_) passes.finish();
  }

  size_t end() const { return first_ + images_.size(); }
  int64_t bytes() const {
    size_t bytes = 0;
    each_list([&](const auto& list) { bytes += std::span(list).size_bytes(); });
    return words_ * int64_t{sizeof(int)} + static_cast<int64_t>(bytes);
  }

  void run() const {
    std::vector<std::byte> all;
    std::vector<void*> lists;
    void* const on_device = word_at(words_);
    each_list([&](const auto& records) {
      lists.push_back(offset_by(on_device, std::ssize(all)));
      const auto bytes = std::as_bytes(std::span(records));
      all.insert(all.end(), bytes.begin(), bytes.end());
    });

    // Nothing is written unless the build has the batch's type.
    Call& call = job_.call;
    const Variant& levels =
        call.require({kernels::pictures_levels, all_of(job_.batch.dtype())}, {Layout::Dense});
    const Variant& tables =
        call.require({kernels::pictures_tables, all_of(DType::U8)}, {.filter = &job_.filter});
    call.upload(on_device, std::move(all));

    const List numbers(lists[kMeans]);
    Buffer elements(word_at(levels_));
    call.launch(kernels::pictures_levels, levels, "any",
                {&numbers, &elements.then(kLevels, 1).then(job_.channels(), kLevels)});
    if (!axes_.empty()) {
      call.launch(kernels::pictures_tables, tables, "any",
                  table_arguments(axes_, List(lists[kAxes]), List(scratch_)));
    }
    for (size_t i = 0; i < passes_.size(); ++i)
      launch(passes_[i], List(lists[kPasses + 2 * i]), List(lists[kPasses + 2 * i + 1]));
    write_batch(lists[kImages]);
  }

 private:
  enum { kMeans, kDeviations, kAxes, kImages, kPasses };

  template <class Visit>
  void each_list(Visit visit) const {
    visit(job_.mean);
    visit(job_.deviation);
    visit(axes_);
    visit(images_);
    for (const Passes& passes : passes_) {
      visit(passes.records);
      visit(passes.tasks);
    }
  }

  void* word_at(int64_t index) const { return offset_by(scratch_, index * int64_t{sizeof(int)}); }

  // At most, in any launch, as the longest axis of the group sets every picture's.
  int64_t threads_for(size_t n) const {
    const Image& image = job_.images[n];
    const int64_t lines = std::max({image.x.inputs, image.y.inputs, job_.height(), job_.width()});
    return (lines + int64_t{kPack} * kInterleave) *
           round_up(std::max(job_.height(), job_.width()), kTableAlignment);
  }

  int take(int64_t words) {
    return narrow(std::exchange(words_, words_ + round_up(words, kTableAlignment)));
  }

  Table add_table(const Axis& axis, int alignment, int run) {
    Table& table = axes_.emplace_back(axis.record(job_.filter, 0, alignment, run)).table;
    table.start = take(words_of(table));
    return table;
  }

  void add(size_t n) {
    const Image& image = job_.images[n];
    ImageRecord& record = images_.emplace_back();
    record.fill = job_.fill;
    if (!image.is_seen()) return;
    record.top = narrow(image.y.place);
    record.left = narrow(image.x.place);
    record.rows = narrow(image.y.count);
    record.columns = narrow(image.x.count);
    job_.filter.antialiases() ? add_passes(image, record) : add_sources(image, record);
  }

  void add_sources(const Image& image, ImageRecord& record) {
    record.horizontal = add_table(image.x, 1, 2);
    record.vertical = add_table(image.y, 1, 2);
    for (int c = 0; c < job_.channels(); ++c)
      record.source[c] =
          address_of(image.strips[image.sources[c].strip].data, image.sources[c].plane);
    record.row_stride = narrow(image.strips[0].row_stride);
    record.step = narrow(image.strips[0].step);
    record.rounds_to_even = image.rounds_to_even ? 1 : 0;
    record.last_row = narrow(image.y.inputs - 1);
    record.last_column = narrow(image.x.inputs - 1);
  }

  // Each of the lines has inputs in the range `held`.
  const PassRecord& add_pass(const Strip& strip, const Table& table, const Axis& axis,
                             Axis::Range held, Axis::Range lines) {
    const bool is_vertical = axis.is_vertical;
    const int64_t kind = is_vertical ? (strip.step == 1 && strip.planes == 1 ? 1 : 0)
                                     : 2 + (has_dense_pixels(strip) ? strip.step : 0);
    const int64_t step = is_vertical ? strip.row_stride : strip.step,
                  line_stride = is_vertical ? strip.step : strip.row_stride;
    const int64_t count = lines.end - lines.begin, packs = divide_up(count, kPack);
    const Address source = address_of(strip.data, lines.begin * line_stride);
    const auto [low_input, high_input] = std::minmax({held.begin * step, (held.end - 1) * step});
    const auto [low_line, high_line] = std::minmax({int64_t{0}, (count - 1) * line_stride});
    return passes_[kind].records.emplace_back(
        PassRecord{.table = table,
                   .source = source,
                   .line_stride = narrow(line_stride),
                   .step = narrow(step),
                   .planes = strip.planes,
                   .lowest = narrow(source.low + low_input + low_line),
                   .highest = narrow(source.low + high_input + high_line + strip.planes - 1),
                   .last_input = narrow(held.end - 1),
                   .lines = narrow(count),
                   .outputs = narrow(axis.count),
                   .target = take(packs * axis.count * strip.planes),
                   .plane_pitch = narrow(packs * axis.count),
                   .pack_pitch = is_vertical ? 1 : narrow(axis.count),
                   .output_pitch = is_vertical ? narrow(packs) : 1,
                   .first_task = 0});
  }

  void add_passes(const Image& image, ImageRecord& record) {
    const Axis last = image.is_vertical_first ? Axis::identity(image.y.count) : image.y;
    const Table across = add_table(image.x, 1, kPack),
                down_first = image.is_vertical_first ? add_table(image.y, 1, kPack) : Table{};
    record.vertical = add_table(last, kPack, kPack);
    Axis::Range rows = last.reach(job_.filter);
    record.first_pack = narrow(rows.begin / kPack);
    record.last_pack = narrow((rows.end - 1) / kPack);
    rows.begin -= rows.begin % kPack;

    std::array<std::array<int, kMostChannels>, kMostChannels> planes{};  // of each strip
    for (int s = 0; s < image.strips.size(); ++s) {
      const Strip& strip = image.strips[s];
      auto add_across = [&](const Strip& from, Axis::Range held, int first_plane) {
        const PassRecord& pass = add_pass(from, across, image.x, held, rows);
        for (int p = 0; p < from.planes; ++p)
          planes[s][first_plane + p] = pass.target + p * pass.plane_pitch;
      };
      if (!image.is_vertical_first) {
        add_across(strip, {0, image.x.inputs}, 0);
        continue;
      }
      const Axis::Range columns = image.x.reach(job_.filter);
      // Dense pixels go down as plain bytes, and stay together. Others are parted into planes.
      const bool is_dense = has_dense_pixels(strip);
      const Axis::Range lines = is_dense
                                    ? Axis::Range{columns.begin * strip.step,
                                                  (columns.end - 1) * strip.step + strip.planes}
                                    : columns;
      const PassRecord& pass =
          add_pass(is_dense ? Strip{strip.data, strip.row_stride, 1, 1} : strip, down_first,
                   image.y, {0, image.y.inputs}, lines);
      for (int p = 0; p < pass.planes; ++p) {
        const void* data =
            offset_by(word_at(pass.target + int64_t{p} * pass.plane_pitch), -lines.begin);
        add_across({static_cast<const std::uint8_t*>(data), int64_t{pass.output_pitch} * kPack,
                    is_dense ? strip.step : 1, is_dense ? strip.planes : 1},
                   columns, p);
      }
    }
    for (int c = 0; c < job_.channels(); ++c)
      record.planes[c] = planes[image.sources[c].strip][image.sources[c].plane];
  }

  void launch(const Passes& passes, const List& records, const List& tasks) const {
    if (passes.tasks.empty()) return;
    const auto& kernel = kernels::pictures_pass;
    const List words(scratch_), memory(nullptr);
    job_.call.launch(kernel, job_.call.require({kernel, all_of(DType::U8)}, passes.form), "any",
                     {.most_outputs = passes.most_outputs,
                      .interleave = passes.interleave,
                      .iterations = passes.iterations,
                      .most_pairs = passes.most_pairs,
                      .tasks = &tasks,
                      .records = &records,
                      .tables = &words,
                      .bytes = &memory,
                      .words = &memory,
                      .items = std::ssize(passes.tasks) * passes.most_outputs * passes.interleave,
                      .target = &words});
  }

  void write_batch(const void* records) const {
    const TensorView& batch = job_.batch;
    const int64_t count = std::ssize(images_), stride = stride_along(batch, 0);
    const int64_t rows = std::clamp<int64_t>(
        count * job_.height() * job_.width() / 2 / kEnoughThreads, 1, kMostRows);
    int most_pairs = 0;
    for (const ImageRecord& image : images_)
      most_pairs = std::max(most_pairs, image.vertical.pairs);

    // A launch has 32-bit offsets into the batch.
    const int64_t most =
        1 + (kMaxKernelIndex - job_.image_span) / std::max<int64_t>(std::abs(stride), 1);
    const List words(scratch_), levels(word_at(levels_)), memory(nullptr);
    for (int64_t n = 0; n < count; n += most) {
      const int64_t together = std::min(most, count - n);
      const List own(offset_by(records, n * int64_t{sizeof(ImageRecord)}));
      Buffer target(element_at(batch, (static_cast<int64_t>(first_) + n) * stride));
      for (int axis = 3; axis > 0; --axis) target.then(batch.shape()[axis], batch.strides()[axis]);
      target.then(together, stride);
      const BatchGroup shared{
          .width = job_.width(),
          .height = job_.height(),
          .channels = job_.channels(),
          .rows = rows,
          .records = &own,
          .scratch = &words,
          .levels = &levels,
          .items = together * divide_up(job_.height(), rows) * divide_up(job_.width(), 2)};
      auto launch = [&](const auto& kernel, auto extra) {
        const Need need{kernel, bits_of_size(size_of(batch.dtype()))};
        job_.call.launch(kernel, job_.call.require(need, {Layout::Strided}), "any",
                         {shared, extra, &target});
      };
      job_.filter.antialiases()
          ? launch(kernels::pictures_down, most_pairs)
          : launch(kernels::pictures_sample, static_cast<const Buffer*>(&memory));
    }
  }

  const Preparation& job_;
  size_t first_;
  std::byte* scratch_;
  int64_t words_ = 0;
  std::vector<AxisRecord> axes_;
  int levels_ = take(int64_t{kMostChannels} * kLevels * 2);  // of up to 8 bytes
  // In the order of their launches: the vertical ones, and then by the bytes of a pixel.
  std::array<Passes, 7> passes_ = {{{{Layout::Strided}, kInterleave},
                                    {{Layout::Dense}, kInterleave},
                                    {{Layout::Strided}, 1},
                                    {{.layout = Layout::Rows, .factor = 1}, 1},
                                    {{.layout = Layout::Rows, .factor = 2}, 1},
                                    {{.layout = Layout::Rows, .factor = 3}, 1},
                                    {{.layout = Layout::Rows, .factor = 4}, 1}}};
  std::vector<ImageRecord> images_;
};

}  // namespace

size_t scratch_on_cuda(const Preparation& job) {
  int64_t bytes = 0;
  for (size_t first = 0; first < job.images.size();) {
    const Group group(job, first, nullptr);
    bytes = std::max(bytes, group.bytes());
    first = group.end();
  }
  return bytes;
}

void run_on_cuda(const Preparation& job, std::byte* scratch) {
  for (size_t first = 0; first < job.images.size();) {
    const Group group(job, first, scratch);
    group.run();
    first = group.end();
  }
}

}  // namespace halokern::detail::pictures
