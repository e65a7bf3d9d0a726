// Lowering passes: the scheduling decisions that Halide has no directive for. They run last, on
// the flattened and vectorised statement.
#pragma once

#include "compiler/lowering/pass.h"

namespace halokern::gen {

// Turns dense, provably aligned GPU accesses into single accesses of up to 16 bytes. By itself
// the PTX back end does so only for four 32-bit lanes.
Pass widen_accesses();

// Replaces division by a positive value that is fixed for the whole call with a multiplication,
// which makes fused loops over run-time extents cheap. Numerators must not be negative.
Pass divide_by_multiplying();

// Leaves a gap of 16 bytes after every 128 of shared memory, so that power-of-two strides spread
// over the banks. Run it after widen_accesses.
Pass skew_shared_memory();

// Lets a thread start all its copies of 16 bytes from a tensor to shared memory, and wait for them
// at the next barrier. They then pass through no register. Run it before widen_accesses.
Pass copy_asynchronously();

// Lets a loop step each address in shared memory by one addition, and not by three. Run it last.
Pass step_shared_addresses();

// Reduces every index into a thread's own storage to a constant, or fails: one that the simplifier
// missed would move the storage from registers to local memory. Run it first.
Pass resolve_register_indices();

// Removes each barrier with no access to shared memory since the last. Halide leaves one for
// every bound that it would have asserted.
Pass drop_idle_barriers();

// Leaves one barrier after all the stages that come before the first read of shared memory, so that
// their loads are in flight together. They must write different places.
Pass join_producers();

// Works out on the host each index or condition that is the same for the whole launch. Halide does
// so for only some of them. Run it before divide_by_multiplying.
Pass compute_on_the_host();

// Ends each named loop where the one condition on its counter stops holding, which must guard all
// of its effects. Halide trims loops only to bounds that need no load.
Pass end_loops_at_their_guards(std::vector<std::string> loops);

// Rewrites the store of an interleaving as transposes of square blocks of `lanes`, each in
// log2(lanes) rounds of simple shuffles. LLVM takes five times as many for the whole.
Pass transpose_by_butterflies(int lanes);

// Turns each gather at constant places from an intermediate of one vector into a shuffle of it.
Pass shuffle_registers();

// Gives each vector access to these buffers a branch for a stride of 1, and a load one for a stride
// of 0 too. Their indices must be evenly spaced, though they may be clamped from above.
Pass branch_on_strides(const std::vector<std::string>& buffers);

// Makes the stores of numerics/in_passing.h. Run it before any pass that looks at stores.
Pass store_in_passing();

// Makes the atomic updates of numerics/flagged_sum.h, on CUDA.
Pass branch_in_atomics();

// Evaluates all values of a Tuple before the first is stored, as an output may alias an input.
Pass load_before_storing();

inline constexpr int kPageBytes = 4096;
// A line that is asked for from further away leaves the cache before its turn.
inline constexpr int kFurthestPrefetchBytes = 256 << 10;
using Outputs = std::vector<Halide::OutputImageParam>;

// Lets whole cache lines of these outputs bypass the caches, in the calls that the wrapper picks.
// Run it last.
Pass stream_stores(const Outputs& streamed);
// The same for one output whose tasks write it in the order of memory. Its rows may start anywhere,
// as their lines are put together first.
Pass stream_runs(const Outputs& streamed);

// Gives the calls that neither prefetch nor stream a copy of the loops without those branches, and
// with each row's guarded tail after its whole vectors. Run it after the passes that add them.
Pass specialize_for_the_cache();

// Lets each loop that walks along tensors ask for their lines early, in the calls that the wrapper
// picks. An output is left out while it is streamed.
Pass prefetch_ahead(const Outputs& streamed);
// The same for outputs alone.
Pass prefetch_stores(const Outputs& streamed);
// The same for one input alone, in loops that jump from row to row.
Pass prefetch_past_each_load(const Halide::ImageParam& input,
                             const Halide::Expr& bytes_ahead = kPageBytes);
// The same for a kernel that goes from tensor to tensor within a tile, and gathers from one of
// them. Of the `unrolled` points in a turn of the gathering loop, the first stands for all.
Pass prefetch_next_tile(const std::string& gathered, int unrolled);

// Stores the guarded last vector of a row as a few narrower ones. Short of AVX-512, a masked store
// goes lane by lane or, on AMD, takes some twenty cycles.
Pass store_tails_in_pieces();

// Keeps a <= b false for NaN. The x86 back end compiles it as !(a > b), even when strict.
Pass keep_comparisons_ordered();

// Stops a select on AVX-512 from becoming a masked load of a constant vector. While no lane picks
// the constant, nothing maps its page, and each such load costs a hundred cycles or more.
Pass hide_selected_constants();

// Widens bfloat16 on CUDA by pairing it with 0. That is one instruction, and a shift takes two.
Pass join_halves();

// Stops the CUDA compilers from fusing a strict product into a following sum.
Pass keep_products_apart();

// Puts in the byte shuffles that a CPU has within each block of 16, as those across a vector cost
// several times more. They make the calls of numerics/zipped_bytes.h, and the transpose of 16
// lines.
Pass zip_bytes();

}  // namespace halokern::gen
