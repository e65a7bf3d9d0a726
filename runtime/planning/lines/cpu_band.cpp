// One thread resizes a band of a picture's rows. A block of source rows at a time goes through the
// horizontal pass into a ring, from which the vertical pass writes each row whose taps are all
// there:
//
//   source -> transpose -> `columns` -> across -> `filtered` -> transpose -> `ring` -> down ->
//   batch
#include <bit>

#include "runtime/core/chunks.h"
#include "runtime/cpu/workspace.h"
#include "runtime/planning/lines/cpu.h"

namespace halokern::detail::pictures {
namespace {

using Range = Axis::Range;

constexpr int64_t kCacheLine = cpu::kCacheLineBytes, kTransposed = 16;

// An odd number of cache lines, so that rows do not compete for a few sets.
int64_t pitch_for(int64_t bytes) { return round_up(bytes, kCacheLine) | kCacheLine; }

// Those that some columns of a row take.
Range bytes_of(const Strip& strip, Range columns) {
  const auto [low, high] =
      std::minmax({columns.begin * strip.step, (columns.end - 1) * strip.step});
  return {low, high + strip.planes};
}

Range widened(Range bytes, int64_t length, Range within) {
  const int64_t end = std::min(std::max(bytes.end, bytes.begin + length), within.end);
  return {std::min(bytes.begin, end - length), end};
}

// The inputs that the first `count` outputs read.
Range reach_of(const Weights& table, int64_t count, int64_t inputs) {
  const auto [low, high] = std::minmax(table.words[0], table.words[count - 1]);
  return {std::max(low, 0), std::min(high + table.taps, inputs)};
}

class Band {
 public:
  Band(const CpuBatch& batch, const Image& image)
      : batch_(batch),
        job_(batch.job),
        image_(image),
        y_(image.y),
        lanes_(batch.lanes),
        passes_(batch.passes),
        weights_(batch, image),
        taps_(weights_.down.taps),
        skips_rows_(!image_.is_vertical_first &&
                    weights_.down.words[y_.count - 1] - weights_.down.words[0] > taps_ * y_.count),
        source_columns_(reach_of(weights_.across, image_.x.count, image_.x.inputs)),
        source_rows_(reach_of(image_.is_vertical_first ? weights_.down_first : weights_.down,
                              y_.count, y_.inputs)),
        length_(image_.x.count * batch.interleaved),
        slot_count_(count_slots()) {
    for (const Strip& strip : image_.strips) add_source(strip);
    take_memory();
    list_slots();
    list_lines();
    list_starts();
  }

  void run() {
    int64_t written = 0;
    for (int64_t slot = 0; slot < slot_count_; slot += lanes_) {
      const int64_t filled = std::min(slot + lanes_, slot_count_);
      for (const Source& source : sources_) filter_block(source, {slot, filled});
      transpose(*passes_.iteration_back, filtered_, lanes_, std::span(lines_, line_count_),
                ring_ + slot % ring_rows_ * ring_pitch_, ring_pitch_ / passes_.bytes);

      int64_t ready = written;
      while (ready < y_.count && std::min(slots_[ready] + taps_, slot_count_) <= filled) ++ready;
      write({std::exchange(written, ready), ready});
    }
  }

 private:
  using Rows = std::array<int, kCacheLine>;

  struct Source : Strip {
    Range bytes;         // that the band needs of a row, and at least a vector
    int64_t first_line;  // in `filtered_`
  };

  // Rows that are too short for a vector, or have wide gaps, are copied first.
  void add_source(Strip strip) {
    Range row = bytes_of(strip, {0, image_.x.inputs});
    if (std::abs(strip.step) > kMostChannels || row.end - row.begin < lanes_) {
      const auto [left, right] = source_columns_;
      const auto [top, bottom] = source_rows_;
      const int64_t pitch = std::max(lanes_, (right - left) * strip.planes);
      auto& copy = copies_[sources_.size()];
      copy.resize(pitch * (bottom - top));
      batch_.copy_bytes(
          {strip.data + top * strip.row_stride + left * strip.step, right - left, strip.planes, 1,
           bottom - top, strip.row_stride, strip.step},
          {copy.data(), right - left, strip.planes, 1, bottom - top, pitch, strip.planes});
      row = {left * strip.planes, left * strip.planes + pitch};
      strip = {static_cast<const std::uint8_t*>(offset_by(copy.data(), -top * pitch - row.begin)),
               pitch, strip.planes, strip.planes};
    }
    sources_.push_back(
        {strip, widened(bytes_of(strip, source_columns_), lanes_, row), filtered_lines_});
    filtered_lines_ += image_.x.count * strip.planes * passes_.parts;
  }

