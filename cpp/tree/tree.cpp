#include "tree/tree.hpp"

#include "runtime/parallel.hpp"
#include "tree/duel.hpp"
#include "tree/exchange.hpp"

namespace dppcoreset {

DuelTree::DuelTree(const In<Points>& points, const In<Vector>& masses, const In<Indices>& ends)
    : masses_(masses) {
  require(masses.size() > 0 && masses.minCoeff() >= 0 && masses.maxCoeff() <= 1,
          "masses must lie in [0, 1]");
  require_ranges(ends, masses.size());
  for (Index i = 0, begin = 0; i < ends.size(); begin = ends[i++]) {
    const double total = sum_of(masses.data() + begin, ends[i] - begin);
    require(std::abs(total - std::round(total)) <= kSumRounding * (1 + total),
            "masses must have a whole sum");
    size_ += static_cast<Index>(std::round(total));
  }
  for (Index i = 0; i < masses.size(); ++i) {
    if (masses[i] == 1) certain_.push_back(i);
  }

  Partition parts = partition(points, masses, ends);
  exchange_rows(points, parts);
  leaves_ = std::move(parts.items);
  running_.resize(static_cast<Index>(leaves_.size()));
  Chunks(running_.size(), 16, 4e6).each([&](const Chunk& chunk) {
    for (Index at = chunk.begin; at < chunk.end; ++at) running_[at] = masses_[row(at)];
  });
  for (const Node& cell : parts.cells) add_runs(cell);
}

// A cell is a chain of duels in the order of its leaves. A leaf that fills the level runs alone.
void DuelTree::add_runs(const Node& cell) {
  double carried = 0;
  for (Index at = cell.begin; at < cell.end;) {
    const bool first = at == cell.begin;
    Run run{at, at, running_[at], first ? cell.gap : 0, first ? 0 : 1};
    for (++at; at < cell.end && carried + (run.mass + running_[at]) < 1; ++at) {
      running_[at] = run.mass += running_[at];
    }
    run.end = at;
    carried = Duel(carried, run.mass).mass;
    runs_.push_back(run);
  }
  runs_.back().joins += cell.joins;
}

// Carries a State for each survivor up the trees: start(run) at a leaf, and
// join(first, second, p, q, duel) at a node, which leaves the new state in `first`. Then calls
// root(state, selected) for each tree, whose last mass is 0 or 1 up to rounding.
template <class State, class Start, class Join, class Root>
void DuelTree::climb(Start&& start, Join&& join, Root&& root) const {
  std::vector<std::pair<State, double>> stack;
  const auto count = static_cast<Index>(runs_.size());
  for (Index r = 0; r < count; ++r) {
    if (r % 1024 == 1023) checkpoint(static_cast<double>(r) / static_cast<double>(count));
    std::pair<State, double> top{start(r), runs_[r].mass};
    for (int j = 0; j < runs_[r].joins; ++j) {
      auto& [first, p] = stack.back();
      const Duel duel(p, top.second);
      join(first, top.first, p, top.second, duel);
      top = {std::move(first), duel.mass};
      stack.pop_back();
    }
    stack.push_back(std::move(top));
  }
  for (const auto& [state, mass] : stack) root(state, mass > 0.5);
}

std::pair<Indices, Vector> DuelTree::sample(Key key) const {
  Random random(key);
  std::vector<char> drawn(runs_.size());
  climb<Index>([](Index r) { return r; },
               [&](Index& first, Index second, double, double, const Duel& duel) {
                 const bool first_wins = random.uniform() < duel.first_wins;
                 if (duel.selects) drawn[first_wins ? first : second] = true;
                 if (first_wins == duel.selects) first = second;
               },
               [&](Index r, bool selected) { drawn[r] = selected; });

  const auto count =
      static_cast<Index>(std::count(drawn.begin(), drawn.end(), true) + certain_.size());
  Indices rows(count);
  Vector gaps = Vector::Constant(count, kInfinity);
  Index s = 0;
  double gap = kInfinity;
  for (std::size_t r = 0; r < runs_.size(); ++r) {
    const Run& run = runs_[r];
    gap = std::max(gap, run.gap);
    if (!drawn[r]) continue;
    const double* sums = running_.data();
    const double target = random.uniform() * run.mass;
    rows[s] = row(std::upper_bound(sums + run.begin, sums + run.end - 1, target) - sums);
    gaps[s++] = std::exchange(gap, 0);
  }
  std::copy(certain_.begin(), certain_.end(), rows.data() + s);
  return {rows, gaps};
}

// Half the squared difference from a neighbour estimates a row's variance. A neighbour across a
// high cut may lie far away, so the nearer one counts for more.
Drawn DuelTree::sample_with_errors(Key key) const {
  constexpr double kNearerShare = 0.9;
  const auto [rows, gaps] = sample(key);
  Drawn drawn(rows.size());
  drawn.rows = rows;
  for (Index turn = 0; turn < rows.size(); ++turn) {
    const double before = gaps[turn], after = turn + 1 < rows.size() ? gaps[turn + 1] : kInfinity;
    const double uncertain = 1 - masses_[rows[turn]];
    double backward = before < after ? kNearerShare : before > after ? 1 - kNearerShare : 0.5;
    backward = std::isinf(before) ? 0 : std::isinf(after) ? 1 : backward;
    drawn.links[turn] += backward * uncertain / 2;
    if (std::isfinite(after)) {
      drawn.links[turn + 1] = (1 - backward) * uncertain / 2;
    } else {
      drawn.own[turn] = (1 - backward) * uncertain;
    }
  }
  return drawn;
}

Indices DuelTree::order() const {
  return Indices::NullaryExpr(running_.size(), [&](Index at) { return row(at); });
}

// A survivor is a unit vector over the leaves of its subtree, which are a range of positions.
// A duel rotates the two: a·u + b·v wins, and if it is selected, a·v − b·u survives.
RowMatrix DuelTree::basis() const {
  using Range = std::pair<Index, Index>;
  RowMatrix u = RowMatrix::Zero(masses_.size(), size_);
  Vector vector(running_.size());
  Index column = 0;
  const auto part = [&](const Range& range) {
    return vector.segment(range.first, range.second - range.first);
  };
  const auto emit = [&](const Range& range, double factor, Index to) {
    for (Index at = range.first; at < range.second; ++at) u(row(at), to) = factor * vector[at];
  };
  climb<Range>(
      [&](Index r) {
        const Run& run = runs_[r];
        for (Index at = run.begin; at < run.end; ++at) {
          vector[at] = std::sqrt(masses_[row(at)] / run.mass);
        }
        return Range{run.begin, run.end};
      },
      [&](Range& first, const Range& second, double, double, const Duel& duel) {
        checkpoint(static_cast<double>(second.second) / static_cast<double>(vector.size()));
        const double a = std::sqrt(duel.first_wins), b = std::sqrt(1 - duel.first_wins);
        if (duel.selects) {
          emit(first, a, column);
          emit(second, b, column++);
        }
        part(first) *= duel.selects ? -b : a;
        part(second) *= duel.selects ? a : b;
        first.second = second.second;
      },
      [&](const Range& range, bool selected) {
        if (selected) emit(range, 1, column++);
      });
  for (const Index certain : certain_) u(certain, column++) = 1;
  return u;
}

// With z = value / π, the sum Σ mass · z is a martingale over the duels, and the two survivors of
// a duel are independent. A duel adds (p·q, or (1−p)(1−q) if it selects) · E (z_first − z_second)²,
// and the duels of a run add its squared mass times the variance of its survivor.
double DuelTree::variance(const In<Vector>& values) const {
  require(values.size() == masses_.size(), "there must be one value per row");
  struct Moments {
    double mean, variance;
  };
  double total = 0;
  climb<Moments>(
      [&](Index r) {
        const Run& run = runs_[r];
        double mean = 0, squares = 0;
        for (Index at = run.begin; at < run.end; ++at) mean += values[row(at)] / run.mass;
        for (Index at = run.begin; at < run.end; ++at) {
          const double mass = masses_[row(at)], gap = values[row(at)] / mass - mean;
          squares += mass * gap * gap;
        }
        total += run.mass * squares;
        return Moments{mean, squares / run.mass};
      },
      [&](Moments& first, const Moments& second, double p, double q, const Duel& duel) {
        const double gap = first.mean - second.mean;
        total += (duel.selects ? (1 - p) * (1 - q) : p * q) *
                 (gap * gap + first.variance + second.variance);
        const double stays = duel.selects ? 1 - duel.first_wins : duel.first_wins;
        first = {second.mean + stays * gap, stays * first.variance + (1 - stays) * second.variance +
                                                stays * (1 - stays) * gap * gap};
      },
      [](const Moments&, bool) {});
  return total;
}

const std::vector<std::uint32_t>& DuelTree::run_of_row() const {
  std::call_once(indexed_, [&] {
    run_of_row_.resize(masses_.size());
    for (std::size_t r = 0; r < runs_.size(); ++r) {
      for (Index at = runs_[r].begin; at < runs_[r].end; ++at) {
        run_of_row_[row(at)] = static_cast<std::uint32_t>(r);
      }
    }
  });
  return run_of_row_;
}

// A subtree has lost none of its wanted rows if all are selected (`done`), or if all are but one,
// which is its survivor (`waiting`). The two sides of a duel are independent.
double DuelTree::inclusion_probability(const In<Indices>& rows) const {
  require_range(rows, masses_.size());
  struct Chances {
    double done = 1, waiting = 0;
  };
  std::vector<Chances> of_run(runs_.size());
  for (const Index wanted : rows) {
    if (masses_[wanted] == 1) continue;
    if (masses_[wanted] == 0) return 0;
    const std::uint32_t r = run_of_row()[wanted];
    of_run[r] = {0, of_run[r].done * masses_[wanted] / runs_[r].mass};
  }
  double total = 1;
  climb<Chances>(
      [&](Index r) { return of_run[r]; },
      [](Chances& first, const Chances& second, double, double, const Duel& duel) {
        // The one that leaves the duel may be wanted only if it is selected.
        const auto leaves = [&](const Chances& c) { return c.done + duel.selects * c.waiting; };
        const double wins = duel.first_wins, loses = 1 - wins;
        const double first_stays = (duel.selects ? loses : wins) * leaves(second);
        const double second_stays = (duel.selects ? wins : loses) * leaves(first);
        first = {first_stays * first.done + second_stays * second.done,
                 first_stays * first.waiting + second_stays * second.waiting};
      },
      [&](const Chances& root, bool selected) { total *= root.done + selected * root.waiting; });
  return total;
}

// Given S, counting tells whether each survivor is in S, and so how each duel must have gone.
double DuelTree::log_probability(const In<Indices>& rows) const {
  require_range(rows, masses_.size());
  if (rows.size() != size_) return -kInfinity;
  std::vector<char> member(runs_.size());
  double total = 0;
  for (const Index chosen : rows) {
    if (masses_[chosen] == 1) continue;
    const std::uint32_t r = run_of_row()[chosen];
    if (masses_[chosen] == 0 || std::exchange(member[r], true)) return -kInfinity;
    total += std::log(masses_[chosen] / runs_[r].mass);
  }
  // If every duel and root agrees, S has the right number of other rows, so holds the certain ones.
  climb<int>([&](Index r) { return int{member[r]}; },
             [&](int& first, int second, double, double, const Duel& duel) {
               if (first != second) {
                 total += std::log(first ? duel.first_wins : 1 - duel.first_wins);
               } else if (first != int{duel.selects}) {
                 total = -kInfinity;
               }
               first = duel.selects ? first & second : first | second;
             },
             [&](int held, bool selected) {
               if (held != int{selected}) total = -kInfinity;
             });
  return total;
}

}  // namespace dppcoreset
