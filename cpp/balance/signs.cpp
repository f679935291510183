#include "balance/signs.hpp"

#include "runtime/simd.hpp"

namespace dppcoreset {
namespace {

// The squared error of a cell's own totals counts this many times that of all cells' together.
constexpr float kOwnImportance = 2;

// The steps φ_a − φ_b of some pairs. A sum of steps holds the dense features, then the sparse, and
// then the dense ones again for each cell that keeps its own totals, times their importance.
class Steps {
 public:
  Steps(const Totals& totals, const In<Labels>& own_totals, const Index* pairs, Index count)
      : dense_(round_up(count, kBlockRows),
               round_up(totals.dense.cols(), kAtOnce * simd::kSize<float>)),
        sparse_(2 * count * totals.places.cols()),
        starts_(count + 1, 0),
        own_places_(count, 0),
        sum_size_(dense_.cols() + totals.place_count),
        squares_(count) {
    const Features& features = totals.dense;
    const Index width = dense_.cols();  // with zeros that fill the last packets
    Chunks(count, 2 * features.row_work()).each([&](const Chunk& chunk) {
      Reader read_first(features, width), read_second(features);
      chunk.for_blocks([&](const Selection& some) {
        Index firsts[kBlockRows], seconds[kBlockRows];
        for (Index i = 0; i < some.count; ++i) {
          firsts[i] = pairs[2 * some[i]];
          seconds[i] = pairs[2 * some[i] + 1];
        }
        Lane* a = read_first({0, some.count, firsts});
        const Lane* b = read_second({0, some.count, seconds});
        for (Index j = 0; j < features.cols(); ++j) a[j] -= b[j];
        simd::write_rows(a, width, &dense_(some.first, 0), width);
        squares_.segment(some.first, some.count) =
            dense_.middleRows(some.first, some.count).rowwise().squaredNorm();
      });
    });
    const auto cell = [&](Index j) { return own_totals[pairs[2 * j]]; };
    // The totals of a lone cell are those of all.
    for (Index j = 0; j < count && (cell(0) != cell(count - 1) || cell(0) < 0); ++j) {
      if (cell(j) < 0) continue;
      if (j == 0 || cell(j) != cell(j - 1)) sum_size_ += width;
      own_places_[j] = sum_size_ - width;
      squares_[j] *= 1 + kOwnImportance;
    }
    add_sparse(totals, pairs);
  }

  Index size() const { return squares_.size(); }
  Index sum_size() const { return sum_size_; }
  float square(Index j) const { return squares_[j]; }

