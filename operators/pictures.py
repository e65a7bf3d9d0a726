from compiler.glue.description import *

from .interpolate import MODE
from .shared import RESAMPLE_CORE

_PICTURE = Text(
    cpp="""
struct PictureSize {
  std::int64_t height = 0, width = 0;
};

// A picture is resized, perhaps mirrored, and laid on its image of the batch. What falls outside is
// never computed, so negative offsets crop, and positive ones leave a border.
struct Placement {
  std::optional<PictureSize> resized = {};  // by default, the batch's size
  std::int64_t top = 0, left = 0;
};

struct Picture {
  ConstTensorView pixels;  // uint8 of the shape (H, W, C), with C from 1 to 4, and any strides
  Placement placement = {};
  bool flip = false;  // left to right
  // Whether the last of its 2 or 4 channels is alpha. The colours are then resized premultiplied,
  // as Pillow resizes its modes LA and RGBA.
  bool has_alpha = false;
};
""",
    c="""
/* The size that a picture is resized to, and where its top left corner then lies on the batch. */
typedef struct halokern_placement {
  int64_t height, width; /* both 0 for the batch's */
  int64_t top, left;
} halokern_placement;

typedef struct halokern_picture {
  const uint8_t* data;
  int64_t shape[3];   /* height, width, and 1 to 4 channels */
  int64_t strides[3]; /* all 0 for row-major */
  int32_t device_type;
  int32_t device_index;
  halokern_placement placement;
  int32_t flip; /* left to right */
} halokern_picture;
""",
)
_LIKE = Enum(
    "ResizeLike",
    ["Pillow", "Pillow12", "OpenCV", "Pillow11"],
    "HALOKERN_LIKE_",
    "The library whose bytes a resize gives. Pillow is its release 13, Pillow12 those from 12.2, "
    "and Pillow11 all earlier ones.",
)
_OPTIONS = Options(
    "prepare_pictures",
    [
        Option(
            "mode",
            MODE,
            "Bicubic",
            "Nearest, bilinear, bicubic or Lanczos for Pillow, and bilinear for OpenCV.",
        ),
        Option("like", _LIKE, "Pillow"),
        Option(
            "channels",
            list_of(INT),
            doc="For each channel of the batch, that of the pictures; by default the same.",
        ),
        Option("fill", list_of(INT), doc="The level of what no picture covers; by default 0."),
        Option(
            "mean",
            list_of(REAL),
            doc="A float batch gets (level / 255 - mean) / stddev, in float32; by default 0 and 1.",
        ),
        Option("stddev", list_of(REAL)),
        Option(
            "has_alpha",
            list_of(INT),
            doc="Whether the last channel is alpha: no flag, one for all pictures, or one each.",
            is_in_cpp=False,
        ),
    ],
    doc="`fill`, `mean` and `stddev` have no value, one for all the batch's channels, or one each.",
)
_CROP_LIKE = Enum(
    "CropLike",
    ["Torchvision", "Transformers"],
    "HALOKERN_CROP_LIKE_",
    "These two libraries differ by a pixel where the margin is odd.",
)
_FUNCTIONS = Text(
    cpp="""
// `batch` is (N, C, height, width), in uint8 or a float type, with any strides.
void prepare_pictures(const std::vector<Picture>& pictures, const TensorView& batch,
                      const PreparePicturesOptions& options = {}, const Context& context = {});

// Resizes the picture's shorter side to that length, and keeps the centre.
Placement center_crop(PictureSize picture, PictureSize batch, std::int64_t shorter_side,
                      CropLike like = CropLike::Torchvision);

// Fits the whole picture into the centre, as Ultralytics does.
Placement letterbox(PictureSize picture, PictureSize batch, bool scale_up = true);
""",
    c="""
halokern_status halokern_prepare_pictures(const halokern_picture* pictures, size_t count,
                                          const halokern_tensor* batch,
                                          const halokern_prepare_pictures_options* options,
                                          const halokern_execution* execution);

halokern_status halokern_center_crop(int64_t height, int64_t width, int64_t batch_height,
                                     int64_t batch_width, int64_t shorter_side, int32_t like,
                                     halokern_placement* placement);
halokern_status halokern_letterbox(int64_t height, int64_t width, int64_t batch_height,
                                   int64_t batch_width, int32_t scale_up,
                                   halokern_placement* placement);
""",
)
_PREPARE = Operator(
    "pictures",
    [_PICTURE, _LIKE, _OPTIONS, _CROP_LIKE, _FUNCTIONS],
    kernels=[
        Kernel("pictures_alpha", "picture_alpha"),
        Kernel("pictures_levels", "picture_levels"),
        Kernel("pictures_pass", "picture_pass"),
        Kernel("pictures_down", "picture_batch"),
        Kernel("pictures_sample", "picture_batch"),
    ],
)
_DOC = "Turns a list of pictures into a model's batch, with the very bytes of Pillow or OpenCV."

PICTURES = Family(
    "pictures",
    RESAMPLE_CORE,
    ["pictures", "resample"],
    headers=[Header("pictures", _DOC, [_PREPARE], includes=["interpolate"])],
)
