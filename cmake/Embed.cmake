# Writes `output`, a C++ file that holds the text of `files`, by their paths from `root`.
set(entries "")
foreach(file ${files})
  file(READ ${file} text)
  file(RELATIVE_PATH name ${root} ${file})
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${output} "#include <map>
#include <string_view>

namespace isokern::detail::jit {

std::string_view embedded_source(std::string_view file) {
  static const auto& sources = *new std::map<std::string_view, std::string_view>{
${entries}  };
  return sources.at(file);
}

}  // namespace isokern::detail::jit
")