  float dot(Index j, const Eigen::RowVectorXf& sum) const {
    const auto all = sum.head(dense_.cols()), own = sum.segment(own_places_[j], dense_.cols());
    float total = dot_with(all.data(), j) + (own_places_[j] ? dot_with(own.data(), j) : 0);
    // Separate sums keep each addition from waiting for the one before.
    float parts[kAtOnce] = {};
    const Entry *entry = sparse_.data() + starts_[j], *end = sparse_.data() + starts_[j + 1];
    for (; end - entry >= kAtOnce; entry += kAtOnce) {
      for (Index q = 0; q < kAtOnce; ++q) parts[q] += sum[entry[q].place] * entry[q].value;
    }
    for (; entry < end; ++entry) total += sum[entry->place] * entry->value;
    return total + (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }

  void add(Index j, float factor, Eigen::RowVectorXf& sum) const {
    sum.head(dense_.cols()) += factor * dense_.row(j);
    if (own_places_[j]) {
      sum.segment(own_places_[j], dense_.cols()) += factor * kOwnImportance * dense_.row(j);
    }
    for (Index at = starts_[j]; at < starts_[j + 1]; ++at) {
      sum[sparse_[at].place] += factor * sparse_[at].value;
    }
  }

 private:
  static constexpr Index kAtOnce = 4;

  void add_sparse(const Totals& totals, const Index* pairs) {
    const auto first_place = static_cast<std::int32_t>(dense_.cols());
    for (Index j = 0, end = 0; j < size(); starts_[++j] = end) {
      const Index a = pairs[2 * j], b = pairs[2 * j + 1];
      const Index ahead = std::min(j + kAtOnce, size() - 1);
      for (Index k = 0; k < totals.places.cols(); k += 16) {  // a cache line at a time
        for (const Index row : {pairs[2 * ahead], pairs[2 * ahead + 1]}) {
          simd::prefetch_at(&totals.places(row, k), 0),
              simd::prefetch_at(&totals.values(row, k), 0);
        }
      }
      float squares = 0;
      for (Index k = 0; k < totals.places.cols(); ++k) {
        // Both entries are written, which spares a branch. An unwanted one is overwritten.
        const bool apart = totals.places(a, k) != totals.places(b, k);
        const float second = -totals.values(b, k) * apart;
        const float first = totals.values(a, k) - totals.values(b, k) * !apart;
        sparse_[end] = {first_place + totals.places(a, k), first};
        sparse_[end + 1] = {first_place + totals.places(b, k), second};
        end += 1 + apart;
        squares += first * first + second * second;
      }
      squares_[j] += squares;
    }
  }

  float dot_with(const float* sum, Index j) const {
    using namespace simd;
    constexpr Index kWidth = kSize<float>;
    const float* step = &dense_(j, 0);
    Packet<float> parts[kAtOnce];
    for (auto& part : parts) part = pset1<Packet<float>>(0);
    for (Index k = 0; k < dense_.cols(); k += kAtOnce * kWidth) {
      DPPCORESET_UNROLL
      for (Index q = 0; q < kAtOnce; ++q) {
        parts[q] = pmadd(ploadu<Packet<float>>(sum + k + q * kWidth),
                         ploadu<Packet<float>>(step + k + q * kWidth), parts[q]);
      }
    }
    return predux(padd(padd(parts[0], parts[1]), padd(parts[2], parts[3])));
  }

  struct Entry {
    std::int32_t place;
    float value;
  };

  Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> dense_;
  std::vector<Entry> sparse_;
  std::vector<Index> starts_;      // of each pair's entries
  std::vector<Index> own_places_;  // in a sum, or 0 for a pair whose cell has none
  Index sum_size_;
  Eigen::VectorXf squares_;
};

std::vector<float> search(const Steps& steps, Eigen::RowVectorXf sum, Random random, int sweeps) {
  // A fresh order makes each search end at other signs. Otherwise a sampler that keeps its pairs
  // would repeat a few samples, and anything that was not balanced could vary hugely.
  const std::vector<Index> order = random.permutation(steps.size());
  std::vector<float> signs(order.size());
  // Each sign first opposes the sum so far. A tie is broken at random.
  for (const Index j : order) {
    const float along = steps.dot(j, sum);
    signs[j] = (along == 0 ? random.uniform() < 0.5 : along > 0) ? -1.0f : 1.0f;
    steps.add(j, signs[j], sum);
  }
  // Flipping sign j changes |sum|² by 4 (|step|² − s_j step · sum).
  for (int sweep = 0, flips = 1; sweep < sweeps && std::exchange(flips, 0); ++sweep) {
    for (const Index j : order) {
      if (!(signs[j] * steps.dot(j, sum) > steps.square(j))) continue;
      signs[j] = -signs[j];
      steps.add(j, 2 * signs[j], sum);
      ++flips;
    }
  }
  return signs;
}

}  // namespace

SignBits balanced_signs(const Totals& totals, const IndexMatrix& pairs, const Labels& own_totals,
                        const RowMatrix& aims, Index together, int sweeps, Key key) {
  const Index count = pairs.rows(), parts = ceil_div(count, together);
  SignBits bits = SignBits::Zero(count);
  run_tasks(parts, [&](Index part) {
    const Index begin = count * part / parts, size = count * (part + 1) / parts - begin;
    const Steps steps(totals, own_totals, pairs.data() + 2 * begin, size);
    Random keys(key, part);
    for (int r = 0; r < aims.rows(); ++r) {
      Eigen::RowVectorXf start = Eigen::RowVectorXf::Zero(steps.sum_size());
      start.head(aims.cols()) = (aims.row(r) / std::sqrt(static_cast<double>(parts))).cast<float>();
      const std::vector<float> signs = search(steps, std::move(start), Random(keys.key()), sweeps);
      std::uint32_t copies = 0;
      for (Index copy = r; copy < 32; copy += aims.rows()) copies |= 1u << copy;
      const auto coins = static_cast<std::uint32_t>(keys.key()) & copies;
      for (Index j = 0; j < size; ++j) bits[begin + j] |= signs[j] > 0 ? coins : coins ^ copies;
    }
  });
  return bits;
}

}  // namespace dppcoreset
