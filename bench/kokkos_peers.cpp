#include <Kokkos_Core.hpp>

#include "bench/loops.hpp"

namespace isokern::bench {
namespace {

template <class T>
using Wrapped = Kokkos::View<T, Kokkos::LayoutRight, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>;
using Teams = Kokkos::TeamPolicy<Kokkos::Serial>;
using Cube = Kokkos::MDRangePolicy<Kokkos::Serial, Kokkos::Rank<3>, Kokkos::IndexType<int64_t>>;
using Line = Kokkos::RangePolicy<Kokkos::Serial, Kokkos::IndexType<int64_t>>;

void over_vectors(const LoopData& data) {
  const Wrapped<const float*> a(data.a, data.n);
  const Wrapped<const float*> b(data.b, data.n);
  const Wrapped<float*> out(data.out, data.n);
  if (data.loop == Loop::triad)
    return Kokkos::parallel_for(Line(0, data.n), [=](int64_t i) { out(i) = a(i) + 3 * b(i); });
  // One float32 sum of this many terms would stop growing.
  double dot = 0;
  Kokkos::parallel_reduce(Line(0, data.n), [=](int64_t i, double& sum) { sum += a(i) * b(i); }, dot);
  out(0) = static_cast<float>(dot);
}

void stencil(const LoopData& data) {
  const int64_t n = data.n;
  const Wrapped<const float***> a(data.a, n, n, n);
  const Wrapped<float***> out(data.out, n, n, n);
  Kokkos::parallel_for(Cube({1, 1, 1}, {n - 1, n - 1, n - 1}), [=](int64_t i, int64_t j, int64_t k) {
    out(i, j, k) = a(i - 1, j, k) + a(i + 1, j, k) + a(i, j - 1, k) + a(i, j + 1, k) + a(i, j, k - 1) +
                   a(i, j, k + 1) - 6 * a(i, j, k);
  });
}

void gemv(const LoopData& data) {
  const Wrapped<const float**> a(data.a, data.n, data.n);
  Kokkos::parallel_for(Teams(static_cast<int>(data.n), 1), [=](const Teams::member_type& team) {
    const int i = team.league_rank();
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, data.n), [&](int64_t j, float& sum) { sum += a(i, j) * data.b[j]; },
        data.out[i]);
  });
}

}  // namespace

std::vector<Contender> with_kokkos(const LoopData& data) {
  static const Kokkos::ScopeGuard started;
  if (data.loop == Loop::gemm) return {};
  const auto loop = data.loop == Loop::stencil ? stencil : (data.loop == Loop::gemv ? gemv : over_vectors);
  return {{"Kokkos", [=] { loop(data); }}};
}

}  // namespace isokern::bench
