#pragma once

#include "isokern/detail/cuda_launch.cuh"
#include "isokern/detail/points.hpp"
#include "isokern/detail/tuning.hpp"

#pragma GCC visibility push(default)

// An MDRange on CUDA. The fastest axis is the grid's x, the next its y, and all others share its z.
namespace isokern::detail {

template <Layout Order, int Rank>
ISOKERN_INLINE constexpr int nth_fastest(int n) {
  return Order == Layout::right ? Rank - 1 - n : n;
}

/// What one launch covers, counted along x, y and z.
struct Box {
  int64_t first[3];
  int64_t end[3];
  int depth;  ///< The points along z that a thread takes.
};

template <Layout Order, int Rank, class Body>
__global__ void for_each_point(Points<Rank> points, Box box, Body body) {
  const int64_t x = box.first[0] + global_thread();
  const int64_t y = box.first[1] + (blockIdx.y * blockDim.y + threadIdx.y);
  const int64_t first_z = box.first[2] + int64_t{blockIdx.z * blockDim.z + threadIdx.z} * box.depth;
  if (x >= box.end[0] || y >= box.end[1] || first_z >= box.end[2]) return;
  const int turns = Rank < 3 ? 1 : static_cast<int>(::min(int64_t{box.depth}, box.end[2] - first_z));
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    int64_t z = first_z + turn;
    Indices<Rank> point = points.lower;
    ISOKERN_UNROLL
    for (int n = 0; n < Rank; ++n) {
      const int axis = nth_fastest<Order, Rank>(n);
      point[axis] +=
          n == 0 ? x : (n == 1 ? y : (n == Rank - 1 ? z : take_remainder(z, points.extents[axis])));
    }
    call_at(body, point);
  }
}

template <Layout Order, int Rank, class Body>
void launch_points(const CudaScope& scope, const MDRange<Rank>& range, const Body& body) {
  const Points<Rank> points = points_of(range);
  int64_t extents[3] = {1, 1, 1};
  int64_t hints[3] = {};
  for (int n = 0; n < Rank; ++n) {
    const int axis = nth_fastest<Order, Rank>(n);
    extents[std::min(n, 2)] *= points.extents[axis];
    if (n < 3) hints[n] = range.options().tile[axis];
  }
  // More threads than this may not have the registers to launch.
  int64_t room = 256;
  const int64_t usual[3] = {Rank == 1 ? room : 64, room, room};
  constexpr int64_t kMostThreads[3] = {256, 256, 64};
  constexpr int64_t kMostBlocks[3] = {INT32_MAX, 65535, 65535};
  const bool is_deep = points.count >= tuning::engines::kLeastDeepBoxPoints &&
                       extents[2] >= tuning::engines::kLeastDeepBoxExtent;
  const int depth = is_deep ? tuning::engines::kPointsAlongZ : 1;
  const int64_t per_thread[3] = {1, 1, depth};
  int64_t block[3];
  int64_t reach[3];
  for (int d = 0; d < 3; ++d) {
    block[d] = std::min({hints[d] > 0 ? hints[d] : usual[d], extents[d], room, kMostThreads[d]});
    room /= block[d];
    reach[d] = block[d] * per_thread[d] * kMostBlocks[d];
  }
  for (int64_t z = 0; z < extents[2]; z += reach[2]) {
    for (int64_t y = 0; y < extents[1]; y += reach[1]) {
      for (int64_t x = 0; x < extents[0]; x += reach[0]) {
        const Box box{{x, y, z}, {extents[0], extents[1], extents[2]}, depth};
        const auto blocks = [&](int d) {
          return static_cast<unsigned>(
              ceil_div(std::min(extents[d] - box.first[d], reach[d]), block[d] * per_thread[d]));
        };
        cudaLaunchConfig_t config{};
        config.gridDim = dim3(blocks(0), blocks(1), blocks(2));
        config.blockDim = dim3(block[0], block[1], block[2]);
        config.stream = scope.stream();
        check_cuda(cudaLaunchKernelEx(&config, for_each_point<Order, Rank, Body>, points, box, body),
                   "launch a kernel");
      }
    }
  }
}

template <int Rank, class Body>
void cuda_for(const CudaScope& scope, const MDRange<Rank>& range, const Body& body) {
  if constexpr (Rank > 1) {
    if (range.options().point_order == Layout::left) return launch_points<Layout::left>(scope, range, body);
  }
  launch_points<Layout::right>(scope, range, body);
}

}  // namespace isokern::detail

#pragma GCC visibility pop
