#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// How the copula commands' options name variables and numbers. What they cannot read throws InvalidArgument.
namespace isokern::cli {

/// Such as 0.975 or 97.5%.
double fraction_in(std::string_view option, std::string_view given);

/// The names, or without any the letter and a number from 1 on for each variable.
std::vector<std::string> or_numbered(std::vector<std::string> names, int64_t count, std::string_view letter);

/// The variable of that name, or else of the only one that differs in letter case, or else of that number
/// from 0.
int variable_named(std::string_view option, const std::vector<std::string>& names, std::string_view name);

/// From items such as DAX=0.01.
std::map<int, double> numbers_by_variable(std::string_view option, const std::vector<std::string>& items,
                                          const std::vector<std::string>& names);

}  // namespace isokern::cli
