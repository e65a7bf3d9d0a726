// How a GPU kernel cuts two flat tensors into tiles. All tiles have one size, so along x and the
// planes the last moves inwards.
//
// Strides and widths count vectors where a tensor holds whole ones, and else elements. With one
// axis, y counts planes.
#pragma once

#include "generators/resample/runs.h"

namespace halokern::gen {

// `count` units of `size`, for an index that bounds inference cannot follow.
inline Expr units(const Expr& count, int size) {
  return unsafe_promise_clamped(count, 0, (Halide::Int(32).max() - 16) / size - 1) * size;
}

// Along the row, the rows, the slices, the planes and the images.
struct Place {
  static Place declare(const Signature& in, const std::string& name) {
    auto part = [&](const char* suffix) { return in.integer(name + suffix); };
    return {part("_x"), part("_y"), part("_z"), part("_c"), part("_n")};
  }
  // With these strides, of the row in which `at` lies.
  Expr offset_of(const Place& at) const { return at.y * y + at.z * z + at.c * c + at.n * n; }

  Expr x, y, z, c, n;
};

struct Frame {
  explicit Frame(const Signature& kernel) : in(kernel.group("frame")) {}

  // Where a tile starts in the target.
  Place corner_of(const Expr& tile, bool has_slices) const {
    Expr band = tile / tiles.x;
    Expr slice = band / tiles.y;
    Expr stack = has_slices ? slice / tiles.z : slice;
    return {min(tile % tiles.x * width, size.x - width), band % tiles.y * height,
            has_slices ? slice % tiles.z : 0, min(stack % tiles.c * planes, size.c - planes),
            stack / tiles.c};
  }
  // Defines `origin` as facts of a tile. Each thread works them out into registers of its own,
  // which all stages then read.
  void define_origin(Func& origin, const Var& tile, std::vector<Expr> facts) const {
    origin(tile) = Halide::Tuple(std::vector(facts.size(), Halide::undef<int>()));
    facts[0] += 0 * every_thread;
    origin(tile) = Halide::Tuple(facts);
  }
  // Defines `to` as a tile's sources, which start at `first`.
  void copy_in(Func& to, Runs& runs, const ImageParam& from, const Element& type, const Expr& first,
               int slices = 1) const {
    runs.lay_out({first, source_width, source_height, planes, source_stride.y, source_stride.c,
                  source_stride.z, slices},
                 type, threads);
    runs.copy_in(to, from, select(gapless > 0, source_lead, Halide::Int(32).max() - 16),
                 source_lead + gapless);
  }

  Signature in;
  Expr threads = in.integer("threads"), channels = in.integer("channels");
  RDom every_thread{0, threads, "every_thread"};
  // The strides along x are those of pixels.
  Place source_stride = Place::declare(in, "source_stride");
  Place target_stride = Place::declare(in, "target_stride");
  Place size = Place::declare(in, "size");    // of the target
  Place tiles = Place::declare(in, "tiles");  // the last count is that of all
  // Of a tile.
  Expr width = in.integer("width"), height = in.integer("height"), planes = in.integer("planes");
  Expr source_width = in.integer("source_width"), source_height = in.integer("source_height");
  Expr across = in.integer("across");  // the threads that share a row of it
  // Where the sources of the last tile start.
  Expr last_left = in.integer("last_left"), last_top = in.integer("last_top");
  // A source that is copied starts on a sector, so many elements early. After that it has at least
  // `gapless` elements with no gap between them.
  Expr source_lead = in.integer("source_lead"), gapless = in.integer("gapless");
};

}  // namespace halokern::gen
