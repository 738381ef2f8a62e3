#include "order/packs.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "order/permutation.h"

namespace croupier {
namespace {

// This keeps the documents' shuffle apart from the order's other keys.
constexpr uint64_t kDocumentShuffle = 8;
constexpr uint32_t kNone = UINT32_MAX;

// Returns a span for each whole document that is not empty, in shuffled order.
std::vector<TokenSpan> Shuffled(std::span<const uint32_t> lengths,
                                const PackRule& rule, int64_t group) {
  if (lengths.empty()) return {};
  std::vector<int64_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  Permutation(std::ssize(order), HashKey({kDocumentShuffle, rule.seed,
                                          static_cast<uint64_t>(group)}))
      .ApplyAll(order);
  std::vector<TokenSpan> documents;
  documents.reserve(order.size());
  for (const int64_t document : order) {
    if (lengths[document] == 0) continue;
    documents.push_back({static_cast<uint32_t>(document), 0,
                         lengths[document] + (rule.eos ? 1 : 0)});
  }
  return documents;
}

void Concatenate(std::span<const TokenSpan> documents, const PackRule& rule,
                 Packs& packs) {
  packs.spans.reserve(documents.size() + packs.tokens / rule.length);
  // The next pack starts `offset` tokens into the document number `first`.
  int64_t offset = 0;
  for (size_t first = 0; first < documents.size();) {
    int64_t room = rule.length + rule.overlap;
    for (size_t i = first; i < documents.size() && room > 0; ++i) {
      const int64_t from = i == first ? offset : 0;
      const int64_t size = std::min(documents[i].size - from, room);
      packs.spans.push_back({documents[i].document, static_cast<uint32_t>(from),
                             static_cast<uint32_t>(size)});
      room -= size;
    }
    packs.starts.push_back(std::ssize(packs.spans));
    offset += rule.length;
    while (first < documents.size() && offset >= documents[first].size)
      offset -= documents[first++].size;
    if (first < documents.size() && offset > 0 && offset <= rule.length)
      ++packs.split_documents;
  }
}

// The packs that have room left, by the size of that room.
class OpenPacks {
 public:
  explicit OpenPacks(int64_t length)
      : newest_(length, kNone),
        rooms_(length / 64 + 1),
        words_(length / 64 / 64 + 1) {}

  void Add(uint32_t pack, uint32_t room) {
    if (room == 0) return;
    if (pack >= older_.size()) older_.resize(2 * size_t{pack} + 1);
    older_[pack] = newest_[room];
    newest_[room] = pack;
    rooms_[room / 64] |= Bit(room);
    words_[room / 64 / 64] |= Bit(room / 64);
  }

  // Returns the smallest room of at least `size`, or kNone.
  uint32_t BestRoom(uint32_t size) const {
    size_t word = size / 64;
    uint64_t bits = rooms_[word] & -Bit(size);
    if (bits == 0) {
      size_t block = word / 64;
      uint64_t later = words_[block] & -Bit(word) & ~Bit(word);
      while (later == 0) {
        if (++block == words_.size()) return kNone;
        later = words_[block];
      }
      word = block * 64 + std::countr_zero(later);
      bits = rooms_[word];
    }
    return word * 64 + std::countr_zero(bits);
  }

  // Removes and returns the pack that was last added with this room.
  uint32_t Take(uint32_t room) {
    const uint32_t pack = newest_[room];
    newest_[room] = older_[pack];
    if (newest_[room] == kNone) rooms_[room / 64] &= ~Bit(room);
    if (rooms_[room / 64] == 0) words_[room / 64 / 64] &= ~Bit(room / 64);
    return pack;
  }

 private:
  static uint64_t Bit(size_t index) { return uint64_t{1} << index % 64; }

  // The packs with one room form a list, from the newest through the older.
  std::vector<uint32_t> newest_;
  std::vector<uint32_t> older_;
  // A bit of `rooms_` is set for each room that has a pack, and a bit of
  // `words_` for each word of `rooms_` that is not 0.
  std::vector<uint64_t> rooms_;
  std::vector<uint64_t> words_;
};

// Sorts spans by `key`, whose values lie below `keys`, and keeps the order of
// equal ones. Returns where each key starts, followed by the number of spans.
template <typename Key>
std::vector<int64_t> SortBy(std::vector<TokenSpan>& spans, int64_t keys,
                            Key key) {
  std::vector<int64_t> starts(keys + 2);
  for (size_t i = 0; i < spans.size(); ++i) ++starts[key(i) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<TokenSpan> sorted(spans.size());
  for (size_t i = 0; i < spans.size(); ++i)
    sorted[starts[key(i) + 1]++] = spans[i];
  starts.pop_back();
  spans = std::move(sorted);
  return starts;
}

// Takes the pieces from the longest down, and puts each into the fullest pack
// that has room for it.
void Fit(std::span<const TokenSpan> documents, const PackRule& rule,
         Packs& packs) {
  const auto length = static_cast<uint32_t>(rule.length);
  std::vector<TokenSpan>& pieces = packs.spans;
  pieces.reserve(documents.size());
  for (const auto [document, unused, size] : documents) {
    if (size > length) ++packs.split_documents;
    for (int64_t offset = 0; offset < size; offset += length) {
      pieces.push_back(
          {document, static_cast<uint32_t>(offset),
           static_cast<uint32_t>(std::min<int64_t>(size - offset, length))});
    }
  }
  SortBy(pieces, length, [&](size_t i) { return length - pieces[i].size; });

  OpenPacks open(length);
  std::vector<uint32_t> pack_of(pieces.size());
  uint32_t count = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    const uint32_t room = open.BestRoom(pieces[i].size);
    pack_of[i] = room == kNone ? count++ : open.Take(room);
    open.Add(pack_of[i], (room == kNone ? length : room) - pieces[i].size);
  }
  packs.starts = SortBy(pieces, count, [&](size_t i) { return pack_of[i]; });
}

}  // namespace

Packs FormPacks(std::span<const uint32_t> lengths, const PackRule& rule,
                int64_t group) {
  const std::vector<TokenSpan> documents = Shuffled(lengths, rule, group);
  Packs packs;
  for (const TokenSpan& document : documents) packs.tokens += document.size;
  (rule.fit ? Fit : Concatenate)(documents, rule, packs);
  return packs;
}

}  // namespace croupier
