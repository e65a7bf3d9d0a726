// Drawn calls of the whole API, valid and not. HALOKERN_TRIALS sets how many.
#include <cstdio>

#include "tests/operators/property/real_trial.h"
#include "tests/operators/property/wild_trial.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

int trial_count() {
  const char* count = std::getenv("HALOKERN_TRIALS");
  return count != nullptr ? std::stoi(count) : 3000;
}

std::vector<std::uint8_t> bytes_from(int seed) {
  std::mt19937 random(seed);
  std::vector<std::uint8_t> bytes(1024);
  for (std::uint8_t& byte : bytes) byte = random() >> 24;
  return bytes;
}

void print(const property::Tally& tally) {
  std::printf("%d calls ran. The largest error, as a share of its bound:\n", tally.ran);
  std::puts("| operator | float16 | bfloat16 | float32 | float64 |");
  for (const auto& [row, errors] : tally.errors) {
    std::printf("| %s |", row.c_str());
    for (const DType type : kFloatTypes)
      errors.contains(type) ? std::printf(" %.2f |", errors.at(type)) : std::printf(" |");
    std::puts("");
  }
}

using Property = BackendTest;

TEST_P(Property, ACallMatchesTheReferenceOrFailsWithoutWriting) {
  property::Tally tally;
  const int first = static_cast<int>(GetParam()) * trial_count();
  for (int seed = first; seed < first + trial_count(); ++seed) {
    const std::vector<std::uint8_t> bytes = bytes_from(seed);
    property::RealTrial trial(bytes, device(), tally);
    ASSERT_NO_THROW(try_any_function(trial)) << "seed " << seed;
  }
  print(tally);

  // The draws must keep reaching every kind of outcome.
  EXPECT_GT(tally.ran, trial_count() / 3);
  EXPECT_GT(tally.in_place, 0);
  EXPECT_GT(tally.interleaved, 0);
  using enum ErrorCode;
  for (const ErrorCode code : {InvalidArgument, ShapeMismatch, TypeMismatch, DeviceMismatch,
                               Overlap, OutOfRange, ScratchTooSmall, OutOfMemory})
    EXPECT_GT(tally.refusals[code], 0) << static_cast<int>(code);
}

HALOKERN_ON_EVERY_BACKEND(Property);

TEST(WildArguments, EndInAnErrorOrALaunch) {
  int launches = 0;
  for (int seed = 0; seed < 10 * trial_count(); ++seed)
    ASSERT_NO_THROW(launches += property::run_wild_trial(bytes_from(seed)) ? 1 : 0) << seed;
  EXPECT_GT(launches, trial_count() / 2);
}

}  // namespace
}  // namespace halokern::test
