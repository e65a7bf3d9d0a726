// The small kernels between the norms' passes. Each finds a few numbers for each group: some
// channels of one image, or of all. They add in float64.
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
  // The group's sums, in a fixed order.
  Values add_up(const std::function<Values(const Term&)>& addends);
  void store(const Values& numbers);

  bool has_teams;
  int unroll;
  Signature in, sizes = in.group("grouping");
  // A channel has `fold` columns, and a row has `copies` of each. An image has `groups` groups.
  Expr fold = sizes.integer("fold"), copies = sizes.integer("copies");
  Expr slices = sizes.integer("slices"), channels = sizes.integer("channels");
  Expr images = sizes.integer("images"), groups = sizes.integer("groups");
  Expr team = sizes.integer("team"), groups_per_task = sizes.integer("groups_per_task");

  Var group{"group"}, member{"member"};
  RDom step, further;
  Func shares{"shares"}, bundles{"bundles"}, result{"result"};
};

// The mean and the biased variance, from the moments of the pieces. Where a group is a channel of
// the whole batch, the new running statistics follow.
void statistics(PerGroup& g, const Spec& spec);
// The same two, from the running statistics.
void frozen_statistics(PerGroup& g, const Spec& spec);
// The new running statistics of a channel, from those of each image.
void running_statistics(PerGroup& g, const Spec& spec);
// The tilt and the offset of formulas.h. Where a group is a channel of the whole batch, the
// gradients of its weight and its bias follow.
void slopes(PerGroup& g, const Spec& spec);

}  // namespace halokern::gen
