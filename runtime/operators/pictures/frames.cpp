#include "runtime/operators/pictures/frames.h"

#include "runtime/core/chunks.h"
#include "runtime/operators/pictures/checks.h"

namespace halokern::detail::pictures {
namespace {

// It names the picture only if it must, as a list may be long.
void check_size_of(const Call& call, size_t n, const char* what, PictureSize size,
                   int64_t longest) {
  if (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > longest)
    check_size(call, concat("picture ", n, what), size, longest);
}

void check_sizes_of(const Call& call, size_t n, PictureSize resized, PictureSize canvas) {
  check_size_of(call, n, ", once resized,", resized, kLongestResizedSide);
  check_size_of(call, n, "'s canvas", canvas, kLongestSide);
}

// A frame is made of squares of patches.
class Squares {
 public:
  Squares(const ConstTensorView& patches, int64_t merge)
      : size{merge * patches.shape()[3], merge * patches.shape()[4]}, patches(merge * merge) {
    const int64_t stride = std::max<int64_t>(std::abs(stride_along(patches, 0)), 1);
    most = (1 + (kMaxKernelIndex - span_from(patches, 1)) / stride) / this->patches;
  }

  // A column of them stands for each run of patches that no picture has.
  void add_blanks(std::vector<Framed>& frames, int64_t begin, int64_t end) const {
    for (int64_t count = 0; begin < end; begin += count * patches) {
      count = std::min({(end - begin) / patches, most, kLongestSide / size.height});
      frames.push_back({{}, {begin, {count * size.height, size.width}, {}}});
    }
  }

  PictureSize size;
  int64_t patches;
  int64_t most;  // in a frame, whose offsets have 32 bits
};

}  // namespace

std::vector<Framed> frames_in_batch(const Call& call, const std::vector<Picture>& pictures,
                                    const ConstTensorView& batch) {
  const PictureSize size{batch.shape()[2], batch.shape()[3]};
  std::vector<Framed> frames;
  frames.reserve(pictures.size());
  for (size_t n = 0; n < pictures.size(); ++n) {
    const PictureSize canvas = pictures[n].canvas.value_or(size),
                      resized = pictures[n].placement.resized.value_or(canvas);
    check_sizes_of(call, n, resized, canvas);
    if (canvas.height > size.height || canvas.width > size.width) {
      call.fail(ErrorCode::ShapeMismatch, "picture ", n, " has a canvas of ",
                Dims{canvas.height, canvas.width}, ", but the batch only ",
                Dims{size.height, size.width});
    }
    frames.push_back({resized, {static_cast<int64_t>(n), size, canvas}});
  }
  return frames;
}

std::vector<Framed> frames_in_patches(const Call& call, const std::vector<Picture>& pictures,
                                      const ConstTensorView& patches, const PatchOrder& order) {
  if (order.merge < 1)
    call.fail(ErrorCode::InvalidArgument, "merge must be positive, got ", order.merge);
  if (!order.starts.empty() && order.starts.size() != pictures.size()) {
    call.fail(ErrorCode::InvalidArgument, "starts must have one for each of ", pictures.size(),
              " pictures, got ", order.starts.size());
  }
  const Squares squares(patches, order.merge);
  check_size(call, "a square of patches", squares.size);
  const int64_t total = patches.shape()[0];
  if (total % squares.patches != 0) {
    call.fail(ErrorCode::ShapeMismatch, "the patches must come in squares of ", squares.patches,
              ", got ", total);
  }
  if (total > kMaxKernelIndex)
    call.fail(ErrorCode::LimitExceeded, "there may be ", kMaxKernelIndex, " patches, got ", total);

  std::vector<Framed> frames, blanks;
  int64_t next = 0;
  for (size_t n = 0; n < pictures.size(); ++n) {
    const Picture& picture = pictures[n];
    const PictureSize own{picture.pixels.shape()[0], picture.pixels.shape()[1]},
        resized = picture.placement.resized.value_or(picture.canvas.value_or(own)),
        canvas = picture.canvas.value_or(resized);
    check_sizes_of(call, n, resized, canvas);
    const int64_t down = divide_up(canvas.height, squares.size.height),
                  across = divide_up(canvas.width, squares.size.width);
    if (down * across > squares.most) {
      call.fail(ErrorCode::LimitExceeded, "the patches of picture ", n, " may span ",
                kMaxKernelIndex, " elements");
    }
    const int64_t start = order.starts.empty() ? next : order.starts[n],
                  count = down * across * squares.patches;
    if (start < next || start % squares.patches != 0) {
      call.fail(ErrorCode::InvalidArgument, "picture ", n, " must start at a multiple of ",
                squares.patches, " from ", next, " on, got ", start);
    }
    if (start > total - count) {
      call.fail(ErrorCode::ShapeMismatch, "picture ", n, " takes ", count, " patches from ", start,
                " on, but there are ", total);
    }
    squares.add_blanks(blanks, next, start);
    frames.push_back(
        {resized, {start, {down * squares.size.height, across * squares.size.width}, canvas}});
    next = start + count;
  }
  squares.add_blanks(blanks, next, total);
  frames.insert(frames.end(), blanks.begin(), blanks.end());
  return frames;
}

}  // namespace halokern::detail::pictures
