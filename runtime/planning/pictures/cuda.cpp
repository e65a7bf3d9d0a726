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

const auto& pass_kernel(const Preparation& job) {
  return job.has_short_weights ? kernels::pictures_short_pass : kernels::pictures_pass;
}
const auto& down_kernel(const Preparation& job) {
  return job.has_short_weights ? kernels::pictures_short_down : kernels::pictures_down;
}

// The records of one launch of the pass kernel.
struct Passes {
  // Deals the lines out to tasks.
  void finish(const Preparation& job) {
    if (records.empty()) return;
    variant = &job.call.require({pass_kernel(job), all_of(DType::U8)}, form);
    int64_t threads = 0;
    for (const PassRecord& pass : records) {
      most_outputs = std::max(most_outputs, pass.outputs);
      most_pairs = std::max(most_pairs, pass.table.pairs);
      threads += divide_up(pass.lines, kPack) * pass.outputs;
    }
    iterations =
        interleave > 1
            ? 1
            : narrow(std::clamp<int64_t>(threads / kEnoughThreads, 1, variant->knobs.steps));
    for (size_t i = 0; i < records.size(); ++i) {
      records[i].first_task = narrow(std::ssize(tasks));
      tasks.insert(tasks.end(),
                   divide_up(records[i].lines, int64_t{kPack} * interleave * iterations),
                   static_cast<int>(i));
    }
  }

  Form form;
  int interleave;
  const Variant* variant = nullptr;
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
    do {
      add(end());
    } while (end() < job.images.size() && words_ < kGroupWords && has_room_for(job.images[end()]));
    for (Passes& passes : passes_) passes.finish(job);
    deal_out_images();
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
        call.require({kernels::pictures_levels, all_of(job_.patches.dtype())}, {Layout::Dense});
    const Variant& tables =
        call.require({kernels::pictures_tables, all_of(DType::U8)}, {.filter = &job_.filter});
    call.upload(on_device, std::move(all));

