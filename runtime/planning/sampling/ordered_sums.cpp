#include "runtime/planning/sampling/directions.h"

namespace halokern::detail {

void add_in_order(const Sampler& of, const ConstTensorView& grad_output,
                  const ConstTensorView& grad_input) {
  const Need need{kernels::sampling_scatter, all_of(of.type)};
  const List incoming(grad_output, List::Kind::Image), result(grad_input, List::Kind::Image);
  const int64_t of_a_channel = of.points * of.taps * of.taps + of.pixels;
  for_each_range(of.images, of.images_at_once({&grad_output, &grad_input}), [&](Range images) {
    const Sampler::Windows w = of.windows_on_sums(images);
    int64_t first = 0;
    for (const int lanes : {8, 3, 1}) {
      const Range channels{first, (of.channels - first) / lanes * lanes};
      if (channels.count == 0) continue;
      const Variant* variant =
          of.find(need, {.layout = Layout::Rows, .factor = lanes > 1 ? lanes : 0});
      if (variant == nullptr && lanes == 1) variant = &of.most_general(need);
      if (variant == nullptr) continue;

      Buffer source, target;
      of.call.share_work(images.count * channels.count * of_a_channel, variant->knobs);
      of.call.launch(kernels::sampling_scatter, *variant, "any",
                     {.tiles_per_task = units_per_task(variant->knobs, lanes * of_a_channel),
                      .lattice = w.lattice,
                      .points = w.points,
                      .window = w.window,
                      .grad_output = &incoming.lay_out_groups(source, lanes, channels, images),
                      .pixels = of.pixels,
                      .target = &result.lay_out_groups(target, lanes, channels, images)});
      first += channels.count;
    }
  });
}

}  // namespace halokern::detail