  void take_memory() {
    plane_pitch_ = round_up(length_ * passes_.parts, kTransposed);
    line_count_ = plane_pitch_ * batch_.planes;
    ring_pitch_ = pitch_for((line_count_ + lanes_ * passes_.parts) * passes_.bytes);
    ring_rows_ = static_cast<int64_t>(std::bit_ceil(static_cast<size_t>(taps_ + lanes_)));
    tile_bytes_ = std::max(int64_t{batch_.transpose.knobs.tile_kb} << 10,
                           2 * weights_.across.rows * kMostChannels);
    int64_t widest = 0;
    for (const Source& source : sources_)
      widest = std::max(widest, source.bytes.end - source.bytes.begin);
    shrunk_pitch_ = image_.is_vertical_first ? pitch_for(widest) : 0;
    level_pitch_ = std::max(length_, lanes_);

    auto place_all = [&](auto place) {
      place(slots_, y_.count);
      place(lines_, line_count_);
      place(shrunk_, lanes_ * shrunk_pitch_);
      place(column_starts_, source_columns_.end - source_columns_.begin + weights_.across.rows);
      place(ring_starts_, slot_count_ + weights_.down.rows);
      if (image_.is_vertical_first)
        place(row_starts_, source_rows_.end - source_rows_.begin + weights_.down_first.rows);
      // A last tap of weight 0 may lie a pixel outside the tile.
      place(columns_, lanes_ * (std::min(widest, tile_bytes_) + 2 * kMostChannels));
      place(filtered_, lanes_ * filtered_lines_ * passes_.bytes);
      place(ring_, ring_rows_ * ring_pitch_);
      place(levels_, rows_at_once_ * batch_.planes * level_pitch_);
    };
    int64_t bytes = 0;
    void* memory = nullptr;
    auto place = [&]<class T>(T*& list, int64_t count) {
      list = static_cast<T*>(offset_by(memory, bytes));
      bytes += round_up(count * int64_t{sizeof(T)}, kCacheLine);
    };
    place_all(place);
    memory = cpu::workspace(0, std::exchange(bytes, 0));
    place_all(place);
    columns_ += lanes_ * kMostChannels;
  }

  // A slot is a row that goes through the ring. Those that no output reads are left out.
  int first_slot(int64_t o) const {
    return static_cast<int>(skips_rows_ ? o * taps_
                                        : weights_.down.words[o] - weights_.down.words[0]);
  }
  int64_t count_slots() const {
    const int64_t count = first_slot(y_.count - 1) + taps_;
    if (skips_rows_ || image_.is_vertical_first) return count;
    return std::min(count, source_rows_.end - weights_.down.words[0]);
  }
  void list_slots() {
    for (int64_t o = 0; o < y_.count; ++o) slots_[o] = first_slot(o);
  }

  // Past the last line that a pass reads, that one repeats. All strips have the same strides.
  void list_starts() {
    auto list = [](int* starts, Range lines, const Weights& table, int64_t stride,
                   int64_t mask = -1) {
      for (int64_t i = lines.begin; i < lines.end + table.rows; ++i)
        *starts++ = static_cast<int>((std::min(i, lines.end - 1) & mask) * stride);
    };
    list(column_starts_, source_columns_, weights_.across, sources_[0].step * lanes_);
    list(ring_starts_, {0, slot_count_}, weights_.down, ring_pitch_ / passes_.parts / passes_.bytes,
         ring_rows_ - 1);
    if (image_.is_vertical_first)
      list(row_starts_, source_rows_, weights_.down_first, sources_[0].row_stride);
  }

  int row_in(int64_t slot) const {
    const int* first = weights_.down.words;
    if (image_.is_vertical_first) return static_cast<int>(slot);
    const int64_t row = skips_rows_ ? first[slot / taps_] + slot % taps_ : first[0] + slot;
    return static_cast<int>(std::clamp(row, source_rows_.begin, source_rows_.end - 1));
  }

