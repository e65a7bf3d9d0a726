// Lays a list of pictures out in scratch memory, uploads their records, and launches the kernels of
// schedules/pictures/ once for them all.
#include <bit>
#include <cstring>

#include "runtime/pictures/job.h"
#include "runtime/pieces.h"

namespace halokern::detail::pictures {
namespace {

// A longer list goes in several groups, which bounds its scratch memory and the threads of a
// launch.
constexpr int64_t kGroupWords = 1 << 26;
// With fewer threads than this, each should do less.
constexpr int64_t kEnoughThreads = 1 << 19;

int narrow(int64_t value) { return static_cast<int>(value); }

Address address_of(const std::uint8_t* data, int64_t offset = 0) {
  const auto address = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(data)) + offset;
  return {narrow(address & ((1 << kAddressBits) - 1)), narrow(address >> kAddressBits)};
}

// The records of one launch of the pass kernel.
struct Passes {
  // Deals the lines out to tasks.
  void finish() {
    int64_t threads = 0;
    for (const PassRecord& pass : records) {
      most_outputs = std::max(most_outputs, pass.outputs);
      most_pairs = std::max(most_pairs, pass.table.pairs);
      threads += divide_up(pass.lines, kQuad) * pass.outputs;
    }
    turns = abreast > 1 ? 1 : narrow(std::clamp<int64_t>(threads / kEnoughThreads, 1, 8));
    for (size_t i = 0; i < records.size(); ++i) {
      records[i].first_task = narrow(std::ssize(tasks));
      tasks.insert(tasks.end(), divide_up(records[i].lines, int64_t{kQuad} * abreast * turns),
                   static_cast<int>(i));
    }
  }

  int abreast;
  std::vector<PassRecord> records = {};
  std::vector<int> tasks = {};
  int most_outputs = 0, most_pairs = 0, turns = 1;
};

// Some neighbouring images. Their tables and levels come first in scratch memory, and then the
// records.
class Group {
 public:
  // `scratch` may be null, to learn the group's size.
  Group(const Job& job, size_t first, std::byte* scratch)
      : job_(job), first_(first), scratch_(scratch) {
    int64_t threads = threads_for(first);
    do {
      add(end());
    } while (end() < job.images.size() && words_ < kGroupWords &&
             (threads += threads_for(end())) < kMaxKernelIndex);
    vertical_.finish();
    horizontal_.finish();
  }

  size_t end() const { return first_ + images_.size(); }
  int64_t bytes() const {
    size_t bytes = 0;
    each_list([&](const auto& list) { bytes += std::span(list).size_bytes(); });
    return words_ * int64_t{sizeof(int)} + static_cast<int64_t>(bytes);
  }

  void run() const {
    std::vector<std::byte> all;
    std::array<Buffer, 6> lists;
    auto list = lists.begin();
    std::byte* const on_device =
        static_cast<std::byte*>(offset_by(scratch_, words_ * int64_t{sizeof(int)}));
    each_list([&](const auto& records) {
      list++->point_at(offset_by(on_device, std::ssize(all))).then(1, 1);
      const auto bytes = std::as_bytes(std::span(records));
      all.insert(all.end(), bytes.begin(), bytes.end());
    });
    const auto& [axes, vertical, vertical_tasks, horizontal, horizontal_tasks, images] = lists;
    Buffer words(scratch_), memory;
    words.then(1, 1);
    memory.then(1, 1).then(1, 1);

    // Nothing is written unless every kernel is there.
    Call& call = job_.call;
    const Need of_batch{job_.filter.antialiases()
                            ? static_cast<const Kernel&>(kernels::pictures_down)
                            : kernels::pictures_sample,
                        all_of(job_.batch.dtype())};
    const Variant& last = call.require(of_batch, {Layout::Strided});
    const Variant& tables =
        call.require({kernels::pictures_tables, all_of(DType::U8)}, {.filter = &job_.filter});
    call.upload(on_device, std::move(all));
    if (!axes_.empty())
      call.launch(kernels::pictures_tables, tables, "any", table_arguments(axes_, axes, words));
    launch(vertical_, vertical, vertical_tasks, words, memory);
    launch(horizontal_, horizontal, horizontal_tasks, words, memory);
    write_batch(last, images, words, memory);
  }

