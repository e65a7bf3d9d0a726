// The whole public API of halokern. docs/api.md is the guide.
#pragma once

#include "halokern/activations.h"
#include "halokern/context.h"
#include "halokern/error.h"
#include "halokern/interpolate.h"
#include "halokern/logits.h"
#include "halokern/losses.h"
#include "halokern/mask.h"
#include "halokern/onnx_resize.h"
#include "halokern/pictures.h"
#include "halokern/rrelu.h"
#include "halokern/tensor.h"
#include "halokern/version.h"
