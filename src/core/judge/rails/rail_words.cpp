#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/analysis/host_lists.hpp"
#include "core/base/enumerate.hpp"
#include "core/judge/rails/rail_findings.hpp"

namespace gpulink {
namespace {

std::vector<std::string> nic_names_of(const RailEnds& ends) {
  std::vector<std::string> names;
  for (const RailEnd* end : ends) {
    if (std::ranges::count(names, end->port->nic) == 0) names.push_back(end->port->nic);
  }
  return names;
}

std::vector<HostIndex> hosts_with(const RailEnds& ends) {
  std::set<HostIndex> seen;
  std::vector<HostIndex> hosts;
  for (const RailEnd* end : ends) {
    if (seen.insert(end->port->host).second) hosts.push_back(end->port->host);
  }
  return hosts;
}

}  // namespace

Finding blaming(Code code, Severity severity, const RailEnds& ends) {
  Finding finding{.code = code, .severity = severity, .hosts = hosts_with(ends)};
  std::set<Part> seen;
  for (const RailEnd* end : ends) {
    const PartKind kind = end->port->kind == RailKind::nvlink ? PartKind::nvlink : PartKind::nic;
    const Part part{kind, end->port->nic, end->port->host};
    if (seen.insert(part).second) finding.parts.push_back(part);
  }
  return finding;
}

bool names_several(const RailEnds& ends) {
  return nic_names_of(ends).size() > 1;
}

std::string nics_in_words(const Result& result, const RailEnds& ends) {
  constexpr std::size_t most_named = 8;
  const std::vector<HostIndex> hosts = hosts_with(ends);
  const bool everywhere = hosts.size() > 1 && hosts.size() == result.hosts.size();
  return fmt::format("{}{} {} of {}", ends.front()->port->kind == RailKind::nvlink ? "NVLink rail" : "NIC",
                     names_several(ends) ? "s" : "", enumerate(nic_names_of(ends), most_named),
                     everywhere ? "every host" : HostLists(result).brief(hosts));
}

}  // namespace gpulink
