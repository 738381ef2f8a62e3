#ifndef CROUPIER_FORMATS_READERS_MEGATRON_H_
#define CROUPIER_FORMATS_READERS_MEGATRON_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens Megatron's .bin files, each by the index beside it. A document is a row
// with the column "tokens". The settings must outlive the tables.
absl::StatusOr<TableOpener> OpenMegatron(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_MEGATRON_H_
