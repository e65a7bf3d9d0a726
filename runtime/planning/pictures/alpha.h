// Pictures with alpha. Each is premultiplied, resized by itself and divided again, in scratch
// memory. It then goes on the batch like a picture that needs no resize.
#pragma once

#include "kernels/pictures.h"
#include "runtime/planning/lines/preparation.h"

namespace halokern::detail::pictures {

class JobWithAlpha {
 public:
  // The job's first images are those of `pictures`, with these of their channels.
  JobWithAlpha(Preparation job, const std::vector<Picture>& pictures, std::vector<int> channels);

  size_t scratch_bytes() const { return kept_bytes_ + work_bytes_; }
  void run(std::byte* scratch) &&;

 private:
  Preparation job_;
  const std::vector<Picture>& pictures_;
  std::vector<int> channels_;
  std::vector<std::pair<size_t, Image>> transparent_;
  size_t kept_bytes_ = 0, work_bytes_ = 0;
};

}  // namespace halokern::detail::pictures
