#include "core/plan/shared_uplink.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "core/expect/expectation.hpp"

namespace gpulink {

std::optional<SharedUplink> limiting_uplink(const Host& host, const Group& group) {
  if (group.ring.peer_access != false) return std::nullopt;
  std::map<std::string, SharedUplink> links;
  for (const GpuIndex gpu : group.gpus) {
    const auto is_staged_to = [&](GpuIndex other) {
      return other == gpu || has_peer_access(host, gpu, other) == false;
    };
    if (!std::ranges::all_of(group.gpus, is_staged_to)) continue;
    for (const Hop& hop : route_to_host(host, gpu, home_node(host, gpu))) {
      if (hop.kind == HopKind::pcie) ++links.try_emplace(hop.id, SharedUplink{hop}).first->second.gpus;
    }
  }
  std::optional<SharedUplink> narrowest;
  for (auto& [id, uplink] : links) {
    const auto nominal = nominal_rate(uplink.link.pcie);
    if (!nominal || uplink.gpus < 2) continue;
    uplink.each = *nominal * (share_staged / static_cast<double>(uplink.gpus));
    if (uplink.each < (narrowest ? narrowest->each : group.ring.bandwidth)) narrowest = uplink;
  }
  return narrowest;
}

Bandwidth pcie_ring_bandwidth(const Host& host, const Group& group) {
  const auto uplink = limiting_uplink(host, group);
  return uplink ? uplink->each : group.ring.bandwidth;
}

}  // namespace gpulink
