// Rows grouped by a label, in O(n): NumPy's unique and argsort would cost more than the draw.
#pragma once

#include <string_view>
#include <unordered_map>

#include "runtime/parallel.hpp"

namespace dppcoreset {

// Numbers the distinct byte strings among `codes.size()` items in order of appearance, and returns
// the first row of each. Returns nothing once there are more than `limit`.
inline std::optional<Indices> encode(const char* data, Index stride, Index width, Index limit,
                                     Out<Labels> codes) {
  std::vector<Index> firsts;
  std::unordered_map<std::string_view, std::int32_t> known;
  // Items of one word are looked up in a small table first, which is far quicker than the map.
  struct Slot {
    std::uint64_t word = 0;
    std::int32_t code = -1;
  };
  const Index n = codes.size();
  const int bits = n < 4096 ? 6 : 14;
  std::vector<Slot> recent(1 << bits);
  for (Index i = 0; i < n; ++i) {
    if (i % 65536 == 65535) checkpoint(static_cast<double>(i) / static_cast<double>(n));
    const char* item = data + i * stride;
    std::uint64_t word = 0;
    if (width == 8) {
      std::memcpy(&word, item, 8);
    } else if (width == 1) {
      word = std::uint8_t(*item);
    } else {
      for (Index b = 0; width < 8 && b < width; ++b) word = word << 8 | std::uint8_t(item[b]);
    }
    Slot& slot = recent[word * 0x9e3779b97f4a7c15 >> (64 - bits)];
    if (width > 8 || slot.code < 0 || slot.word != word) {
      const auto [entry, added] = known.try_emplace(std::string_view(item, width),
                                                    static_cast<std::int32_t>(firsts.size()));
      if (added) firsts.push_back(i);
      if (static_cast<Index>(firsts.size()) > limit) return std::nullopt;
      slot = {word, entry->second};
    }
    codes[i] = slot.code;
  }
  return Eigen::Map<const Indices>(firsts.data(), static_cast<Index>(firsts.size()));
}

// Replaces each code by its entry in `table`.
inline void recode(Out<Labels> codes, const In<Labels>& table) {
  require_range(codes, table.size());
  Chunks(codes.size(), 0, 1.6e7).each([&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) codes[i] = table[codes[i]];
  });
}

// For each code, the weight of its rows and the first of them, or the number of rows if it has
// none.
inline std::pair<Vector, Indices> tally_codes(const In<Labels>& codes, Index count,
                                              Weights weights) {
  using Tally = std::pair<Vector, Indices>;
  const Index n = codes.size();
  require_weights(weights, n);
  const Tally none{Vector::Zero(count), Indices::Constant(count, n)};
  Tally all = none;
  Chunks(n, 0, 1.6e7 + 256.0 * static_cast<double>(count))
      .reduce(
          [&](const Chunk& chunk) {
            require_range(codes.segment(chunk.begin, chunk.end - chunk.begin), count);
            Tally own = none;
            for (Index i = chunk.end; i-- > chunk.begin;) {
              own.first[codes[i]] += weights ? weights.data[i] : 1;
              own.second[codes[i]] = i;
            }
            return own;
          },
          [&](const Tally& own) {
            all.first += own.first;
            all.second = all.second.cwiseMin(own.second);
          });
  return all;
}

// Writes the rows ordered by code, stably, and returns where each code's rows end.
inline Indices sort_by_code(const In<Labels>& codes, Index count, Out<Indices> order) {
  require(order.size() == codes.size(), "there must be one place per row");
  require_range(codes, count);
  Indices next = Indices::Zero(count + 1);
  for (const std::int32_t code : codes) ++next[code + 1];
  for (Index c = 0; c < count; ++c) next[c + 1] += next[c];
  for (Index i = 0; i < codes.size(); ++i) order[next[codes[i]]++] = i;
  return next.head(count);
}

}  // namespace dppcoreset
