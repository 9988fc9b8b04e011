#include "ops/dsp/fft/cuda_stage.cuh"

// CUDA 12.0 has clusters, but its assembler has no st.async.
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
#define ISOKERN_HAS_ASYNC_STORES 0
#else
#define ISOKERN_HAS_ASYNC_STORES 1
#endif

// From Hopper on, the 16 blocks of a cluster can write to each other's shared memory. Together they hold
// 65536 points, so two stages need one trip through memory.
namespace isokern::detail {
namespace dialect {
namespace {

constexpr u32 kBlocks = 16;
constexpr u32 kTileBytes = kStageThreads * kTileBytesPerThread;
constexpr u32 kInboxBytes = kStageThreads * kBlocks * sizeof(float2);

using Lines = InRegisters<float, kFusedStage, 0, 0>;

#if __CUDA_ARCH__ >= 900 && ISOKERN_HAS_ASYNC_STORES

/// Where a block receives points. It lies behind the tile, so that the others need not wait for that.
class Inbox {
 public:
  __device__ explicit Inbox(const Lines& lines) : points_(lines.tile + kTileBytes / sizeof(float2)) {
    __shared__ uint64_t arrival;
    arrival_ = __cvta_generic_to_shared(&arrival);
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(arrival_) : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
  }

  /// Comes before each trade. It orders no reads, so a barrier of the block must follow the last trade.
  __device__ static void open() { asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory"); }

  /// Point j of each thread of block i becomes point i of that thread of block j.
  __device__ void trade(Lines& lines, u32 turn) const {
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(arrival_), "n"(kInboxBytes)
                   : "memory");
    }
    const u32 place = __cvta_generic_to_shared(points_ + blockIdx.x % kBlocks * kStageThreads + threadIdx.x);
    UNROLL
    for (u32 j = 0; j < kBlocks; j++) {
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0], {%1, %2}, [%3];" ::"r"(
              in_block(place, j)),
          "f"(lines.v[j].x), "f"(lines.v[j].y), "r"(in_block(arrival_, j))
          : "memory");
    }
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(arrival_),
        "r"(turn)
        : "memory");
    UNROLL
    for (u32 j = 0; j < kBlocks; j++) lines.v[j] = points_[j * kStageThreads + threadIdx.x];
  }

 private:
  __device__ static u32 in_block(u32 address, u32 block) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
    return address;
  }

  Lines::Complex* points_;
  u32 arrival_;
};

#else

/// has_clusters() keeps older architectures and toolkits from launching this.
struct Inbox {
  __device__ explicit Inbox(const Lines& /*lines*/) {}
  __device__ static void open() {}
  __device__ void trade(Lines& /*lines*/, u32 /*turn*/) const { __trap(); }
};

#endif

/// As constants, which spares the arithmetic of indices.
__device__ void shape(Stage& stage, u32 length, u32 stride, u32 rest) {
  stage.length = length;
  stage.stride = stride;
  stage.rest = rest;
}

/// Transforms 65536 points, and if kFused goes on as transform_in_registers() does.
template <bool kFused>
__global__ __launch_bounds__(kStageThreads, 3) void fft_in_cluster(StageLaunch launch) {
  Lines lines;
  bind(lines, launch);
  shape(lines.stage, kFusedStage, kFusedStage, 1);
  const Inbox inbox(lines);
  Inbox::open();
  const u32 lane = lines.share_of(16, 16, true).lane;
  lines.has_turned[0] = true;
  lines.load(lines.first_share(), lane, 16);
  UNROLL
  for (u32 turn = 0; turn <= (kFused ? 1 : 0); turn++) {
    if (turn > 0) {
      Inbox::open();
      lines.multiply_and_turn();
    }
    lines.all_passes(0, turn > 0);
    inbox.trade(lines, turn);
    lines.has_turned[0] = false;
    lines.all_passes(kClusteredPoints - kFusedStage, true);
  }
  lines.store(lines.last_share(), lane, 16);
}

/// The last three passes of 2^20 points. A cluster takes 16 neighbouring lines of 4096.
__global__ __launch_bounds__(kStageThreads, 3) void fft_end_in_cluster(StageLaunch launch) {
  Lines lines;
  bind(lines, launch);
  shape(lines.stage, kFusedStage, kFusedStage, kBlocks);
  const Inbox inbox(lines);
  Inbox::open();
  const u32 rank = blockIdx.x % kBlocks;
  lines.group_index = blockIdx.x / 256 * 256 + rank * 16 + blockIdx.x / kBlocks % 16;
  lines.has_turned[0] = false;
  auto share = lines.first_share();
  lines.load(share, share.lane, 16);
  lines.all_passes(lines.stage.twiddles, false);
  inbox.trade(lines, 0);
  lines.dft16();
  shape(lines.stage, kBlocks, kClusteredPoints, 1);
  share.column = share.column % kFusedStage + kFusedStage * (share.lane + 16 * rank);
  share.offset = 0;
  lines.store(share, 0, 1);
}

}  // namespace
}  // namespace dialect

namespace {

constexpr int kSharedBytes = dialect::kTileBytes + dialect::kInboxBytes;

cudaError_t allow_large_clusters(StageFunction function) {
  const cudaError_t status =
      cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  if (status != cudaSuccess) return status;
  return cudaFuncSetAttribute(function, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
}

/// Calls `use` with the configuration of a launch.
template <class Use>
cudaError_t with_clusters(const CudaScope& scope, int64_t blocks, const Use& use) {
  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributeClusterDimension;
  attributes[0].val.clusterDim = {dialect::kBlocks, 1, 1};
  attributes[1].id = cudaLaunchAttributeClusterSchedulingPolicyPreference;
  attributes[1].val.clusterSchedulingPolicyPreference = cudaClusterSchedulingPolicyLoadBalancing;
  return use(cudaLaunchConfig_t{dim3(blocks), dim3(dialect::kStageThreads), kSharedBytes, scope.stream(),
                                attributes, 2});
}

}  // namespace

bool has_clusters(const CudaScope& scope) {
  const StageFunction function = dialect::fft_end_in_cluster;
  cudaFuncAttributes compiled{};
  check_cuda(cudaFuncGetAttributes(&compiled, function), "describe a kernel");
  if (compiled.ptxVersion < 90 || !ISOKERN_HAS_ASYNC_STORES) return false;
  // Some GPUs, and parts of a divided one, take no more than 8 blocks, and say so with an error.
  int clusters = 0;
  const auto count = [&](const cudaLaunchConfig_t& config) {
    return cudaOccupancyMaxActiveClusters(&clusters, function, &config);
  };
  if (allow_large_clusters(function) != cudaSuccess ||
      with_clusters(scope, dialect::kBlocks, count) != cudaSuccess)
    cudaGetLastError();
  return clusters > 0;
}

void launch_clustered(const CudaScope& scope, const StageLaunch& next) {
  const StageFunction whole =
      next.spectrum != nullptr ? dialect::fft_in_cluster<true> : dialect::fft_in_cluster<false>;
  const StageFunction function = next.stage.rest > 1 ? dialect::fft_end_in_cluster : whole;
  const auto start = [&](const cudaLaunchConfig_t& config) {
    return cudaLaunchKernelEx(&config, function, next);
  };
  prepare_once(scope, function, [&] { check_cuda(allow_large_clusters(function), "allow clusters"); });
  check_cuda(with_clusters(scope, next.groups, start), "launch a kernel");
}

}  // namespace isokern::detail
