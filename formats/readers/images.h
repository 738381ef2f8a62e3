#ifndef CROUPIER_FORMATS_READERS_IMAGES_H_
#define CROUPIER_FORMATS_READERS_IMAGES_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Returns whether the name has an ending that torchvision's ImageFolder takes.
bool IsImageName(std::string_view name);

// Opens folders that have a subfolder of images for each class. The order and
// the labels are those of ImageFolder. The settings must outlive the input.
absl::StatusOr<Input> OpenImages(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_IMAGES_H_
