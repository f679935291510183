// Sums, means and quantiles of groups of a coreset's rows, with their standard errors.
// Estimates are under the coreset's weights, and variances under the unbiased ones. The two
// estimates differ by an amount that may be all bias, so it counts as error.
#pragma once

#include <string>

#include "passes/variance.hpp"

namespace dppcoreset {

// A draw misses a group that weighs as much as three of its rows with probability e⁻³, or 5%.
// This is that weight, in standard errors of a 95% interval.
constexpr double kMissedRows = 3 / kNormal975;
// With this many rows off the usual value, their own spread gives an interval that covers.
constexpr std::size_t kEnoughExceptions = 10;
// A mean of k rows is widened by 1 + this / k, as so few rows often hide the tail altogether.
constexpr double kFewRows = 6;
// A known total weight tells little about the sum of a group with less than this share of it.
constexpr double kLargeGroup = 0.1;

struct Estimate {
  double value = std::numeric_limits<double>::quiet_NaN(), error = value;
};

// The standard error, per unit of a row's weight, that is owed to rare values which the draw may
// have missed. The spread of the drawn values cannot show it when few of them differ. Besides the
// rows, `zeros` rows were drawn with value 0. `typical` is a value's size if all are 0.
inline double unseen_error(const AskedRows& rows, std::size_t zeros, double typical) {
  // If nearly all values are equal, that value is the median of any so many of them.
  std::array<double, 2 * kEnoughExceptions + 1> some{};
  std::size_t count = 0;
  for (const AskedRow& row : rows) {
    if (row.by_chance && count < some.size()) some[count] = row.value;
    count += row.by_chance;
  }
  count += zeros;
  if (count == 0) return 0;
  const std::size_t size = std::min(count, some.size());
  std::nth_element(some.data(), some.data() + size / 2, some.data() + size);
  const double usual = some[size / 2];

  // A missed value is taken to lie as far off as any seen. A constant is read as an indicator.
  std::size_t exceptions = usual == 0 ? 0 : zeros;
  double gap = zeros > 0 ? std::abs(usual) : 0;
  for (const AskedRow& row : rows) {
    if (!row.by_chance) continue;
    exceptions += row.value != usual;
    gap = std::max(gap, std::abs(row.value - usual));
  }
  if (gap == 0) {
    for (const AskedRow& row : rows) gap = std::max(gap, std::abs(row.value - usual));
  }
  if (gap == 0) gap = usual == 0 ? typical : std::abs(usual);
  // A negligible part always stays, because a partial sample never proves a mean.
  const double least = std::pow(static_cast<double>(count), -2);
  return kMissedRows * std::max(1 - static_cast<double>(exceptions) / kEnoughExceptions, least) *
         gap;
}

// The totals of the rows' weights.
struct Masses {
  double weight = 0, unbiased = 0, heaviest = 0;  // the last is among those left to chance
  std::size_t drawn = 0;

  explicit Masses(const AskedRows& rows) {
    for (const AskedRow& row : rows) {
      weight += row.weight;
      unbiased += row.unbiased;
      heaviest = std::max(heaviest, row.by_chance ? row.unbiased : 0);
      drawn += row.by_chance;
    }
  }
};

inline Estimate estimate_mean(const Variance& variance, const AskedRows& rows, bool skewed) {
  if (rows.empty()) return {};
  if (rows.size() == 1 && rows[0].by_chance) return {rows[0].value, kInfinity};
  const Masses masses(rows);
  double mean = 0, centre = 0, concentration = 0, least = kInfinity, most = -kInfinity;
  for (const AskedRow& row : rows) {
    const double share = row.unbiased * (1 / masses.unbiased);
    mean += row.weight * (1 / masses.weight) * row.value;
    centre += share * row.value;
    concentration += row.by_chance ? share * share : 0;
    least = std::min(least, row.value);
    most = std::max(most, row.value);
  }
  // Rounding could take them just outside the values, and give a constant a standard error.
  mean = std::clamp(mean, least, most);
  centre = std::clamp(centre, least, most);
  const double unseen = masses.heaviest * unseen_error(rows, 0, 1);
  const double error = std::hypot(variance.spread(rows, centre, skewed), unseen) / masses.unbiased;
  return {mean, std::hypot(skewed ? error * (1 + kFewRows * concentration) : error, mean - centre)};
}

// Woodruff's interval: that of the share of rows below the quantile, mapped back to values.
inline Estimate estimate_quantile(const Variance& variance, const AskedRows& rows, double q) {
  if (rows.empty()) return {};
  std::vector<std::pair<double, double>> below;  // each value, and the weight up to it
  for (const AskedRow& row : rows) below.emplace_back(row.value, row.weight);
  std::sort(below.begin(), below.end());
  for (std::size_t i = 1; i < below.size(); ++i) below[i].second += below[i - 1].second;
  const auto at = [&](double level) {
    const auto short_of = [&](const auto& row) { return row.second < level * below.back().second; };
    return std::partition_point(below.begin(), below.end() - 1, short_of)->first;
  };

  const double value = at(q);
  double margin = 0;
  for (const bool with_ties : {false, true}) {  // Ties may belong on either side.
    AskedRows side = rows;
    for (AskedRow& row : side) row.value = row.value < value || (with_ties && row.value == value);
    margin = std::max(margin, kNormal975 * estimate_mean(variance, side, false).error);
  }
  if (q < margin || q > 1 - margin) return {value, kInfinity};  // It may lie beyond every value.
  return {value, std::max(at(q + margin) - value, value - at(q - margin)) / kNormal975};
}

// Sums over groups of the rows `all`, whose true weight is `total`.
class Sums {
 public:
  Sums(const Variance& variance, const AskedRows& all, std::optional<double> total)
      : variance_(variance), all_(all), masses_(all), total_(total) {
    for (const AskedRow& row : all) {
      if (std::isfinite(row.value)) largest_ = std::max(largest_, std::abs(row.value));
    }
  }