  // Each element of a row of the ring is a line of `filtered_`. This is where channels are picked.
  void list_lines() {
    std::fill_n(lines_, line_count_, 0);
    for (int c = 0; c < job_.channels(); ++c) {
      const Source& source = sources_[image_.sources[c].strip];
      int* byte = lines_ + (batch_.planes > 1 ? c * plane_pitch_ : c * passes_.parts);
      const int64_t first = source.first_line + image_.sources[c].plane * passes_.parts;
      for (int64_t half = 0; half < passes_.parts; ++half) {
        for (int64_t x = 0; x < image_.x.count; ++x) {
          byte[x * batch_.interleaved * passes_.parts + half] =
              static_cast<int>((first + x * source.planes * passes_.parts + half) * lanes_);
        }
      }
    }
  }

  // `lines` are their offsets in `from`.
  void transpose(const Variant& variant, const void* from, int64_t length,
                 std::span<const int> lines, void* to, int64_t pitch) const {
    Buffer source(from), list(lines.data()), target(to);
    job_.call.run(kernels::pictures_transpose, variant,
                  {.source = &source.then(1, 1),
                   .lines = &list.then(std::ssize(lines), 1),
                   .target = &target.then(std::ssize(lines), 1).then(length, pitch)});
  }

  // `starts` begins with that of the line `first`.
  void pass(const Variant& variant, const Lines& from, const int* starts, int64_t first,
            const TableBuffers& table, const Buffer& to) const {
    const LinesBuffer source(from);
    Buffer list(offset_by(starts, -first * int64_t{sizeof(int)}));
    job_.call.run(kernels::pictures_filter, variant,
                  {.source = &source,
                   .starts = &list.then(1, 1),
                   .firsts = &table.firsts,
                   .weights = &table.weights,
                   .rounds_to_even = image_.rounds_to_even,
                   .bits = table.bits,
                   .target = &to});
  }

  // Where the source rows of some slots lie, and after them the last again.
  Rows rows_in(const Source& source, Range slots) const {
    Rows rows{};
    for (int64_t i = 0; i < lanes_; ++i)
      rows[i] =
          static_cast<int>(row_in(std::min(slots.begin + i, slots.end - 1)) * source.row_stride);
    return rows;
  }

  Source shrink_rows(Source source, Range slots) const {
    const auto [begin, end] = source.bytes;
    pass(*passes_.down, {offset_by(source.data, begin), end - begin, 1, 0, 1, 1}, row_starts_,
         source_rows_.begin, {weights_.down_first, weights_.down_first.words, slots},
         LinesBuffer({shrunk_, end - begin, 1, 0, slots.end - slots.begin, shrunk_pitch_}));
    source.data = static_cast<const std::uint8_t*>(offset_by(shrunk_, -begin));
    source.row_stride = shrunk_pitch_;
    return source;
  }

  // Some outputs of the horizontal pass, and the bytes of a row that they read.
  struct Tile {
    Range outputs, bytes;
  };
  Tile tile_from(const Source& source, int64_t first) const {
    const int* firsts = weights_.across.words;
    const int64_t taps = weights_.across.taps;
    const int64_t apart = tile_bytes_ / std::max<int64_t>(1, std::abs(source.step)) - taps - kPack;
    const int64_t end =
        std::partition_point(firsts + first, firsts + image_.x.count,
                             [&](int input) { return std::abs(input - firsts[first]) <= apart; }) -
        firsts;
    const Range columns = reach_of(weights_.across.from(first), end - first, image_.x.inputs);
    return {{first, end}, widened(bytes_of(source, columns), lanes_, source.bytes)};
  }

  void filter_columns(const Source& source, const Tile& tile, Range outputs) const {
    const int64_t line = passes_.parts * lanes_;
    Buffer target(filtered_ + (source.first_line * lanes_ + outputs.begin * source.planes * line) *
                                  passes_.bytes);
    target.then(lanes_, 1);
    if (passes_.parts > 1) target.then(passes_.parts, lanes_);
    target.then(source.planes, line).then(outputs.end - outputs.begin, source.planes * line);
    pass(*passes_.across,
         {offset_by(columns_, -tile.bytes.begin * lanes_), lanes_, source.planes, lanes_, 1, 1},
         column_starts_, source_columns_.begin, {weights_.across, weights_.across.words, outputs},
         target);
  }

