#pragma once

#include "io/tables/source.hpp"
#include "isokern/copula/tables.hpp"

namespace isokern::detail {

/// Reads all of the table, and adds to `remarks` what it has done with the rows.
copula::Observations observations_in(TableSource& table, const copula::ObservationOptions& options,
                                     std::vector<std::string>& remarks);

}  // namespace isokern::detail
