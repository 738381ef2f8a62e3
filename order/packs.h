// Which tokens of which documents make up each pack. It is a stored format,
// since packs are formed anew at each read (docs/reference/format.md).

#ifndef CROUPIER_ORDER_PACKS_H_
#define CROUPIER_ORDER_PACKS_H_

#include <cstdint>
#include <span>
#include <vector>

namespace croupier {

struct PackRule {
  // From 1 to kMaxPackLength.
  int64_t length = 1;
  // Whether to cut only the documents that are longer than a pack.
  bool fit = false;
  // From 0 to `length`, and 0 with `fit`.
  int64_t overlap = 0;
  // Whether each document that is not empty gains a token at its end.
  bool eos = false;
  uint64_t seed = 0;
};

// Some consecutive tokens of one document. A span is never empty.
struct TokenSpan {
  uint32_t document;
  uint32_t offset;
  uint32_t size;
};

struct Packs {
  int64_t size() const { return std::ssize(starts) - 1; }
  std::span<const TokenSpan> operator[](int64_t pack) const {
    return std::span(spans).subspan(starts[pack],
                                    starts[pack + 1] - starts[pack]);
  }

  std::vector<TokenSpan> spans;
  // Each pack's first span, followed by the number of spans.
  std::vector<int64_t> starts = {0};
  // These two leave the overlaps out.
  int64_t tokens = 0;
  int64_t split_documents = 0;
};

// Packs one group of documents, which has fewer than 2^32 of them, each shorter
// than 2^32 - 1 tokens.
Packs FormPacks(std::span<const uint32_t> lengths, const PackRule& rule,
                int64_t group);

}  // namespace croupier

#endif  // CROUPIER_ORDER_PACKS_H_
