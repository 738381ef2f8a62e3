// Printing the results of commands as tables or as JSON.

#ifndef CROUPIER_CLI_TABLE_H_
#define CROUPIER_CLI_TABLE_H_

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace croupier::cli {

using Json = nlohmann::ordered_json;
using Table = std::vector<std::vector<std::string>>;

// Converts a float to a double through its shortest decimal form, so that 0.1
// does not print as 0.10000000149.
double Widen(float value);

// Escapes, as JSON does, each character of UTF-8 text that a terminal would act
// on: the control characters, and the overrides of the writing direction.
std::string Printable(std::string_view text);

void PrintTable(const Table& table);

// Prints a list of objects that have the same keys, as JSON or as a table.
void PrintList(const Json& list, bool json, std::string_view if_empty);

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_TABLE_H_
