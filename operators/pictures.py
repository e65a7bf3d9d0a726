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
  ConstTensorView pixels;  // uint8 of the shape (H, W, C), with any strides
  Placement placement = {};
  bool flip = false;  // left to right
  // Whether the last of its 2 or 4 channels is alpha. The colours are then resized premultiplied,
  // as Pillow resizes its modes LA and RGBA.
  bool has_alpha = false;
  // What the placement is on, and `fill` covers. It is the top left part of the image, and the rest
  // is 0, even in a float batch. By default it is the whole image.
  std::optional<PictureSize> canvas = {};
};
""",
    c="""
typedef struct halokern_picture_size {
  int64_t height, width;
} halokern_picture_size;

/* The size that a picture is resized to, and where its top left corner then lies on the batch. */
typedef struct halokern_placement {
  int64_t height, width; /* both 0 for the batch's */
  int64_t top, left;
} halokern_placement;

typedef struct halokern_picture {
  const uint8_t* data;
  int64_t shape[3];   /* height, width and channels */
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
    ["Pillow", "Pillow12", "OpenCV", "Pillow11", "Torchvision"],
    "HALOKERN_LIKE_",
    "The library whose bytes a resize gives. Pillow is its release 13, Pillow12 those from 12.2, "
    "and Pillow11 all earlier ones. Torchvision is its antialiased resize of uint8 on the CPU.",
)


def _per_channel(name: str, kind: Kind, doc: str = "") -> Option:
    return Option(name, list_of(kind), doc=doc, most_items=1 << 16)


_OPTIONS = Options(
    "prepare_pictures",
    [
        Option(
            "mode",
            MODE,
            "Bicubic",
            "Nearest or bilinear. All but OpenCV have bicubic and Lanczos too, and "
            "torchvision has nearest-exact.",
        ),
        Option("like", _LIKE, "Pillow"),
        _per_channel(
            "channels",
            INT,
            "For each channel of the batch, that of the pictures; by default the same.",
        ),
        _per_channel("fill", INT, "The level of what no picture covers; by default 0."),
        _per_channel(
            "mean",
            REAL,
            "A float batch gets (level * scale - mean) / stddev, in float32; by default 0 and 1.",
        ),
        _per_channel("stddev", REAL),
        Option(
            "has_alpha",
            list_of(INT),
            doc="Whether the last channel is alpha: no flag, one for all pictures, or one each.",
            is_in_cpp=False,
        ),
        Option("scale", REAL, 1 / 255),
        Option(
            "canvases",
            list_of(INT64),
            doc="A height and a width for each picture in turn, or nothing.",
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

// A picture's patches go row by row, in squares of `merge` by `merge` that do so too.
struct PatchOrder {
  int merge = 1;
  // Each picture's first patch, in rising order. By default it follows those of the one before.
  std::vector<std::int64_t> starts = {};
};

// Cuts each picture's canvas into `patches`, which are (P, C, T, height, width) with any strides,
// and the same for every T. What no canvas covers is 0. A canvas has by default the resized size,
// and that by default the canvas's or else the picture's own.
void prepare_patches(const std::vector<Picture>& pictures, const TensorView& patches,
                     const PatchOrder& order = {}, const PreparePicturesOptions& options = {},
                     const Context& context = {});

// Resizes the picture's shorter side to that length, and keeps the centre.
Placement center_crop(PictureSize picture, PictureSize batch, std::int64_t shorter_side,
                      CropLike like = CropLike::Torchvision);

// Fits the whole picture into the centre, as Ultralytics does.
Placement letterbox(PictureSize picture, PictureSize batch, bool scale_up = true);

// The sizes that Transformers' processors resize to, with their roundings.

// As CLIP does. With a `longest_side`, as DETR does, which shrinks it further if it must.
PictureSize fit_shorter_side(PictureSize picture, std::int64_t side, std::int64_t longest_side = 0);
// As SAM does.
PictureSize fit_longer_side(PictureSize picture, std::int64_t side);
PictureSize fit_within(PictureSize picture, PictureSize bounds);
// As Qwen2-VL does: sides that are multiples of `unit`, and about so many pixels.
PictureSize fit_pixels(PictureSize picture, std::int64_t unit, std::int64_t least,
                       std::int64_t most);
// As SigLIP2 does: whole patches, as many as fit in `most`.
PictureSize fit_patches(PictureSize picture, std::int64_t patch, std::int64_t most);

// As LLaVA-NeXT does: the canvas that keeps most of the picture and wastes least, with the picture
// in its centre.
struct Tiling {
  PictureSize canvas;
  Placement placement;
};
Tiling fit_tiles(PictureSize picture, const std::vector<PictureSize>& canvases);
""",
    c="""
halokern_status halokern_prepare_pictures(const halokern_picture* pictures, size_t count,
                                          const halokern_tensor* batch,
                                          const halokern_prepare_pictures_options* options,
                                          const halokern_execution* execution);
/* `starts` has one for each picture, or is null. */
halokern_status halokern_prepare_patches(const halokern_picture* pictures, size_t count,
                                         const halokern_tensor* patches, int32_t merge,
                                         const int64_t* starts,
                                         const halokern_prepare_pictures_options* options,
                                         const halokern_execution* execution);

halokern_status halokern_center_crop(int64_t height, int64_t width, int64_t batch_height,
                                     int64_t batch_width, int64_t shorter_side, int32_t like,
                                     halokern_placement* placement);
halokern_status halokern_letterbox(int64_t height, int64_t width, int64_t batch_height,
                                   int64_t batch_width, int32_t scale_up,
                                   halokern_placement* placement);

halokern_status halokern_fit_shorter_side(int64_t height, int64_t width, int64_t side,
                                          int64_t longest_side, halokern_picture_size* size);
halokern_status halokern_fit_longer_side(int64_t height, int64_t width, int64_t side,
                                         halokern_picture_size* size);
halokern_status halokern_fit_within(int64_t height, int64_t width, int64_t most_height,
                                    int64_t most_width, halokern_picture_size* size);
halokern_status halokern_fit_pixels(int64_t height, int64_t width, int64_t unit, int64_t least,
                                    int64_t most, halokern_picture_size* size);
halokern_status halokern_fit_patches(int64_t height, int64_t width, int64_t patch, int64_t most,
                                     halokern_picture_size* size);
halokern_status halokern_fit_tiles(int64_t height, int64_t width,
                                   const halokern_picture_size* canvases, size_t count,
                                   halokern_picture_size* canvas, halokern_placement* placement);
""",
)
_PREPARE = Operator(
    "pictures",
    [_PICTURE, _LIKE, _OPTIONS, _CROP_LIKE, _FUNCTIONS],
    kernels=[
        Kernel("pictures_alpha", "picture_alpha"),
        Kernel("pictures_levels", "picture_levels"),
        Kernel("pictures_pass", "picture_pass"),
        Kernel("pictures_short_pass", "picture_short_pass"),
        Kernel("pictures_down", "picture_down"),
        Kernel("pictures_short_down", "picture_down"),
        Kernel("pictures_sample", "picture_batch"),
    ],
)
_DOC = "Turns a list of pictures into a model's batch, with the bytes of another library's resize."

PICTURES = Family(
    "pictures",
    [RESAMPLE_CORE],
    ["pictures", "resample"],
    headers=[Header("pictures", _DOC, [_PREPARE], includes=["interpolate"])],
)
