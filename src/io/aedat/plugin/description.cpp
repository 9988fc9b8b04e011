#include "io/aedat/description.hpp"

#include <pugixml.hpp>

const char* isokern_describe_aedat_streams(const char* xml,
                                           std::vector<isokern::detail::aedat::StreamDescription>& streams) {
  pugi::xml_document document;
  if (const auto parsed = document.load_string(xml); !parsed) return parsed.description();
  const auto value = [](pugi::xml_node node, const char* key) {
    return node.find_child_by_attribute("attr", "key", key).child_value();
  };
  for (const pugi::xml_node node :
       document.document_element().find_child_by_attribute("node", "name", "outInfo").children("node")) {
    const pugi::xml_node info = node.find_child_by_attribute("node", "name", "info");
    streams.push_back({node.attribute("name").value(), value(node, "typeIdentifier"), value(info, "sizeX"),
                       value(info, "sizeY")});
  }
  return nullptr;
}