 private:
  template <class Visit>
  void each_list(Visit visit) const {
    visit(axes_);
    for (const Passes* passes : {&vertical_, &horizontal_}) {
      visit(passes->records);
      visit(passes->tasks);
    }
    visit(images_);
  }

  // At most, in any launch, as the longest axis of the group sets every picture's.
  int64_t threads_for(size_t n) const {
    const Image& image = job_.images[n];
    const int64_t lines = std::max({image.x.inputs, image.y.inputs, job_.height(), job_.width()});
    return (lines + int64_t{kQuad} * vertical_.abreast) *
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
    record.mean = std::bit_cast<decltype(record.mean)>(job_.mean);
    record.deviation = std::bit_cast<decltype(record.mean)>(job_.deviation);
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
    record.last_row = narrow(image.y.inputs - 1);
    record.last_column = narrow(image.x.inputs - 1);
  }

  // Over `lines` lines, from the one at `skipped`, each of which has inputs in the range `held`.
  PassRecord pass_over(const Strip& strip, const Table& table, const Axis& axis, Axis::Range held,
                       Axis::Range lines, bool is_vertical) {
    const int64_t step = is_vertical ? strip.row_stride : strip.step,
                  line_stride = is_vertical ? strip.step : strip.row_stride;
    const int64_t count = lines.end - lines.begin, quads = divide_up(count, kQuad);
    const Address source = address_of(strip.data, lines.begin * line_stride);
    const auto [low_input, high_input] = std::minmax({held.begin * step, (held.end - 1) * step});
    const auto [low_line, high_line] = std::minmax({int64_t{0}, (count - 1) * line_stride});
    return {.table = table,
            .source = source,
            .line_stride = narrow(line_stride),
            .step = narrow(step),
            .planes = strip.planes,
            .lowest = narrow(source.low + low_input + low_line),
            .highest = narrow(source.low + high_input + high_line + strip.planes - 1),
            .last_input = narrow(held.end - 1),
            .lines = narrow(count),
            .outputs = narrow(axis.count),
            .target = take(quads * axis.count * strip.planes),
            .plane_pitch = narrow(quads * axis.count),
            .quad_pitch = is_vertical ? 1 : narrow(axis.count),
            .output_pitch = is_vertical ? narrow(quads) : 1,
            .first_task = 0};
  }

  void add_passes(const Image& image, ImageRecord& record) {
    const Axis last = image.is_vertical_first ? Axis::identity(image.y.count) : image.y;
    const Table across = add_table(image.x, 1, kQuad),
                down_first = image.is_vertical_first ? add_table(image.y, 1, kQuad) : Table{};
    record.vertical = add_table(last, kQuad, kQuad);
    Axis::Range rows = last.reach(job_.filter);
    record.first_quad = narrow(rows.begin / kQuad);
    record.last_quad = narrow((rows.end - 1) / kQuad);
    rows.begin -= rows.begin % kQuad;

    std::array<std::array<int, kMostChannels>, kMostChannels> planes{};  // of each strip
    for (int s = 0; s < image.strips.size(); ++s) {
      const Strip& strip = image.strips[s];
      auto add_across = [&](const Strip& from, Axis::Range held, int first_plane) {
        const PassRecord& pass =
            horizontal_.records.emplace_back(pass_over(from, across, image.x, held, rows, false));
        for (int p = 0; p < from.planes; ++p)
          planes[s][first_plane + p] = pass.target + p * pass.plane_pitch;
      };
      if (!image.is_vertical_first) {
        add_across(strip, {0, image.x.inputs}, 0);
        continue;
      }
      const Axis::Range columns = image.x.reach(job_.filter);
      const PassRecord& pass = vertical_.records.emplace_back(
          pass_over(strip, down_first, image.y, {0, image.y.inputs}, columns, true));
      for (int p = 0; p < strip.planes; ++p) {
        const int64_t start = (pass.target + int64_t{p} * pass.plane_pitch) * kQuad - columns.begin;
        add_across({static_cast<const std::uint8_t*>(offset_by(scratch_, start)),
                    int64_t{pass.output_pitch} * kQuad, 1, 1},
                   columns, p);
      }
    }
    for (int c = 0; c < job_.channels(); ++c)
      record.planes[c] = planes[image.sources[c].strip][image.sources[c].plane];
  }

