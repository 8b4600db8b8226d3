#include "core/place/search/rates.hpp"

#include <algorithm>

#include "core/expect/expectation.hpp"
#include "core/expect/hardware_rates.hpp"

namespace gpulink {
namespace {

// Typical fractions of the narrowest PCIe link's nominal rate, for routes that have no normal range.

/// 22 to 26.3 GB/s of 31.5 between the root complexes of one socket [nvbandwidth report 50].
constexpr double share_through_cpu = 0.76;
/// NCCL assumes a sixth less for P2P through an Intel CPU [NVIDIA/nccl, src/graph].
constexpr double share_between_nodes = 0.69;

/// Fills in a rate for every link that has none. It assumes slow links, but NVLink stays faster than PCIe.
Host with_assumed_rates(Host host) {
  constexpr PcieRate usual_slot{3, 16};
  for (Gpu& gpu : host.gpus) {
    const PcieRate known = pcie_link_of(host, gpu).pcie;
    if (!known.generation) gpu.pcie_maximum.generation = usual_slot.generation;
    if (!known.width) gpu.pcie_maximum.width = usual_slot.width;
    for (NvlinkBundle& links : gpu.nvlinks) {
      if (!nominal_rate(host, {.kind = HopKind::nvlink, .nvlink = links}))
        links.per_link = hardware::nvlink.front();
    }
  }
  return host;
}

std::optional<bool> mutual_peer_access(const Host& host, GpuIndex a, GpuIndex b) {
  const auto out = has_peer_access(host, a, b);
  const auto back = has_peer_access(host, b, a);
  if (out == false || back == false) return false;
  if ((out && back) || nvlink_count(host, a, b) > 0) return true;
  return std::nullopt;
}

/// Uses the pair's link class instead of the PCIe tree, because a pasted matrix has only the class.
double pcie_share(const Host& host, const Flow& flow) {
  if (flow.path == Path::staged) return share_staged;
  const PcieClass distance =
      flow.involves_host()
          ? PcieClass::pix
          : pcie_class(host, flow.source.gpu(), flow.destination.gpu()).value_or(PcieClass::sys);
  if (distance <= PcieClass::pxb) return (hardware::pcie_shares.low + hardware::pcie_shares.high) / 2;
  return distance == PcieClass::sys ? share_between_nodes : share_through_cpu;
}

std::optional<Bandwidth> typical_rate(const Host& host, const Flow& flow) {
  const auto expected = expect(host, flow);
  if (!expected) return std::nullopt;
  if (expected->narrowest.kind == HopKind::pcie || !expected->normal)
    return expected->nominal * pcie_share(host, flow);
  return Bandwidth{(expected->normal->low.gb_per_s + expected->normal->high.gb_per_s) / 2};
}

}  // namespace

std::string_view provenance(const Host& host, const Rate& rate) {
  return rate.basis == RateBasis::measured && host.simulated ? "simulated" : name(rate.basis);
}

Rates::Rates(const Host& host) {
  const Host assumed = with_assumed_rates(host);
  const auto estimate = [&](const Flow& flow, std::optional<bool> peer_access) -> Rate {
    if (const auto rate = typical_rate(host, flow)) return {*rate, RateBasis::estimated, peer_access};
    return {typical_rate(assumed, flow).value_or(Bandwidth{}), RateBasis::assumed, peer_access};
  };
  for (const Gpu& a : host.gpus) {
    const Endpoint source = Endpoint::of(a.index);
    rates_[{a.index, a.index}] = estimate({source, Endpoint::of(home_node(host, a.index)), Path::pinned}, {});
    for (const Gpu& b : host.gpus) {
      if (b.index <= a.index) continue;
      const auto access = mutual_peer_access(host, a.index, b.index);
      rates_[{a.index, b.index}] =
          estimate({source, Endpoint::of(b.index), access == false ? Path::staged : Path::peer}, access);
    }
  }
}

}  // namespace gpulink
