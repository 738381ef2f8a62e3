// Turning one sample's value into a file that other programs open.

#ifndef CROUPIER_FORMATS_SAVE_VALUE_FILES_H_
#define CROUPIER_FORMATS_SAVE_VALUE_FILES_H_

#include <string>
#include <string_view>
#include <vector>

#include "proto/samples.pb.h"

namespace croupier::ingest {

struct ValueFile {
  // This is one of a fixed set, such as ".npy", and never a user's text.
  std::string_view ending;
  std::string contents;
};

// Returns a value of the field as a file. Text and bytes are kept as they are.
// A tensor becomes a .npy file, in which bfloat16 is widened to float32.
ValueFile FileOf(const v1::Field& field, std::string_view value);

// Returns whether PreviewsOf can give anything for some value of the field.
bool MayHavePreviews(const v1::Field& field);

// Returns files that show what no common viewer finds in FileOf's: a PNG image
// for an array of uint8 with an image's shape, and the first 1,000 strings of
// bytes in a CBOR value.
std::vector<ValueFile> PreviewsOf(const v1::Field& field,
                                  std::string_view value);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SAVE_VALUE_FILES_H_