  void launch(const Passes& passes, const Buffer& records, const Buffer& tasks, const Buffer& words,
              const Buffer& memory) const {
    if (passes.tasks.empty()) return;
    const auto& kernel = kernels::pictures_pass;
    job_.call.launch(kernel, job_.call.require({kernel, all_of(DType::U8)}, {Layout::Strided}),
                     "any",
                     {.most_outputs = passes.most_outputs,
                      .abreast = passes.abreast,
                      .turns = passes.turns,
                      .most_pairs = passes.most_pairs,
                      .tasks = &tasks,
                      .records = &records,
                      .tables = &words,
                      .bytes = &memory,
                      .words = &memory,
                      .items = std::ssize(passes.tasks) * passes.most_outputs * passes.abreast,
                      .target = &words});
  }

  void write_batch(const Variant& variant, const Buffer& records, const Buffer& words,
                   const Buffer& memory) const {
    const TensorView& batch = job_.batch;
    const int64_t stride = stride_along(batch, 0), pixels = job_.height() * job_.width();
    const int64_t rows = std::clamp<int64_t>(std::ssize(images_) * pixels / kEnoughThreads, 1, 8);
    int most_pairs = 0;
    for (const ImageRecord& image : images_)
      most_pairs = std::max(most_pairs, image.vertical.pairs);

    // A kernel's strides have 32 bits.
    const int64_t together = std::abs(stride) <= kMaxKernelIndex ? std::ssize(images_) : 1;
    for (int64_t n = 0; n < std::ssize(images_); n += together) {
      Buffer target(element_at(batch, (static_cast<int64_t>(first_) + n) * stride)),
          own(offset_by(records.data(), n * int64_t{sizeof(ImageRecord)}));
      for (int axis = 3; axis > 0; --axis) target.then(batch.shape()[axis], batch.strides()[axis]);
      const BatchGroup arguments{.width = job_.width(),
                                 .height = job_.height(),
                                 .channels = job_.channels(),
                                 .rows = rows,
                                 .records = &own.then(1, 1),
                                 .scratch = &words,
                                 .items = together * divide_up(job_.height(), rows) * job_.width()};
      target.then(together, stride);
      if (job_.filter.antialiases()) {
        job_.call.launch(kernels::pictures_down, variant, "any", {arguments, most_pairs, &target});
      } else {
        job_.call.launch(kernels::pictures_sample, variant, "any", {arguments, &memory, &target});
      }
    }
  }

  const Job& job_;
  size_t first_;
  std::byte* scratch_;
  int64_t words_ = 0;
  std::vector<AxisRecord> axes_;
  Passes vertical_{.abreast = 32}, horizontal_{.abreast = 1};
  std::vector<ImageRecord> images_;
};

}  // namespace

void run_on_cuda(const Job& job) {
  int64_t bytes = 0;
  for (size_t first = 0; first < job.images.size();) {
    const Group group(job, first, nullptr);
    bytes = std::max(bytes, group.bytes());
    first = group.end();
  }
  std::byte* scratch = job.call.scratch(bytes);
  for (size_t first = 0; first < job.images.size();) {
    const Group group(job, first, scratch);
    group.run();
    first = group.end();
  }
}

}  // namespace halokern::detail::pictures
