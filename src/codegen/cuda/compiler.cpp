#include <mutex>
#include <optional>

#include "backends/cuda/module.hpp"
#include "codegen/cuda/arguments.hpp"
#include "codegen/cuda/kernel.hpp"
#include "codegen/cuda/rows.hpp"
#include "codegen/cuda/text.hpp"
#include "codegen/executable.hpp"

namespace isokern::detail::codegen {
namespace {

class PtxExecutable final : public Executable {
 public:
  PtxExecutable(const Device& device, const Code& code, const ptx::Tiling& tiling)
      : tiling_(tiling),
        writer_(code, tiling),
        kernel_(device,
                (code.has(Opcode::fold_row) ? ptx::write_row_kernel : ptx::write_kernel)(code, tiling),
                ptx::kEntry) {}

  void run(const Device& /*device*/, const Launch& launch) const override {
    ptx::Arguments arguments;
    writer_.write(launch, arguments);
    kernel_.launch(arguments.blocks, arguments.threads, arguments.bytes.data());
  }

  int64_t fold_size() const override { return tiling_.per_warp(); }

 private:
  ptx::Tiling tiling_;
  ptx::ArgumentWriter writer_;
  CudaKernel kernel_;
};

/// Has a kernel for rows that fit a block and one for longer ones. Each is compiled when such a row comes.
class RowExecutable final : public Executable {
 public:
  RowExecutable(const Device& device, const Code& code)
      : code_(code), tiling_(ptx::Tiling::of(code)), has_clusters_(has_block_clusters(device)) {}

  void run(const Device& device, const Launch& launch) const override {
    const bool is_long = launch.line_length > tiling_.longest_row();
    std::unique_lock lock(mutex_);
    std::optional<PtxExecutable>& kernel = is_long ? for_clusters_ : for_blocks_;
    if (!kernel) kernel.emplace(device, code_, tiling(is_long));
    lock.unlock();
    kernel->run(device, launch);
  }

  int64_t longest_row() const override { return tiling(has_clusters_).longest_row(); }

 private:
  ptx::Tiling tiling(bool is_clustered) const {
    ptx::Tiling tiling = tiling_;
    tiling.is_clustered = is_clustered;
    return tiling;
  }

  Code code_;
  ptx::Tiling tiling_;
  bool has_clusters_;
  mutable std::mutex mutex_;
  mutable std::optional<PtxExecutable> for_blocks_;
  mutable std::optional<PtxExecutable> for_clusters_;
};

}  // namespace

Compiler Compiler::cuda() {
  return {[](const Device& device, const Code& code) -> std::shared_ptr<const Executable> {
    if (code.has(Opcode::fold_row)) return std::make_shared<RowExecutable>(device, code);
    return std::make_shared<PtxExecutable>(device, code, ptx::Tiling::of(code));
  }};
}

}  // namespace isokern::detail::codegen
