// The small kernels between the norms' passes. They work in float64.
//
// A group is the elements that share statistics: some channels of one image, or of all. Each kernel
// finds a few numbers for each group, and from them a row for each of the group's columns.
#pragma once

#include "generators/norms/passes.h"

namespace halokern::gen {

struct PerGroup {
  // Where a term lies in the partial sums, which have the same five dimensions.
  struct Term {
    Expr column, copy, slice, channel, image;
    Values place() const { return {column, copy, slice, channel, image}; }
  };
  static constexpr int kBundles = 16;

  // With `has_teams`, several threads share a group's terms, and load `unroll` each at once.
  PerGroup(bool has_teams, int unroll) : has_teams(has_teams), unroll(unroll) {}

  Term term(const Expr& index) const;
  // The group's sums of two numbers, in a fixed order.
  Values add_up(const std::function<Values(const Term&)>& addends);
  Expr channel_of_column() const { return group % groups * channels + column / fold; }
  void store(const Values& row);

  bool has_teams;
  int unroll;
  Signature in, sizes = in.group("grouping");
  // A channel has `fold` columns, and a row has `copies` of each. An image has `groups` groups.
  Expr fold = sizes.integer("fold"), copies = sizes.integer("copies");
  Expr slices = sizes.integer("slices"), channels = sizes.integer("channels");
  Expr images = sizes.integer("images"), groups = sizes.integer("groups");
  Expr team = sizes.integer("team"), groups_per_task = sizes.integer("groups_per_task");

  Var column{"column"}, group{"group"}, member{"member"};
  RDom step, further;
  Func shares{"shares"}, bundles{"bundles"}, numbers{"numbers"}, result{"result"};
};

// The rows of the table up to kShift, and then the mean and the biased variance again for the
// record. They come from the moments of the pieces, or from given statistics.
void statistics(PerGroup& g, const Spec& spec);
void columns(PerGroup& g, const Spec& spec);
// The table's other rows.
void slopes(PerGroup& g, const Spec& spec);

// For these a group is a channel of the whole batch.
void running_statistics(PerGroup& g, const Spec& spec);
void parameter_gradients(PerGroup& g, const Spec& spec);

}  // namespace halokern::gen
