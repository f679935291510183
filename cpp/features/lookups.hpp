// Features that are read from a small table, or from memory once they have been computed.
#pragma once

#include <atomic>
#include <memory>

#include "features/features.hpp"
#include "runtime/simd.hpp"

namespace dppcoreset {

// Row i is row codes_i of the table.
class LookedUp final : public Features {
 public:
  LookedUp(RowMatrix table, const In<Labels>& codes)
      : Features(codes.size(), table.cols(), 0, 4.0 * static_cast<double>(table.cols())),
        table_(std::move(table)),
        codes_(codes.data()) {
    require_range(codes, table_.rows());
  }

  void fill(const Selection& rows, Lane* out, Lane*) const override {
    const double* own[kBlockRows];
    for (Index i = 0; i < kBlockRows; ++i) own[i] = table_.data() + codes_[rows[i]] * cols();
    simd::read_rows(own, cols(), out);
  }

 private:
  RowMatrix table_;
  const std::int32_t* codes_;
};

// The source itself, with the rows that have been read kept in memory while there is room. A draw
// reads a few rows many times, and in an order that is slow for a table of many columns.
class Remembered final : public Features {
 public:
  explicit Remembered(const Features& source)
      : Features(source.rows(), source.cols(), source.scratch_lanes(), source.row_work()),
        source_(source),
        values_(std::min(rows(), kEntries / cols()), cols()),
        slots_(std::make_unique<std::atomic<std::int32_t>[]>(rows())) {}

  void fill(const Selection& rows, Lane* out, Lane* scratch) const override {
    std::int32_t slots[kBlockRows];
    for (Index i = 0; i < kBlockRows; ++i)
      slots[i] = slots_[rows[i]].load(std::memory_order_acquire);
    if (std::find(slots, slots + kBlockRows, 0) == slots + kBlockRows) {
      const double* own[kBlockRows];
      for (Index i = 0; i < kBlockRows; ++i) own[i] = &values_(slots[i] - 1, 0);
      return simd::read_rows(own, cols(), out);
    }
    source_.fill(rows, out, scratch);
    Index slot = used_.fetch_add(std::count(slots, slots + rows.count, 0));
    for (Index i = 0; i < rows.count && slot < values_.rows(); ++i) {
      if (slots[i] != 0) continue;
      values_.row(slot++) = row_of(out, i, cols());
      slots_[rows[i]].store(static_cast<std::int32_t>(slot), std::memory_order_release);
    }
  }

 private:
  static constexpr Index kEntries = 1 << 24;  // 128 MB, of which only what is used is touched

  const Features& source_;
  mutable RowMatrix values_;
  std::unique_ptr<std::atomic<std::int32_t>[]> slots_;  // one past each row's place, or 0
  mutable std::atomic<Index> used_{0};
};

}  // namespace dppcoreset
