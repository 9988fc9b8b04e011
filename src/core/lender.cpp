#include "core/lender.hpp"

#include <utility>

namespace isokern::detail {
namespace {

thread_local const MemoryLender* innermost_lender = nullptr;

}  // namespace

MemoryLender::MemoryLender(const Stream& callers, Allocate source, bool in_stream_order)
    : stream(callers),
      allocate(source),
      frees_in_stream_order(in_stream_order),
      outer_(std::exchange(innermost_lender, this)) {}

MemoryLender::~MemoryLender() { innermost_lender = outer_; }

const MemoryLender* MemoryLender::current() { return innermost_lender; }

}  // namespace isokern::detail
