#pragma once

#include "ops/arrays/scan/panel_scanner.hpp"

namespace isokern::detail::tiles {

/// Scans one panel on up to `threads` threads. Each claims a block, posts its summary, skips the blocks
/// before it by theirs, and scans it from the cache. So memory is read once, and nobody waits for more than a
/// summary.
void scan_together(int threads, const ArrayOperands& operands, Layout layout, const Panel& panel,
                   const LineBlocks& blocks);

}  // namespace isokern::detail::tiles
