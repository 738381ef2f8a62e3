// Runs libFuzzer on one target. usage: fuzzer TARGET FOLDER [LIBFUZZER_FLAG...]
//
// FOLDER gets the corpus, and any input that fails.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "stress/fuzz_targets.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                   int (*run)(const uint8_t*, size_t));

// NOLINTNEXTLINE(bugprone-exception-escape): a failed set-up may end it.
int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: fuzzer TARGET FOLDER [LIBFUZZER_FLAG...]\n";
    return 2;
  }
  const std::string folder = argv[2];
  std::string corpus = absl::StrCat(folder, "/", argv[1]);
  std::string failures = absl::StrCat("-artifact_prefix=", corpus, "-");
  std::filesystem::remove_all(corpus + ".store");
  std::filesystem::create_directories(corpus);
  // The target is never destroyed, since libFuzzer exits while RocksDB's
  // threads run.
  static const auto* const target = new croupier::FuzzTarget(
      croupier::MakeFuzzTargets(corpus + ".store").at(argv[1]));
  for (size_t i = 0; i < target->seeds.size(); ++i) {
    std::ofstream(absl::StrCat(corpus, "/seed-", i)) << target->seeds[i];
  }
  argv[1] = failures.data();
  argv[2] = corpus.data();
  return LLVMFuzzerRunDriver(
      &argc, &argv, [](const uint8_t* data, size_t size) {
        target->run({reinterpret_cast<const char*>(data), size});
        return 0;
      });
}
