// The tree DPP. Going up a binary tree over the rows, each node holds a pivotal duel between its
// children's survivors. The selected rows follow a projection DPP whose marginals are the masses.
#pragma once

#include <mutex>

#include "passes/variance.hpp"
#include "tree/partition.hpp"

namespace dppcoreset {

class DuelTree {
 public:
  // `ends` marks ranges of rows that each get a tree of their own. The masses must lie in [0, 1],
  // and have a whole sum in each range.
  DuelTree(const In<Points>& points, const In<Vector>& masses, const In<Indices>& ends);

  // The drawn rows in tree order, those of mass 1 last, and for each the mass of the smallest cut
  // node that also holds the row before it (infinite where there is none). O(m log n).
  std::pair<Indices, Vector> sample(Key key) const;
  // The same rows, with the terms of their variance.
  Drawn sample_with_errors(Key key) const;
  // The rows of mass strictly between 0 and 1, in tree order.
  Indices order() const;
  // U, with orthonormal columns, such that P(S) = det (U Uᵀ)_S.
  RowMatrix basis() const;
  // The variance of Σ_S values_i / π_i.
  double variance(const In<Vector>& values) const;
  // log P(S), for distinct rows. O(m) after the first call.
  double log_probability(const In<Indices>& rows) const;
  // P(rows ⊂ S), for distinct rows. O(m) after the first call.
  double inclusion_probability(const In<Indices>& rows) const;
  Index size() const { return size_; }

 private:
  // Consecutive leaves whose duels select nobody. Those amount to one draw in proportion to mass,
  // so a run stands in the tree as a single leaf, and there are only O(m) of them.
  struct Run {
    Index begin, end;
    double mass, gap;
    int joins;
  };

  void add_runs(const Node& cell);
  const std::vector<std::uint32_t>& run_of_row() const;
  Index row(Index leaf) const { return leaves_[leaf].row; }
  template <class State, class Start, class Join, class Root>
  void climb(Start&& start, Join&& join, Root&& root) const;

  Vector masses_;
  std::vector<Item> leaves_;
  Vector running_;  // per leaf, the mass of its run up to and with it
  std::vector<Run> runs_;
  std::vector<Index> certain_;
  Index size_ = 0;

  mutable std::once_flag indexed_;
  mutable std::vector<std::uint32_t> run_of_row_;
};

}  // namespace dppcoreset
