#include "bench/loops.hpp"

#include <algorithm>
#include <string>

#include "bench/inputs.hpp"
#include "isokern/parallel_teams.hpp"

namespace isokern::bench {
namespace {

template <int Rank>
using Input = View<const float, Rank>;

void triad(const Device& device, const Input<1>& a, const Input<1>& b, const View<float, 1>& out) {
  parallel_for(Range(device, out.size()), ISOKERN_BODY((int64_t i) { out(i) = a(i) + 3 * b(i); }));
}

void dot(const Device& device, const Input<1>& a, const Input<1>& b, const View<float, 0>& out) {
  parallel_reduce(Range(device, a.size()), Sum<float>(),
                  ISOKERN_BODY((int64_t i, float& sum) { sum += a(i) * b(i); }), out);
}

struct Stencil {
  Input<3> a;
  View<float, 3> out;

  ISOKERN_INLINE void operator()(int64_t i, int64_t j, int64_t k) const {
    out(i, j, k) = a(i - 1, j, k) + a(i + 1, j, k) + a(i, j - 1, k) + a(i, j + 1, k) + a(i, j, k - 1) +
                   a(i, j, k + 1) - 6 * a(i, j, k);
  }
};

struct Gemv {
  static constexpr int kRows = 8;

  Input<2> a;
  Input<1> b;
  View<float, 1> out;

  ISOKERN_INLINE void operator()(const Member& team) const {
    parallel_for(TeamThreadRange(team, team.league_rank() * kRows, (team.league_rank() + 1) * kRows),
                 [&](int64_t i) {
                   const float total = parallel_reduce(ThreadVectorRange(team, b.size()), Sum<float>(),
                                                       [&](int64_t j, float& sum) { sum += a(i, j) * b(j); });
                   single(PerThread(team), [&] { out(i) = total; });
                 });
  }
};

/// A team's tile of the product grows in scratch memory, row by row.
struct GemmByRows {
  Input<2> a, b;
  View<float, 2> out;

  ISOKERN_INLINE void operator()(const Member& team) const {
    const int64_t n = a.extent(0);
    const int64_t top = team.league_rank() / (n / kGemmTile) * kGemmTile;
    const int64_t left = team.league_rank() % (n / kGemmTile) * kGemmTile;
    const auto sums = team.team_scratch<float>(0, kGemmTile, kGemmTile);
    const auto b_tile = team.team_scratch<float>(0, kGemmTile, kGemmTile);
    const TeamVectorMDRange tile(team, kGemmTile, kGemmTile);
    parallel_for(tile, [&](int64_t i, int64_t j) { sums(i, j) = 0; });
    for (int64_t depth = 0; depth < n; depth += kGemmTile) {
      parallel_for(tile, [&](int64_t k, int64_t j) { b_tile(k, j) = b(depth + k, left + j); });
      team.team_barrier();
      parallel_for(TeamThreadRange(team, kGemmTile), [&](int64_t i) {
        for (int64_t k = 0; k < kGemmTile; k += kGemmTerms) {
          float factors[kGemmTerms];
          for (int m = 0; m < kGemmTerms; ++m) factors[m] = a(top + i, depth + k + m);
          parallel_for(ThreadVectorRange(team, kGemmTile), [&](int64_t j) {
            float sum = sums(i, j);
            for (int m = 0; m < kGemmTerms; ++m) sum += factors[m] * b_tile(k + m, j);
            sums(i, j) = sum;
          });
        }
      });
      team.team_barrier();
    }
    parallel_for(tile, [&](int64_t i, int64_t j) { out(top + i, left + j) = sums(i, j); });
  }
};

/// The same sums in the same order, with a square of the tile in each thread's registers.
struct GemmBySquares {
  Input<2> a, b;
  View<float, 2> out;

