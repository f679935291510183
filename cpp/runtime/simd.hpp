// Eigen's packet layer, and the register-level kernels that the hot loops share.
#pragma once

#include "runtime/types.hpp"

namespace dppcoreset::simd {

// Everything that the core takes from Eigen's internals. Check these when Eigen is upgraded.
namespace ei = Eigen::internal;
using ei::find_best_packet, ei::packet_traits, ei::PacketBlock, ei::unpacket_traits, ei::padd,
    ei::pcmp_lt, ei::pgather, ei::ploadu, ei::pmadd, ei::pmax, ei::pmin, ei::pmsub, ei::pmul,
    ei::pnegate, ei::pnmadd, ei::predux, ei::predux_max, ei::predux_min, ei::prefetch, ei::print,
    ei::pselect, ei::pset1, ei::psqrt, ei::pstoreu, ei::psub, ei::ptranspose, ei::twoprod;

template <class T>
using Packet = typename packet_traits<T>::type;
template <class T>
constexpr int kSize = packet_traits<T>::size;
constexpr int kLanePackets = kBlockRows / kSize<double>;

// Picks a tile dimension by vector width, so that the accumulators fit in registers.
constexpr int by_width(int bits128, int bits256, int bits512) {
  return kSize<double> >= 8 ? bits512 : kSize<double> == 4 ? bits256 : bits128;
}

struct Product {
  template <class P>
  static EIGEN_ALWAYS_INLINE P add(P a, P b, P sum) {
    return pmadd(a, b, sum);
  }
};

// Differences, not |a|² − 2ab + |b|², which cancels for tight clusters far from the origin.
struct SquaredDifference {
  template <class P>
  static EIGEN_ALWAYS_INLINE P add(P a, P b, P sum) {
    const P difference = psub(a, b);
    return pmadd(difference, difference, sum);
  }
};

#if EIGEN_COMP_GNUC || EIGEN_COMP_CLANG
#define DPPCORESET_UNROLL _Pragma("GCC unroll 16")
#define DPPCORESET_UNROLL_TWICE _Pragma("GCC unroll 2")
#else
#define DPPCORESET_UNROLL
#define DPPCORESET_UNROLL_TWICE
#endif

// sum[j][i] = Σ_k Op(packet i of a's step k, scalar j of b's step k), held in registers.
// Eigen's own products pack and allocate on every call, which 16 rows cannot repay.
template <class Op, class T, int Height, int Width>
struct Tile {
  using P = Packet<T>;
  P sum[Width][Height];

  EIGEN_ALWAYS_INLINE Tile(Index depth, const T* a, Index a_step, const T* b, Index b_step) {
    P local[Width][Height];  // a member could alias the operands, and be stored at every step
    DPPCORESET_UNROLL
    for (int j = 0; j < Width; ++j) {
      DPPCORESET_UNROLL
      for (int i = 0; i < Height; ++i) local[j][i] = pset1<P>(0);
    }
    DPPCORESET_UNROLL_TWICE
    for (Index k = 0; k < depth; ++k, a += a_step, b += b_step) {
      // The operand of the inner loop stays in registers, so it must be the shorter one.
      constexpr bool kTall = Height > Width;
      DPPCORESET_UNROLL
      for (int outer = 0; outer < (kTall ? Height : Width); ++outer) {
        DPPCORESET_UNROLL
        for (int inner = 0; inner < (kTall ? Width : Height); ++inner) {
          const int i = kTall ? outer : inner, j = kTall ? inner : outer;
          local[j][i] = Op::add(ploadu<P>(a + i * kSize<T>), pset1<P>(b[j]), local[j][i]);
        }
      }
    }
    DPPCORESET_UNROLL
    for (int j = 0; j < Width; ++j) {
      DPPCORESET_UNROLL
      for (int i = 0; i < Height; ++i) sum[j][i] = local[j][i];
    }
  }
};

// The columns of a matrix in groups of Width, each group laid out step by step for Tile.
// The last group is filled with copies of the last column.
template <class T, int Width>
class Panels {
 public:
  template <class M>
  explicit Panels(const M& matrix)
      : depth_(matrix.rows()), values_(matrix.rows() * round_up(matrix.cols(), Width)) {
    for (Index j = 0; j < round_up(matrix.cols(), Width); ++j) {
      T* column = values_.data() + j / Width * Width * depth_ + j % Width;
      const Index from = std::min(j, matrix.cols() - 1);
      for (Index k = 0; k < depth_; ++k) column[k * Width] = narrowed(matrix(k, from));
    }
  }
  // `column` is a multiple of Width.
  const T* at(Index column) const { return values_.data() + column * depth_; }

