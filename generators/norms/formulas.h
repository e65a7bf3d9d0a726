// What the norms' passes compute. Each declares its tensors, which are flat.
//
// With d = x - mean, the activation's input is
// d scale + shift + residual. If g is the gradient of that, then x's is g scale + d tilt + offset.
#pragma once

#include "generators/norms/passes.h"

namespace halokern::gen {

// The activations that can be fused. Each takes the options of its namesake.
std::vector<const Epilogue*> fused_activations();

enum class Residual { Absent, Added };

// For each slot: its count, its mean, and the sum of its squares about that.
NormFormula moments(const Walk& walk, const Signature& in, const Spec& spec);
NormFormula normalised(const Walk& walk, const Signature& in, const Spec& spec, Residual residual);
// The sums of g, and of g d. With a residual it may also store g, which is the gradient of that.
NormFormula gradient_terms(const Walk& walk, const Signature& in, const Spec& spec,
                           Residual residual);
// Of the input, and then of the residual.
NormFormula gradients(const Walk& walk, const Signature& in, const Spec& spec, Residual residual);

}  // namespace halokern::gen