  Estimate operator()(const AskedRows& rows) const {
    const Masses masses(rows);
    double sum = 0, centre = 0;
    for (const AskedRow& row : rows) {
      sum += row.weight * row.value;
      centre += row.unbiased * row.value;
    }
    double spread = variance_.spread(rows, 0, true);
    if (total_ && masses.unbiased > kLargeGroup * masses_.unbiased) {
      // The error in the total weight is known, so only deviations from the mean are in doubt.
      AskedRows padded = all_;
      for (AskedRow& row : padded) row.value = 0;
      for (const AskedRow& row : rows) padded[static_cast<std::size_t>(row.turn)] = row;
      const double mean = centre / masses_.unbiased, known = mean * (masses_.unbiased - *total_);
      spread = std::min(spread, std::hypot(variance_.spread(padded, mean, true), known));
    }
    const double typical = largest_ > 0 ? largest_ : 1;
    const double unseen = unseen_error(rows, masses_.drawn - masses.drawn, typical);
    return {sum, std::hypot(spread, masses_.heaviest * unseen, sum - centre)};
  }

 private:
  const Variance& variance_;
  const AskedRows& all_;
  Masses masses_;
  std::optional<double> total_;
  double largest_ = 0;
};

// The value, standard error and number of rows of each of `count` groups. A row is skipped if its
// group is negative or its value is NaN. `kind` is "sum", "mean" or "quantile". `places` are
// those of the draw's rows among the values, and `unbiased` and the terms are in the draw's order.
inline RowMatrix estimate(const std::string& kind, double q, const In<Vector>& values,
                          const In<Indices>& groups, Index count, std::optional<double> total,
                          const In<Vector>& weights, const In<Vector>& unbiased,
                          const In<Indices>& places, const In<Vector>& own, const In<Vector>& links,
                          const In<Vector>& swings, const In<SignBits>& signs) {
  const Index m = values.size();
  for (const Index size : {groups.size(), weights.size(), unbiased.size(), places.size(),
                           own.size(), links.size(), swings.size(), signs.size()}) {
    require(size == m && count >= 0, "there must be one weight per row");
  }
  const bool summing = kind == "sum";
  const Variance variance{own, links, swings, signs};
  AskedRows all;
  all.reserve(static_cast<std::size_t>(m));
  std::vector<AskedRows> members(static_cast<std::size_t>(count));
  for (auto& rows : members) rows.reserve(static_cast<std::size_t>(m / count));
  for (Index turn = 0; turn < m; ++turn) {
    const Index i = places[turn];
    require(i >= 0 && i < m && groups[i] < count, "an index is out of range");
    const AskedRow row{turn, values[i], weights[i], unbiased[turn], variance.by_chance(turn)};
    if (summing) all.push_back(row);
    if (groups[i] < 0 || std::isnan(row.value)) continue;
    members[static_cast<std::size_t>(groups[i])].push_back(row);
  }

  const Sums sums(variance, all, total);
  RowMatrix answers(count, 3);
  for (Index group = 0; group < count; ++group) {
    const AskedRows& rows = members[static_cast<std::size_t>(group)];
    const Estimate found = summing          ? sums(rows)
                           : kind == "mean" ? estimate_mean(variance, rows, true)
                                            : estimate_quantile(variance, rows, q);
    answers.row(group) << found.value, found.error, static_cast<double>(rows.size());
  }
  return answers;
}

}  // namespace dppcoreset