 private:
  static T narrowed(double value) {
    return static_cast<T>(sizeof(T) == 8 ? value : std::clamp(value, -kFarthest, kFarthest));
  }

  Index depth_;
  Eigen::Matrix<T, Eigen::Dynamic, 1> values_;
};

// Converts Count adjacent values, which may be unaligned.
template <class From, int Count>
EIGEN_ALWAYS_INLINE void widen(const char* from, double* EIGEN_RESTRICT to) {
#ifdef EIGEN_VECTORIZE_AVX
  // Compilers convert floats two at a time, and the wider load that follows then stalls.
  if constexpr (std::is_same_v<From, float> && Count % 4 == 0) {
    for (int i = 0; i < Count; i += 4) {
      _mm256_storeu_pd(to + i,
                       _mm256_cvtps_pd(_mm_loadu_ps(reinterpret_cast<const float*>(from) + i)));
    }
    return;
  }
#endif
  for (int i = 0; i < Count; ++i) {
    From value;
    std::memcpy(static_cast<void*>(&value), from + i * sizeof value, sizeof value);
    to[i] = static_cast<double>(value);
  }
}

template <class T>
EIGEN_ALWAYS_INLINE void store_wide(double* to, const Packet<T>& packet) {
  if constexpr (std::is_same_v<T, double>) {
    pstoreu(to, packet);
  } else {
    widen<T, kSize<T>>(reinterpret_cast<const char*>(&packet), to);
  }
}

using Square = find_best_packet<double, 4>::type;
constexpr int kSquare = unpacket_traits<Square>::size;

// kSquare adjacent values of any type.
template <class From>
EIGEN_ALWAYS_INLINE Square load_square(const char* from) {
  if constexpr (std::is_same_v<From, double>) {
    return ploadu<Square>(reinterpret_cast<const double*>(from));
  } else {
    double wide[kSquare];
    widen<From, kSquare>(from, wide);
    return ploadu<Square>(wide);
  }
}

// Writes the columns of a square as lines that start `stride` items apart.
template <class To>
EIGEN_ALWAYS_INLINE void store_transposed(PacketBlock<Square, kSquare>& square, To* to,
                                          Index stride) {
  ptranspose(square);
  DPPCORESET_UNROLL
  for (int i = 0; i < kSquare; ++i) {
    double wide[kSquare];
    pstoreu(wide, square.packet[i]);
    for (int j = 0; j < kSquare; ++j) to[i * stride + j] = static_cast<To>(wide[j]);
  }
}

// Writes the first `cols` lanes of a block as rows that start `stride` items apart.
template <class T>
EIGEN_ALWAYS_INLINE void write_rows(const Lane* block, Index cols, T* out, Index stride) {
  Index j = 0;
  for (; j + kSquare <= cols; j += kSquare) {
    for (Index i = 0; i < kBlockRows; i += kSquare) {
      PacketBlock<Square, kSquare> square;
      for (int q = 0; q < kSquare; ++q) square.packet[q] = ploadu<Square>(&block[j + q][i]);
      store_transposed(square, out + i * stride + j, stride);
    }
  }
  for (; j < cols; ++j) {
    for (Index i = 0; i < kBlockRows; ++i) out[i * stride + j] = static_cast<T>(block[j][i]);
  }
}

// The reverse, from kBlockRows rows that may lie anywhere.
template <class T>
EIGEN_ALWAYS_INLINE void read_rows(const T* const* rows, Index cols, LaneOf<T>* block) {
  using P = typename find_best_packet<T, 4>::type;
  constexpr int kSide = unpacket_traits<P>::size;
  for (Index i = 0; i < kBlockRows && cols < kSide; ++i) {
    for (Index j = 0; j < cols; ++j) block[j][i] = rows[i][j];
  }
  for (Index i = 0; i < kBlockRows && cols >= kSide; i += kSide) {
    for (Index next = 0; next < cols; next += kSide) {
      const Index j = std::min(next, cols - kSide);  // The last square overlaps the one before.
      PacketBlock<P, kSide> square;
      for (int q = 0; q < kSide; ++q) square.packet[q] = ploadu<P>(rows[i + q] + j);
      ptranspose(square);
      for (int q = 0; q < kSide; ++q) pstoreu(&block[j + q][i], square.packet[q]);
    }
  }
}

// Asks for the cache line at an offset that may lie outside the array.
EIGEN_ALWAYS_INLINE void prefetch_at(const void* base, Index bytes) {
  const auto* address =
      reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
#if EIGEN_COMP_GNUC
  __builtin_prefetch(address);  // GCC deletes calls to Eigen's wrapper, which seem to do nothing
#else
  prefetch(reinterpret_cast<const double*>(address));
#endif
}

}  // namespace dppcoreset::simd
