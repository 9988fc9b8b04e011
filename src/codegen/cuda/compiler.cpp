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

  int64_t longest_row() const override { return int64_t{tiling_.threads} * tiling_.per_thread(); }
  int64_t fold_size() const override { return tiling_.per_warp(); }

 private:
  ptx::Tiling tiling_;
  ptx::ArgumentWriter writer_;
  CudaKernel kernel_;
};

}  // namespace

Compiler Compiler::cuda() {
  return {[](const Device& device, const Code& code) -> std::shared_ptr<const Executable> {
    return std::make_shared<PtxExecutable>(device, code, ptx::Tiling::of(code));
  }};
}

}  // namespace isokern::detail::codegen
