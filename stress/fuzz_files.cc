#include "stress/fuzz_files.h"

#include <filesystem>
#include <fstream>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "base/bytes.h"
#include "base/fingerprint.h"
#include "formats/files/patterns.h"
#include "formats/find_input.h"
#include "formats/formats.h"
#include "samples/pieces.h"

namespace croupier {
namespace {

struct Kind {
  // The file that gets the input, and the file or folder that is ingested.
  std::string written;
  std::string named;
  std::string seed;
  ingest::Settings settings;
};

std::string Index() {
  std::string index("MMIDIDX\0\0\1\0\0\0\0\0\0\0\x08", 18);
  for (const int64_t count : {2, 3}) AppendValue(count, index);
  for (const int32_t length : {1, 3}) AppendValue(length, index);
  for (const int64_t number : {0, 2, 0, 1, 2}) AppendValue(number, index);
  return index;
}

std::string Shard() {
  std::string shard;
  for (const int32_t number : {20240520, 1, 4}) AppendValue(number, shard);
  shard.resize(1024);
  return shard + "abcdefgh";
}

std::string Xz() {
  std::string bytes;
  CHECK(
      absl::Base64Unescape("/Td6WFoAAATm1rRGAgAhAQwAAACPmEGcAQAHb25lCnR3bwoAUau"
                           "er1d1cEkAASAIuxnZux+2830BAAAAAARZWg==",
                           &bytes));
  return bytes;
}

std::vector<Kind> Kinds() {
  return {
      {"t.json", "t.json",
       R"([{"m": [[1], [2]], "t": ["\"],"]}, {"m": [[1, 2]], "o": {"x": 0.5}}])"},
      {"t.tsv",
       "t.tsv",
       "id\ttext\n1\t\"a\n\"\"b\"\n2,5\tc\n",
       {.columns = {.text_columns = {"id"}}}},
      {"t.txt",
       "t.txt",
       "a\r\nb\n\nc",
       {.text_unit = ingest::TextUnit::kParagraph}},
      {"t.txt.xz", "t.txt.xz", Xz(), {.format = ingest::Format::kText}},
      {"x.idx", "x.bin", Index()},
      {"shard", "shard", Shard(), {.tokens = {.sequence_length = 2}}},
      {"media/metadata.csv", "media", "file_name,n\na.wav,1\n"},
      {"saved/state.json", "saved",
       R"({"_data_files": [{"filename": "a.jsonl"}]})"}};
}

bool TryFile(const std::string& folder, const Kind& kind,
             std::string_view contents) {
  std::ofstream(folder + kind.written) << contents;
  ingest::Settings settings = kind.settings;
  const std::string name = folder + kind.named;
  if (!ingest::FindInput({&name, 1}, {}, settings).ok()) return false;
  const absl::StatusOr<ingest::Input> input = ingest::OpenInput(settings);
  return input.ok() && input
                           ->read({[&](const v1::Samples& samples) {
                             CHECK_OK(CheckShape(input->schema, samples));
                             Fingerprint::Of(samples.SerializeAsString());
                             return absl::OkStatus();
                           }})
                           .ok();
}

}  // namespace

FuzzTarget FileTarget(const std::string& folder) {
  for (const char* name : {"/media/a.wav", "/saved/a.jsonl", "/x.bin"}) {
    const std::filesystem::path path = folder + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << R"({"x": 1})";
  }
  const std::vector<Kind> kinds = Kinds();
  FuzzTarget target = {[folder, kinds](std::string_view input) {
    if (input.empty()) return false;
    const size_t kind = static_cast<uint8_t>(input[0]) % (kinds.size() + 1);
    input.remove_prefix(1);
    if (kind < kinds.size()) return TryFile(folder + "/", kinds[kind], input);
    // With no slash, a pattern stays in the folder.
    return !absl::StrContains(input, '/') &&
           ingest::FindFiles(absl::StrCat(folder, "/", input)).ok();
  }};
  for (const Kind& kind : kinds)
    target.seeds.push_back(static_cast<char>(target.seeds.size()) + kind.seed);
  target.seeds.push_back(static_cast<char>(kinds.size()) +
                         std::string("{x,[!00..10]}.{b,?}*"));
  return target;
}

}  // namespace croupier
