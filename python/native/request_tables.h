// A program's tables, as the planner of `croupier ingest` takes them.

#ifndef CROUPIER_PYTHON_NATIVE_REQUEST_TABLES_H_
#define CROUPIER_PYTHON_NATIVE_REQUEST_TABLES_H_

#include <optional>
#include <string>
#include <vector>

#include "client/client.h"
#include "formats/input.h"
#include "formats/readers/c_streams.h"
#include "python/native/arrow_export.h"
#include "python/native/calls.h"

namespace croupier::python {

// The tables of a croupier._append.request.Request. The object is made and
// destroyed with the GIL. Its other methods run without it, from Begin on.
class RequestTables {
 public:
  explicit RequestTables(nb::handle request);

  // `unlocked` must last for as long as the tables are opened or read.
  void Begin(Unlocked& unlocked);

  ingest::Settings& settings() { return settings_; }
  // Returns the names that the program's own object has for its classes.
  const std::vector<std::string>& class_names() const { return class_names_; }

  // Opens the tables from their start, which ends any earlier input of theirs.
  // The settings must outlive the input.
  absl::StatusOr<ingest::Input> Open(const ingest::Settings& settings);

  // Fails if Python has raised, as it may have for a note that became a
  // warning.
  absl::Status CheckNotRaised() const;

  absl::StatusOr<v1::AppendReceipt> Append(const Client& client,
                                           AppendOptions options,
                                           const ingest::Input& input) const;

 private:
  void Advance(bool restart);

  const nb::handle request_;
  Unlocked* unlocked_ = nullptr;
  ingest::Settings settings_;
  std::vector<std::string> class_names_;
  ingest::CStreams streams_;
  nb::object tables_;
  std::optional<ExportedTable> table_;
  std::optional<ExportedTable> beside_;
};

}  // namespace croupier::python

#endif  // CROUPIER_PYTHON_NATIVE_REQUEST_TABLES_H_
