// The files that users edit: tuning tables and cases.
#include "compiler/tuning_table.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "bench/kernels/case.h"

namespace halokern::test {
namespace {

namespace fs = std::filesystem;

const std::string kEntry =
    R"({"kernel": "leaky_relu", "form": "dense", "types": "f16", "target": "sm_90", "shapes": "large", "knobs": {"threads": 128}})";

class UserFiles : public testing::Test {
 protected:
  void TearDown() override { fs::remove(path); }

  const fs::path& saved(const std::string& text) const {
    replace_file(path, text);
    return path;
  }
  static std::string table_of(const std::string& entries) {
    return "{\"format\": 1,\n\"entries\": [\n" + entries + "\n]}\n";
  }

  template <class Read>
  testing::AssertionResult refused(Read read, const std::string& text,
                                   const std::string& words) const {
    try {
      read(saved(text));
    } catch (const std::runtime_error& error) {
      const std::string message = error.what();
      if (message.starts_with(path.string()) && message.find(words) != std::string::npos)
        return testing::AssertionSuccess();
      return testing::AssertionFailure() << message;
    }
    return testing::AssertionFailure() << "it was read";
  }

  const fs::path path =
      fs::temp_directory_path() / ("halokern-" + std::to_string(getpid()) + ".json");
};

std::string as_windows_saves_it(const std::string& text) {
  std::string result = "\xEF\xBB\xBF";
  for (const char letter : text) result += letter == '\n' ? "\r\n" : std::string(1, letter);
  return result;
}

TEST_F(UserFiles, ATableReadsTheSameWithABomAndCrlf) {
  const gen::TuningTable table =
      gen::read_tuning_table(saved(as_windows_saves_it(table_of(kEntry))));
  ASSERT_EQ(table.size(), 1);
  EXPECT_EQ(table[0].compute_capability(), 90);
  EXPECT_EQ(table[0].shapes, "large");
  EXPECT_EQ(table[0].knobs, (gen::KnobValues{{"threads", 128}}));
}

TEST_F(UserFiles, ABadTableNamesTheFileAndTheEntry) {
  auto changed = [](const std::string& from, const std::string& to) {
    std::string entry = kEntry;
    return table_of(kEntry + ",\n" + entry.replace(entry.find(from), from.size(), to));
  };
  const auto read = gen::read_tuning_table;
  EXPECT_TRUE(refused(read, R"({"format": 2, "entries": []})", "format 2"));
  EXPECT_TRUE(refused(read, table_of(kEntry).substr(0, 60), "line 3"));
  EXPECT_TRUE(refused(read, "", "parse error at line 1, column 1"));
  EXPECT_TRUE(refused(read, changed("128", "\"128\""), "entry 2: knob 'threads'"));
  EXPECT_TRUE(refused(read, changed("128", "1.5"), "entry 2: knob 'threads'"));
  EXPECT_TRUE(refused(read, changed("128", "4294967424"), "entry 2: knob 'threads'"));
  EXPECT_TRUE(refused(read, changed("sm_90", "h100"), "entry 2: unknown target"));
  EXPECT_TRUE(refused(read, changed("shapes", "shape"), "entry 2: unknown key 'shape'"));
  EXPECT_TRUE(refused(read, changed("128", "64"), "entry 2: it repeats"));
  EXPECT_TRUE(refused(read, changed("128", "64, \"threads\": 128"), "given twice"));
}

TEST_F(UserFiles, MergingKeepsOtherDevicesAndSurvivesARoundTrip) {
  gen::TuningTable table = gen::read_tuning_table(saved(table_of(kEntry)));
  gen::TuningEntry cpu = table[0], newer = table[0];
  cpu.target = "avx2";
  newer.knobs["threads"] = 512;
  gen::merge_into(table, {cpu});
  gen::merge_into(table, {newer});
  gen::write_tuning_table(path, table);

  table = gen::read_tuning_table(path);
  ASSERT_EQ(table.size(), 2);
  EXPECT_EQ(table[0].target, "avx2");
  EXPECT_EQ(table[0].knobs.at("threads"), 128);
  EXPECT_EQ(table[1].knobs.at("threads"), 512);
}

TEST_F(UserFiles, ATraceGivesEachDistinctCallOnce) {
  const std::string line =
      R"(halokern: {"op": "interpolate_like_backward", "device": "cuda", "dtype": "float16", )"
      R"("shape": [1, 2, 3], "args": {"size": [9], "mode": "linear"}, "kernels": []})";
  const std::vector<bench::Case> cases =
      bench::read_cases(saved(as_windows_saves_it(line + "\nepoch 1 {\n 50%|###" + line + "\n")));
  ASSERT_EQ(cases.size(), 1);
  EXPECT_EQ(cases[0].op, "interpolate");
  EXPECT_EQ(cases[0].direction, bench::Direction::Backward);
  EXPECT_EQ(cases[0].dtype, DType::F16);
  EXPECT_TRUE(refused(bench::read_cases, "start\n" + line.substr(0, 70), "line 2"));
}

TEST_F(UserFiles, TheWholeLinesOfADamagedTraceAreUsed) {
  auto line = [](const std::string& length) {
    return R"(halokern: {"op": "relu", "shape": [)" + length + R"(], "args": {}, "kernels": []})";
  };
  const std::string coloured = "\x1b[36m(rank 0)\x1b[0m \x1b[1;31m" + line("1") + "\x1b[0m\n",
                    matched = "\x1b[01;31m\x1b[Khalokern\x1b[m\x1b[K" + line("2").substr(8) + "\n",
                    overwritten = line("9").substr(0, 30) + line("3") + "\n";
  const std::string before = coloured + matched + overwritten;
  for (size_t kept = 0; kept < line("9").size(); ++kept) {
    testing::internal::CaptureStderr();
    const auto cases = bench::read_cases(saved(before + line("9").substr(0, kept)));
    const bool warned = testing::internal::GetCapturedStderr().find("line 4") != std::string::npos;
    EXPECT_EQ(warned, kept >= std::string("halokern: {").size());
    ASSERT_EQ(cases.size(), 3);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(cases[i].shape, Dims{i + 1});
  }
  EXPECT_EQ(bench::read_cases(saved(line("1") + "\r" + line("2") + "\r 50%|##  |\n")).size(), 2);
}

TEST_F(UserFiles, ALogWithoutATraceNamesTheVariable) {
  for (const char* log : {"", "epoch 1\n", "[INFO] epoch 1\n", "{\"loss\": 0.5}\n"})
    EXPECT_TRUE(refused(bench::read_cases, log, "HALOKERN_TRACE")) << log;
}

TEST_F(UserFiles, ATraceFromEachReleaseIsReadWhole) {
  for (const auto& release : std::filesystem::directory_iterator(HALOKERN_TESTS "/stored")) {
    const std::string log = read_text_file(release.path() / "trace.log");
    EXPECT_EQ(bench::parse_cases(log, "the log").size(), std::ranges::count(log, '\n'));
  }
}

TEST_F(UserFiles, ABadCaseNamesTheFileAndTheEntry) {
  auto second = [](const std::string& entry) {
    return R"([{"op": "hardtanh", "shape": [4]}, )" + entry + "]";
  };
  const auto read = bench::read_cases;
  EXPECT_TRUE(
      refused(read, second(R"({"op": "selu", "shape": [4]})"), "entry 2: unknown operator 'selu'"));
  EXPECT_TRUE(refused(read, second(R"({"op": "rrelu", "shape": [4.5]})"), "entry 2: 'shape'"));
  EXPECT_TRUE(refused(read, second(R"({"op": "rrelu", "shape": [4], "args": {"training": "yes"}})"),
                      "entry 2: 'training'"));
  EXPECT_TRUE(refused(read, second(R"({"op": "leaky_relu", "shape": [4], "args": {"slope": 1}})"),
                      "entry 2: unknown key 'slope'"));
  EXPECT_TRUE(refused(read, second(R"({"op": "interpolate", "shape": [1, 1, 4]})"),
                      "entry 2: interpolate: exactly one"));
  EXPECT_TRUE(
      refused(read, second(R"({"op": "interpolate", "shape": [1, 1, 4], "args": {"size": [2.5]}})"),
              "entry 2: 'size'"));
}

}  // namespace
}  // namespace halokern::test
