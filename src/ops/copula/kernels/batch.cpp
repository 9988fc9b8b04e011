#include "ops/copula/kernels/batch.hpp"

#include <fmt/format.h>

#include "isokern/error.hpp"
#include "ops/copula/operands.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {

int64_t launch_numbers(const Device& device) {
  return std::min(chunk_bytes(device, true) / int64_t{sizeof(double)}, 2 * kMostJobNumbers);
}

std::vector<double> values_on_host(const PairConstants& constants, uint32_t task, std::span<const double> u1,
                                   std::span<const double> u2) {
  std::vector<double> values(u1.size());
  CopulaKernels::cpu().pair(Device("serial"), {.op = constants.op(task),
                                               .clip = {0x1p-53, 0x1p-53},
                                               .constants = const_cast<double*>(constants.values.data()),
                                               .count = std::ssize(values),
                                               .first = const_cast<double*>(u1.data()),
                                               .second = const_cast<double*>(u2.data()),
                                               .log_pdf = values.data()});
  return values;
}

void PairBatch::add(const PairConstants& constants, uint32_t task, BatchItem item) {
  item.op = constants.op(item.weights != nullptr ? task | WEIGHTED : task, constants_.size());
  items_.push_back(item);
  constants_.insert(constants_.end(), constants.values.begin(), constants.values.end());
}

void PairBatch::run(const Device& device, int64_t padded_rows, const Array& firsts, const Array& seconds,
                    const Array& results) const {
  if (items_.empty() || padded_rows == 0) return;
  const auto constants = uploaded<double>(device, constants_);
  BatchJob job{items_, is_discrete_, clip_, constants.get(), padded_rows};
  if (!device.is_gpu()) return kernels_for<CopulaKernels>(device).batch(device, job);

  if (const int64_t most = std::max({firsts.size(), seconds.size(), results.size()});
      most > launch_numbers(device)) {
    throw Unsupported(fmt::format("{} can fit {} numbers at once, not {}; use fewer rows or columns",
                                  device.name(), launch_numbers(device), most));
  }
  job.firsts = firsts.data<double>();
  job.seconds = seconds.data<double>();
  job.outputs = results.data<double>();
  const auto offset = [](const double* column, const double* base) {
    return static_cast<uint32_t>(column == nullptr ? 0 : column - base);
  };
  std::vector<dialect::Quad> words;
  words.reserve(3 * items_.size());
  for (const BatchItem& item : items_) {
    words.push_back({item.op.family, item.op.task, item.op.base, static_cast<uint32_t>(item.count)});
    words.push_back({offset(item.first, job.firsts), offset(item.second, job.seconds),
                     offset(item.first_left, job.firsts), offset(item.second_left, job.seconds)});
    words.push_back({offset(item.weights, job.seconds), offset(item.result, job.outputs),
                     offset(item.result_left, job.outputs), 0});
  }
  const auto words_there = uploaded<dialect::Quad>(device, words);
  job.words = words_there.get();
  kernels_for<CopulaKernels>(device).batch(device, job);
}

}  // namespace isokern::detail
