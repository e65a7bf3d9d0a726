// The argument checks that operators share. Each throws through the call, naming the argument.
#pragma once

#include "halokern/losses.h"
#include "runtime/core/call.h"

namespace halokern::detail {

void check_float(const Call& call, const Operand& operand);
// These pass an absent operand.
void check_same_type(const Call& call, const Operand& operand, const Operand& model);
void check_same_shape(const Call& call, const Operand& operand, const Operand& model);
void check_broadcasts(const Call& call, const Operand& operand, const Operand& model);
// A float model, and others of its type and shape.
void check_alike(const Call& call, const Operand& model, std::initializer_list<Operand> others);
void check_reduction(const Call& call, Reduction reduction);
// Of one that has passed that check, for a trace.
const char* name_of_reduction(Reduction reduction);

void check_device(const Call& call, const Operand& operand, Device device);
void check_pointer(const Call& call, const Operand& operand);
void check_outside_scratch(const Call& call, const Operand& operand, const Scratch& scratch);
void check_overlap(const Call& call, std::initializer_list<Operand> inputs,
                   std::initializer_list<Operand> outputs, bool in_place, bool has_addresses);

}  // namespace halokern::detail