  ISOKERN_INLINE void operator()(const Member& team) const {
    constexpr int kAcross = kGemmTile / kGemmSquare;
    const int64_t n = a.extent(0);
    const int64_t top = team.league_rank() / (n / kGemmTile) * kGemmTile;
    const int64_t left = team.league_rank() % (n / kGemmTile) * kGemmTile;
    const auto a_tile = team.team_scratch<float>(0, kGemmTile, kGemmDepth);
    const auto b_tile = team.team_scratch<float>(0, kGemmDepth, kGemmTile);
    const int row = team.team_rank() / kAcross * kGemmSquare;
    const int column = team.team_rank() % kAcross * kGemmSquare;
    float sums[kGemmSquare][kGemmSquare] = {};
    for (int64_t depth = 0; depth < n; depth += kGemmDepth) {
      for (int turn = 0; turn < kGemmTile * kGemmDepth / kGemmThreads; ++turn) {
        const int m = turn * kGemmThreads + team.team_rank();
        a_tile(m / kGemmDepth, m % kGemmDepth) = a(top + m / kGemmDepth, depth + m % kGemmDepth);
        b_tile(m / kGemmTile, m % kGemmTile) = b(depth + m / kGemmTile, left + m % kGemmTile);
      }
      team.team_barrier();
      ISOKERN_UNROLL
      for (int k = 0; k < kGemmDepth; ++k) {
        for (int i = 0; i < kGemmSquare; ++i) {
          for (int j = 0; j < kGemmSquare; ++j) sums[i][j] += a_tile(row + i, k) * b_tile(k, column + j);
        }
      }
      team.team_barrier();
    }
    for (int i = 0; i < kGemmSquare; ++i) {
      for (int j = 0; j < kGemmSquare; ++j) out(top + row + i, left + column + j) = sums[i][j];
    }
  }
};

std::function<void()> with_policies(Loop loop, const Device& device, const Array& a, const Array& b,
                                    const Array& out) {
  const int64_t n = a.shape()[0];
  const auto running = [](const auto& policy, const auto& body) {
    return [=] { parallel_for(policy, body); };
  };
  switch (loop) {
    case Loop::triad: return [=] { triad(device, Input<1>(a), Input<1>(b), View<float, 1>(out)); };
    case Loop::dot: return [=] { dot(device, Input<1>(a), Input<1>(b), View<float, 0>(out)); };
    case Loop::stencil:
      return running(MDRange<3>(device, {1, 1, 1}, {n - 1, n - 1, n - 1}),
                     Stencil{Input<3>(a), View<float, 3>(out)});
    case Loop::gemv:
      return running(Team(device, n / Gemv::kRows, kAuto, 32),
                     Gemv{Input<2>(a), Input<1>(b), View<float, 1>(out)});
    case Loop::gemm: break;
  }
  const int64_t tiles = n / kGemmTile * (n / kGemmTile);
  if (device.is_gpu()) {
    return running(
        Team(device, tiles, kGemmThreads).with_scratch(0, {2 * scratch_bytes<float>(kGemmTile, kGemmDepth)}),
        GemmBySquares{Input<2>(a), Input<2>(b), View<float, 2>(out)});
  }
  return running(Team(device, tiles).with_scratch(0, {2 * scratch_bytes<float>(kGemmTile, kGemmTile)}),
                 GemmByRows{Input<2>(a), Input<2>(b), View<float, 2>(out)});
}

Workload loop_work(const Device& device, Loop loop, const Shape& a_shape, const Shape& b_shape,
                   const Shape& out_shape) {
  const Array host_a = random_array(a_shape, DType::float32, 1);
  const Array host_b = random_array(b_shape, DType::float32, 2);
  const Array expected = Array::zeros(out_shape, DType::float32);
  with_policies(loop, "serial", host_a, host_b, expected)();
  const Array a = host_a.to(device);
  const Array b = host_b.to(device);
  const Array out = Array::zeros(out_shape, DType::float32, device);
  const LoopData data{loop, device, a_shape[0], a.data<float>(), b.data<float>(), out.data<float>()};
  std::vector<Contender> peers = peers_on<LoopPeers>(device).by_hand(data);
#if ISOKERN_HAS_KOKKOS
  if (device.kind() == DeviceKind::serial) std::ranges::copy(with_kokkos(data), std::back_inserter(peers));
#endif
  // The peers borrow the arrays that ours keeps alive.
  return {a.size_bytes() + b.size_bytes() + out.size_bytes(),
          out,
          expected,
          with_policies(loop, device, a, b, out),
          peers,
          5e-2};
}

}  // namespace

std::vector<Case> loop_cases(const Device& device) {
  if (device.is_gpu() && device.kind() != DeviceKind::cuda) return {};
  using std::to_string;
  const int bits = device.is_gpu() ? 27 : 25;
  const int64_t length = int64_t{1} << bits;
  const int64_t cube = device.is_gpu() ? 512 : 384;
  const int64_t wide = device.is_gpu() ? 16384 : 8192;
  const int64_t side = device.is_gpu() ? 2048 : 1024;
  const auto row = [](const std::string& name, Loop loop, const Shape& a, const Shape& b, const Shape& out) {
    return Case{"loop " + name, [=](const Device& on) { return loop_work(on, loop, a, b, out); }};
  };
  return {
      row("triad 2^" + to_string(bits), Loop::triad, {length}, {length}, {length}),
      row("dot 2^" + to_string(bits), Loop::dot, {length}, {length}, {}),
      row("stencil " + to_string(cube) + "^3", Loop::stencil, {cube, cube, cube}, {0}, {cube, cube, cube}),
      row("gemv " + to_string(wide) + "^2", Loop::gemv, {wide, wide}, {wide}, {wide}),
      row("gemm " + to_string(side) + "^3", Loop::gemm, {side, side}, {side, side}, {side, side})};
}

}  // namespace isokern::bench
