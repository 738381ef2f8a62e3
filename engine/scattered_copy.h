// The inner loops of a gather: they lay scattered values end to end.

#ifndef CROUPIER_ENGINE_SCATTERED_COPY_H_
#define CROUPIER_ENGINE_SCATTERED_COPY_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "order/epoch_order.h"

namespace croupier {

// When a copy will be read. Large values that are wanted only later are written
// past the processor's caches. That saves fetching the memory that they
// replace, and leaves the caches to the trainer.
enum class Use : bool { kAtOnce, kLater };

// Copies a row of `width` bytes for each place, whose slot indexes `columns`.
void CopyRows(std::span<const char* const> columns,
              std::span<const Place> places, int64_t width, char* out, Use use);

void CopyEach(std::span<const std::string_view> values, char* out, Use use);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_SCATTERED_COPY_H_
