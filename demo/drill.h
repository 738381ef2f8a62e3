// A job that loses its server and comes back at another size, checked sample by
// sample.

#ifndef CROUPIER_DEMO_DRILL_H_
#define CROUPIER_DEMO_DRILL_H_

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "demo/server_process.h"

namespace croupier {

// Whether a label and a value of the dataset's first field are those of `key`.
using SampleCheck =
    absl::FunctionRef<bool(int64_t key, int64_t label, std::string_view value)>;

// Streams two epochs to 2 ranks of 2 workers. Then streams them again, kills
// the server midway, and finishes on 3 ranks. Fails unless both runs have the
// same global batches, each key once an epoch, and only samples that pass
// `check`. The dataset's keys must be 0, 1, 2... Writes what it does and what
// it has checked to `log`.
absl::Status RunDrill(ServerProcess& server, const std::string& dataset,
                      SampleCheck check, std::ostream& log);

}  // namespace croupier

#endif  // CROUPIER_DEMO_DRILL_H_
