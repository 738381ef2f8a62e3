#ifndef CROUPIER_CLI_CSV_FLAGS_H_
#define CROUPIER_CLI_CSV_FLAGS_H_

#include "base/flags.h"
#include "formats/input.h"

namespace croupier::cli {

// Adds the flags that settle how a CSV or TSV table is read.
inline void AddCsvLayoutFlags(CLI::App& app, ingest::CsvSettings& csv) {
  AddChoice<std::optional<char>, char>(
      app, "--delimiter", csv.delimiter,
      {{",", ','}, {";", ';'}, {"|", '|'}, {"tab", '\t'}, {"space", ' '}},
      "What parts the columns [found from the file]");
  AddChoice<std::optional<char>, char>(
      app, "--decimal-mark", csv.decimal_mark, {{".", '.'}, {",", ','}},
      "The decimal mark [found from the file]");
  AddNumber(app, "--header-row", csv.header_row,
            "The header's row, from 1; 0 for none [found from the file]")
      ->check(CLI::Range(0, 10'000).description(""));
}

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_CSV_FLAGS_H_
