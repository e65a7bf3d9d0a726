// Which kernels make a band's two passes on the CPU, and the tables that they read.
#include "runtime/cpu/hardware.h"
#include "runtime/cpu/workspace.h"
#include "runtime/planning/lines/cpu.h"

namespace halokern::detail::pictures {
namespace {

constexpr int kWorkspaceSlot = 1;

int* take_words(int64_t count) {
  return static_cast<int*>(cpu::workspace(kWorkspaceSlot, count * int64_t{sizeof(int)}));
}

}  // namespace

Weights in_halves(const Call& call, const Variant& variant, const Weights& floats, int64_t count,
                  int* words) {
  const int64_t pitch = round_up(count, kTableAlignment);
  Buffer source(floats.words), target(words);
  source.then(pitch, 1).then(1 + floats.rows, floats.pitch);
  target.then(pitch, 1).then(1 + floats.rows, pitch);
  call.run(kernels::pictures_halves, variant, {.floats = &source, .target = &target});
  return {words, pitch, floats.rows, floats.taps};
}

const Variant* find_pass(const Call& call, const Kernel& kernel, DType from, DType to) {
  const bool fuses =
      cpu::has_vnni() && (call.overrides() == nullptr || !call.overrides()->ignores_vnni);
  const Need need{kernel, {from, to, to}};
  const Variant* fused = fuses ? call.find(need, {Layout::RowsVnni}) : nullptr;
  return fused != nullptr ? fused : call.find(need, {Layout::Rows});
}

std::optional<Passes> find_passes(const Call& call, const Filter& filter, Arithmetic arithmetic) {
  using enum DType;
  const bool rounds_once = arithmetic == Arithmetic::RoundingOnce,
             blends = !rounds_once && !filter.antialiases();
  const Kernel& taps =
      arithmetic == Arithmetic::Short ? kernels::pictures_short_filter : kernels::pictures_filter;
  const Kernel &across = blends ? kernels::pictures_blend_across : taps,
               &down = blends ? kernels::pictures_blend_down : taps;
  const DType between = rounds_once ? F32 : U8, moved = rounds_once ? I32 : U8;
  const Passes passes{&across,
                      &down,
                      find_pass(call, across, U8, between),
                      find_pass(call, kernels::pictures_transpose, moved, moved),
                      find_pass(call, down, between, U8),
                      blends ? 2 : 1,
                      static_cast<int>(size_of(between))};
  return passes.across != nullptr && passes.down != nullptr ? std::optional(passes) : std::nullopt;
}

BandWeights::BandWeights(const CpuBatch& batch, const Image& image) {
  const Axis& y = image.y;
  if (batch.given != nullptr) {
    const Weights floats = batch.given->across.from(image.x.first);
    across = in_halves(batch.job.call, batch.tables, floats, image.x.count,
                       take_words(floats.words_for(image.x.count)));
    down = batch.given->down.from(y.first);
    return;
  }
  const Preparation& job = batch.job;
  const std::array axes = {image.x, image.is_vertical_first ? Axis::identity(y.count) : y, y};
  const size_t count = image.is_vertical_first ? 3 : 2;
  std::array<AxisRecord, 3> records{};
  int64_t used = 0;
  for (size_t i = 0; i < count; ++i) {
    records[i] = axes[i].record(job, static_cast<int>(used));
    used += words_of(records[i].table);
  }
  int* words = take_words(used);
  job.call.run(kernels::pictures_tables, batch.tables,
               table_arguments(std::span(records).first(count), Buffer(records.data()).then(1, 1),
                               Buffer(words).then(1, 1)));
  auto filled = [&](int i) -> Weights {
    const auto [start, pitch, pairs, bits] = records[i].table;
    return {words + start, pitch, int64_t{2} * pairs, axes[i].taps(job.filter), bits};
  };
  across = filled(0);
  down = filled(1);
  down_first = filled(2);
}

}  // namespace halokern::detail::pictures
