// The kernels behind the resizes, the operators on enlarged logits, and prepare_pictures.
#include "schedules/resample/schedules.h"

#include "generators/resample/filters.h"
#include "schedules/logits/schedules.h"
#include "schedules/pictures/schedules.h"

namespace halokern::gen {

Family family() {
  Family resample;
  resample.kernels = {
      {"resample_totals", totals_kernel},
      {"resample_tables", tables_kernel},
      {"resample_expand", expand_kernel},
      {"resample_shrink", shrink_kernel},
      {"resample_direct", direct_kernel},
      {"resample_nearest", nearest_kernel},
      {"resample_sliding", sliding_kernel},
      {"resample_spread", spread_kernel},
      {"resample_collect", collect_kernel},
      {"resample_gather", gather_kernel},
      {"resample_scatter", scatter_kernel},
      {"resample_fill", fill_kernel},
      {"logits_argmax", kernel_of(argmax)},
      {"logits_cross_entropy", kernel_of(cross_entropy)},
      {"logits_cross_entropy_backward", kernel_of(cross_entropy_gradient, Classes::Together)},
      {"logits_binary_loss", kernel_of(binary_loss)},
      {"logits_binary_loss_sums", kernel_of(binary_loss_sums, Classes::Apart)},
      {"logits_binary_loss_backward", kernel_of(binary_loss_gradient, Classes::Apart)},
      {"logits_softmax", kernel_of(softmax)},
      {"logits_softmax_overlap", kernel_of(softmax_overlap, Classes::Together)},
      {"logits_softmax_overlap_backward", kernel_of(softmax_overlap_gradient, Classes::Together)},
      {"logits_sigmoid_overlap", kernel_of(sigmoid_overlap, Classes::Apart)},
      {"logits_sigmoid_overlap_backward", kernel_of(sigmoid_overlap_gradient, Classes::Apart)},
      {"logits_gaps", gaps_kernel},
      {"logits_partial_sums", partial_sums_kernel},
      {"logits_bad_labels", bad_labels_kernel},
      {"pictures_alpha", pictures::alpha_kernel},
      {"pictures_tables", pictures::tables_kernel},
      {"pictures_halves", pictures::halves_kernel},
      {"pictures_transpose", pictures::transpose_kernel},
      {"pictures_filter", pictures::filter_kernel},
      {"pictures_blend_across", pictures::blend_across_kernel},
      {"pictures_blend_down", pictures::blend_down_kernel},
      {"pictures_finish", pictures::finish_kernel},
      {"pictures_levels", pictures::levels_kernel},
      {"pictures_pass", pictures::pass_kernel},
      {"pictures_down", pictures::down_kernel},
      {"pictures_sample", pictures::sample_kernel},
  };
  resample.filters = filters();
  resample.epilogues = epilogues();
  return resample;
}

}  // namespace halokern::gen
