#include "tree/partition.hpp"

#include "runtime/parallel.hpp"
#include "tree/bundle.hpp"

namespace dppcoreset {
namespace {

constexpr Index kDirectionRows = 192;  // rows sampled to estimate a node's principal direction
constexpr int kPowerSteps = 4, kTwoMeansSteps = 2;
constexpr Index kMostBins = 128;
constexpr Index kRowsAtOnce = 4;
constexpr int kFreeDepth = 64;        // deeper nodes are halved, or the depth could reach m
constexpr float kFloatRange = 1e30f;  // sums and reciprocals within this cannot overflow a float

// A node reads one buffer and writes its children to the other, by the parity of its depth.
struct Buffers {
  std::vector<Item> items[2];
  std::vector<float> positions;
};

// Cuts nodes for one task, with its own work space.
class Cutter {
 public:
  Cutter(const In<Points>& points, Buffers& buffers)
      : points_(points),
        buffers_(buffers),
        project_(points),
        sample_(kDirectionRows, points.cols()),
        direction_(points.cols()) {}

  // Within a mass of about 1, one row is drawn in proportion to mass whatever the order.
  bool is_cell(const Node& node) const {
    return node.mass < 1.5 || node.size() <= 2 || points_.cols() == 0;
  }

  void finish(const Node& node, std::vector<Node>& cells) {
    if (!is_cell(node)) {
      for (const Node& child : split(node)) finish(child, cells);
      return;
    }
    if (node.depth % 2) std::copy_n(items(node), node.size(), &buffers_.items[0][node.begin]);
    cells.push_back(node);
  }

  std::array<Node, 2> split(const Node& node) {
    const Index n = node.size();
    const Item* from = items(node);
    Item* to = &buffers_.items[1 - node.depth % 2][node.begin];
    float* positions = &buffers_.positions[node.begin];
    aim(node);
    const auto [least, greatest] = project_(from, n, positions);
    const Index bin_count = std::min(round_up(n, kBlockRows), kMostBins);
    const float bins_per_unit = (static_cast<float>(bin_count) - 0.5f) / (greatest - least);
    const bool tied = !std::isfinite(bins_per_unit) || !(bins_per_unit > 0);
    row_bins_.resize(n);
    std::transform(positions, positions + n, row_bins_.data(),
                   [least = least, per_unit = tied ? 0 : bins_per_unit](float position) {
                     return static_cast<std::uint8_t>((position - least) * per_unit);
                   });

    const Histogram bins = histogram(from, n, bin_count);
    const double wanted = tied || node.depth > kFreeDepth ? node.mass / 2 : best_cut(bins);
    const double target = std::clamp(std::round(wanted), 1.0, std::round(node.mass) - 1);

    // Only the bin that holds the cut needs ordering. The rest keep or reverse theirs, for the
    // cache.
    int middle = 0;
    double left_mass = 0;
    for (; middle < bin_count - 1 && left_mass + bins[middle] < target; ++middle)
      left_mass += bins[middle];
    undecided_.clear();
    Index before = 0, after = n - 1;
    const std::uint8_t* row_bins = row_bins_.data();
    for (Index i = 0; i < n; ++i) {
      // Writing to both ends spares a branch. The copy that is not wanted is overwritten.
      const int bin = row_bins[i];
      to[before] = to[after] = from[i];
      before += bin < middle;
      after -= bin > middle;
      if (bin == middle) undecided_.push_back({positions[i], from[i]});
    }

    Index cut = before + select(target, left_mass, tied);
    for (const Placed& placed : undecided_) to[before++] = placed.item;
    if (cut == 0) left_mass += to[cut++].mass;
    if (cut == n) left_mass -= to[--cut].mass;
    cut += node.begin;
    return {Node{node.begin, cut, left_mass, node.gap, 0, node.depth + 1},
            Node{cut, node.end, node.mass - left_mass, node.mass, node.joins + 1, node.depth + 1}};
  }

 private:
  using Histogram = Eigen::Array<double, Eigen::Dynamic, 1, 0, kMostBins>;

  struct Placed {
    float position;
    Item item;
  };

  const Item* items(const Node& node) const { return &buffers_.items[node.depth % 2][node.begin]; }

