#include "balance/halving.hpp"

#include "balance/pairs.hpp"
#include "balance/signs.hpp"
#include "passes/groups.hpp"
#include "tree/partition.hpp"
#include "tree/rounding.hpp"

namespace dppcoreset {
namespace {

// For each bit, the rows among which a partner is sought. The last bits matter most and cost least.
constexpr std::array<Index, 4> kWindows{32, 32, 512, 2048};
// At large m, windows shrink so that a level compares no more rows than this.
constexpr Index kMostComparisons = 1 << 24;
// A draw of u units gets u² / kFineness cells of the tree. Finer cells round no better, nor do
// those of fewer rows than kRowsPerCell, which pairing sorts out.
constexpr double kFineness = 32, kRowsPerCell = 3;
// Sweeps of the last step's search, by when almost no flip is left that helps. The earlier steps
// are shorter and matter less: the first gets one, and each next one more.
constexpr int kSweeps = 4;
// Pairs are balanced together while their features, this many, stay in cache.
constexpr Index kTogetherEntries = 1400 * 1024;
constexpr Index kReplicatedTogether = 256;  // fewer pairs, as these are searched many times
// From this many such parts, each is searched as many times less often. The other replicates repeat
// its signs under coins of its own, so a total over many parts still varies in many ways.
constexpr int kManyParts = 4;
// A cell with fewer draws than this could not keep its own totals anyway.
constexpr double kOwnTotalsDraws = 16;
// Rounding adds about this share of the variance between the coreset's neighbours, over the units.
constexpr double kRoundingShare = 0.35;
// If much of the data took part in a step, every draw would pair it alike and find the same signs,
// and some statistic would swing with them. So the rows are first dealt at random into groups that
// are paired apart, this many if all rows take part, and the last step searches two halves apart.
constexpr Index kMostDeals = 9;
constexpr double kUsualAgreement = 0.01;  // replicates that agree no more have enough freedom
constexpr Index kProbes = 64;             // pairs of rows that imitate the error of thinning

// The rows that rounding left, in tree order, and after them the probes, which have no units.
struct Rounded {
  std::vector<Index> candidates, cells;
  std::vector<int> units;
  int whole;  // the units of one draw

