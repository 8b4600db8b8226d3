// The rails on which data arrived wrong, did not arrive, or took another way.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/enumerate.hpp"
#include "core/expect/network/network_thresholds.hpp"
#include "core/judge/cluster_findings.hpp"
#include "core/judge/rails/rail_ends.hpp"
#include "core/judge/rails/rail_findings.hpp"

namespace gpulink {
namespace {

/// Corrupt data comes first, since no error tells a job of it.
const RailFlow& gravest_fault_of(const RailEnd& end) {
  return **std::ranges::min_element(end.faults, {}, [](const RailFlow* flow) { return flow->cell.status; });
}

Finding rail_fault_finding(const Result& result, const RailEnds& ends, const RailFlow& example,
                           const char* partners) {
  const Cell& cell = example.cell;
  const bool corrupt = cell.status == CellStatus::corrupt;
  const Code failure = cell.status == CellStatus::timeout ? Code::timeout : Code::transfer_failed;
  Finding finding = blaming(corrupt ? Code::data_corrupt : failure, Severity::fail, ends);
  finding.message = fmt::format("{} through {} {}.", corrupt ? "Data arrives wrong" : "No data gets",
                                nics_in_words(result, ends), partners);
  finding.evidence = fmt::format("{} on the path {}: {}.", qualified_direction(result, cell.flow),
                                 name(cell.flow.path), cell.note());
  finding.cost = corrupt ? "A job that uses it computes wrong results, without an error."
                         : "A job that uses it hangs or fails.";
  constexpr std::array fixes{
      "Check the cable, the switch port, and the partition or GID and routes. `ib_write_bw -d NIC` repeats "
      "the "
      "test. If jobs do not use this NIC, name the others with --nic A,B.",
      "Check the cable, the routes and the firewall on that interface. If jobs do not use this NIC, name the "
      "others with --nic A,B.",
      "Check that nvidia-imex runs on every tray, and that the job has an IMEX channel."};
  finding.fix =
      corrupt ? "Keep jobs off these hosts. Check the GPU's and the NIC's PCIe links, and replace the NIC."
              : fixes.at(static_cast<std::size_t>(ends.front()->port->kind));
  return finding;
}

/// Why a rail on which nothing gets through need not harm a job; null if it does.
const char* why_harmless(const Result& result, const RailEnd& end) {
  const auto is_infiniband = [](const Nic& nic) {
    return std::ranges::any_of(nic.ports, &NicPort::infiniband);
  };
  const Nic* nic = nic_of(result, *end.port);
  if (nic == nullptr || !nic->rdma) return nullptr;
  if (end.port->kind == RailKind::tcp)
    return "Only TCP was tried. RDMA may still work on it, and a check with NCCL and GPUs tests that.";
  if (!is_infiniband(*nic) && std::ranges::any_of(result.host(end.port->host).nics, is_infiniband))
    return "It is an Ethernet NIC beside InfiniBand ones, so jobs probably do not use it for RDMA.";
  if (is_side_nic(result, *end.port))
    return "Other NICs are nearer to the GPUs, so jobs probably do not use it for RDMA.";
  return nullptr;
}

void add_failed_pairs(const Result& result, const Rail& rail, std::vector<Finding>& findings) {
  std::set<std::pair<HostIndex, HostIndex>> named;
  for (const RailEnd& end : rail.ends) {
    for (const RailFlow* flow : end.faults) {
      const RailEnd* from = rail.end_of(flow->cell.flow.source.host);
      const RailEnd* to = rail.end_of(flow->cell.flow.destination.host);
      if (from->is_dead() || to->is_dead() || named.size() == network_thresholds::most_named_pairs) continue;
      if (named.insert(std::minmax(from->port->host, to->port->host)).second)
        findings.push_back(rail_fault_finding(result, {from, to}, *flow, "between these hosts"));
    }
  }
}

Finding dead_rail_finding(const Result& result, const RailEnds& dead) {
  const RailFlow& example = gravest_fault_of(*dead.front());
  Finding finding = rail_fault_finding(result, dead, example, "with any partner");
  const bool harmless =
      std::ranges::all_of(dead, [&](const RailEnd* end) { return why_harmless(result, *end) != nullptr; });
  if (harmless && example.cell.status != CellStatus::corrupt) {
    // Where only TCP was tried, nothing shows that the NIC works at all.
    finding.severity = dead.front()->port->kind == RailKind::tcp ? Severity::warn : Severity::info;
    finding.cost = why_harmless(result, *dead.front());
  }
  return finding;
}

Finding bypass_finding(const Result& result, const RailEnds& ends) {
  const bool nvlink = ends.front()->port->kind == RailKind::nvlink;
  Finding finding = blaming(nvlink ? Code::nccl_slow : Code::nccl_no_rdma, Severity::warn, ends);
  finding.message = fmt::format("NCCL did not use {}: the data went through {}.", nics_in_words(result, ends),
                                enumerate(ends.front()->other_carriers));
  finding.evidence = "The NICs' byte counters show it.";
  finding.cost = "Jobs send between these hosts over a slower network.";
  finding.fix =
      nvlink ? "Check that nvidia-imex runs, and that NCCL is 2.25 or later with NCCL_MNNVL_ENABLE unset."
             : "Run with NCCL_DEBUG=INFO to see why. NCCL needs libibverbs and /dev/infiniband, and "
               "a network plugin may choose NICs by itself.";
  return finding;
}

void add_missing_interfaces(const Result& result, const Rail& rail, std::vector<Finding>& findings) {
  RailEnds missing;
  for (const RailEnd& end : rail.ends) {
    if (end.port->missing) missing.push_back(&end);
  }
  if (missing.empty()) return;
  Finding& finding = findings.emplace_back(blaming(Code::nic_missing, Severity::warn, missing));
  finding.message = nics_in_words(result, missing) + " is down, missing or without an address.";
  finding.evidence = "It is active on most other hosts.";
  finding.cost = "A job that uses this rail fails, or takes a slower network.";
  finding.fix = "Check its state with `ip address` and `ethtool`, and its cable.";
}

Finding failed_start_finding(const Result& result, const RailEnds& ends) {
  Finding finding = blaming(Code::incomplete, Severity::warn, ends);
  finding.message = fmt::format("The test of {} could not start.", nics_in_words(result, ends));
  finding.evidence = fmt::format("Its process failed: {}.", ends.front()->port->left_out);
  finding.cost = "A fault there would go unseen, and a job may fail to start in the same way.";
  finding.fix = "Look for Xid messages in the kernel log (dmesg | grep -i xid), and repeat the check.";
  return finding;
}

}  // namespace

std::vector<Finding> find_rail_faults(const RunEvidence& run) {
  std::vector<Finding> findings;
  std::map<std::pair<HostIndex, CellStatus>, RailEnds> dead_by_host;
  std::map<RailKind, RailEnds> bypassed;
  RailEnds unstarted;
  for (const Rail& rail : run.rails) {
    RailEnds dead;
    for (const RailEnd& end : rail.ends) {
      if (end.is_dead()) dead.push_back(&end);
      if (end.port->failed_to_start && !end.measured()) unstarted.push_back(&end);
      if (end.state == RailState::bypassed && rail.kind != RailKind::tcp) bypassed[rail.kind].push_back(&end);
    }
    add_failed_pairs(run.result, rail, findings);
    add_missing_interfaces(run.result, rail, findings);
    if (!dead.empty() &&
        std::ranges::none_of(rail.ends, [](const RailEnd& end) { return end.measured().has_value(); })) {
      findings.push_back(dead_rail_finding(run.result, dead));
      continue;
    }
    for (const RailEnd* end : dead)
      dead_by_host[{end->port->host, gravest_fault_of(*end).cell.status}].push_back(end);
  }
  for (const auto& [key, ends] : dead_by_host)
    findings.push_back(
        rail_fault_finding(run.result, ends, gravest_fault_of(*ends.front()), "with any partner"));
  for (const auto& [kind, ends] : bypassed) findings.push_back(bypass_finding(run.result, ends));
  if (!unstarted.empty()) findings.push_back(failed_start_finding(run.result, unstarted));
  return findings;
}

}  // namespace gpulink
