#include "runtime/planning/pictures/alpha.h"

#include "runtime/core/arena.h"
#include "runtime/planning/lines/cpu.h"

namespace halokern::detail::pictures {
namespace {

// Pillow leaves the colours alone where it only copies them.
bool is_premultiplied(const Preparation& job, const Picture& picture, const Image& image) {
  return picture.has_alpha && image.is_seen() && !job.filter.picks() &&
         (image.x.inputs != image.x.outputs || image.y.inputs != image.y.outputs);
}

// Both are (H, W, C), and the target is dense.
void convert(Call& call, const ConstTensorView& from, const ConstTensorView& to, bool multiplies) {
  const auto& kernel = kernels::pictures_alpha;
  const Variant& variant =
      call.require({kernel, all_of(DType::U8)},
                   {.layout = Layout::Strided, .factor = static_cast<int>(from.shape()[2])});
  Buffer source(from.data()), target(to.data());
  for (int axis = 2; axis >= 0; --axis) {
    source.then(from.shape()[axis], stride_along(from, axis));
    target.then_always(to.shape()[axis], to.strides()[axis]);
  }
  call.share_work(to.element_count(), variant.knobs);
  call.launch(kernel, variant, "any",
              {.source = &source,
               .multiplies = multiplies,
               .rows_per_task = units_per_task(variant.knobs, to.strides()[0]),
               .target = &target});
}

// The steps of one picture. With null pointers, it only tells what they need.
class Transparent {
 public:
  // `resized` is its own, and `work` serves all in turn.
  Transparent(const Image& image, const ConstTensorView& pixels, std::byte* resized,
              std::byte* work)
      : image_(image),
        pixels_(pixels),
        premultiplied_(work, DType::U8, pixels.shape(), pixels.device()),
        resized_(resized, DType::U8, {image.y.count, image.x.count, pixels.shape()[2]},
                 pixels.device()),
        levels_(resized, DType::U8, {1, pixels.shape()[2], image.y.count, image.x.count},
                {0, 1, resized_.strides()[0], resized_.strides()[1]}, pixels.device()) {}

  size_t resized_bytes() const { return Arena::padded(resized_); }
  size_t work_bytes(const Preparation& job) const {
    return Arena::padded(premultiplied_) + (job.call.on_cuda() ? scratch_on_cuda(alone(job)) : 0);
  }

  void resize(const Preparation& job) const {
    convert(job.call, pixels_, premultiplied_, /*multiplies=*/true);
    Arena work(premultiplied_.data());
    work.take(Arena::padded(premultiplied_));
    job.call.on_cuda() ? run_on_cuda(alone(job), work.rest()) : run_on_cpu(alone(job));
    convert(job.call, resized_, resized_, /*multiplies=*/false);
  }

  Image result(std::span<const int> channels) const {
    Image image{image_.frame, image_.x.from_its_own(), image_.y.from_its_own()};
    image.find_strips(resized_, channels);
    return image;
  }

 private:
  Preparation alone(const Preparation& job) const {
    Image image{{},
                image_.x.into_its_own(),
                image_.y.into_its_own(),
                image_.is_vertical_first,
                image_.rounds_to_even};
    image.find_strips(premultiplied_, {});
    return job.of_one(image, levels_);
  }

  Image image_;
  const ConstTensorView& pixels_;
  TensorView premultiplied_, resized_, levels_;
};

}  // namespace

JobWithAlpha::JobWithAlpha(Preparation job, const std::vector<Picture>& pictures,
                           std::vector<int> channels)
    : job_(std::move(job)), pictures_(pictures), channels_(std::move(channels)) {
  for (size_t n = 0; n < pictures.size(); ++n) {
    if (!is_premultiplied(job_, pictures[n], job_.images[n])) continue;
    const Transparent steps(job_.images[n], pictures[n].pixels, nullptr, nullptr);
    kept_bytes_ += steps.resized_bytes();
    work_bytes_ = std::max(work_bytes_, steps.work_bytes(job_));
    transparent_.emplace_back(n, std::exchange(job_.images[n], steps.result(channels_)));
  }
  if (job_.call.on_cuda()) work_bytes_ = std::max(work_bytes_, scratch_on_cuda(job_));
}

void JobWithAlpha::run(std::byte* scratch) && {
  Arena all(scratch), kept(all.take(kept_bytes_));
  std::byte* const work = all.rest();
  for (const auto& [n, image] : transparent_) {
    const Transparent steps(image, pictures_[n].pixels, kept.rest(), work);
    steps.resize(job_);
    job_.images[n] = steps.result(channels_);
    kept.take(steps.resized_bytes());
  }
  job_.call.on_cuda() ? run_on_cuda(job_, work) : run_on_cpu(std::move(job_));
}

}  // namespace halokern::detail::pictures