  Index size() const { return static_cast<Index>(units.size()); }
  Indices having(int bit) const {
    std::vector<Index> rows;
    for (Index i = 0; i < size(); ++i) {
      if (units[i] & bit) rows.push_back(i);
    }
    return Indices::Map(rows.data(), static_cast<Index>(rows.size()));
  }
};

Rounded round_to_units(const Candidates& pool, int whole, Random& random) {
  const Vector shares = (pool.masses * (whole * whole / kFineness)).cwiseMin(1 / kRowsPerCell);
  const Indices order = tree_order(pool.points, shares, pool.ends);

  const Labels units = round_in_order(pool.masses(order) * whole, pool.ends, random.key());
  Rounded rounded{{}, {}, {}, whole};
  for (Index at = 0, cell = 0; at < order.size(); ++at) {
    while (at == pool.ends[cell]) ++cell;
    if (units[at] == 0) continue;
    rounded.candidates.push_back(order[at]);
    rounded.cells.push_back(cell);
    rounded.units.push_back(units[at]);
  }
  return rounded;
}

// Adds pairs of candidates that are adjacent in storage, as the rows were that thinning chose
// among. Returns sizes that make the pairs' differences add up to the variance of thinning.
Vector add_probes(const Candidates& pool, Rounded& rounded, Random& random) {
  const Index gaps = pool.masses.size() - 1;
  Vector sizes(gaps > 0 && pool.thinned.maxCoeff() > 0 ? kProbes : 0);
  for (double& size : sizes) {
    const Index first = random.below(gaps);
    rounded.candidates.insert(rounded.candidates.end(), {first, first + 1});
    size = std::sqrt(pool.masses[first] * pool.thinned[first] * gaps / (2 * kProbes));
  }
  return sizes;
}

// Pairs of these rounded rows, each within a cell. See kMostDeals for `deals`.
IndexMatrix pair_up(const Candidates& pool, const Rounded& rounded, Indices rows, Index deals,
                    Index window, Random& random) {
  Labels groups = rows.unaryExpr([&](Index row) { return std::int32_t(rounded.cells[row]); });
  if (deals > 1) {
    const std::vector<Index> shuffled = random.permutation(rows.size());
    Indices order(rows.size());
    sort_by_code(groups(shuffled), pool.ends.size(), order);
    // Rows are dealt two at a time, so that each group of a cell has an even number.
    groups *= static_cast<std::int32_t>(deals);
    for (Index i = 0; i < rows.size(); ++i) groups[shuffled[order[i]]] += i / 2 % deals;
    sort_by_code(groups, pool.ends.size() * deals, order);
    rows = rows(order).eval(), groups = groups(order).eval();
  }
  const Index affordable = kMostComparisons / std::max<Index>(rows.size(), 1);
  const Indices candidates = rows.unaryExpr([&](Index row) { return rounded.candidates[row]; });
  const IndexMatrix pairs = pair_neighbours(pool.points, candidates, groups.cast<Index>(),
                                            std::min(window, std::max(affordable, kWindows[0])));
  return pairs.unaryExpr([&](Index place) { return rows[place]; });
}

// The mean squared correlation between replicates, beyond what chance and any search give. A few
// huge steps can dictate all other signs. The replicates then repeat one sum, which may be near 0
// by luck, so the pairs must count as independent too.
double agreement(const SignBits& signs, int searches) {
  const auto count = static_cast<double>(signs.size());
  double squares = 0;
  for (int shift = 1; shift < searches && count > 0; ++shift) {
    Eigen::Array<int, kReplicates, 1> unlike = decltype(unlike)::Zero();
    for (const std::uint32_t word : signs) {
      const std::uint32_t differs = word ^ (word >> shift);
      for (int r = 0; r < kReplicates; ++r) unlike[r] += differs >> r & 1;
    }
    squares += (1 - 2 * unlike.cast<double>() / count).head(searches - shift).square().sum();
  }
  return std::max(squares / (searches * (searches - 1) / 2) - 1 / count - kUsualAgreement, 0.0);
}

// The drawn rows in their pairs, and then singly.
Drawn with_errors(const Candidates& pool, Rounded& rounded, const IndexMatrix& pairs,
                  const SignBits& signs, int searches) {
  Drawn drawn(rounded.having(rounded.whole).size());
  const double link =
      kRoundingShare / rounded.whole + std::min(2 * agreement(signs, searches), 1.0);
  Index turn = 0;
  for (Index p = 0; p < pairs.rows(); ++p, turn += 2) {
    for (const Index side : {0, 1}) {
      drawn.rows[turn + side] = rounded.candidates[pairs(p, side)];
      rounded.units[pairs(p, side)] = 0;
    }
    const double uncertain = 1 - pool.masses(drawn.rows.segment<2>(turn)).mean();
    drawn.links[turn + 1] = link * uncertain;
    drawn.swings.segment<2>(turn).setConstant(std::sqrt(uncertain));
    drawn.signs.segment<2>(turn) << signs[p], ~signs[p];
  }
  for (const Index single : rounded.having(rounded.whole)) {
    const Index row = drawn.rows[turn] = rounded.candidates[single];
    drawn.own[turn++] = 1 - pool.masses[row] + pool.thinned[row];
  }
  return drawn;
}

}  // namespace

Drawn sample_balanced(const Candidates& pool, const std::vector<DenseTerm>& terms,
                      const std::vector<Grids>& grids, Index n, int levels, Key key) {
  const Index size = pool.masses.size();
  require(size > 0 && pool.masses.minCoeff() >= 0 && pool.masses.maxCoeff() <= 1,
          "masses must lie in [0, 1]");
  require(pool.weights.size() == size && pool.thinned.size() == size && n > 0, "sizes must agree");
  for (const DenseTerm& term : terms) {
    require(term.features && term.features->rows() == size, "each term must have every candidate");
  }
  for (const Grids& own : grids) {
    require(own.ranks && own.amounts && own.ranks->rows() == size && own.amounts->rows() == size,
            "each grid must have every candidate");
  }
  Random random(key);
  require(levels >= 1 && levels <= static_cast<int>(kWindows.size()), "there are too many levels");
  Rounded rounded = round_to_units(pool, 1 << levels, random);
  if (rounded.size() == 0) return Drawn(0);  // only rounding error was left to chance
  const Vector probe_sizes = add_probes(pool, rounded, random);
  const Indices rows = Indices::Map(rounded.candidates.data(), rounded.candidates.size());
  const Totals totals(terms, grids, rows, pool.weights(rows));

  // Each large cell also keeps its own totals, if there is another cell.
  Labels own_totals = Labels::Constant(rounded.size(), -1);
  for (Index begin = 0, end = 0, count = 0; begin < rounded.size(); begin = end) {
    int units = 0;
    for (; end < rounded.size() && rounded.cells[end] == rounded.cells[begin]; ++end) {
      units += rounded.units[end];
    }
    if (units >= kOwnTotalsDraws * rounded.whole)
      own_totals.segment(begin, end - begin).fill(count++);
  }

  const Index together = kTogetherEntries / totals.entries() + 1;
  const RowMatrix no_aim = RowMatrix::Zero(1, totals.dense.cols());
  Index deals = 1;
  for (int level = static_cast<int>(kWindows.size()) - levels, bit = 1; bit < rounded.whole;
       ++level, bit *= 2) {
    const Indices odd = rounded.having(bit);
    deals = std::max<Index>(ceil_div(kMostDeals * odd.size(), n), 1);
    const IndexMatrix pairs = pair_up(pool, rounded, odd, deals, kWindows[level], random);
    const bool in_halves = deals > 1 && 2 * bit == rounded.whole;
    const Index most = in_halves ? std::min(together, pairs.rows() / 2 + 1) : together;
    const int sweeps = 2 * bit == rounded.whole ? kSweeps : bit / 2 + 1;
    const SignBits signs =
        balanced_signs(totals, pairs, own_totals, no_aim, most, sweeps, random.key());
    for (Index p = 0; p < pairs.rows(); ++p) {
      rounded.units[pairs(p, 0)] += signs[p] & 1 ? bit : -bit;
      rounded.units[pairs(p, 1)] -= signs[p] & 1 ? bit : -bit;
    }
  }

  // Halving the coreset once more, many times over, shows how large such a step's error is. Each
  // of those halvings aims at an error like that of thinning, so they show that too.
  const IndexMatrix pairs =
      pair_up(pool, rounded, rounded.having(rounded.whole), deals, 2 * kReplicatedTogether, random);
  const Index parts = ceil_div(pairs.rows(), kReplicatedTogether);
  const int searches = parts < kManyParts ? kReplicates : kReplicates / kManyParts;
  RowMatrix aims = RowMatrix::Zero(searches, totals.dense.cols());
  Reader read(totals.dense);
  for (Index probe = 0; probe < probe_sizes.size(); ++probe) {
    const Lane* two = read({rounded.size() + 2 * probe, 2});
    const Vector step = row_of(two, 0, aims.cols()) - row_of(two, 1, aims.cols());
    for (auto aim : aims.rowwise()) {
      aim += (random.uniform() < 0.5 ? probe_sizes[probe] : -probe_sizes[probe]) * step.transpose();
    }
  }
  const SignBits signs =
      balanced_signs(totals, pairs, own_totals, aims, kReplicatedTogether, kSweeps, random.key());
  return with_errors(pool, rounded, pairs, signs, searches);
}

}  // namespace dppcoreset