  // The mass in each bin. Several rows are added at once, to separate sums, or each addition would
  // wait for the one before in case they share a bin.
  Histogram histogram(const Item* items, Index n, Index bin_count) const {
    Eigen::Array<double, Eigen::Dynamic, kRowsAtOnce, 0, kMostBins, kRowsAtOnce> sums;
    sums.setZero(bin_count, kRowsAtOnce);
    const std::uint8_t* bins = row_bins_.data();
    Index i = 0;
    for (; i + kRowsAtOnce <= n; i += kRowsAtOnce) {
      double* places[kRowsAtOnce];
      double totals[kRowsAtOnce];
      for (Index q = 0; q < kRowsAtOnce; ++q) {
        places[q] = &sums(bins[i + q], q);
        totals[q] = *places[q] + items[i + q].mass;
      }
      for (Index q = 0; q < kRowsAtOnce; ++q) *places[q] = totals[q];
    }
    for (; i < n; ++i) sums(bins[i], 0) += items[i].mass;
    return sums.rowwise().sum();
  }

  // Power iteration on evenly spaced rows of the node, from the one that lies farthest out. The
  // last steps turn the direction to join the means of the two sides, which suits skewed nodes.
  void aim(const Node& node) {
    const Index count = std::min(node.size(), kDirectionRows), d = points_.cols();
    const Index blocks = ceil_div(count, kBlockRows);
    Floats masses[kDirectionRows / kBlockRows], along[kDirectionRows / kBlockRows];
    const float* chosen[kDirectionRows];
    const double spacing = static_cast<double>(node.size()) / static_cast<double>(count);
    const Index room = node.size() / count;
    float total = 0;
    masses[blocks - 1].setZero();  // Padding repeats the first row, with no mass.
    for (Index s = 0; s < count; ++s) {
      // The golden ratio jitters the spacing, so that it cannot follow a period in the rows.
      const Index jitter = s * 40503 % 65536 * room / 65536;
      const Item& item = items(node)[static_cast<Index>(static_cast<double>(s) * spacing) + jitter];
      chosen[s] = points_.row(item.row).data();
      simd::prefetch_at(chosen[s], 0);
      total += masses[s / kBlockRows][s % kBlockRows] =
          item.mass + std::numeric_limits<float>::min();
    }
    std::fill(chosen + count, chosen + blocks * kBlockRows, chosen[0]);
    for (Index b = 0; b < blocks; ++b) sample_.fill(b, chosen + b * kBlockRows), masses[b] /= total;

    sample_.combine(masses, blocks, direction_.data());
    Floats extents = Floats::Zero();
    for (Index b = 0; b < blocks; ++b) {
      for (Index j = 0; j < d; ++j)
        extents = extents.max((sample_.lane(b, j) -= direction_[j]).abs());
    }
    const float extent = extents.maxCoeff();
    if (!(extent > 1 / kFloatRange)) return project_.aim(direction_.setOnes());
    for (Index b = 0; b < blocks; ++b) {
      Floats squares = Floats::Zero();
      for (Index j = 0; j < d; ++j) squares += (sample_.lane(b, j) *= 1 / extent).square();
      along[b] = squares * masses[b];
    }
    const auto outlying = Eigen::ArrayXf::Map(along->data(), count);
    direction_ = sample_[std::find(outlying.begin(), outlying.end() - 1, outlying.maxCoeff()) -
                         outlying.begin()];

    for (int step = 0; step < kPowerSteps + kTwoMeansSteps; ++step) {
      for (Index b = 0; b < blocks; ++b) {
        const Floats position = sample_.products(direction_.data(), b);
        along[b] = masses[b] * (step < kPowerSteps ? position : Floats(position.sign()));
      }
      sample_.combine(along, blocks, direction_.data());
      direction_.normalize();
    }
    project_.aim(direction_);
  }

  // The mass below the bin boundary with the largest variance between the two sides.
  static double best_cut(const Histogram& bins) {
    Histogram below(bins.size()), moment(bins.size());
    double total = 0, sum = 0;
    for (int b = 0; b < bins.size(); ++b) {
      total += bins[b];
      sum += bins[b] * b;
      below[b] = total;
      moment[b] = sum;
    }
    // A side lighter than one draw cannot be cut off.
    const Histogram gains =
        (moment - below * (sum / total)).square() / (below.max(1) * (total - below).max(1));
    const double best = gains.maxCoeff();
    return best > 0 ? below[std::find(gains.begin(), gains.end() - 1, best) - gains.begin()]
                    : total / 2;
  }

