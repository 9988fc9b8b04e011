#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ops/copula/vine/program.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {

/// A vine's program in a device's memory.
class LoadedProgram {
 public:
  /// With `left_columns` the variables may be discrete, and a source has `source_width` columns.
  LoadedProgram(VineProgram program, int variables, const Clip& clip, const Device& device,
                std::vector<uint32_t> left_columns = {}, int64_t source_width = 0);
  LoadedProgram(const LoadedProgram&) = delete;
  LoadedProgram& operator=(const LoadedProgram&) = delete;

  /// Calls `work` for chunks of rows that are short enough to be interrupted.
  void for_each_chunk(int64_t rows, std::span<const Column> columns,
                      FunctionRef<void(const Chunk&)> work) const;
  void run(int64_t rows, void* source, void* destination) const;

 private:
  VineProgram program_;
  std::vector<uint32_t> left_columns_;
  Device device_;
  Clip clip_;
  int64_t variables_;
  int64_t source_width_;
  std::shared_ptr<double> constants_;
  std::shared_ptr<VineStep> steps_;
  std::shared_ptr<uint32_t> results_;
  std::shared_ptr<uint32_t> left_columns_there_;
};

/// Fills a matrix with the uniforms of the rows from `start` on. Samples never use the rows below 0.
void write_uniforms(uint64_t seed, int64_t start, const Array& uniforms);

}  // namespace isokern::detail
