#include "runtime/planning/pointwise/operands.h"

#include "runtime/cpu/hardware.h"

namespace halokern::detail {
namespace {

// Broadcasts from the right.
int64_t broadcast_stride(const ConstTensorView* view, int axes_from_end) {
  if (view == nullptr || axes_from_end > view->rank()) return 0;
  return stride_along(*view, view->rank() - axes_from_end);
}

}  // namespace

PointwiseOperands::PointwiseOperands(const Ports& ports, bool counts_elements) : ports_(ports) {
  const Dims& shape = ports_[0].view->shape();
  int64_t index_stride = 1;
  for (int from_end = 1; from_end <= shape.size(); ++from_end) {
    Loops::Loop loop{shape[shape.size() - from_end], {}};
    for (int i = 0; i < size(); ++i) loop.strides[i] = broadcast_stride(ports_[i].view, from_end);
    if (counts_elements) loop.strides[size()] = index_stride;
    index_stride *= loop.extent;
    loops.push_back(loop);
  }
  loops.sort_and_merge(leader());
  loops.fit_to(kPointwiseRank, /*in_order=*/writes_mask());
}

// Scattered writes cost more than scattered reads, so an output leads if there is one. The bits of
// a mask share bytes, and can be written only in their own order.
int PointwiseOperands::leader() const { return writes_mask() ? 1 : is_map() ? size() - 1 : 0; }

int64_t PointwiseOperands::bytes() const {
  return element_count() * static_cast<int64_t>(size_of(ports_[0].view->dtype()));
}

std::string_view PointwiseOperands::shape_class() const { return class_of_bytes(bytes()); }

// In place, the lines have just been read. Short rows would leave too many of them half written.
void PointwiseOperands::plan_traffic(Call& call) const {
  constexpr int64_t kLeastStreamedRow = 1024;
  bool streams = loops.loops[0].extent >= kLeastStreamedRow;
  for (const Port& output : ports_) {
    if (output.role != Port::Output) continue;
    streams &= starts_aligned(*output.view, 2);
    for (const Port& port : ports_)
      streams &=
          &port == &output || port.view == nullptr || port.view->data() != output.view->data();
  }
  call.plan_traffic(cpu::prefetches_walks() ? 0 : bytes(), streams ? bytes() : 0);
}

bool PointwiseOperands::is_contiguous(int port) const {
  return loops.loops[0].extent == 1 || loops.loops[0].strides[port] == 1;
}

bool PointwiseOperands::is_one_row() const {
  bool is_dense = loops.points_from(1) == 1;
  for (int i = 0; i < size(); ++i) is_dense &= is_contiguous(i);
  return is_dense;
}

ShortList<Layout, 3> PointwiseOperands::fast_layouts() const {
  if (writes_mask() && loops.loops[1].extent > 1) return {};
  bool dense = true;
  bool reduced = true;
  for (int i = 0; i < size(); ++i) {
    if (ports_[i].role == Port::OptionalFactor) {
      if (ports_[i].view != nullptr) dense = reduced = false;
    } else if (ports_[i].role == Port::BroadcastInput) {
      dense &= is_contiguous(i);
      for (int d = 0; d < loops.rank; ++d) reduced &= loops.loops[d].strides[i] == 0;
    } else if (!is_contiguous(i)) {
      return {};
    }
  }
  ShortList<Layout, 3> layouts;
  if (dense) layouts.push_back(Layout::Dense);
  if (reduced) layouts.push_back(Layout::Reduced);
  layouts.push_back(Layout::Weighted);
  return layouts;
}

bool PointwiseOperands::is_aligned(const Variant& variant) const {
  for (int i = 0; i < size(); ++i) {
    const Port::Role role = ports_[i].role;
    const int lanes = ports_[i].is_mask() ? variant.knobs.lanes : variant.knobs.alignment;
    if (lanes == 1 || role == Port::OptionalFactor ||
        (role == Port::BroadcastInput && variant.form.layout != Layout::Dense))
      continue;
    if (!starts_aligned(*ports_[i].view, lanes)) return false;
    for (int d = 1; d < loops.rank; ++d) {
      if (loops.loops[d].strides[i] % lanes != 0) return false;
    }
  }
  return true;
}

const Variant* PointwiseOperands::find(const Call& call, const Need& need, Layout layout) const {
  return call.find(need, {layout}, [&](const Variant& variant) { return is_aligned(variant); });
}

const Variant& PointwiseOperands::choose(const Call& call, const Need& need,
                                         bool is_scattered) const {
  constexpr int64_t kFewestTiled = 1024;
  const bool takes_several_launches = loops.rank > kPointwiseRank;
  auto tiled = [&] { return call.on_cuda() ? call.find(need, {Layout::Tiled}) : nullptr; };
  const Variant* variant = takes_several_launches && element_count() > 0 ? tiled() : nullptr;
  for (const Layout layout : fast_layouts()) {
    if (variant == nullptr && (!is_scattered || layout == Layout::Dense))
      variant = find(call, need, is_scattered ? Layout::Scattered : layout);
  }
  if (variant == nullptr && element_count() >= kFewestTiled) variant = tiled();
  return variant != nullptr ? *variant : call.require(need, {Layout::Strided});
}

PointwiseOperands PointwiseOperands::arranged_for(const Variant& variant) const {
  PointwiseOperands arranged = *this;
  if (variant.form.layout != Layout::Tiled) return arranged;
  arranged.kernel_rank_ = kTiledRank;
  arranged.loops.rank = 0;
  for (int d = 0; d < loops.rank; ++d) arranged.loops.push_back(loops.loops[d]);
  arranged.loops.sort_and_merge(leader());
  arranged.loops.fit_to_tiles();
  return arranged;
}

void PointwiseOperands::describe(PointwiseArguments& arguments, const Loops& chunk,
                                 const PerOperand& offsets) const {
  arguments.width = static_cast<int>(chunk.loops[0].extent);
  arguments.height = static_cast<int>(chunk.loops[1].extent);
  arguments.depth = static_cast<int>(chunk.points_from(2));
  for (int i = 0; i < size(); ++i) {
    if (ports_[i].is_mask()) continue;
    PointwiseArguments::Tensor& tensor = arguments.*ports_[i].field;
    tensor.is_given = ports_[i].view != nullptr;
    // A kernel may load an absent factor before it ignores it. The target has the same type.
    tensor.point_at(element_at(*ports_[tensor.is_given ? i : 1].view, offsets[i]));
    for (int d = 0; d < kernel_rank_; ++d)
      tensor.then(chunk.loops[d].extent, chunk.loops[d].strides[i]);
  }
}

}  // namespace halokern::detail
