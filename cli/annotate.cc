#include "cli/commands.h"

namespace croupier::cli {

void AddAnnotate(CLI::App& /*app*/, const AddCommand& /*add*/) {}

}  // namespace croupier::cli