    const List numbers(lists[kMeans]);
    Buffer elements(word_at(levels_));
    call.launch(kernels::pictures_levels, levels, "any",
                {&numbers, job_.scale.leading, job_.scale.rest,
                 &elements.then(kLevels, 1).then(job_.channels(), kLevels)});
    if (!axes_.empty()) {
      call.launch(kernels::pictures_tables, tables, "any",
                  table_arguments(axes_, List(lists[kAxes]), List(scratch_)));
    }
    for (size_t i = 0; i < passes_.size(); ++i)
      launch(passes_[i], List(lists[kPasses + 2 * i]), List(lists[kPasses + 2 * i + 1]));
    write_batch(List(lists[kImages]), List(lists[kTasks]));
  }

 private:
  enum { kMeans, kDeviations, kAxes, kImages, kTasks, kPasses };

  template <class Visit>
  void each_list(Visit visit) const {
    visit(job_.mean);
    visit(job_.deviation);
    visit(axes_);
    visit(images_);
    visit(tasks_);
    for (const Passes& passes : passes_) {
      visit(passes.records);
      visit(passes.tasks);
    }
  }

  void* word_at(int64_t index) const { return offset_by(scratch_, index * int64_t{sizeof(int)}); }

  // What bounds the threads of a launch, and its offsets into the batch.
  struct Extent {
    int64_t lines = 0, outputs = 0, pixels = 0;
    int64_t first_patch = std::numeric_limits<int64_t>::max(), end_patch = 0;
  };
  Extent with(const Image& image) const {
    const auto& [patch, size, canvas] = image.frame;
    const int64_t outputs = std::max(image.x.count, image.y.count);
    const int64_t lines = std::max({image.x.inputs, image.y.inputs, outputs});
    return {extent_.lines + lines + int64_t{kPack} * kInterleave,
            std::max(extent_.outputs, round_up(outputs, kTableAlignment)),
            extent_.pixels + size.height * size.width + kItemsInTask,
            std::min(extent_.first_patch, patch),
            std::max(extent_.end_patch, patch + job_.patches_in(image.frame))};
  }

  // In a pass, the longest axis of the group sets every picture's.
  bool has_room_for(const Image& image) const {
    const Extent next = with(image);
    const int64_t span =
        (next.end_patch - next.first_patch - 1) * std::abs(job_.patches.strides()[0]);
    return std::max({next.lines * next.outputs, next.pixels, span + patch_span_}) < kMaxKernelIndex;
  }

  int take(int64_t words) {
    return narrow(std::exchange(words_, words_ + round_up(words, kTableAlignment)));
  }

  Table add_table(const Axis& axis, int alignment, int run) {
    Table& table = axes_.emplace_back(axis.record(job_, 0, alignment, run)).table;
    table.start = take(words_of(table));
    return table;
  }

  void add(size_t n) {
    const Image& image = job_.images[n];
    ImageRecord& record = images_.emplace_back();
    extent_ = with(image);
    is_tiled_ |= !job_.is_one_patch(image.frame);
    record.height = narrow(image.frame.size.height);
    record.width = narrow(image.frame.size.width);
    record.canvas_height = narrow(image.frame.canvas.height);
    record.canvas_width = narrow(image.frame.canvas.width);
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
    record.vertical_taps = narrow(last.taps(job_.filter));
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
    const List words(scratch_), memory(nullptr);
    job_.call.launch(pass_kernel(job_), *passes.variant, "any",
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

  int64_t items_of(const ImageRecord& image) const {
    const int64_t width = job_.patch().width;
    if (!is_tiled_ || width >= kWidePatch)
      return divide_up(image.height, rows_) * divide_up(image.width, 2);
    return image.height * width * divide_up(divide_up(image.width / width, 2), rows_);
  }

  void deal_out_images() {
    const Types types = bits_of_size(size_of(job_.patches.dtype()));
    const Kernel &down = down_kernel(job_), &sample = kernels::pictures_sample;
    batch_variant_ = &job_.call.require({job_.filter.antialiases() ? down : sample, types},
                                        {is_tiled_ ? Layout::Tiled : Layout::Strided});
    rows_ = std::clamp<int64_t>(extent_.pixels / 2 / kEnoughThreads, 1, batch_variant_->knobs.rows);
    for (size_t i = 0; i < images_.size(); ++i) {
      ImageRecord& image = images_[i];
      image.first_patch = narrow(job_.images[first_ + i].frame.first_patch - extent_.first_patch);
      image.first_item = narrow(std::ssize(tasks_) * kItemsInTask);
      tasks_.insert(tasks_.end(), divide_up(items_of(image), kItemsInTask), static_cast<int>(i));
    }
  }

  void write_batch(const List& records, const List& tasks) const {
    const TensorView& patches = job_.patches;
    const List words(scratch_), levels(word_at(levels_)), memory(nullptr);
    Buffer target(element_at(patches, extent_.first_patch * stride_along(patches, 0)));
    for (int axis = 4; axis > 0; --axis)
      target.then(patches.shape()[axis], patches.strides()[axis]);
    target.then(extent_.end_patch - extent_.first_patch, patches.strides()[0]);
    const BatchGroup shared{.channels = job_.channels(),
                            .rows = rows_,
                            .patch_height = job_.patch().height,
                            .patch_width = job_.patch().width,
                            .merge = job_.merge,
                            .tasks = &tasks,
                            .records = &records,
                            .scratch = &words,
                            .levels = &levels,
                            .repeats = job_.repeats(),
                            .items = std::ssize(tasks_) * kItemsInTask};
    int most_pairs = 0;
    for (const ImageRecord& image : images_)
      most_pairs = std::max(most_pairs, image.vertical.pairs);
    auto launch = [&](const auto& kernel, auto extra) {
      job_.call.launch(kernel, *batch_variant_, "any", {shared, extra, &target});
    };
    job_.filter.antialiases()
        ? launch(down_kernel(job_), most_pairs)
        : launch(kernels::pictures_sample, static_cast<const Buffer*>(&memory));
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
  int64_t patch_span_ = span_from(job_.patches, 1);
  Extent extent_;
  bool is_tiled_ = false;
  const Variant* batch_variant_ = nullptr;
  int64_t rows_ = 1;  // of an item
  std::vector<int> tasks_;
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