  // Orders the undecided rows around the boundary at which `mass` comes nearest to `target`.
  Index select(double target, double& mass, bool tied) {
    const auto by_position = [](const Placed& a, const Placed& b) {
      return a.position < b.position || (a.position == b.position && a.item.row < b.item.row);
    };
    Placed* rows = undecided_.data();
    Index first = 0, last = static_cast<Index>(undecided_.size());
    while (!tied && last - first > 16) {
      const Index half = (first + last) / 2;
      std::nth_element(rows + first, rows + half, rows + last, by_position);
      double lower = mass;
      for (Index i = first; i < half; ++i) lower += rows[i].item.mass;
      if (lower > target) {
        last = half;
      } else {
        first = half;
        mass = lower;
      }
    }
    if (!tied) std::sort(rows + first, rows + last, by_position);
    while (first < last && mass + rows[first].item.mass / 2 < target)
      mass += rows[first++].item.mass;
    return first;
  }

  const In<Points>& points_;
  Buffers& buffers_;
  Projector project_;
  Bundle sample_;
  Eigen::VectorXf direction_;
  std::vector<std::uint8_t> row_bins_;
  std::vector<Placed> undecided_;
};

// Bounded coordinates keep every position finite, and so every bin in range.
void require_bounded(const In<Points>& points) {
  Chunks(points.rows(), static_cast<double>(points.cols())).each([&](const Chunk& chunk) {
    const auto rows = points.middleRows(chunk.begin, chunk.end - chunk.begin);
    for (Index i = 0; i < rows.rows(); i += 64) {
      const Eigen::Map<const Eigen::ArrayXf> values(
          rows.row(i).data(), std::min<Index>(64, rows.rows() - i) * rows.cols());
      require(values.abs().sum() < kFloatRange, "points must be finite and of moderate size");
    }
  });
}

}  // namespace

Partition partition(const In<Points>& points, const In<Vector>& masses, const In<Indices>& ends) {
  require(points.cols() == 0 || points.rows() == masses.size(), "there must be one point per row");
  require(points.rows() < 2 || points.cols() == 0 || points.outerStride() == points.cols(),
          "points must be contiguous");
  require(masses.size() <= std::numeric_limits<std::uint32_t>::max(), "too many rows for a tree");
  require_bounded(points);

  Buffers buffers;
  std::vector<Item>& items = buffers.items[0];
  items.reserve(masses.size());
  std::vector<Node> level, cells;
  Index row = 0;
  for (const Index end : ends) {
    const auto begin = static_cast<Index>(items.size());
    Node root{begin, begin, 0, kInfinity, 0, 0};
    for (; row < end; ++row) {
      if (masses[row] <= 0 || masses[row] >= 1) continue;
      items.push_back({static_cast<std::uint32_t>(row), static_cast<float>(masses[row])});
      root.mass += masses[row];
      ++root.end;
    }
    if (root.size() > 0) level.push_back(root);
  }
  buffers.items[1].resize(items.size());
  buffers.positions.resize(items.size());

  // A node this small is finished by one task, in cache. That does not change the tree.
  const Index subtree_rows = std::clamp<Index>(masses.size() / 16, 2048, 32768);
  while (!level.empty()) {
    std::vector<std::vector<Node>> children(level.size()), finished(level.size());
    run_tasks(static_cast<Index>(level.size()), [&](Index i) {
      Cutter cutter(points, buffers);
      const Node& node = level[i];
      if (node.size() <= subtree_rows || cutter.is_cell(node))
        return cutter.finish(node, finished[i]);
      for (const Node& child : cutter.split(node)) children[i].push_back(child);
    });
    level.clear();
    for (const auto& nodes : children) level.insert(level.end(), nodes.begin(), nodes.end());
    for (const auto& nodes : finished) cells.insert(cells.end(), nodes.begin(), nodes.end());
  }
  std::sort(cells.begin(), cells.end(),
            [](const Node& a, const Node& b) { return a.begin < b.begin; });
  return {std::move(items), std::move(cells)};
}

Indices tree_order(const In<Points>& points, const In<Vector>& masses, const In<Indices>& ends) {
  require_ranges(ends, masses.size());
  constexpr double kLeast = 1e-30, kMost = 0.99;  // a partition leaves out masses of 0 and 1
  const Partition parts = partition(points, masses.cwiseMax(kLeast).cwiseMin(kMost), ends);
  return Indices::NullaryExpr(masses.size(), [&](Index at) { return parts.items[at].row; });
}

}  // namespace dppcoreset