  void filter_block(const Source& given, Range slots) const {
    const Source source = image_.is_vertical_first ? shrink_rows(given, slots) : given;
    const int64_t count = slots.end - slots.begin;
    const Rows rows = rows_in(source, image_.is_vertical_first ? Range{0, count} : slots),
               next_rows =
                   image_.is_vertical_first ? rows : rows_in(source, {slots.end, slot_count_});

    for (Tile tile = tile_from(source, 0), next{};; tile = next) {
      const bool is_last = tile.outputs.end == image_.x.count;
      next = tile_from(source, is_last ? 0 : tile.outputs.end);
      transpose(batch_.transpose, offset_by(source.data, tile.bytes.begin),
                tile.bytes.end - tile.bytes.begin,
                std::span(rows).first(round_up(count, kTransposed)), columns_, lanes_);

      // A transpose would wait for memory, so the next tile is asked for in parts, between
      // parts of this one's arithmetic.
      const bool asks = !image_.is_vertical_first && !(is_last && slots.end == slot_count_);
      const auto [first, end] = tile.outputs;
      const int64_t parts = asks ? std::min(end - first, lanes_ / 2) : 1;
      for (int64_t part = 0; part < parts; ++part) {
        for (int64_t i = lanes_ * part / parts; asks && i < lanes_ * (part + 1) / parts; ++i) {
          const int64_t offset = (is_last ? next_rows : rows)[i] + next.bytes.begin;
          cpu::prefetch(reinterpret_cast<std::uintptr_t>(source.data) + offset,
                        static_cast<int>(next.bytes.end - next.bytes.begin));
        }
        filter_columns(
            source, tile,
            {first + (end - first) * part / parts, first + (end - first) * (part + 1) / parts});
      }
      if (is_last) return;
    }
  }

  void write(Range rows) const {
    for (int64_t o = rows.begin; o < rows.end; o += rows_at_once_) {
      const int64_t count = std::min(rows_at_once_, rows.end - o);
      const Area area{y_.place + o, count, image_.x.place, image_.x.count};
      const Lines part = batch_.part(image_.frame, area);
      const bool is_direct = job_.patches.dtype() == DType::U8 && part.step == 1 &&
                             length_ >= lanes_ && job_.is_one_patch(image_.frame);
      const Lines levels{levels_,      level_pitch_, part.planes,
                         level_pitch_, count,        part.planes * level_pitch_};
      pass(*passes_.down, {ring_, level_pitch_, part.planes, plane_pitch_ / passes_.parts, 1, 1},
           ring_starts_, 0, {weights_.down, slots_, {o, o + count}},
           LinesBuffer(is_direct ? part : levels));
      if (!is_direct) batch_.finish(levels, image_.frame, area);
    }
  }

  const CpuBatch& batch_;
  const Preparation& job_;
  const Image& image_;
  const Axis& y_;
  int64_t lanes_;
  int64_t rows_at_once_ = batch_.finishing.knobs.rows;  // that wait to be normalised
  const Passes& passes_;
  BandWeights weights_;
  int64_t taps_;  // of the last pass
  bool skips_rows_;
  Range source_columns_, source_rows_;
  int64_t length_;  // of a line of the batch, as far as the picture covers it
  int64_t slot_count_;
  ShortList<Source, kMostChannels> sources_;
  std::array<std::vector<std::uint8_t>, kMostChannels> copies_;

  int64_t filtered_lines_ = 0, line_count_ = 0, tile_bytes_ = 0, ring_rows_ = 0;
  int64_t shrunk_pitch_ = 0, plane_pitch_ = 0, ring_pitch_ = 0, level_pitch_ = 0;
  int *slots_ = nullptr, *lines_ = nullptr;
  int *column_starts_ = nullptr, *ring_starts_ = nullptr, *row_starts_ = nullptr;
  // `shrunk_` has the rows of a vertical pass that comes first.
  std::uint8_t *shrunk_ = nullptr, *columns_ = nullptr, *filtered_ = nullptr, *ring_ = nullptr,
               *levels_ = nullptr;
};

}  // namespace

void resize_band(const CpuBatch& batch, Image part) {
  const Axis x = part.x;
  const int64_t bytes = int64_t{batch.job.channels()} * batch.passes.parts * batch.passes.bytes;
  const int64_t width =
      round_up(divide_up(x.count, divide_up(x.count * bytes, kRowBytes)), batch.lanes);
  for (int64_t skipped = 0; skipped < x.count; skipped += width) {
    part.x = x.part(skipped, std::min(width, x.count - skipped));
    Band(batch, part).run();
  }
}

}  // namespace halokern::detail::pictures
